"""Our reader against Zarr's and SciPy's, over many chunkings."""

import numpy as np
import pytest
import zarr
from scipy import sparse

from xdomain_dask.store import array_layout, arrays
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.writer import ArtifactWriter


@pytest.fixture(params=[16, 100, 1 << 20])
def stored(request, tmp_path, monkeypatch):
    monkeypatch.setattr(array_layout, "SMALL_BYTES", request.param)
    monkeypatch.setattr(array_layout, "PAGE_BYTES", 16)
    monkeypatch.setattr(array_layout, "SHARD_BYTES", 5 * request.param)
    monkeypatch.setattr(arrays, "GAP_ON_DISK", 20)

    def store(method, values):
        writer = ArtifactWriter(Objects.at(tmp_path), "terms", {})
        part = writer.part("only")
        getattr(part, method)("values", values)
        writer.add(part.finish({}))
        return writer.finish({})

    return store


@pytest.mark.parametrize("shape", [(0,), (1,), (70,), (23, 3), (5, 2, 2)])
@pytest.mark.parametrize("dtype", ["float32", "int64", "uint16"])
def test_rows_are_those_that_zarr_reads(stored, shape, dtype):
    rng = np.random.default_rng(0)
    values = rng.integers(3, size=shape).astype(dtype)
    artifact = stored("array", values)
    np.testing.assert_array_equal(zarr.open_array(artifact.url("values"), mode="r")[:], values)
    array = artifact.array("values")
    np.testing.assert_array_equal(array.read(), values)
    for start, stop in np.sort(rng.integers(shape[0] + 1, size=(10, 2))).tolist():
        np.testing.assert_array_equal(array.read(start, stop), values[start:stop])
    rows = rng.permutation(shape[0])[:9]
    np.testing.assert_array_equal(array.take(rows), values[rows])


def test_text_is_what_zarr_reads(stored):
    texts = ["", "new york", "東京", "a\nb", "\0"] * 3
    artifact = stored("strings", texts)
    assert artifact.array("values").read().tolist() == texts
    assert zarr.open_array(artifact.url("values"), mode="r")[:].tolist() == texts


def test_sparse_rows_are_scipys(stored):
    matrix = sparse.random_array((20, 9), density=0.2, format="csr", rng=0, dtype=np.float32)
    ours = stored("sparse", matrix).sparse("values")
    np.testing.assert_array_equal(ours.read(9, 3, 17).toarray(), matrix[3:17].toarray())
    chosen = matrix[[19, 0, 4, 4, 11]]
    expected = np.diff(chosen.indptr), chosen.indices, chosen.data
    for found, wanted in zip(ours.take([19, 0, 4, 4, 11]), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
