import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from sklearn.preprocessing import normalize

from xdomain_dask.errors import InputError
from xdomain_dask.methods.maps import nearest_orthogonal, prepare


def anchors(count, base_width, target_width):
    rng = np.random.default_rng(count)
    x, y = (rng.normal(size=(count, width)) for width in (base_width, target_width))
    return x, y


@pytest.mark.parametrize("widths", [(6, 6), (6, 9), (9, 6)])
def test_orthogonal_equals_scipys_procrustes(widths):
    x, y = anchors(50, *widths)
    padded = (np.pad(side, [(0, 0), (0, max(widths) - side.shape[1])]) for side in (x, y))
    expected = orthogonal_procrustes(*padded)[0].T[: widths[1], : widths[0]]
    np.testing.assert_allclose(nearest_orthogonal(y.T @ x), expected, atol=1e-10)


def test_prepare_scales_centres_and_scales_and_leaves_zero_rows():
    vectors = (anchors(30, 5, 5)[0] + 2).astype(np.float32)
    expected = normalize(normalize(vectors) - normalize(vectors).mean(axis=0))
    padded = np.pad(vectors, [(2, 0), (0, 0)])
    prepared = prepare(padded)
    assert prepared.dtype == np.float32
    np.testing.assert_allclose(prepared, np.pad(expected, [(2, 0), (0, 0)]), atol=1e-6)
    np.testing.assert_array_equal(padded[2:], vectors)
    np.testing.assert_array_equal(prepare(np.zeros((2, 3))), 0)


def test_a_broken_row_is_named():
    with pytest.raises(InputError, match="first in row 1"):
        prepare([[1, 2], [np.nan, 3]])
