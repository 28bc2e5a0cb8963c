import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.methods import neighbours
from xdomain_dask.methods.neighbours import merge_top_k, nearest_neighbours


def assert_equals_full_sort(result, scores, k):
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(result[0], order)
    np.testing.assert_array_equal(result[1], np.take_along_axis(scores, order, 1))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    n_queries=st.integers(0, 40),
    n_targets=st.integers(0, 900),
    k=st.integers(1, 50),
    spread=st.sampled_from([0, 1, 100]),
    block=st.integers(1, 50),
    tile=st.integers(100, 20_000),
)
def test_equals_a_full_sort_for_any_tiling(n_queries, n_targets, k, spread, block, tile):
    # Small whole numbers multiply exactly, and tie often.
    rng = np.random.default_rng(n_targets)
    queries, targets = (rng.integers(-spread, spread + 1, (n, 5)) for n in (n_queries, n_targets))
    bias = rng.integers(-3, 3, n_targets)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "_QUERY_BLOCK", block)
        patch.setattr(neighbours, "_TILE_SCORES", tile)
        assert_equals_full_sort(nearest_neighbours(queries, targets, k), queries @ targets.T, k)
        biased = nearest_neighbours(queries, targets, k, bias=bias)
        assert_equals_full_sort(biased, queries @ targets.T + bias, k)


def test_targets_that_keep_improving(monkeypatch):
    monkeypatch.setattr(neighbours, "_TILE_SCORES", 6000)
    queries, targets = np.arange(-30, 30)[:, None], np.arange(3000)[:, None]
    assert_equals_full_sort(nearest_neighbours(queries, targets, 7), queries @ targets.T, 7)


def test_merged_blocks_equal_one_search():
    rng = np.random.default_rng(0)
    queries, targets = rng.integers(-2, 3, (20, 4)), rng.integers(-2, 3, (100, 4))
    blocks = []
    for start, stop in (60, 100), (0, 3), (3, 3), (3, 60):
        indices, scores = nearest_neighbours(queries, targets[start:stop], 8)
        blocks.append((indices + start, scores))
    assert_equals_full_sort(merge_top_k(iter(blocks), 8), queries @ targets.T, 8)


def test_bad_input_is_explained():
    with pytest.raises(SettingsError, match="at least 1"):
        nearest_neighbours([[1]], [[1]], 0)
    with pytest.raises(InputError, match="same width"):
        nearest_neighbours([[1]], [[1, 2]], 1)
    with pytest.raises(InputError, match="each of the 1 targets"):
        nearest_neighbours([[1]], [[1]], 1, bias=[1, 2])
    with pytest.raises(InputError, match="row 1"):
        nearest_neighbours([[1], [np.nan]], [[1]], 1)
    with pytest.raises(InputError, match="Target 1"):
        nearest_neighbours([[0, 1]], [[1, 1], [np.inf, 1]], 1)
    with pytest.raises(InputError, match="no results"):
        merge_top_k([], 1)
