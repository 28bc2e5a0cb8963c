"""The terms in which each stage gives its rough cost, from the sizes of the domains.

The constants are fitted to the builds in docs/performance.md, and seconds are one core's there.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdomain_dask.config import Settings
from xdomain_dask.execution.cluster import Capacity
from xdomain_dask.store.kinds.words import BLOCK_TOKENS, MOST_BLOCKS_A_TASK, block_spans

MB = 1_000_000
IDLE_WORKER = 300 * MB
FLOPS_A_SECOND = 6e10
BYTES_A_TOKEN = 6.0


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
        return min(330 * self.terms, self.tokens)

    def spans(self, tasks: int) -> int:
        return len(block_spans(max(1, math.ceil(self.tokens / BLOCK_TOKENS)), tasks=tasks))


class Cost(NamedTuple):
    """``memory`` is one task's.

    ``elapsed`` gives the seconds on a share of a cluster, where the tasks take turns.
    """

    tasks: int
    memory: float
    stored: float
    seconds: float
    elapsed: Callable[[Capacity, float], float] | None = None


@dataclass(frozen=True)
class Workload:
    """What a stage's cost follows from. ``pieces`` are those of the input.

    ``prepared`` are the bridges whose work the build does.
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


def peak_memory(costs: Iterable[Cost]) -> float:
    return IDLE_WORKER + max((cost.memory for cost in costs), default=0)


def elapsed_seconds(costs: Sequence[Cost], capacity: Capacity) -> float:
    """All the work spread over the cluster, unless one piece of it takes longer by itself."""
    total = sum(cost.seconds for cost in costs)
    alone = (
        cost.elapsed(capacity, cost.seconds / total) if cost.elapsed else cost.seconds / cost.tasks
        for cost in costs
        if cost.seconds
    )
    return max([total / capacity.threads, *alone])


def text_pass(size: Size, tasks: int, *, memory: float, stored: float, ns: float) -> Cost:
    """One pass over a domain's text, at so many bytes and nanoseconds a token."""
    held = memory * size.span_tokens + 600 * size.terms
    return Cost(tasks, held, stored * size.tokens, 1e-9 * ns * size.tokens)
