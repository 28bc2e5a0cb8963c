"""Fit the signals' weights, and score each gold set with weights that never saw it.

It prints the table for xdomain_dask/ranking/weights.py. Hubness is measured with the weights in
force, so after a large change, rebuild the studies and fit once more.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import xdomain_dask as xd
from benchmarks.counterparts import gold_studies
from benchmarks.harness import GOLD, parser_for, print_table
from xdomain_dask.methods.scores import rank_of_answer
from xdomain_dask.ranking import calibration
from xdomain_dask.ranking.rank import Ranking
from xdomain_dask.ranking.scoring import SHORTLIST, score
from xdomain_dask.ranking.signals import SIGNALS
from xdomain_dask.study.terms.counterparts import Request

# These sets share questions, so they are held out together.
FAMILIES = [
    ("pm_offices", "pm_years", "pm_aspects"),
    ("pm_things", "pm_phrases"),
    ("pm_stable",),
    ("places",),
    ("dingler_terms",),
]
# No weight is ever fitted to this one.
HELD_OUT = "un_names"
PLANTED_QUESTIONS = 150
RIDGE, RIDGE_BETWEEN_KINDS = 1e-4, 1e-3


class Question(NamedTuple):
    """A row of ``values`` for each candidate of the shortlist, and a column for each signal."""

    values: np.ndarray
    groups: np.ndarray
    is_right: np.ndarray
    capitals: float


def as_question(candidates, shortlist, is_right):
    zeros = np.zeros(len(shortlist.ids))
    values = np.column_stack([shortlist.values.get(name, zeros) for name in SIGNALS])
    return Question(values, shortlist.group_ids, is_right, candidates.query.capitals)


def gold_questions(study, name, exclude_self):
    """None stands for a question that the study cannot ask."""
    for row in pd.read_csv(GOLD / f"{name}.csv", keep_default_na=False).to_dict("records"):
        bridge, answers = study.bridge(row.pop("base"), row.pop("target")), row.pop("answers")
        query = row.pop("query")
        request = Request.of(SHORTLIST // 3, exclude_self=exclude_self, **row)
        try:
            ranking = request.rank(bridge.ranker, request.ask(bridge.source, query))
        except xd.XDomainError:
            yield None
            continue
        candidates, shortlist = ranking.candidates, ranking.shortlist
        if exclude_self:
            shortlist = shortlist.take(~np.isin(shortlist.group_ids, [*candidates.query_groups]))
        every = Ranking(candidates, shortlist, shortlist, shortlist.scores, 0)
        spellings = map(every.spellings, range(len(every)))
        is_right = [bool(rank_of_answer(names, answers.split("|"))) for names in spellings]
        yield as_question(candidates, shortlist, np.array(is_right))


def planted_questions(study):
    """Shared words that are asked for as if they had been renamed. They need no labels."""
    ranker = study.bridge(*study.bridges[0]).ranker
    for candidates, right in calibration.renamed_questions(ranker, "fused", PLANTED_QUESTIONS):
        shortlist = score(candidates)
        yield as_question(candidates, shortlist, np.isin(shortlist.group_ids, right))


def features(question):
    """Each signal, then each one again for what a name adds to its weight."""
    return np.hstack([question.values, question.values * (question.capitals - 0.5)])


def fit(sets, used):
    """The weights under which a softmax of the scores gives the right answers most, set by set."""
    rows = [
        (q, weight / len(questions))
        for questions, weight in sets
        for q in questions
        if q and q.is_right.any()
    ]
    x = np.vstack([features(q) for q, _ in rows]).astype(np.float32) * np.tile(used, 2)
    owner = np.repeat(np.arange(len(rows)), [len(q.groups) for q, _ in rows])
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    right, shares = np.concatenate([q.is_right for q, _ in rows]), np.array([s for _, s in rows])
    shares /= shares.sum()
    spread = x.std(axis=0).clip(min=1e-3)
    x /= spread
    ridge = np.repeat([RIDGE, RIDGE_BETWEEN_KINDS], len(used))

    def loss(weights):
        scores = x @ weights.astype(np.float32)
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[owner], dtype=float)
        total, of_right = np.add.reduceat(odds, starts), np.add.reduceat(odds * right, starts)
        # A floor under each chance keeps a few hopeless questions from ruling the fit.
        chance = of_right / total
        slope = (shares / (chance + 0.02) / total)[owner] * odds * (chance[owner] - right)
        value = -shares @ np.log(chance + 0.02) + ridge @ weights**2
        return value, slope.astype(np.float32) @ x + 2 * ridge * weights

    start = np.zeros(x.shape[1])
    start[list(SIGNALS).index("contexts near")] = 1
    return (
        minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-6).x / spread * np.tile(used, 2)
    )


def mean_reciprocal_rank(questions, weights):
    total = 0
    for question in filter(None, questions):
        order = np.argsort(-features(question) @ weights, kind="stable")
        firsts = np.sort(np.unique(question.groups[order], return_index=True)[1])[:100]
        is_right = question.is_right[order][firsts]
        total += is_right.any() / (is_right.argmax() + 1)
    return total / len(questions)


def collect(studies):
    """By (set, exclude_self), its questions. A study's planted ones are under its last set."""
    questions = {}
    for name, study in studies.items():
        for exclude_self in (False, True) if name != "pm_stable" else (False,):
            questions[name, exclude_self] = list(gold_questions(study, name, exclude_self))
    for study, name in {study: name for name, study in studies.items()}.items():
        questions["planted", name] = list(planted_questions(study))
    return questions


def fit_without(questions, unseen, used):
    """Small sets count for less than large ones, but not in proportion."""
    sets = [
        (own, len(own) ** 0.5 * (0.5 if name == "planted" else 2 if name == "pm_stable" else 1))
        for (name, _), own in questions.items()
        if name not in (*unseen, HELD_OUT)
    ]
    return fit(sets, used)


def cross_validate(questions, used, families=FAMILIES):
    scores = {}
    for family in families:
        weights = fit_without(questions, family, used)
        scores |= {
            k: mean_reciprocal_rank(q, weights) for k, q in questions.items() if k[0] in family
        }
    return scores


def weight_table(weights):
    """For a word and for a name, scaled so that the softmax's factor is about ten."""
    common, of_names = weights.reshape(2, -1) / 10
    pairs = zip(SIGNALS, common - of_names / 2, common + of_names / 2, strict=True)
    return {name: (round(float(word), 3), round(float(other), 3)) for name, word, other in pairs}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--signals", action="store_true", help="also refit without each signal")
    args = parser.parse_args()
    questions, every = collect(gold_studies(args)), np.ones(len(SIGNALS), np.float32)
    print(weight_table(fit_without(questions, (), every)))
    tried = {"": every} | {n: every * (np.array([*SIGNALS]) != n) for n in SIGNALS if args.signals}
    rows = []
    for name, used in tried.items():
        scores = cross_validate(questions, used, [*FAMILIES, (HELD_OUT,)])
        rows.append({"Without": name} | {f"{n}{'*' * x}": mrr for (n, x), mrr in scores.items()})
    print_table("MRR with weights that never saw the set (* with exclude_self)", rows)


if __name__ == "__main__":
    main()
