"""Rows of large arrays and tables cost small reads, each of them checked."""

import socket

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from xdomain_dask.errors import DamagedStoreError, StoreError
from xdomain_dask.store import objects as objects_module
from xdomain_dask.store.cache import SharedCache
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.writer import ArtifactWriter

VALUES = np.arange(1_000_000, dtype=np.int32)
TEXTS = [np.random.default_rng(n).bytes(5000).hex() for n in range(600)]
READS = {
    "values/c.0": (lambda stored, row: stored.array("values").take([row])[0], VALUES),
    "texts.parquet": (
        lambda stored, row: stored.grouped_table("texts").take(np.array([row]))[0]["text"],
        TEXTS,
    ),
}


@pytest.fixture
def stored(tmp_path):
    writer = ArtifactWriter(Objects.at(tmp_path), "kind", {})
    part = writer.part("only")
    part.array("values", VALUES)
    part.grouped_table("texts", pa.table({"text": TEXTS}), np.full(len(TEXTS), 10_000))
    writer.add(part.finish({}))
    return writer.finish({})


@pytest.fixture
def fetched(monkeypatch):
    sizes = []
    for name in ("get", "get_range"):

        def counted(*arguments, read=getattr(Objects, name)):  # noqa: B008
            sizes.append(len(data := read(*arguments)))
            return data

        monkeypatch.setattr(Objects, name, counted)
    return sizes


@pytest.mark.parametrize("path", READS)
def test_one_row_costs_a_small_part_of_its_object(stored, fetched, path):
    read, truth = READS[path]
    assert read(stored, 333) == truth[333]
    assert 0 < sum(fetched) < stored.listed[path][0] / 15


def test_a_table_in_groups_is_plain_parquet_and_warm_rows_cost_nothing(stored, fetched, tmp_path):
    assert pq.read_table(tmp_path / stored.folder / "texts.parquet")["text"].to_pylist() == TEXTS
    for rows in (np.array([599, 0, 27, 26, 0]), np.arange(600)):
        for _ in range(2):
            fetched.clear()
            found = stored.grouped_table("texts").take(rows)
            assert [row["text"] for row in found] == [TEXTS[row] for row in rows]
        assert not fetched


@pytest.mark.parametrize("path", READS)
@pytest.mark.parametrize("fault", ["fails its checksum", "bytes instead of", "is missing"])
def test_damage_inside_a_range_is_named(stored, tmp_path, path, fault):
    file = tmp_path / stored.folder / path
    data = bytearray(file.read_bytes())
    data[2000] ^= 1
    file.write_bytes(data if "checksum" in fault else data[:1000])
    if "missing" in fault:
        file.unlink()
    with pytest.raises(DamagedStoreError, match=f"{path} .*{fault}"):
        READS[path][0](stored, 0)


@pytest.mark.parametrize("path", READS)
def test_a_server_that_ignores_ranges_sends_each_object_once(stored, fetched, monkeypatch, path):
    monkeypatch.setattr(Objects, "get_range", lambda objects, path, *_: objects.get(path))
    read, truth = READS[path]
    assert [read(stored, row) for row in (5, 590)] == [truth[5], truth[590]]
    assert len(fetched) == 1


def test_the_cache_drops_what_was_used_longest_ago():
    cache = SharedCache(1000)
    for key in "abc":
        cache.put(key, key * 400)
        cache.get("a")
    assert [cache.get(key) for key in "abc"] == ["a" * 400, None, "c" * 400]


def test_an_endpoint_that_refuses_connections_is_not_retried(monkeypatch):
    monkeypatch.setattr(objects_module, "RETRY_PAUSES", ["a pause would raise a TypeError"])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        store = Objects.at("s3://bucket/study", {"endpoint_url": endpoint, "anon": True})
        with pytest.raises(StoreError, match="connect.*server is running"):
            store.get("study.json")
