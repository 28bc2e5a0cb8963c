"""Contexts counted around chosen uses, and a vector for what has none of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.contexts import BITS, MOST_TERMS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RIDGE = 0.1


def count_in_windows(
    words: NDArray[np.integer],
    groups: NDArray[np.integer],
    articles: NDArray[np.integer],
    shape: tuple[int, int],
) -> csr_array:
    """In how many articles each word stands by each group's uses, as (groups, terms).

    Parameters
    ----------
    words : (uses, width)
        The term at each place around each use, or -1.
    groups, articles : (uses,)
        Sorted by group, and within one by article.

    Examples
    --------
    >>> words, zeros = np.array([[2, 0], [2, -1], [2, 1]]), np.zeros(3, int)
    >>> count_in_windows(words, zeros, np.array([7, 7, 9]), (1, 3)).toarray().tolist()
    [[1.0, 1.0, 2.0]]
    """
    from scipy.sparse import csr_array

    is_new = np.ones(len(groups), bool)
    is_new[1:] = articles[1:] != articles[:-1]
    stems = groups.astype(np.int64) << 2 * BITS | np.cumsum(is_new) & MOST_TERMS
    keys = (words.astype(np.int64) << BITS | stems[:, None])[words >= 0]
    keys.sort()
    pairs = keys[np.diff(keys, prepend=-1) != 0] >> BITS
    starts = np.flatnonzero(np.diff(pairs, prepend=-1))
    counts, pairs = np.diff(starts, append=len(pairs)).astype(np.float32), pairs[starts]
    indptr = np.searchsorted(pairs >> BITS, np.arange(shape[0] + 1)).astype(np.int32)
    return csr_array((counts, (pairs & MOST_TERMS).astype(np.int32), indptr), shape=shape)


def mean_contexts(weights: csr_array, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each row's weighted mean of its contexts' vectors, scaled to unit length."""
    sums = weights @ vectors
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)


def fit_induction(means: NDArray[np.float32], vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """The ridge map from :func:`mean_contexts` to terms' own vectors (Khodak et al., ACL 2018)."""
    gram = means.T.astype(np.float64) @ means + RIDGE * np.eye(means.shape[1])
    return np.linalg.solve(gram, means.T @ vectors).astype(np.float32)
