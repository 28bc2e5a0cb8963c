"""The terms in which each stage gives its rough cost, from the sizes of the domains.

docs/performance.md names the builds that the constants are fitted to. Seconds are one core's there.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdomain_dask.config import Settings
from xdomain_dask.execution.cluster import Capacity
from xdomain_dask.store.kinds.words import BLOCK_TOKENS, MOST_BLOCKS_A_TASK, block_spans

MB = 1_000_000
IDLE_WORKER = 250 * MB
# What earlier tasks freed, and the allocator keeps: this share of their peak, up to a limit.
KEPT_SHARE, MOST_KEPT = 0.4, 250 * MB
FLOPS_A_SECOND = 6e10
BYTES_A_TOKEN = 6.0
# The client's and the scheduler's seconds for each task.
SCHEDULING = 0.004


@dataclass(frozen=True)
class Size:
    """One domain. Imported vectors have no tokens."""

    tokens: int
    terms: int
    dimensions: int

    @classmethod
    def of_text(cls, tokens: float, settings: Settings) -> Size:
        """With the vocabulary that Heaps' law gives news text of this length."""
        terms = 9.5 * tokens**0.5 * (5 / settings.terms.min_count) ** 0.6
        terms = min(terms, tokens / settings.terms.min_count, settings.terms.max_terms)
        return cls(round(tokens), round(terms), settings.embeddings.dimensions)

    @property
    def vector_bytes(self) -> int:
        return 4 * self.terms * self.dimensions

    @property
    def span_tokens(self) -> int:
        """The most tokens that one task holds."""
        return min(self.tokens, MOST_BLOCKS_A_TASK * BLOCK_TOKENS)

    @property
    def context_entries(self) -> float:
        """A term's 500 strongest, unless it is rare or they are among too many terms' strongest."""
        return min(250 * self.terms + self.tokens / 10, 400 * self.terms, 3 * self.tokens)

    @property
    def words(self) -> float:
        """With those that are too rare to be terms."""
        return 3 * self.terms

    def spans(self, tasks: int) -> int:
        return len(block_spans(max(1, math.ceil(self.tokens / BLOCK_TOKENS)), tasks=tasks))


class Cost(NamedTuple):
    """``memory`` is one task's, and ``held`` is what the workers hold between tasks, in all.

    ``serial`` is the part of the ``seconds`` that more workers cannot shorten.
    ``elapsed`` gives the seconds on a share of a cluster, where the tasks take turns.
    """

    tasks: int
    memory: float
    stored: float
    seconds: float
    serial: float = 0.0
    held: float = 0.0
    elapsed: Callable[[Capacity, float], float] | None = None


@dataclass(frozen=True)
class Workload:
    """What a stage's cost follows from. ``pieces`` are those of the input.

    ``prepared`` are the bridges whose work the build does. ``reading_seconds`` is what parsing the
    input takes, if a sample has shown that.
    """

    sizes: Mapping[str, Size]
    bridges: Sequence[Sequence[str]]
    settings: Settings
    pieces: int = 0
    prepared: Sequence[Sequence[str]] = ()
    reading_seconds: float = 0.0

    @property
    def domains(self) -> list[Size]:
        return list(self.sizes.values())

    @property
    def pairs(self) -> list[tuple[Size, Size]]:
        """The base and the target of each prepared bridge."""
        return [(self.sizes[base], self.sizes[target]) for base, target in self.prepared]


def peak_memory(costs: Sequence[Cost], capacity: Capacity) -> float:
    task = max((cost.memory for cost in costs), default=0)
    held = sum(cost.held for cost in costs) / capacity.threads
    return IDLE_WORKER + task + min(KEPT_SHARE * task, MOST_KEPT) + held


def elapsed_seconds(costs: Sequence[Cost], capacity: Capacity) -> float:
    """All the work spread over the cluster, unless one domain's or bridge's takes longer."""
    total = sum(cost.seconds for cost in costs)

    def alone(cost: Cost) -> float:
        share = cost.seconds / total
        if cost.elapsed:
            return cost.elapsed(capacity, share)
        side_by_side = min(cost.tasks, max(share * capacity.threads, 1))
        return cost.serial + max(cost.seconds - cost.serial, 0) / side_by_side

    longest = max((alone(cost) for cost in costs if cost.seconds), default=0)
    return max(total / capacity.threads, longest) + SCHEDULING * sum(cost.tasks for cost in costs)


def text_pass(
    size: Size, tasks: int, *, memory: float, stored: float, ns: float, ns_a_word: float = 0
) -> Cost:
    """One pass over a domain's text, at so many bytes and nanoseconds a token.

    Each task also takes ``ns_a_word`` for each distinct word, and one of them runs alone.
    """
    peak, alone = memory * size.span_tokens + 200 * size.words, 1e-9 * ns_a_word * size.words
    return Cost(tasks, peak, stored * size.tokens, 1e-9 * ns * size.tokens + alone * tasks, alone)
