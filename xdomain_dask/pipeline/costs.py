"""A rough model of what each stage costs, from the sizes of the domains.

The constants are fitted to the builds in docs/performance.md, and seconds are one core's there.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdomain_dask.config import Settings
from xdomain_dask.execution.cluster import Capacity
from xdomain_dask.stages import contexts, embeddings, hierarchy, phrases, rankings, words
from xdomain_dask.store.text import BLOCK_TOKENS, MOST_BLOCKS_A_TASK, block_spans

MB = 1_000_000
IDLE_WORKER = 200 * MB
FLOPS_A_SECOND = 6e10
BYTES_A_TOKEN = 6.0

# What to lower when a stage does not fit.
REMEDIES = {
    "corpus": "input.max_record_bytes",
    "contexts": "terms.max_terms",
    **dict.fromkeys(
        ("embeddings", "hierarchy", "mappings", "rankings"),
        "terms.max_terms or embeddings.dimensions",
    ),
}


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
    """``memory`` is one task's. With ``threads``, the tasks take turns on so many cores."""

    tasks: int
    memory: float
    stored: float
    seconds: float
    threads: int = 0


def stage_costs(
    sizes: Mapping[str, Size], bridges: Sequence[Sequence[str]], settings: Settings, pieces: int
) -> dict[str, list[Cost]]:
    """For each stage, the cost of each of its domains or bridges."""
    used = [size for name, size in sizes.items() if any(name in pair for pair in bridges)]
    bases = [sizes[name] for name in {base for base, _ in bridges}]
    pairs = [(sizes[base], sizes[target]) for base, target in bridges]
    trained = list(used)
    if settings.embeddings.joint:
        both = ([sizes[name] for name in pair] for pair in {frozenset(pair) for pair in bridges})
        trained += (Size.of_text(a.tokens + b.tokens, settings) for a, b in both)
    tokens = sum(size.tokens for size in sizes.values())
    return {
        "corpus": [
            Cost(pieces + len(sizes), min(150 * MB, 120 * tokens), 4.5 * tokens, 9e-7 * tokens)
        ],
        "words": [
            _pass(s, s.spans(4) + words.count_sums(s.tokens) + 1, memory=20, stored=2, ns=300)
            for s in used
        ],
        "phrases": _phrases(used) if settings.phrases.enabled else [],
        "terms": [_pass(s, s.spans(4) + 1, memory=4, stored=0.2, ns=170) for s in used],
        "embeddings": [_training(size, settings) for size in trained],
        "contexts": list(map(_contexts, used)),
        "hierarchy": list(map(_hierarchy, bases)),
        "mappings": [_mapping(*pair, settings) for pair in pairs],
        "rankings": [_ranking(*pair, settings) for pair in pairs],
        "index": [_pass(s, s.spans(2) + 1, memory=16, stored=3, ns=120) for s in used],
        "documents": [_pass(s, s.spans(2) + 1, memory=24, stored=3, ns=450) for s in used],
    }


def peak_memory(costs: Iterable[Cost]) -> float:
    return IDLE_WORKER + max((cost.memory for cost in costs), default=0)


def elapsed_seconds(costs: Sequence[Cost], capacity: Capacity) -> float:
    """All the work spread over the cluster, unless one piece of it takes longer by itself."""
    alone = (
        cost.seconds / (min(cost.threads, capacity.threads_on_one_host) or cost.tasks)
        for cost in costs
    )
    return max([sum(cost.seconds for cost in costs) / capacity.threads, *alone])


def _pass(size: Size, tasks: int, *, memory: float, stored: float, ns: float) -> Cost:
    """One pass over a domain's text, at so many bytes and nanoseconds a token."""
    held = memory * size.span_tokens + 600 * size.terms
    return Cost(tasks, held, stored * size.tokens, 1e-9 * ns * size.tokens)


def _phrases(sizes: Sequence[Size]) -> list[Cost]:
    counting = [_pass(size, size.spans(1), memory=55, stored=0, ns=300) for size in sizes]
    sums = phrases.count_sums(sum(cost.tasks for cost in counting))
    # The time of pooling the words, summing and choosing is in the rate above.
    return [*counting, Cost(tasks=1 + sums + 1, memory=0, stored=0, seconds=0)]


def _training(size: Size, settings: Settings) -> Cost:
    if not size.tokens:
        return Cost(1, 2.5 * size.vector_bytes, size.vector_bytes, 2.5e-8 * size.vector_bytes)
    chosen = settings.embeddings
    epochs = chosen.epochs_for(size.tokens)
    # Training waits on memory, the more so as the vectors outgrow the cache.
    uncached = size.vector_bytes / (size.vector_bytes + 40 * MB)
    pair_seconds = (1.4e-7 + 5e-10 * size.dimensions) * (1 + 2.5 * uncached)
    kept = 0.5 if chosen.sample else 1.0
    seconds = size.tokens * kept * (chosen.window + 1) * (chosen.negative + 1) * pair_seconds
    return Cost(
        tasks=epochs + 1,
        memory=100 * MB + 4.5 * size.vector_bytes + 400 * size.terms + 14 * size.span_tokens,
        stored=size.vector_bytes,
        seconds=seconds * epochs,
        threads=chosen.threads or embeddings.MOST_THREADS,
    )


def _contexts(size: Size) -> Cost:
    shares = contexts.count_shares(max(size.tokens, 1))
    pairs = min(6 * size.tokens, 30 * size.tokens**0.88)
    counting = (800 * min(size.tokens, BLOCK_TOKENS) + 24 * pairs) / shares
    return Cost(
        tasks=shares + 3,
        memory=max(counting, 20 * size.context_entries),
        stored=16 * size.context_entries,
        seconds=size.tokens * (2e-6 + 2e-7 * shares),
    )


def _hierarchy(size: Size) -> Cost:
    flops = size.terms**2 * size.dimensions
    return Cost(
        tasks=1
        if flops <= hierarchy.TASK_FLOPS
        else math.ceil(3 * flops / hierarchy.LONG_TASK_FLOPS) + 12,
        memory=3 * size.vector_bytes + 1200 * size.terms,
        stored=52 * size.terms,
        seconds=3 * flops / FLOPS_A_SECOND + 5e-5 * size.terms,
    )


def _mapping(base: Size, target: Size, settings: Settings) -> Cost:
    chained = settings.hierarchy.linkage == "single" and not settings.hierarchy.max_levels
    matrix_bytes = 4 * base.dimensions * target.dimensions
    flops = matrix_bytes / 2 * base.terms * (0.4 * base.terms if chained else 40)
    return Cost(
        tasks=min(64, math.ceil(flops / 1e11)) + 1,
        memory=3 * base.vector_bytes + 2 * target.vector_bytes,
        stored=4 * base.terms * target.dimensions
        + settings.mappings.stored_matrices * matrix_bytes,
        seconds=2 * flops / FLOPS_A_SECOND,
    )


def _ranking(base: Size, target: Size, settings: Settings) -> Cost:
    scored = rankings.terms_scored(base.terms, settings.rankings, has_text=bool(base.tokens))
    return Cost(
        tasks=2 + math.ceil(scored * target.terms / rankings.SCORES_A_TASK),
        memory=100 * MB + base.vector_bytes + 2 * target.vector_bytes + 20 * target.context_entries,
        stored=140 * base.terms + 30 * target.terms,
        seconds=scored * target.terms * (5.5e-8 if base.tokens else 4e-8),
    )
