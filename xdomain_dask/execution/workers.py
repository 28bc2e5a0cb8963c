"""What a cluster's workers have to offer, and what they are doing."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Limits(NamedTuple):
    """What only a worker's own process knows. It pauses at the share ``usable`` of its memory."""

    allowed_cores: tuple[int, ...] = ()
    core_count: int | None = None
    usable: float = 1.0


@dataclass(frozen=True)
class Worker:
    """``running`` maps each task that it runs to its seconds so far. ``assigned`` counts all."""

    address: str
    host: str
    threads: int
    memory_limit: int = 0
    memory_used: int = 0
    paused: bool = False
    assigned: int = 0
    running: Mapping[Hashable, float] | None = None
    limits: Limits = Limits()  # noqa: RUF009  A tuple.

    @property
    def machine(self) -> Hashable:
        """Equal for workers that share their cores. Those pinned apart on one host do not."""
        return self.host, self.limits.allowed_cores


@dataclass(frozen=True)
class Capacity:
    """What a cluster offers. ``memory`` is bytes for each thread, or None if unlimited."""

    threads: int
    threads_on_one_host: int
    memory: int | None

    @classmethod
    def of(cls, workers: list[Worker]) -> Capacity:
        memory = (
            int(w.memory_limit * w.limits.usable / w.threads) for w in workers if w.memory_limit
        )
        return cls(
            sum(worker.threads for worker in workers) or 1,
            min(cores_by_machine(workers).values(), default=1),
            min(memory, default=None),
        )


def cores_by_machine(workers: Iterable[Worker]) -> dict[Hashable, int]:
    """How many threads one task could keep busy on each machine."""
    cores: dict[Hashable, int] = {}
    for worker in workers:
        threads = cores.get(worker.machine, 0) + worker.threads
        cores[worker.machine] = min(threads, worker.limits.core_count or threads)
    return cores


def worker_limits(dask_worker: Any) -> Limits:
    """Runs on a worker."""
    from dask.system import cpu_count

    allowed = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    usable = dask_worker.memory_manager.memory_pause_fraction or 1.0
    return Limits(tuple(allowed), cpu_count(), usable)


def describe_workers(dask_scheduler: Any) -> list[Worker]:
    """Runs on the scheduler."""
    return [
        Worker(
            state.address,
            state.host,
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
