import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.methods.neighbours import merge_top_k
from xdomain_dask.methods.shortlist import Shortlist, unpack


def top_k(scores, k, tile=1000):
    shortlist = Shortlist(len(scores), min(k, scores.shape[1]))
    for first in range(0, scores.shape[1], tile):
        shortlist.offer(np.ascontiguousarray(scores[:, first : first + tile], np.float32), first)
    return unpack(shortlist.keys())


def assert_equals_full_sort(result, scores, k):
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(result[0], order)
    np.testing.assert_array_equal(result[1], np.take_along_axis(scores, order, 1))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    n_queries=st.integers(1, 40),
    n_targets=st.integers(1, 900),
    k=st.integers(1, 50),
    spread=st.sampled_from([0, 1, 100]),
    tile=st.integers(5, 1000),
)
def test_equals_a_full_sort_for_any_tiling(n_queries, n_targets, k, spread, tile):
    # Small whole numbers multiply exactly, and tie often.
    rng = np.random.default_rng(n_targets)
    queries, targets = (rng.integers(-spread, spread + 1, (n, 5)) for n in (n_queries, n_targets))
    assert_equals_full_sort(top_k(queries @ targets.T, k, tile), queries @ targets.T, k)


def test_targets_that_keep_improving():
    scores = np.outer(np.arange(-30, 30), np.arange(3000))
    assert_equals_full_sort(top_k(scores, 7, 100), scores, 7)


def test_merged_blocks_equal_one_search():
    rng = np.random.default_rng(0)
    queries, targets = rng.integers(-2, 3, (20, 4)), rng.integers(-2, 3, (100, 4))
    blocks = []
    for start, stop in (60, 100), (0, 3), (3, 60):
        indices, scores = top_k(queries @ targets[start:stop].T, 8)
        blocks.append((indices + start, scores))
    assert_equals_full_sort(merge_top_k(iter(blocks), 8), queries @ targets.T, 8)
