"""A domain's running text as integers, in blocks of whole articles: first words, then terms."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.corpus import ragged_arrays
from xdomain_dask.store.root import Contents
from xdomain_dask.store.vocabulary import Vocabulary
from xdomain_dask.text.blocks import TermBlock, WordBlock

BLOCK_TOKENS = 1 << 19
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


@dataclass(frozen=True)
class TermText:
    """The same text in the ids of the domain's vocabulary, with its phrases marked."""

    words: WordText
    terms: Artifact

    @classmethod
    def of(cls, contents: Contents, domain: str) -> TermText:
        return cls(WordText(contents.get("words", domain)), contents.get("terms", domain))

    def __reduce__(self) -> tuple[Any, ...]:
        return TermText, (self.words, self.terms)  # Without what has been read.

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.terms)

    @cached_property
    def _term_ids(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        return self.terms.array("term_of_word").read(), self.terms.array("term_of_phrase").read()

    def block(self, number: int) -> TermBlock:
        term_of_word, term_of_phrase = self._term_ids
        words = self.words.block(number)
        found = self.terms.table(f"phrases/{number}")
        starts, lengths, phrases = (found[c].to_numpy() for c in ("start", "length", "phrase"))
        terms = term_of_phrase[phrases]
        kept = terms >= 0
        return TermBlock(
            # The table ends in a -1 that serves every word too rare to be in it.
            words=term_of_word.take(words.ids, mode="clip"),
            after_break=words.after_break,
            offsets=words.offsets,
            phrase_starts=starts[kept],
            phrase_lengths=lengths[kept],
            phrases=terms[kept],
        )
