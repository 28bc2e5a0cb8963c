"""Which target terms stand for each base term in a document.

Replacing every term by its nearest neighbour ruins a document, since most terms still mean what
they did. A term is translated only as far as it has left its role, and only into terms that are
new to theirs.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

# Below this a counterpart is a guess: its translation fades, and a search says that it doubts it.
LIKELY_CONFIDENCE = 0.4
_DRIFT = 2  # A frequency may change by this factor through a change of subject alone.
_TRUSTED_COUNT = 30  # With fewer uses, a term can miss its own spelling by chance.
_LEAST_KEPT = 0.3  # A spelling that lost its role still names the same subject now and then.
_TEMPERATURE = 0.08  # A counterpart that scores this much less gets about a third of the weight.
_RIVALRY = 0.5  # How much a candidate loses for being some term's strong counterpart.
_ABSTENTION = 0.4  # The weight of "no translation", against 1 for the best counterpart.
_LEAST_WEIGHT = 0.02  # A lighter entry would enlarge the table, and change no match.
_UNSETTLED = 0.5  # A spelling whose role changed by more may have passed it on.
PARAMETERS = (
    *(LIKELY_CONFIDENCE, _DRIFT, _TRUSTED_COUNT, _LEAST_KEPT, _TEMPERATURE, _RIVALRY),
    *(_ABSTENTION, _LEAST_WEIGHT, _UNSETTLED),
)


class Counterparts(NamedTuple):
    """A term's best counterparts. ``rivals`` estimates the best score that any term gives each."""

    terms: NDArray[np.integer]
    scores: NDArray[np.floating]
    rivals: NDArray[np.floating]
    confidence: NDArray[np.floating]


class TranslationModel:
    """Makes the table's rows for a few terms at a time, with no need to rank all the others.

    Parameters
    ----------
    same : (base terms,)
        The target's term of the same spelling, or -1.
    change : (base terms,)
        How far the role of each one's spelling changed, from about 0 to 1.
    base_counts, target_counts : (base terms,), (target terms,)
    """

    def __init__(
        self,
        same: NDArray[np.integer],
        change: NDArray[np.floating],
        base_counts: NDArray[np.integer],
        target_counts: NDArray[np.integer],
    ) -> None:
        self._same, counts = same, (base_counts, target_counts)
        self._departed, _ = _turnover(same, np.zeros(len(same), bool), *counts)
        self._at_most_departed, self._arrived = _turnover(same, change > _UNSETTLED, *counts)
        self.in_doubt = self._at_most_departed > 0

    def table(self, ranked: Mapping[int, Counterparts]) -> csr_array:
        """(base terms, target terms), in which the terms not in ``ranked`` keep their spelling.

        Below, the first term keeps its role. The second is absent from the target, and passes
        over the counterpart that the first has a better claim to.

        >>> model = TranslationModel(np.array([0, -1]), np.array([0, 1]), *np.full((2, 2), 50))
        >>> scores, rivals = np.array([0.8, 0.8]), np.array([0.9, 0.8])
        >>> model.table({1: Counterparts(np.arange(2), scores, rivals, [1, 0])}).toarray().round(1)
        array([[1. , 0. ],
               [0. , 0.7]], dtype=float32)
        """
        same, rows, columns, weights = self._same, [], [], []
        kept = np.ones(len(same))
        for term, counterparts in ranked.items():
            shares = self._shares(term, counterparts)
            chosen = shares >= _LEAST_WEIGHT
            rows += [term] * chosen.sum()
            columns += counterparts.terms[chosen].tolist()
            weights += shares[chosen].tolist()
            kept[term] = max(1 - shares[chosen].sum(), _LEAST_KEPT)
        shared = np.flatnonzero(same >= 0)
        pairs = np.array([np.r_[shared, rows], np.r_[same[shared], columns]], np.int32)
        values = np.r_[kept[shared], weights].astype(np.float32)
        return csr_array((values, pairs), shape=(len(same), len(self._arrived)))

    def _shares(self, term: int, counterparts: Counterparts) -> NDArray[np.float64]:
        """They sum to less than 1, and to almost nothing if the best are not new to their role."""
        candidates, scores, rivals, confidence = counterparts
        is_own = candidates == self._same[term]
        is_displaced = not is_own.any() and scores[0] >= rivals[0]
        departed = (self._at_most_departed if is_displaced else self._departed)[term]
        margins = scores - _RIVALRY * rivals
        priors = np.where(is_own, 1, self._arrived[candidates] ** 2)
        odds = np.exp((margins - margins.max()) / _TEMPERATURE) * priors
        given_away = departed * min(confidence[0] / LIKELY_CONFIDENCE, 1)
        return ~is_own * given_away * odds / (odds.sum() + _ABSTENTION)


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
    in_base, in_target = base_counts[shared], target_counts[same[shared]]
    growth = in_target / in_base * (base_counts.sum() / target_counts.sum())
    surely_displaced = displaced[shared] & (np.minimum(in_base, in_target) >= _TRUSTED_COUNT)
    departed, arrived = np.ones(len(same)), np.ones(len(target_counts))
    departed[shared] = np.maximum(1 - _DRIFT * growth, surely_displaced)
    arrived[same[shared]] = np.maximum(1 - _DRIFT / growth, surely_displaced)
    return departed, arrived
