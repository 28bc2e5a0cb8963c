"""A domain's words, and its running text as their numbers, in blocks of whole articles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.shards import ragged_arrays, write_ragged
from xdomain_dask.store.writer import Part
from xdomain_dask.text.blocks import WordBlock

# A block is read whole, as 2 MB of codes.
BLOCK_TOKENS = 1 << 19
# Sorting the tokens of this many blocks takes about 500 MB.
MOST_BLOCKS_A_TASK = 32


def block_bounds(article_tokens: NDArray[np.integer]) -> list[int]:
    """The position of each block's first article, then the number of articles.

    They follow from the articles alone, never from how the input was cut, so that training
    sees the same order whatever the files and the workers were.
    """
    block_of = (np.cumsum(article_tokens) - article_tokens) // BLOCK_TOKENS
    return [*np.flatnonzero(np.diff(block_of, prepend=-1)).tolist(), len(article_tokens)]


def block_spans(blocks: int, *, tasks: int = 4) -> list[range]:
    """Runs of blocks for about ``tasks`` tasks, or more if one would hold too much."""
    size = min(MOST_BLOCKS_A_TASK, math.ceil(blocks / tasks))
    return [range(start, min(start + size, blocks)) for start in range(0, blocks, size)]


@dataclass(frozen=True)
class WordText:
    """Every token of a domain, however rare. Word ids count from the most frequent word."""

    artifact: Artifact

    @property
    def bounds(self) -> list[int]:
        return self.artifact.info["bounds"]

    @property
    def tokens(self) -> int:
        return int(self.artifact.info["tokens"])

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def block(self, number: int) -> WordBlock:
        return WordBlock(*ragged_arrays(self.artifact.table(f"blocks/{number}")))

    def lexicon(self, columns: Sequence[str] | None = None) -> pa.Table:
        """By id: each ``word``, its ``count``, how it is ``written``, its share of ``capitals``."""
        return self.artifact.table("words", columns)

    def forms(self) -> pa.Table:
        """Each ``form`` as it was written, and the ``code`` that stands for it in the blocks."""
        return self.artifact.table("forms")

    @staticmethod
    def write_lexicon(part: Part, words: pa.Table, forms: pa.Table) -> None:
        part.table("words", words)
        part.table("forms", forms)

    @staticmethod
    def write_block(
        part: Part, number: int, codes: NDArray[np.integer], offsets: NDArray[np.integer]
    ) -> None:
        # These ids are ranks, whose high bytes are mostly zero, and pack smaller apart.
        write_ragged(part, f"blocks/{number}", codes, offsets, use_byte_stream_split=True)
