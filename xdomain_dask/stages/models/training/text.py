"""The text of one vector space, as passages of term ids: all of it, or slices of equal length."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.skipgram import shuffled_passages
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.kinds.words import BLOCK_TOKENS
from xdomain_dask.text.encoding import offsets_of

# So many blocks are in memory at once.
BLOCKS_SHUFFLED_TOGETHER = 32
# A block is a stretch of time, so a slice of one block alone would be about few things.
STRIPS_PER_SLICE = 4
# This share of a phrase's uses train the phrase and the rest train its words, so that "hawke"
# keeps enough uses beside "bob hawke".
PHRASE_SHARE = 0.5

Passage = NDArray[np.int32]


class Strip(NamedTuple):
    """The shares ``start`` to ``stop`` of one block's shuffled passages."""

    text: int
    block: int
    start: float
    stop: float


@dataclass(frozen=True)
class SpaceText:
    """One domain's text, or two domains' for a joint space."""

    texts: tuple[TermText, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return SpaceText, (self.texts,)  # Without what has been read.

    @property
    def tokens(self) -> int:
        return sum(text.words.tokens for text in self.texts)

    @property
    def fewest_terms(self) -> int:
        """The number of terms, or for a joint space a bound on it. It reads no array."""
        return max(len(text.vocabulary) for text in self.texts)

    @cached_property
    def vocabulary(self) -> tuple[NDArray[np.int64], list[NDArray[np.int32]]]:
        """The counts of the space's terms, and where each text's terms stand among them."""
        sides = [text.vocabulary for text in self.texts]
        if len(sides) == 1:
            return sides[0].smoothed_counts, [np.arange(len(sides[0]), dtype=np.int32)]
        _, ids = np.unique(np.concatenate([side.terms for side in sides]), return_inverse=True)
        counts = np.bincount(ids, np.concatenate([side.smoothed_counts for side in sides]))
        splits = np.cumsum([len(side) for side in sides])[:-1]
        return counts.astype(np.int64), np.split(ids.astype(np.int32), splits)

    @property
    def counts(self) -> NDArray[np.int64]:
        return self.vocabulary[0]

    def passages(self, seed: list[int]) -> Iterator[Passage]:
        """The whole text, in random order."""
        rng = np.random.default_rng(seed)
        blocks = rng.permutation(self._blocks())
        for group in np.array_split(blocks, math.ceil(len(blocks) / BLOCKS_SHUFFLED_TOGETHER)):
            read = (self._read(text, block, rng) for text, block in group.tolist())
            terms, offsets = zip(*read, strict=True)
            lengths = np.concatenate(list(map(np.diff, offsets)))
            yield from shuffled_passages(np.concatenate(terms), offsets_of(lengths), rng)

    def slices(self, shares: Sequence[float], seed: list[int]) -> list[list[Strip]]:
        """Deal the whole text out at random, in proportion to ``shares``. It reads no block."""
        blocks = self._blocks()
        per_block = math.ceil(STRIPS_PER_SLICE * len(shares) / len(blocks))
        order = np.random.default_rng(seed).permutation(len(blocks) * per_block)
        sizes = np.array([self._block_tokens(*at) for at in blocks], float)[order // per_block]
        ends = np.hstack([0, np.cumsum(sizes)]) / sizes.sum()
        # Counted in strips, so that a slice ends exactly where the next starts.
        cuts = np.interp(np.cumsum(shares)[:-1] / sum(shares), ends, np.arange(len(ends)))

        def strip(place: int, start: float, stop: float) -> Strip:
            block, number = divmod(int(order[place]), per_block)
            low, high = max(start - place, 0), min(stop - place, 1)
            return Strip(*blocks[block], (number + low) / per_block, (number + high) / per_block)

        return [
            [strip(place, start, stop) for place in range(math.floor(start), math.ceil(stop))]
            for start, stop in pairwise([0, *cuts.tolist(), len(order)])
        ]

    def slice(self, strips: Sequence[Strip], seed: list[int]) -> list[Passage]:
        """The passages of one of :meth:`slices`, which must have had the same ``seed``."""
        chosen: list[Passage] = []
        for text, block, start, stop in strips:
            passages = self.block_passages(text, block, *seed)
            chosen += passages[round(start * len(passages)) : round(stop * len(passages))]
        return [chosen[i] for i in np.random.default_rng(seed).permutation(len(chosen))]

    def block_passages(self, text: int, block: int, *seed: int) -> list[Passage]:
        rng = np.random.default_rng([*seed, text, block])
        return list(shuffled_passages(*self._read(text, block, rng), rng))

    def _blocks(self) -> list[tuple[int, int]]:
        return [(which, n) for which, text in enumerate(self.texts) for n in range(len(text))]

    def _block_tokens(self, text: int, block: int) -> int:
        """Roughly, since blocks hold whole articles."""
        left = self.texts[text].words.tokens - block * BLOCK_TOKENS
        return min(max(left, 1), BLOCK_TOKENS)

    def _read(
        self, text: int, number: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        block = self.texts[text].block(number)
        terms, offsets = block.merged(rng.random(len(block.phrases)) < PHRASE_SHARE)
        return self.vocabulary[1][text][terms], offsets
