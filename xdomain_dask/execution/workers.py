"""What a cluster's workers have to offer, and what they are doing."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Worker:
    """``running`` maps each task that it runs to its seconds so far. ``assigned`` counts all."""

    address: str
    threads: int
    memory_limit: int = 0
    memory_used: int = 0
    paused: bool = False
    assigned: int = 0
    running: Mapping[Hashable, float] | None = None
    usable_share: float = 1.0  # Of its memory limit. Past that, Dask pauses it.


@dataclass(frozen=True)
class Capacity:
    """What a cluster offers. ``memory`` is bytes for each thread, or None if unlimited."""

    threads: int
    memory: int | None

    @classmethod
    def of(cls, workers: list[Worker]) -> Capacity:
        memory = (
            int(w.memory_limit * w.usable_share / w.threads) for w in workers if w.memory_limit
        )
        return cls(sum(worker.threads for worker in workers) or 1, min(memory, default=None))


def across_hosts(workers: list[Worker]) -> list[str]:
    """The addresses of each host's first worker, then of each host's second, and so on."""
    by_host: dict[str | None, list[str]] = {}
    for worker in workers:
        by_host.setdefault(urlsplit(worker.address).hostname, []).append(worker.address)
    return [address for turn in zip_longest(*by_host.values()) for address in turn if address]


def usable_share(dask_worker: Any) -> float:
    """Runs on a worker."""
    return float(dask_worker.memory_manager.memory_pause_fraction or 1)


def describe_workers(dask_scheduler: Any) -> list[Worker]:
    """Runs on the scheduler."""
    return [
        Worker(
            state.address,
            state.nthreads,
            memory_limit=state.memory_limit or 0,
            memory_used=state.memory.process,
            paused=state.status.name == "paused",
            assigned=len(state.processing),
            running={task.key: seconds for task, seconds in state.executing.items()},
        )
        for state in dask_scheduler.workers.values()
    ]


def reassign_tasks(addresses: list[str], dask_scheduler: Any) -> None:
    """Runs on the scheduler, which would leave a paused worker its tasks for ever."""
    states = [dask_scheduler.workers[a] for a in addresses if a in dask_scheduler.workers]
    released = {task.key: "released" for state in states for task in state.processing}
    dask_scheduler.transitions(released, stimulus_id="xdomain-paused-worker")
