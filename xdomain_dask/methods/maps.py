"""Preparing vectors, and the orthogonal map between two spaces."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.errors import InputError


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


def nearest_orthogonal(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """The matrix with the same singular vectors, and every singular value 1.

    Of ``y.T @ x``, this is the orthogonal map that best takes rows ``x`` to ``y`` (Procrustes).
    """
    try:
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        # The fast driver can fail to converge when most singular values are nearly zero.
        from scipy.linalg import svd

        left, _, right = svd(matrix, full_matrices=False, lapack_driver="gesvd")
    return left @ right


def finite_matrix(values: ArrayLike, name: str) -> NDArray:
    """``values`` as an array, having checked that all its numbers are finite."""
    matrix = np.asarray(values)
    broken = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
    if broken.size:
        raise InputError(
            f"The {name} hold NaN or infinity in {broken.size} of {len(matrix)} rows, "
            f"first in row {broken[0]}. Remove or repair those rows."
        )
    return matrix
