"""One epoch shared among several parts, as rounds of tasks: train, deal out by rows, merge."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.merged_training import Change, merge_by_agreement, train_slice
from xdomain_dask.methods.skipgram import Weights, initial_weights, learning_rates
from xdomain_dask.stages.models.training.text import SpaceText, Strip
from xdomain_dask.store.checksums import Json

# A part with less text than this spends too much of its time on moving weights.
TOKENS_PER_PART = 6_000_000
# Quality has been measured up to this many parts.
MOST_PARTS = 32
# More parts drift apart sooner, so they are merged more often, up to a limit on the traffic.
ROUNDS_PER_PART = 8
MOST_ROUNDS = 60
# A task holds its whole slice in memory.
MOST_SLICE_TOKENS = 1 << 23
# What the first part trains alone, so that all start from one orientation of the space.
LEAD_SHARE = 0.05
MOST_LEAD_TOKENS = 1 << 21
# The weights travel between workers in ranges of rows of about this size.
RANGE_BYTES = 1 << 24

# submit(name, part, call, *arguments) runs a task where that part runs, and returns its future.
Submit = Callable[..., Any]
Range = NDArray[np.float32]


def count_rounds(tokens: int, epochs: int, parts: int) -> int:
    """The rounds of one epoch. The more parts there are, the sooner they drift apart."""
    in_all = min(ROUNDS_PER_PART * parts, MOST_ROUNDS)
    return math.ceil(max(in_all / epochs, tokens / parts / MOST_SLICE_TOKENS))


def count_ranges(terms: int, dimensions: int, parts: int) -> int:
    """A range for each part spreads the traffic best, but a round has parts × ranges tasks."""
    return min(parts, terms, max(2, math.ceil(8 * terms * dimensions / RANGE_BYTES)))


def count_parts(tokens: int) -> int:
    """The default number of parts. It follows from the text alone, so any cluster repeats it."""
    return min(max(tokens // TOKENS_PER_PART, 1), MOST_PARTS)


def lead_tokens(tokens: int, epochs: int) -> float:
    return min(LEAD_SHARE * tokens * epochs, MOST_LEAD_TOKENS, tokens / 2)


@dataclass(frozen=True)
class SharedEpoch:
    """Epoch ``number`` (from 0) of a space, in ``parts`` parts."""

    text: SpaceText
    recipe: Json
    number: int
    parts: int
    threads: int

    def count_steps(self) -> int:
        return len(self._steps())

    def rounds(
        self, submit: Submit, load: Callable[[], Weights] | None
    ) -> Iterator[tuple[list[Any], list[Any]]]:
        """Submit a round at each step, and yield the futures of its ranges and token counts.

        ``load`` runs on a worker, and gives the weights after the epoch before, if there is one.
        """
        steps = self._steps()
        shares = [share for step in steps for share in step]
        slices = enumerate(self.text.slices(shares, self._seed))
        done = (self.number + np.cumsum([0, *map(sum, steps)])) / self.recipe["epochs"]

        count = count_ranges(self.text.fewest_terms, self.recipe["dimensions"], self.parts)
        homes = [number * self.parts // count for number in range(count)]
        whole = submit("embeddings-load", 0, partial(self._starting_ranges, load, count))
        ranges = [
            submit("embeddings-deal", 0, itemgetter(number), whole) for number in range(count)
        ]
        del whole
        for step, span in zip(steps, pairwise(done), strict=True):
            rates = learning_rates(self.recipe["learning_rate"], *span)
            dealt = []
            for part in range(len(step)):
                trained = submit(
                    "embeddings-train", part, partial(self._train, *next(slices), rates), *ranges
                )
                dealt.append(
                    [
                        submit("embeddings-deal", part, itemgetter(n), trained)
                        for n in range(count + 1)
                    ]
                )
            *changes, read = zip(*dealt, strict=True)
            ranges = [
                submit("embeddings-merge", home, _merge, held, *steps_taken)
                for home, held, steps_taken in zip(homes, ranges, changes, strict=True)
            ]
            del trained, dealt, changes  # Or the workers would hold them for another round.
            yield ranges, list(read)

    def _steps(self) -> list[list[float]]:
        """For each round, the share of the text that each part trains."""
        tokens, epochs = self.text.tokens, self.recipe["epochs"]
        rounds = count_rounds(tokens, epochs, self.parts)
        lead = 0 if self.number else lead_tokens(tokens, epochs) / tokens
        return [[lead]] * bool(lead) + [[(1 - lead) / rounds / self.parts] * self.parts] * rounds

    @property
    def _seed(self) -> list[int]:
        return [self.recipe["seed"], self.number]

    def _starting_ranges(self, load: Callable[[], Weights] | None, count: int) -> list[Range]:
        shape = len(self.text.counts), self.recipe["dimensions"]
        start = load() if load else initial_weights(*shape, self.recipe["seed"])
        sides = (np.array_split(side, count) for side in (start.vectors, start.outputs))
        return [np.stack(pair) for pair in zip(*sides, strict=True)]

    def _train(
        self, number: int, strips: list[Strip], rates: tuple[float, float], *ranges: Range
    ) -> list[Change | int]:
        """The change to each range, then the number of tokens read."""
        passages = self.text.slice(strips, self._seed)
        changes = train_slice(
            passages,
            self.text.counts,
            ranges,
            rates=rates,
            window=self.recipe["window"],
            negative=self.recipe["negative"],
            sample=self.recipe["sample"],
            seed=[*self._seed, number],
            threads=self.threads,
        )
        return [*changes, sum(map(len, passages))]


def joined(*ranges: Range) -> Weights:
    return Weights(*np.concatenate(ranges, axis=1))


def _merge(held: Range, *changes: Change) -> Range:
    return merge_by_agreement(held, changes)
