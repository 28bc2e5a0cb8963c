import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.methods.maps import orthogonal_map, prepare, ridge_map


def anchors(count, base_width, target_width):
    rng = np.random.default_rng(count)
    x, y = (rng.normal(size=(count, width)) for width in (base_width, target_width))
    return x, y, rng.exponential(size=count)


@pytest.mark.parametrize("shape", [(50, 6, 6), (50, 6, 9), (50, 9, 6), (3, 6, 6)])
@pytest.mark.parametrize("weighted", [False, True])
def test_ridge_equals_scikit_learns(shape, weighted):
    x, y, weights = anchors(*shape)
    weights = weights if weighted else None
    expected = Ridge(alpha=0.02, fit_intercept=False).fit(x, y, weights).coef_
    np.testing.assert_allclose(ridge_map(x, y, gamma=0.02, weights=weights), expected, atol=1e-10)


@pytest.mark.parametrize("widths", [(6, 6), (6, 9), (9, 6)])
@pytest.mark.parametrize("weighted", [False, True])
def test_orthogonal_equals_scipys_procrustes(widths, weighted):
    x, y, weights = anchors(50, *widths)
    roots = np.sqrt(weights)[:, None] if weighted else 1
    padded = (np.pad(side * roots, [(0, 0), (0, max(widths) - side.shape[1])]) for side in (x, y))
    expected = orthogonal_procrustes(*padded)[0].T[: widths[1], : widths[0]]
    ours = orthogonal_map(x, y, weights=weights if weighted else None)
    np.testing.assert_allclose(ours, expected, atol=1e-10)


def test_prepare_scales_centres_and_scales_and_leaves_zero_rows():
    vectors = (anchors(30, 5, 5)[0] + 2).astype(np.float32)
    expected = normalize(normalize(vectors) - normalize(vectors).mean(axis=0))
    padded = np.pad(vectors, [(2, 0), (0, 0)])
    prepared = prepare(padded)
    assert prepared.dtype == np.float32
    np.testing.assert_allclose(prepared, np.pad(expected, [(2, 0), (0, 0)]), atol=1e-6)
    np.testing.assert_array_equal(padded[2:], vectors)
    np.testing.assert_array_equal(prepare(np.zeros((2, 3))), 0)


def test_bad_input_is_explained():
    x, y, weights = anchors(10, 3, 3)
    with pytest.raises(SettingsError, match="above zero"):
        ridge_map(x, y, gamma=0)
    with pytest.raises(InputError, match="10 base anchors and 9 target"):
        orthogonal_map(x, y[1:])
    with pytest.raises(InputError, match="none negative"):
        orthogonal_map(x, y, weights=-weights)
    with pytest.raises(InputError, match="one vector in each row"):
        prepare([1, 2, 3])
