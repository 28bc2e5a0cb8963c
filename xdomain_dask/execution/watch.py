"""Saying what a build waits for, and giving up on a wait that cannot end."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field

from xdomain_dask.errors import ClusterError, counted
from xdomain_dask.execution.workers import Worker

# A batch system may take minutes to start a worker.
WORKER_WAIT_SECONDS = 300
# An idle worker that has not freed its memory by then never will.
PAUSE_WAIT_SECONDS = 20
# The scheduler hears only every second or so what a worker runs.
SETTLE_SECONDS = 4


@dataclass
class Watch:
    """Follows a cluster's workers from one look to the next."""

    tell: Callable[[str], None]
    _empty_since: float | None = None
    _idle_since: dict[str, float] = field(default_factory=dict)
    _reported: set[str] = field(default_factory=set)

    def check(self, workers: list[Worker]) -> list[str]:
        """Raise if no task can run any more. Returns the workers whose tasks should move."""
        now = time.monotonic()
        if workers:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = now
            self.tell(f"Waiting up to {WORKER_WAIT_SECONDS} s for a worker to join")
        elif now - self._empty_since > WORKER_WAIT_SECONDS:
            raise ClusterError(
                f"The Dask cluster has had no worker for {WORKER_WAIT_SECONDS} s. "
                "Start some, then run the same command again."
            )

        # One that still runs a task may free its memory at the end of it.
        idle = [worker for worker in workers if worker.paused and not worker.running]
        self._idle_since = {w.address: self._idle_since.get(w.address, now) for w in idle}
        idle = [w for w in idle if now - self._idle_since[w.address] > SETTLE_SECONDS]
        for worker in idle:
            if worker.address not in self._reported:
                self._reported.add(worker.address)
                self.tell(f"{_pause_note(worker)}. Waiting for it to go on, or for another worker")
        if len(idle) < len(workers):
            return [worker.address for worker in idle if worker.assigned]
        if idle and now - max(self._idle_since.values()) > PAUSE_WAIT_SECONDS:
            raise ClusterError(
                f"{_pause_note(idle[0])}, and no worker has run for {PAUSE_WAIT_SECONDS} s. "
                "Restart the workers with a higher --memory-limit, or with "
                "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=False, and run the same command again: "
                "finished parts are kept."
            )
        return []


def waiting_for(workers: list[Worker], keys: Collection[Hashable]) -> str:
    """Why the tasks with these ``keys`` are not done yet."""
    running = {key: s for worker in workers for key, s in (worker.running or {}).items()}
    if durations := [seconds for key, seconds in running.items() if key in keys]:
        return f"{_tasks(len(durations), 'running')} (the longest for {max(durations):.0f} s)"
    if running:
        return f"a free worker, behind {_tasks(len(running), 'other')}"
    if not workers:
        return "a worker to join"
    if all(worker.paused for worker in workers):
        return "a paused worker to go on"
    return "the workers to fetch their data and start"


def _tasks(count: int, kind: str) -> str:
    return counted(count, f"{kind} task")


def _pause_note(worker: Worker) -> str:
    return (
        f"Dask has paused the worker {worker.address}, which uses {worker.memory_used / 1e6:,.0f} "
        f"of its {worker.memory_limit / 1e6:,.0f} MB of memory"
    )
