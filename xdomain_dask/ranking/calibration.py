"""Fitting a pair's confidences with no labels, on questions whose answers are known."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.confidence import Calibration, contest, fit_calibration
from xdomain_dask.methods.ranking import spread_sample
from xdomain_dask.ranking.candidates import Candidates
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.ranking.scoring import score
from xdomain_dask.ranking.similarity import MappedQuery

# Enough to fit two numbers, in about a second.
QUESTIONS = 500
# With fewer uses in the target, a shared word is no fair question.
LEAST_ANSWER_USES = 10


def calibration_of(ranker: Ranker, method: str) -> Calibration:
    fitted = ranker.statistic(f"calibration_{method}", lambda: _fit(ranker.reopened(), method))
    return Calibration(*fitted.tolist())


def _fit(ranker: Ranker, method: str) -> NDArray[np.float64]:
    """Each shared word is asked for as if it had been renamed, and should find itself."""
    contests = []
    for term, answer in _known_pairs(ranker).tolist():
        mapped = MappedQuery(ranker, ResolvedQuery.of_term(ranker.base, term, method), method)
        candidates = Candidates(mapped, as_renamed=True)
        right = candidates.same_spelling = mapped.pool.find(mapped.pool.spellings[answer])
        groups = score(candidates).merge_aliases()
        is_right = np.isin(groups.canonical_ids, mapped.pool.canonical_ids[right])
        if is_right.any():
            contests.append(contest(groups.scores[is_right][0], groups.scores[~is_right]))
    return np.array(fit_calibration(np.array(contests)))


def _known_pairs(ranker: Ranker) -> NDArray[np.integer]:
    """Shared terms of every frequency; or the anchors, if those are not shared spellings."""
    same, anchors = ranker.same_in_target, ranker.mapping.anchors
    shared = np.flatnonzero(same >= 0)
    if ranker.target.has_text:
        shared = shared[ranker.target.vocabulary.counts[same[shared]] >= LEAST_ANSWER_USES]
    by_spelling = len(shared) >= len(anchors) / 2 and (same[anchors[:, 0]] == anchors[:, 1]).all()
    pairs = np.column_stack([shared, same[shared]]) if by_spelling else anchors
    return pairs[spread_sample(ranker.base.vocabulary.frequencies[pairs[:, 0]], QUESTIONS)]
