"""Sparse context vectors: which words stand by a term, and how much each says about it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import getitem
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.text.encoding import run_starts, stable_order

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A term, a context and an article share one 64-bit key.
BITS = 21
MOST_TERMS = (1 << BITS) - 1
NAME_CAPITALS = 0.7
# The reach of a term's contexts, and of the filter ``near``: about one sentence on each side.
NEAR_WORDS = 15
# The keys of so many uses are sorted together, within the processor's cache.
_USES_AT_ONCE = 1 << 13

# For each channel, (rows, terms). A row is a term, or any other group of uses.
Contexts = dict[str, "csr_array"]


@dataclass(frozen=True)
class Channel:
    """One kind of context.

    Attributes
    ----------
    distances
        Where the context stands: negative before the term, positive after it.
    keep
        How many of its strongest contexts a term keeps.
    power
        Above 1, a term's few strongest contexts count for more.
    within_clause
        Whether punctuation ends the context.
    """

    name: str
    distances: tuple[int, ...]
    keep: int
    power: float = 1.0
    within_clause: bool = False


CHANNELS = (
    # the topic
    Channel("near", (*range(-NEAR_WORDS, 0), *range(1, NEAR_WORDS + 1)), keep=300, power=1.5),
    Channel("before", (-2, -1), keep=100),  # a title: "treasurer X"
    Channel("after", (1,), keep=100, within_clause=True),  # grammar: "X said"
)


class Mentions(NamedTuple):
    """Uses in running text: the ``rows`` that they count for, and their first and last places.

    ``own`` is the term of a use of one word, which is no context of itself, and else -1.
    """

    rows: NDArray[np.integer]
    firsts: NDArray[np.integer]
    lasts: NDArray[np.integer]
    own: NDArray[np.integer]

    @classmethod
    def joined(cls, parts: Sequence[Mentions]) -> Mentions:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: NDArray[Any]) -> Mentions:
        return Mentions(*(values[chosen] for values in self))


class Windows(NamedTuple):
    """What stands around uses.

    Attributes
    ----------
    words : (uses, 2 × NEAR_WORDS)
        The terms before and after each use, or -1.
    ends_clause
        Whether punctuation follows it.
    """

    rows: NDArray[np.integer]
    articles: NDArray[np.integer]
    words: NDArray[np.int32]
    ends_clause: NDArray[np.bool_]

    @classmethod
    def around(
        cls,
        mentions: Mentions,
        words: NDArray[np.int32],
        after_break: NDArray[np.bool_],
        offsets: NDArray[np.integer],
    ) -> Windows:
        """In a text whose articles start at ``offsets``. They come in the order of their rows.

        No window reaches into another article.
        """
        rows, firsts, lasts, own = mentions.where(stable_order(mentions.rows)[0])
        runs = np.lib.stride_tricks.sliding_window_view(np.pad(words, NEAR_WORDS), NEAR_WORDS)
        sides = runs[np.column_stack([firsts, lasts + NEAR_WORDS + 1])]
        articles = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))[firsts]
        rooms = firsts - offsets[articles], offsets[articles + 1] - 1 - lasts
        steps = np.arange(NEAR_WORDS)
        for side, room, distances in zip((0, 1), rooms, (steps[::-1], steps), strict=True):
            cut = np.flatnonzero(room < NEAR_WORDS)
            sides[cut, side] = np.where(distances < room[cut, None], sides[cut, side], -1)
        around = sides.reshape(len(rows), 2 * NEAR_WORDS)
        np.putmask(around, around == own.astype(np.int32)[:, None], -1)
        return cls(rows, articles, around, after_break.take(lasts + 1, mode="clip"))

    def counts(self, channel: Channel, shape: tuple[int, int]) -> csr_array:
        """In how many articles each term stands by each row's uses, as (rows, terms).

        Counting articles rather than uses keeps one repetitive text from defining a term. A
        row's uses in one article must come together.
        """
        from scipy.sparse import csr_array

        first, last = (NEAR_WORDS + d - (d > 0) for d in np.take(channel.distances, [0, -1]))
        # Sorting packed keys is several times quicker than SciPy's summing of duplicates.
        keys = (self.words[:, first : last + 1] & MOST_TERMS).astype(np.int64)
        if channel.within_clause:
            keys[self.ends_clause] = MOST_TERMS
        keys <<= BITS
        article_runs = np.cumsum(run_starts(self.articles)) & MOST_TERMS
        keys |= (self.rows.astype(np.int64) << 2 * BITS | article_runs)[:, None]
        keys = keys.ravel()
        keys.sort()
        pairs = keys.compress(run_starts(keys))
        pairs >>= BITS
        starts = np.flatnonzero(run_starts(pairs))
        counts, pairs = np.diff(starts, append=len(pairs)).astype(np.float32), pairs.take(starts)
        columns = pairs.astype(np.int32) & MOST_TERMS
        indptr = pairs.searchsorted(np.arange(shape[0] + 1) << BITS).astype(np.int32)
        is_none = columns == MOST_TERMS
        counts[is_none] = columns[is_none] = 0
        counted = csr_array((counts, columns, indptr), shape=shape)
        counted.eliminate_zeros()
        return counted


def strongest_contexts(
    windows: Sequence[Windows],
    rows: int,
    frequencies: NDArray[np.floating],
    channels: Sequence[Channel] = CHANNELS,
    narrow: Callable[[csr_array], csr_array] | None = None,
) -> Contexts:
    """The weighted contexts of each of ``rows`` rows, from the windows of parts of a text.

    ``narrow`` is applied to a few rows at a time, so that all are never held at full precision.
    """
    from scipy.sparse import vstack

    uses = np.zeros(rows, np.int64)
    for part in windows:
        np.add.at(uses, part.rows, 1)
    ends = np.cumsum(uses).searchsorted(np.arange(_USES_AT_ONCE, uses.sum(), _USES_AT_ONCE)) + 1
    cuts = [0, *np.unique([*ends, rows]).tolist()]
    places = [part.rows.searchsorted(cuts).tolist() for part in windows]
    frequencies = frequencies.astype(np.float32)
    pieces: dict[Channel, list[csr_array]] = {channel: [] for channel in channels}
    for number, (start, stop) in enumerate(pairwise(cuts)):
        spans = [slice(*bounds[number : number + 2]) for bounds in places]
        owners, *others = (
            np.concatenate(list(map(getitem, columns, spans)))
            for columns in zip(*windows, strict=True)
        )
        batch = Windows(owners - start, *others)
        for channel, weighted in pieces.items():
            counts = batch.counts(channel, (stop - start, len(frequencies)))
            weights = weigh_contexts(counts, frequencies, channel).copy()  # Frees what was pruned.
            weighted.append(narrow(weights) if narrow else weights)
    return {channel.name: vstack(pieces.pop(channel), "csr") for channel in channels}


def weigh_contexts(
    counts: csr_array, frequencies: NDArray[np.floating], channel: Channel
) -> csr_array:
    """Turn counts into (√max(0, PMI) · ln(1 + count)) ** power in place, and keep the strongest.

    ``frequencies`` gives each context's relative frequency in the whole text.
    """
    expected = np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    expected *= frequencies.take(counts.indices).astype(np.float32, copy=False)
    weights = np.sqrt(np.log(np.maximum(counts.data / expected, 1))) * np.log1p(counts.data)
    counts.data = weights ** np.float32(channel.power)
    return keep_strongest(counts, channel.keep)


def keep_strongest(matrix: csr_array, most: int) -> csr_array:
    """Prune each row in place to its ``most`` largest entries. Ties go to the earlier ones."""
    long = np.flatnonzero(np.diff(matrix.indptr) > most)
    bounds = matrix.indptr[long].tolist(), matrix.indptr[long + 1].tolist()
    for start, stop in zip(*bounds, strict=True):
        row = matrix.data[start:stop]
        weakest = np.partition(row, -most)[-most]
        is_kept = row > weakest
        is_kept[(row == weakest).nonzero()[0][: most - np.count_nonzero(is_kept)]] = True
        row *= is_kept
    matrix.eliminate_zeros()
    return matrix
