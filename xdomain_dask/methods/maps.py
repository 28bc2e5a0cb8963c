"""Linear maps from the base space to the target space (Eq. 1 and 3).

A map ``M`` has shape (target width, base width), so rows are mapped by ``vectors @ M.T``.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.errors import InputError, SettingsError


def unit_rows(vectors: ArrayLike) -> NDArray:
    """Scale each row to length 1, in float32 if that holds the input. Zero rows stay zero.

    Examples
    --------
    >>> unit_rows([[3.0, 4.0], [0.0, 0.0]]).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    vectors = np.asarray(vectors)
    lengths = row_lengths(vectors).astype(np.result_type(vectors.dtype, np.float32))
    return vectors / lengths[..., None]


def row_lengths(vectors: NDArray) -> NDArray[np.float64]:
    """The length to divide each row by: its own, or 1 for a zero row."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=np.float64))
    return np.where(lengths > 0, lengths, 1.0)


def prepare(vectors: ArrayLike) -> NDArray:
    """Scale rows to length 1, centre them, and scale them again.

    Parameters
    ----------
    vectors : (terms, width)
        A zero row has no direction: it stays zero and does not move the centre.

    Returns
    -------
    (terms, width), float32 if that holds the input
    """
    prepared = unit_rows(finite_matrix(vectors, "vectors"))
    nonzero = prepared.any(axis=1, keepdims=True)
    centre = prepared.sum(axis=0, dtype=np.float64) / max(1, nonzero.sum())
    np.subtract(prepared, centre.astype(prepared.dtype), out=prepared, where=nonzero)
    prepared /= row_lengths(prepared).astype(prepared.dtype)[:, None]
    return prepared


def ridge_map(
    x: ArrayLike, y: ArrayLike, *, gamma: float, weights: ArrayLike | None = None
) -> NDArray[np.float64]:
    """The ``M`` that minimises ``Σ weight · |M x − y|² + gamma · |M|²``.

    Parameters
    ----------
    x : (anchors, base width)
    y : (anchors, target width)
    gamma
        The penalty; above zero.
    weights : (anchors,), optional
        Used as given, so their scale matters beside ``gamma``.

    Returns
    -------
    (target width, base width) float64

    Examples
    --------
    >>> ridge_map([[1.0], [2.0]], [[2.0, 1.0], [4.0, 2.0]], gamma=5).tolist()
    [[1.0], [0.5]]
    """
    check_gamma(gamma)
    x, y = anchor_pairs(x, y)
    weighted = _weigh(x, weights)
    gram: NDArray = weighted.T @ x + gamma * np.eye(x.shape[1])
    return np.linalg.solve(gram, weighted.T @ y).T


def orthogonal_map(
    x: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None
) -> NDArray[np.float64]:
    """The orthogonal ``M`` that maximises ``Σ weight · y · M x`` (Procrustes).

    Shapes are as in `ridge_map`. When the widths differ, the shorter side of ``M`` is orthonormal.
    """
    x, y = anchor_pairs(x, y)
    return nearest_orthogonal(y.T @ _weigh(x, weights))


def nearest_orthogonal(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """The matrix with the same singular vectors, and every singular value 1."""
    try:
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        # The fast driver can fail to converge when most singular values are nearly zero.
        from scipy.linalg import svd

        left, _, right = svd(matrix, full_matrices=False, lapack_driver="gesvd")
    return left @ right


def check_gamma(gamma: float) -> None:
    """Refuse a penalty that would leave the ridge map undetermined."""
    if not 0 < gamma < np.inf:
        raise SettingsError(f"gamma is {gamma}. It must be above zero; the paper uses 0.02.")


def finite_matrix(values: ArrayLike, name: str) -> NDArray:
    """``values`` as an array, having checked that it is a matrix of finite numbers."""
    matrix = np.asarray(values)
    if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "fiu":
        raise InputError(
            f"The {name} have shape {matrix.shape} and type {matrix.dtype}. "
            "Give a matrix of numbers, with one vector in each row."
        )
    broken = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
    if broken.size:
        raise InputError(
            f"The {name} hold NaN or infinity in {broken.size} of {len(matrix)} rows, "
            f"first in row {broken[0]}. Remove or repair those rows."
        )
    return matrix


def anchor_pairs(x: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Both sides of the anchors in float64, having checked that they pair up."""
    x, y = finite_matrix(x, "base anchors"), finite_matrix(y, "target anchors")
    if len(x) != len(y) or not len(x):
        raise InputError(
            f"There are {len(x)} base anchors and {len(y)} target anchors. "
            "Give one row on each side for every pair, and at least one pair."
        )
    return x.astype(np.float64, copy=False), y.astype(np.float64, copy=False)


def _weigh(x: NDArray[np.float64], weights: ArrayLike | None) -> NDArray[np.float64]:
    if weights is None:
        return x
    weights = np.asarray(weights, dtype=np.float64)
    usable = np.isfinite(weights).all() and (weights >= 0).all() and weights.any()
    if weights.shape != (len(x),) or not usable:
        raise InputError(
            f"The weights, of shape {weights.shape}, cannot be used. Give one finite weight for "
            f"each of the {len(x)} anchors, none negative and not all zero."
        )
    return x * weights[:, None]
