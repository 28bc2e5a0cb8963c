import sys

import numpy as np
import pytest
from scipy import sparse

from xdomain_dask.store.kinds.contexts import Contexts, in_levels
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.writer import ArtifactWriter


@pytest.mark.parametrize("full_precision", [False, True])
@pytest.mark.parametrize("terms", [40, 70_000])
def test_weights_come_back_and_sum_as_in_scipy(tmp_path, monkeypatch, terms, full_precision):
    rng = np.random.default_rng(0)
    rows = rng.choice(terms, 20, replace=False)
    places = rng.choice(rows[2:], 300), rng.integers(terms - 35, terms, size=300)
    values = rng.uniform(0.1, 30, 300).astype(np.float32)
    matrix = sparse.csr_array((values, places), shape=(terms, terms))
    writer = ArtifactWriter(Objects.at(tmp_path), "contexts", {})
    Contexts.write(
        part := writer.part("near"), "near", matrix if full_precision else in_levels(matrix)
    )
    writer.add(part.finish({}))
    stored = Contexts(writer.finish({}), "near")

    read = stored.by_context.read(terms)
    np.testing.assert_array_equal(read.indices, matrix.indices)
    np.testing.assert_allclose(read.data, matrix.data, rtol=0 if full_precision else 0.018)
    assert not (stored.by_term.read(terms) != read.T).nnz
    weights = rng.random(20, np.float32)

    def summed(count):
        stored.by_context.add_rows(rows[:count], weights[:count], out := np.zeros(terms, "f4"))
        return out

    for count in (0, 7, 20):
        np.testing.assert_allclose(summed(count), weights[:count] @ read[rows[:count]], rtol=1e-5)
    with_scipy = summed(20)
    monkeypatch.delitem(sys.modules, "scipy.sparse")
    np.testing.assert_allclose(summed(20), with_scipy, rtol=1e-6)
