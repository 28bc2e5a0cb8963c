"""A vector for what has none of its own, from the vectors of its contexts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RIDGE = 0.1


def mean_contexts(weights: csr_array, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each row's weighted mean of its contexts' vectors, scaled to unit length."""
    sums = weights @ vectors
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)


def fit_induction(means: NDArray[np.float32], vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """The ridge map from :func:`mean_contexts` to terms' own vectors (Khodak et al., ACL 2018)."""
    gram = means.T.astype(np.float64) @ means + RIDGE * np.eye(means.shape[1])
    return np.linalg.solve(gram, means.T @ vectors).astype(np.float32)
