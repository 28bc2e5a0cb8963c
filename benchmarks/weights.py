"""Fit the signals' weights, and score each gold set with weights that never saw it.

It prints the table for xdomain_dask/ranking/weights.py. Hubness is measured with the weights in
force, so after a large change, rebuild the studies and fit once more.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import xdomain_dask as xd
from benchmarks.harness import GOLD, gold_parser, gold_studies, print_table
from xdomain_dask.methods.scores import rank_of_answer
from xdomain_dask.ranking import calibration
from xdomain_dask.ranking.rank import Ranking
from xdomain_dask.ranking.scoring import SHORTLIST, score
from xdomain_dask.ranking.weights import FITTED_FOR_EACH_PAIR, WEIGHTS
from xdomain_dask.study.terms.counterparts import Request

# The sets of a family share questions, so they are held out together. Only pm_years and
# pm_aspects have filters, so they are never held out.
FAMILIES = [
    ("pm_offices",),
    ("pm_things", "pm_phrases"),
    ("pm_stable",),
    ("places",),
    ("dingler_terms",),
    ("un_names",),
]
# The product's weights are not fitted to this set either.
HELD_OUT = "un_names"
# What the questions that need no labels count for, against gold questions.
PLANTED_QUESTIONS, PLANTED_WEIGHTS = 150, {"renamed": 0.5, "kept": 0.1}
# The penalty on the weights of all the signals. A fit of fewer needs less.
RIDGE, RIDGE_BETWEEN_KINDS = 1e-3, 3e-2
# Added to each right answer's chance, so that a few hopeless questions do not rule the fit.
FLOOR = 0.02
FITTED_ANSWERS = 70
SIGNALS = np.array(list(WEIGHTS))


class Question(NamedTuple):
    """A row for each candidate, from the best down.

    ``features`` has each signal, and then each again for what a name adds to its weight.
    ``fixed`` is the part of the score that the study fitted for itself.
    """

    features: np.ndarray
    fixed: np.ndarray
    groups: np.ndarray
    is_right: np.ndarray

    @classmethod
    def of(cls, candidates, shortlist, is_right):
        zeros = np.zeros(len(shortlist.ids))
        values = np.column_stack([shortlist.values.get(name, zeros) for name in SIGNALS])
        features = np.hstack([values, values * (candidates.query.capitals - 0.5)])
        fixed = shortlist.signals.get(FITTED_FOR_EACH_PAIR, zeros)
        return cls(features.astype(np.float32), fixed, shortlist.group_ids, np.array(is_right))

    def answers(self, order):
        """The first row of each group of aliases."""
        return order[np.sort(np.unique(self.groups[order], return_index=True)[1])]


def gold_questions(study, name, exclude_self):
    """None stands for a question that the study cannot ask."""
    for row in pd.read_csv(GOLD / f"{name}.csv", keep_default_na=False).to_dict("records"):
        bridge, answers = study.bridge(row.pop("base"), row.pop("target")), row.pop("answers")
        query = row.pop("query")
        request = Request.of(SHORTLIST // 3, exclude_self=exclude_self, **row)
        try:
            ranking = request.rank(bridge.pair, request.ask(bridge.source, query))
        except xd.XDomainError:
            yield None
            continue
        candidates, shortlist = ranking.candidates, ranking.shortlist
        if exclude_self:
            shortlist = shortlist.take(~np.isin(shortlist.group_ids, [*candidates.query_groups]))
        every = Ranking(candidates, shortlist, shortlist, shortlist.scores, 0)
        spellings = map(every.spellings, range(len(every)))
        is_right = [bool(rank_of_answer(names, answers.split("|"))) for names in spellings]
        yield Question.of(candidates, shortlist, is_right)


def planted_questions(study, as_renamed):
    """Shared words, which need no labels: as if renamed, or else ordinary words as they are."""
    pair = study.bridge(*study.bridges[0]).pair
    for candidates, right in calibration.renamed_questions(pair, "fused", PLANTED_QUESTIONS):
        candidates.as_renamed = as_renamed
        if as_renamed or candidates.query.capitals < 0.5:
            shortlist = score(candidates)
            yield Question.of(candidates, shortlist, shortlist.group_ids == right)


def collect(studies):
    """The questions of each (gold set, exclude_self), and of each (kind of planting, study)."""
    questions = {}
    for name, study in studies.items():
        for exclude_self in (False, True) if name != "pm_stable" else (False,):
            questions[name, exclude_self] = list(gold_questions(study, name, exclude_self))
    for study in {study for name, study in studies.items() if name != HELD_OUT}:
        for kind in PLANTED_WEIGHTS:
            questions[kind, study.url] = list(planted_questions(study, kind == "renamed"))
    return questions


def fit(questions, unseen, signals, start=None):
    """``start``, plus the weights of ``signals`` that make the right answers most likely.

    Small sets count for less than large ones, but not in proportion.
    """
    start = np.zeros(2 * len(SIGNALS)) if start is None else start
    features, right, sizes, shares = [], [], [], []
    for (name, _), asked in questions.items():
        for question in filter(None, asked if name not in (*unseen, HELD_OUT) else ()):
            rows = question.answers(np.arange(len(question.groups)))[:FITTED_ANSWERS]
            if question.is_right[rows].any():
                features.append(question.features[rows])
                right.append(question.is_right[rows])
                sizes.append(len(rows))
                shares.append(PLANTED_WEIGHTS.get(name, 1) / len(asked) ** 0.5)
    features, right, shares = np.vstack(features), np.hstack(right), np.array(shares) / sum(shares)
    owner, firsts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes[:-1]])
    free = np.tile(np.isin(SIGNALS, signals), 2)
    spread = features[:, free].std(axis=0, dtype=float).clip(min=1e-3)
    x, offset = features[:, free] / spread, features @ start
    ridge = np.repeat([RIDGE, RIDGE_BETWEEN_KINDS], free.sum() // 2) * len(signals) / len(SIGNALS)

    def loss(weights):
        scores = x @ weights + offset
        odds = np.exp(scores - np.maximum.reduceat(scores, firsts)[owner])
        total = np.add.reduceat(odds, firsts)
        chance = np.add.reduceat(odds * right, firsts) / total
        slope = (shares / (chance + FLOOR) / total)[owner] * odds * (chance[owner] - right)
        return ridge @ weights**2 - shares @ np.log(chance + FLOOR), slope @ x + 2 * ridge * weights

    weights = start.copy()
    weights[free] += minimize(loss, np.zeros(free.sum()), jac=True, tol=1e-7).x / spread
    return weights


def fit_both(questions, unseen, without=""):
    """The weights with no encoder, and the same with the encoder's added."""
    plain = fit(questions, unseen, [name for name in SIGNALS if name not in ("encoder", without)])
    both = plain, fit(questions, unseen, ["encoder"], plain)
    # The scale is free, since confidence has a factor of its own. This one keeps hubness as it is.
    scale = np.mean(WEIGHTS["contexts near"]) / plain[list(SIGNALS).index("contexts near")]
    return [weights * scale for weights in both]


def mean_reciprocal_rank(questions, weights):
    total = 0
    for question in filter(None, questions):
        order = np.argsort(-question.features @ weights - question.fixed, kind="stable")
        is_right = question.is_right[question.answers(order)[:100]]
        total += is_right.any() / (is_right.argmax() + 1)
    return total / len(questions)


def cross_validate(questions, without=""):
    rows = [{"Without": without, "Encoder": encoder} for encoder in (False, True)]
    for family in FAMILIES:
        for row, weights in zip(rows, fit_both(questions, family, without), strict=True):
            for (name, exclude_self), asked in questions.items():
                if name in family:
                    row[name + "*" * exclude_self] = mean_reciprocal_rank(asked, weights)
    return rows


def weight_table(weights):
    common, of_names = weights.reshape(2, -1)
    pairs = np.column_stack([common - of_names / 2, common + of_names / 2]).round(2)
    return dict(zip(SIGNALS.tolist(), map(tuple, pairs.tolist()), strict=True))


def main():
    parser = gold_parser(__doc__)
    parser.add_argument("--signals", action="store_true", help="also refit without each signal")
    args = parser.parse_args()
    questions = collect(gold_studies(args))
    print(weight_table(fit_both(questions, ())[1]))
    rows = cross_validate(questions)
    rows += [cross_validate(questions, name)[0] for name in SIGNALS if args.signals]
    print_table("MRR with weights that never saw the set (* with exclude_self)", rows)


if __name__ == "__main__":
    main()
