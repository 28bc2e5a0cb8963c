import numpy as np
import pytest
import zarr

from xdomain_dask.errors import DamagedStoreError
from xdomain_dask.store import arrays
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.writer import ArtifactWriter, Part

VALUES = np.random.default_rng(0).integers(1 << 20, size=300_001, dtype=np.int32)


def stored(folder, values=VALUES, compression="shuffle"):
    part = Part(Objects.at(folder), "kind", "part")
    part.array("text", values, compression=compression)
    return Artifact(part.objects, "kind", "", {"part": {"objects": part.written}})


@pytest.mark.parametrize(
    "values",
    [VALUES, VALUES[:1], np.zeros(70_000, np.uint8), VALUES[:0], VALUES[1:].reshape(-1, 3)],
)
@pytest.mark.parametrize("compression", ["shuffle", "noshuffle"])
def test_pages_hold_what_zarr_reads(values, compression, tmp_path):
    array = stored(tmp_path, values, compression).array("text")
    np.testing.assert_array_equal(array.read(), values)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "kind/text", mode="r")[:], values)
    places = np.random.default_rng(1).permutation(len(values))[:9]
    np.testing.assert_array_equal(array.take(places), values[places])
    np.testing.assert_array_equal(array.run(0, len(values)), values)


def test_a_few_values_cost_a_few_pages(tmp_path, monkeypatch):
    artifact, sizes, get_range = stored(tmp_path), [], Objects.get_range
    monkeypatch.setattr(
        Objects, "get_range", lambda *args: sizes.append(args[3] - args[2]) or get_range(*args)
    )
    array = artifact.array("text")
    for _ in range(2):
        array.take(np.array([5, 6, 299_000]))
    assert len(sizes) == 3
    assert sum(sizes) < artifact.listed["text/c.0"][0] / 10


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "fails its checksum"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "fails its checksum"),
        (lambda data: data[:-1], "bytes instead of"),
    ],
)
def test_damage_is_noticed(harm, message, tmp_path):
    artifact, shard = stored(tmp_path), tmp_path / "kind/text/c.0"
    shard.write_bytes(harm(shard.read_bytes()))
    with pytest.raises(DamagedStoreError, match=message):
        artifact.array("text").run(0, 10)


@pytest.mark.parametrize("compression", [None, "shuffle"])
def test_many_small_reads_of_a_remote_array_end_in_one_large_one(
    compression, tmp_path, monkeypatch
):
    writer = ArtifactWriter(Objects.at(f"memory://{tmp_path.name}"), "terms", {})
    part = writer.part("only")
    part.array("values", VALUES, compression=compression)
    writer.add(part.finish({}))
    artifact, requests, get_range = writer.finish({}), [], Objects.get_range
    array = artifact.array("values")
    monkeypatch.setattr(Objects, "get_range", lambda *a: requests.append(a) or get_range(*a))
    places = np.arange(0, len(VALUES), 10_000)
    assert [array.take(np.array([place]))[0] for place in places] == VALUES[places].tolist()
    assert 2 < len(requests) < 6


def test_a_process_keeps_a_bounded_number_of_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "KEPT_COMPRESSED_BYTES", 2.5 * VALUES.nbytes)
    artifact = stored(tmp_path)
    opened = [artifact.array("text") for _ in range(8)]
    for array in opened * 2:
        np.testing.assert_array_equal(array.run(0, len(VALUES)), VALUES)
        assert sum(each._kept.nbytes for each in opened) <= 2.5 * VALUES.nbytes
