"""Which target terms stand for each base term in a document.

Replacing every term by its nearest neighbour ruins a document, since most terms still mean what
they did. A term is translated only as far as it has left its role, and only into terms that are
new to theirs.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_DRIFT = 3  # A frequency may change by this factor through a change of subject alone.
_TRUSTED_COUNT = 30  # With fewer uses, a term can miss its own spelling by chance.
_LEAST_KEPT = 0.3  # A spelling that lost its role still names the same subject now and then.
_TEMPERATURE = 0.05
_RIVALRY = 0.5  # How much a candidate loses for being some term's strong counterpart.
_ABSTENTION = np.exp(-2)
_LEAST_WEIGHT = 0.02


def translation_table(
    candidates: NDArray[np.integer],
    scores: NDArray[np.floating],
    same: NDArray[np.integer],
    *,
    base_counts: NDArray[np.integer],
    target_counts: NDArray[np.integer],
) -> csr_array:
    """The weight of each target term in the translation of each base term.

    Parameters
    ----------
    candidates, scores : (ranked terms, k)
        The best counterparts of the first base terms and their fused scores, best first. Any
        further terms only keep their spelling.
    same : (base terms,)
        The target's term of the same spelling, or -1.
    base_counts, target_counts : (base terms,), (target terms,)

    Returns
    -------
    (base terms, target terms) sparse array

    Examples
    --------
    The first term keeps its role. The second is absent, and passes over the term that is taken.

    >>> candidates, scores = np.array([[0, 1], [0, 1]]), np.array([[0.9, 0.1], [0.8, 0.8]])
    >>> counts = {"base_counts": np.array([50, 50]), "target_counts": np.array([50, 50])}
    >>> translation_table(candidates, scores, np.array([0, -1]), **counts).toarray().round(1)
    array([[1. , 0. ],
           [0. , 0.9]], dtype=float32)
    """
    unranked = ((0, len(same) - len(candidates)), (0, 0))
    is_ranked = np.arange(len(same)) < len(candidates)
    candidates, scores = np.pad(candidates, unranked), np.pad(scores, unranked, constant_values=-9)
    shared = np.flatnonzero(same >= 0)
    twins = same[shared]
    is_own = candidates == same[:, None]
    growth = target_counts[twins] / base_counts[shared] * (base_counts.sum() / target_counts.sum())
    best_claims = np.full(len(target_counts), -np.inf)
    np.maximum.at(best_claims, candidates.ravel(), scores.ravel().astype(np.float64))
    rivals = best_claims[candidates]

    # A spelling can stay as frequent as it was and yet pass its role to another term.
    displaced = (
        ~is_own[shared].any(axis=1)
        & (scores[shared, 0] >= rivals[shared, 0])
        & (np.minimum(base_counts[shared], target_counts[twins]) >= _TRUSTED_COUNT)
    )
    departed, arrived = np.ones(len(same)), np.ones(len(target_counts))
    departed[shared] = np.maximum(1 - _DRIFT * growth, displaced)
    arrived[twins] = np.maximum(1 - _DRIFT / growth, displaced)

    welcome = np.where(is_own, 1, arrived[candidates] ** 2)
    shares = _softmax(scores - _RIVALRY * rivals, welcome) * ~is_own
    shares *= (departed * is_ranked)[:, None]
    rows, places = np.nonzero(shares >= _LEAST_WEIGHT)
    kept = np.maximum(1 - shares[shared].sum(axis=1), _LEAST_KEPT)
    pairs = np.r_[shared, rows], np.r_[twins, candidates[rows, places]]
    weights = np.r_[kept, shares[rows, places]].astype(np.float32)
    return csr_array((weights, np.array(pairs, np.int32)), shape=(len(same), len(target_counts)))


def _softmax(scores: NDArray[Any], priors: NDArray[Any]) -> NDArray[Any]:
    """Rows sum to less than 1, and to almost nothing if their best entries have no prior."""
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / _TEMPERATURE) * priors
    return odds / (odds.sum(axis=1, keepdims=True) + _ABSTENTION)
