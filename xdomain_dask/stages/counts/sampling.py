"""Counting contexts for a share of the rows at a time, around a sample of each row's uses."""

from __future__ import annotations

import math
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from xdomain_dask.methods.contexts import (
    NAME_CAPITALS,
    Mentions,
    Windows,
    strongest_contexts,
)
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.contexts import in_levels
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.writer import Part
from xdomain_dask.text.blocks import TermBlock

# The windows of so many uses take 660 MB.
MOST_USES_A_TASK = 5_000_000
# A row's contexts take as much memory as the windows of so many uses.
_USES_LIKE_A_ROW = 30
_USES_IN_ONE_TASK = 1_000_000
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def count_shares(uses: float) -> int:
    """Every share reads the whole text, so they grow as the root of the work while memory lets."""
    return math.ceil(max(math.sqrt(uses / _USES_IN_ONE_TASK), uses / MOST_USES_A_TASK, 1))


def shares_of(uses: NDArray[np.integer]) -> list[range]:
    """Runs of rows with these ``uses`` that take about as much work each."""
    uses = uses + uses.clip(max=_USES_LIKE_A_ROW)
    shares = count_shares(uses.sum())
    cuts = np.cumsum(uses).searchsorted(np.arange(1, shares) * uses.sum() / shares) + 1
    return [range(*span) for span in pairwise([0, *np.unique([*cuts, len(uses)]).tolist()])]


def sampling_chances(counts: NDArray[np.integer], most: int) -> NDArray[np.float32]:
    """The chance with which a use of each row is counted."""
    return np.minimum(most / np.maximum(counts, 1), 1).astype(np.float32)


def draws(tokens: int) -> NDArray[np.float32]:
    """A number below 1 for each place of a block. A use is counted if its chance is higher."""
    return _draws(tokens.bit_length())[:tokens]


@cache
def _draws(bits: int) -> NDArray[np.float32]:
    return (np.arange(1 << bits) * _GOLDEN_RATIO % 1 * 0.999999).astype(np.float32)


def word_mentions(
    text: TermText, block: TermBlock, rows: NDArray[np.integer], places: NDArray[np.integer]
) -> Mentions:
    """Uses of single words. A name's last word stands for the whole name.

    In "Treasurer Wayne Swan", ``swan`` therefore has ``treasurer`` just before it.
    """
    is_name = text.vocabulary.capitals[block.phrases] > NAME_CAPITALS
    reaches, earlier = block.phrase_lengths[is_name] - 1, np.zeros(len(block.words), np.int8)
    np.maximum.at(earlier, block.phrase_starts[is_name] + reaches, reaches)
    return Mentions(rows, places - earlier[places], places, block.words[places])


def windows_in(text: TermText, number: int, block: TermBlock, mentions: Mentions) -> Windows:
    """With the articles numbered through the whole domain."""
    rows, articles, words, ends_clause = Windows.around(
        mentions, block.words, block.after_break, block.offsets
    )
    articles = (articles + text.words.bounds[number]).astype(np.int32)
    return Windows(rows.astype(np.int32), articles, words, ends_clause)


def write_share(
    part: Part, text: TermText, windows: list[Windows], rows: int, *, full_precision: bool = False
) -> None:
    narrow = None if full_precision else in_levels
    contexts = strongest_contexts(windows, rows, text.vocabulary.frequencies, narrow=narrow)
    for channel, weights in contexts.items():
        part.sparse(f"{part.name}/{channel}", weights)


def read_shares(shares: Artifact, names: list[str], matrix: str, columns: int) -> sparse.csr_array:
    """The rows of all the named parts, in order."""
    return sparse.vstack([shares.sparse(f"{n}/{matrix}").read(columns) for n in names], "csr")
