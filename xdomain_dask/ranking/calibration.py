"""Fitting a pair's confidences with no labels, on questions whose answers are known."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.confidence import RIVALS, Calibration, fit_calibration
from xdomain_dask.methods.ranking import spread_sample
from xdomain_dask.ranking.candidates import Candidates
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.pair_work import PairWork
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.scoring import score
from xdomain_dask.ranking.similarity import (
    HUB_NEIGHBOURS,
    HUB_SAMPLE,
    HUB_SAMPLE_FOR_COUNTS,
    MappedQuery,
)
from xdomain_dask.ranking.weights import FITTED_FOR_EACH_PAIR, WEIGHTS
from xdomain_dask.store.kinds.rankings import Arrays

# Enough to fit three numbers, in about a second. The paper's methods have only two.
QUESTIONS, QUESTIONS_FOR_A_MAP = 400, 200
# With fewer uses in the target, a shared word is no fair question.
LEAST_ANSWER_USES = 10
# Within one domain every word finds itself, so there is nothing to fit. These values are typical
# of pairs of domains.
WITHIN_A_DOMAIN = Calibration(inverse_temperature=10.0, floor=-0.2, pair_weight=0.0)
WITHIN_A_DOMAIN_FOR_COUNTS = Calibration(inverse_temperature=10.0, floor=-0.3, pair_weight=0.0)


def calibration_of(pair: DomainPair, method: str) -> Calibration:
    """It also loads all else that the method needs of the pair."""
    pair.require(method)
    return Calibration(*work_for(method).load(pair)[f"calibration_{method}"].tolist())


@cache
def work_for(method: str) -> PairWork:
    parameters = {
        "weights": {signal: list(pair) for signal, pair in WEIGHTS.items()},
        "hubness": [HUB_SAMPLE, HUB_SAMPLE_FOR_COUNTS, HUB_NEIGHBOURS],
        "questions": [QUESTIONS, QUESTIONS_FOR_A_MAP],
    }
    return PairWork(method, partial(_statistics, method), parameters)


def _statistics(method: str, pair: DomainPair) -> Arrays:
    """Calibrating a method ranks many queries, and so computes all that a query needs."""
    if pair.base.name != pair.target.name:
        fitted = _fit(pair, method)
    else:
        score(Candidates(MappedQuery(pair, ResolvedQuery.of_term(pair.base, 0, method), method)))
        fitted = np.array(WITHIN_A_DOMAIN if pair.has_map else WITHIN_A_DOMAIN_FOR_COUNTS)
    return pair.statistics | {f"calibration_{method}": fitted}


def renamed_questions(
    pair: DomainPair, method: str, count: int
) -> Iterator[tuple[Candidates, int]]:
    """Shared words, each asked for as if it had been renamed, with the group that is right."""
    for term, answer in _known_pairs(pair, count).tolist():
        mapped = MappedQuery(pair, ResolvedQuery.of_term(pair.base, term, method), method)
        if pair.target.has_text and not mapped.pool.counts[answer]:
            continue
        candidates = Candidates(mapped, as_renamed=True)
        candidates.same_spelling = [answer]
        yield candidates, int(mapped.pool.group_ids[answer])


def _fit(pair: DomainPair, method: str) -> NDArray[np.float64]:
    count = QUESTIONS if method == "fused" else QUESTIONS_FOR_A_MAP
    scores, values, evidence = np.full((count, RIVALS), -1e3), np.zeros((count, RIVALS)), []
    for row, (candidates, right) in enumerate(renamed_questions(pair, method, count)):
        groups = score(candidates, 2 * RIVALS).merge_aliases()
        contest = groups.take(np.argsort(groups.group_ids != right, kind="stable")[:RIVALS])
        scores[row, : len(contest.ids)] = contest.scores
        values[row, : len(contest.ids)] = contest.values.get(FITTED_FOR_EACH_PAIR, 0)
        evidence.append(candidates.query.evidence)
    asked = len(evidence)
    return np.array(fit_calibration(scores[:asked], values[:asked], np.array(evidence)))


def _known_pairs(pair: DomainPair, count: int) -> NDArray[np.integer]:
    """Shared terms of every frequency; or the anchors, if those are not shared spellings."""
    same, anchors = pair.same_in_target, pair.anchors
    shared = np.flatnonzero(same >= 0)
    if pair.target.has_text:
        shared = shared[pair.target.vocabulary.counts[same[shared]] >= LEAST_ANSWER_USES]
    by_spelling = len(shared) >= len(anchors) / 2 and (same[anchors[:, 0]] == anchors[:, 1]).all()
    pairs = np.column_stack([shared, same[shared]]) if by_spelling else anchors
    return pairs[spread_sample(pair.base.vocabulary.frequencies[pairs[:, 0]], count)]
