"""Sharing a cluster's cores among trainings, whose threads Dask cannot see."""

from __future__ import annotations

import math
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.workers import Worker, cores_by_machine

# gensim's one feeding thread cannot keep more busy.
MOST_THREADS = 12


@dataclass(frozen=True)
class Allocation:
    """For each part of a training, the workers that it should run on; any, if there are none."""

    seats: tuple[tuple[str, ...], ...]
    threads: int

    @property
    def parts(self) -> int:
        return len(self.seats)


@dataclass(frozen=True)
class Demand:
    """The user's ``parts`` and ``threads``, if any, and the most parts worth so many threads."""

    most_parts: Callable[[int], int]
    parts: int | None = None
    threads: int | None = None

    def size(self, fair: float, machine: int, room: float = math.inf) -> tuple[int, int]:
        """The parts and their threads for ``fair`` cores, on machines of ``machine`` cores.

        Threads come first, since they share their weights at no cost. Several parts get at most
        ``room`` cores, since each round waits for the slowest.
        """
        most = min(machine, MOST_THREADS)
        wanted = int(min(fair + 0.49 * most, room) / most)
        parts = self.parts or (1 if self.threads else max(1, min(wanted, self.most_parts(most))))
        return parts, self.threads or max(1, min(math.ceil(fair / parts - 0.05), most))


class CoreAllocator:
    """Gives each training, epoch by epoch, cores in proportion to the ``work`` that it has left."""

    def __init__(self, cluster: Cluster, work: Mapping[Hashable, float]) -> None:
        self._cluster = cluster
        self._work = dict(work)
        self._hired: dict[Hashable, Allocation] = {}
        self._undecided: set[Hashable] = set()
        self._changed = threading.Condition()

    @contextmanager
    def entered(self, training: Hashable) -> Iterator[None]:
        """Around a training, which may turn out to be done already."""
        with self._changed:
            self._undecided.add(training)
        try:
            yield
        finally:
            with self._changed:
                self._undecided.discard(training)
                self._hired.pop(training, None)
                del self._work[training]
                self._changed.notify_all()

    def hire(self, training: Hashable, demand: Demand, left: float) -> Allocation:
        """The crew for the next epoch, in place of the last one."""
        with self._changed:
            self._work[training] = left
            self._undecided.discard(training)
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._undecided)
            self._hired.pop(training, None)
            share = left / sum(self._work.values())
            allocation = choose_allocation(
                self._cluster.workers(), [*self._hired.values()], share, demand
            )
            self._hired[training] = allocation
            return allocation


def choose_allocation(
    workers: list[Worker], others: list[Allocation], share: float, demand: Demand
) -> Allocation:
    """A crew with ``share`` of the cores, on the machines that the ``others`` load least."""
    workers = [worker for worker in workers if not worker.paused]
    if not workers:
        return Allocation(((),) * (demand.parts or 1), demand.threads or 1)
    cores = cores_by_machine(workers)
    shared = [allocation for allocation in others if allocation.parts > 1]
    room = sum(cores.values()) - sum(allocation.parts * allocation.threads for allocation in shared)
    parts, threads = demand.size(share * sum(cores.values()), min(cores.values()), room)

    machine_of = {worker.address: worker.machine for worker in workers}
    in_rounds = {address for allocation in shared for seat in allocation.seats for address in seat}
    tasks: Counter[str] = Counter()
    load: Counter[Hashable] = Counter()

    def seat(address: str, threads: int) -> None:
        tasks[address] += 1
        load[machine_of.get(address)] += threads

    def is_full(worker: Worker) -> bool:
        return max(tasks[worker.address], worker.assigned) >= worker.threads

    def burden(worker: Worker) -> tuple[float, ...]:
        return (
            tasks[worker.address] // worker.threads if parts > 1 else 0,
            is_full(worker) and worker.address in in_rounds,
            load[worker.machine] / cores[worker.machine],
            is_full(worker),
        )

    for allocation in others:
        for addresses in allocation.seats:
            if len(addresses) == 1:
                seat(addresses[0], allocation.threads)
    if parts == 1 and (len(cores) == 1 or all(map(is_full, workers))):
        # The first worker to be free will do, unless rounds would have to wait for it.
        return Allocation(
            (tuple(sorted(machine_of.keys() - in_rounds)) if shared else (),), threads
        )
    chosen = []
    for _ in range(parts):
        chosen.append(min(workers, key=burden).address)
        seat(chosen[-1], threads)
    return Allocation(tuple((address,) for address in chosen), threads)
