"""What a training costs, alone or in parts. docs/training.md has the measurements behind it."""

from __future__ import annotations

from functools import partial

from xdomain_dask.config import EmbeddingSettings
from xdomain_dask.execution.workers import Capacity
from xdomain_dask.stages.costs import MB, Cost, Size
from xdomain_dask.stages.models.training.rounds import count_parts, count_rounds, lead_tokens


def training_cost(size: Size, settings: EmbeddingSettings) -> Cost:
    epochs = settings.epochs_for(size.tokens)
    # Training waits on memory, the more so as the vectors outgrow the cache.
    uncached = size.vector_bytes / (size.vector_bytes + 40 * MB)
    pair_seconds = (8.7e-8 + 3.4e-10 * size.dimensions) * (1 + uncached)
    pairs = (0.5 if settings.sample else 1.0) * (settings.window + 1) * (settings.negative + 1)
    seconds = epochs * size.tokens * pairs * pair_seconds
    # A part also holds the weights as they were, and its changes to them.
    parts = settings.parts or count_parts(size.tokens)
    copies = 4.5 if parts == 1 else 7
    return Cost(
        tasks=epochs + 1,
        memory=100 * MB + copies * size.vector_bytes + 150 * size.terms + 14 * size.span_tokens,
        stored=size.vector_bytes,
        seconds=seconds,
        held=7 * size.vector_bytes * (parts > 1),
        elapsed=partial(_elapsed, size, settings, parts, seconds),
    )


def _elapsed(
    size: Size,
    settings: EmbeddingSettings,
    parts: int,
    seconds: float,
    capacity: Capacity,
    share: float,
) -> float:
    """The seconds on ``share`` of the cluster, if no traffic overlaps with training."""
    epochs = settings.epochs_for(size.tokens)
    threads = settings.threads or 1
    weights = 2 * size.vector_bytes
    checkpoints = epochs * 2 * weights / (200 * MB)
    if parts == 1:
        return seconds / threads + checkpoints

    rounds = epochs * count_rounds(size.tokens, epochs, parts)
    lead = lead_tokens(size.tokens, epochs) / (epochs * size.tokens)
    cores = min(parts * threads, max(share * capacity.threads, 1))
    training = seconds * (lead / threads + (1 - lead) / cores)
    changed = weights * min(1, (size.tokens * epochs / rounds / parts / size.terms / 45) ** 0.5)
    # 10 Gbit/s for each 8 cores, and no more than one Python process can take in.
    bytes_a_second = min(156 * MB * threads, 500 * MB)
    traffic = ((parts - 1) / parts * (weights + changed)) / bytes_a_second
    merging = (changed + weights / parts) / (1200 * MB)
    return training + rounds * (traffic + merging + 0.1) + checkpoints
