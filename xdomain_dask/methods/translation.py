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

_DRIFT = 2  # A frequency may change by this factor through a change of subject alone.
_TRUSTED_COUNT = 30  # With fewer uses, a term can miss its own spelling by chance.
_LEAST_KEPT = 0.3  # A spelling that lost its role still names the same subject now and then.
_SURE = 0.4  # Below this confidence, a translation fades.
_TEMPERATURE = 0.08
_RIVALRY = 0.5  # How much a candidate loses for being some term's strong counterpart.
_ABSTENTION = np.exp(-2)
_LEAST_WEIGHT = 0.02
_UNSETTLED = 0.5  # A spelling whose role changed by more may have passed it on.
_WARY_ABSTENTION = 0.4  # Estimated rivals are weaker than the true ones, so they let more through.


def translation_table(
    candidates: NDArray[np.integer],
    scores: NDArray[np.floating],
    confidence: NDArray[np.floating],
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
    confidence : (ranked terms,)
        From 0 to 1, in the first counterpart.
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
    >>> table = translation_table(candidates, scores, np.ones(2), np.array([0, -1]), **counts)
    >>> table.toarray().round(1)
    array([[1. , 0. ],
           [0. , 0.9]], dtype=float32)
    """
    ranked = len(candidates)
    is_own = candidates == same[:ranked, None]
    best_claims = np.full(len(target_counts), -np.inf)
    np.maximum.at(best_claims, candidates.ravel(), scores.ravel().astype(np.float64))
    rivals = best_claims[candidates]

    displaced = np.zeros(len(same), bool)
    displaced[:ranked] = ~is_own.any(axis=1) & (scores[:, 0] >= rivals[:, 0])
    departed, arrived = _turnover(same, displaced, base_counts, target_counts)

    terms = np.arange(ranked)
    return _table(
        terms, candidates, scores - _RIVALRY * rivals, confidence, same, departed[terms], arrived
    )


class _Roles:
    """:func:`translation_table` for a few terms at a time, with no need to rank all the others.

    Parameters
    ----------
    change : (base terms,)
        How far the role of each one's spelling changed, from about 0 to 1.
    claims : (target terms,)
        An estimate of the best score that any base term gives each.
    """

    def __init__(
        self,
        same: NDArray[np.integer],
        change: NDArray[np.floating],
        claims: NDArray[np.floating],
        base_counts: NDArray[np.integer],
        target_counts: NDArray[np.integer],
    ) -> None:
        self._same, self._claims = same, claims
        counts = base_counts, target_counts
        self._departed, _ = _turnover(same, np.zeros(len(same), bool), *counts)
        self._at_most_departed, self._arrived = _turnover(same, change > _UNSETTLED, *counts)
        self.in_doubt = self._at_most_departed > 0

    def table(
        self,
        terms: NDArray[np.integer],
        candidates: NDArray[np.integer],
        scores: NDArray[np.floating],
        confidence: NDArray[np.floating],
    ) -> csr_array:
        """The table in which only ``terms`` do more than keep their spelling."""
        rivals = np.maximum(self._claims[candidates], scores, dtype=np.float64)
        has_own = (candidates == self._same[terms, None]).any(axis=1)
        displaced = ~has_own & (scores[:, 0] >= rivals[:, 0])
        departed = np.where(displaced, self._at_most_departed[terms], self._departed[terms])
        merits = scores - _RIVALRY * rivals
        given = confidence, self._same, departed, self._arrived
        return _table(terms, candidates, merits, *given, _WARY_ABSTENTION)


def _table(
    terms: NDArray[np.integer],
    candidates: NDArray[np.integer],
    merits: NDArray[np.floating],
    confidence: NDArray[np.floating],
    same: NDArray[np.integer],
    departed: NDArray[np.floating],
    arrived: NDArray[np.floating],
    abstention: float = _ABSTENTION,
) -> csr_array:
    is_own = candidates == same[terms, None]
    shares = _softmax(merits, np.where(is_own, 1, arrived[candidates] ** 2), abstention)
    shares *= ~is_own * (departed * np.minimum(confidence / _SURE, 1))[:, None]
    chosen = shares >= _LEAST_WEIGHT
    rows = terms[np.nonzero(chosen)[0]]

    shared = np.flatnonzero(same >= 0)
    given_away = np.bincount(rows, shares[chosen], minlength=len(same))
    weights = np.r_[np.maximum(1 - given_away[shared], _LEAST_KEPT), shares[chosen]]
    pairs = np.array([np.r_[shared, rows], np.r_[same[shared], candidates[chosen]]], np.int32)
    return csr_array((weights.astype(np.float32), pairs), shape=(len(same), len(arrived)))


def _turnover(
    same: NDArray[Any],
    displaced: NDArray[np.bool_],
    base_counts: NDArray[Any],
    target_counts: NDArray[Any],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """From 0 to 1: how far each base term left its role, and each target term is new to its own.

    A spelling shows it by its frequency, or by being ``displaced``: it is not among its own
    candidates, and it and another term are each other's best.
    """
    shared = np.flatnonzero(same >= 0)
    ours, theirs = base_counts[shared], target_counts[same[shared]]
    growth = theirs / ours * (base_counts.sum() / target_counts.sum())
    surely_displaced = displaced[shared] & (np.minimum(ours, theirs) >= _TRUSTED_COUNT)
    departed, arrived = np.ones(len(same)), np.ones(len(target_counts))
    departed[shared] = np.maximum(1 - _DRIFT * growth, surely_displaced)
    arrived[same[shared]] = np.maximum(1 - _DRIFT / growth, surely_displaced)
    return departed, arrived


def _softmax(scores: NDArray[Any], priors: NDArray[Any], abstention: float) -> NDArray[Any]:
    """Rows sum to less than 1, and to almost nothing if their best entries have no prior."""
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / _TEMPERATURE) * priors
    return odds / (odds.sum(axis=1, keepdims=True) + abstention)
