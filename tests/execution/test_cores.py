from collections import Counter

import pytest

from xdomain_dask.execution.cores import Demand, choose_allocation
from xdomain_dask.execution.workers import Limits, Worker

LARGE, SMALL = Demand(lambda threads: 32), Demand(lambda threads: 1)


def hosts(count, workers, threads=1):
    return [
        Worker(f"{host}:{port}", str(host), threads)
        for host in range(count)
        for port in range(workers)
    ]


def hire(workers, shares, demand):
    allocator = []
    for share in shares:
        allocator.append(choose_allocation(workers, allocator, share, demand))
    return allocator


def threads_by_host(allocator):
    found = Counter()
    for allocation in allocator:
        for (address,) in allocation.seats:
            found[address.split(":")[0]] += allocation.threads
    return sorted(found.values())


@pytest.mark.parametrize(
    ("workers", "trainings", "demand", "parts", "load"),
    [
        (hosts(8, 8), 4, LARGE, [2] * 4, [8] * 8),
        (hosts(8, 1, threads=8), 4, LARGE, [2] * 4, [8] * 8),
        (hosts(8, 8), 3, LARGE, [3, 3, 2], [8] * 8),
        (hosts(64, 1), 4, LARGE, [16] * 4, [1] * 64),
        (hosts(4, 6), 4, SMALL, [1] * 4, [6] * 4),
        (hosts(2, 8), 8, SMALL, [1] * 8, [8] * 2),
        (hosts(1, 48), 1, LARGE, [4], [48]),
        (hosts(2, 1), 1, Demand(None, parts=6), [6], [3, 3]),
        (hosts(8, 8), 1, Demand(None, threads=1), [1], [1]),
    ],
)
def test_trainings_fill_the_hosts_evenly(workers, trainings, demand, parts, load):
    allocator = hire(workers, [1 / trainings] * trainings, demand)
    assert [allocation.parts for allocation in allocator] == parts
    assert threads_by_host(allocator) == load


def test_workers_that_share_cores_use_threads_and_pinned_ones_use_parts():
    pinned = [Worker(f"0:{core}", "0", 1, limits=Limits((core,), 1)) for core in range(2)]
    sizes = [(c.parts, c.threads) for w in (hosts(1, 2), pinned) for c in hire(w, [1], LARGE)]
    assert sizes == [(1, 2), (2, 1)]


def test_small_trainings_queue_apart_from_the_workers_that_run_rounds():
    large, *small = hire(hosts(10, 1), [0.6] + [0.05] * 8, LARGE)
    assert large.parts == 6
    assert all(allocation.seats[0] for allocation in small)
    assert {a for (a,) in large.seats}.isdisjoint(
        a for allocation in small for a in allocation.seats[0]
    )
