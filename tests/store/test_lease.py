"""Builds that start at the same moment."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from xdomain_dask.errors import StoreError
from xdomain_dask.store import lease
from xdomain_dask.store.checksums import checksum, to_json
from xdomain_dask.store.objects import Objects

RIVALS = 6


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return Objects.at(tmp_path)
    return Objects.at(*map(request.getfixturevalue, ("bucket", "s3_options")))


def dead(name):
    return to_json({"id": name, "machine": lease._machine(), "pid": 1, "started": -1000.0})


def test_only_the_first_conditional_write_stands(store):
    assert [store.create("object", data) for data in (b"first", b"second")] == [True, False]
    assert store.get("object") == b"first"


@pytest.mark.parametrize("left", ["nothing", "a lease", "a lease and a claim"])
def test_exactly_one_of_several_builds_gets_the_lease(store, left):
    if left != "nothing":
        store.put(lease.LEASE, dead("holder"))
    if left.endswith("claim"):
        store.put(f"{lease.LEASE}.{checksum(lease.LEASE.encode() + dead('holder'))}", dead("heir"))
    together = threading.Barrier(RIVALS, timeout=60)

    def compete(_):
        own = lease.Lease(store, print)
        together.wait()
        try:
            with own:
                together.wait()
                return True
        except StoreError:
            together.wait()
            return False

    with ThreadPoolExecutor(RIVALS) as pool:
        assert sum(pool.map(compete, range(RIVALS))) == 1
    assert store.find() == []
