"""From all candidates to a shortlist in order: signals × weights, then one row for each group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.ranking import Scores, top_k
from xdomain_dask.ranking.candidates import Candidates, Columns
from xdomain_dask.ranking.signals import SIGNALS, Step
from xdomain_dask.ranking.similarity import SIMILARITIES, combined
from xdomain_dask.text.encoding import distinct

# Holds the first hundred groups of aliases, and whatever the later signals could lift among them.
SHORTLIST = 300


class Shortlist(NamedTuple):
    """Candidates from the best down. Their signals' ``values`` × ``weights`` sum to ``scores``."""

    ids: NDArray[np.int32]
    group_ids: NDArray[np.int32]
    scores: Scores
    values: dict[str, NDArray[Any]]
    weights: Mapping[str, float]

    @property
    def signals(self) -> dict[str, Scores]:
        """What each signal adds to the scores."""
        return {name: np.float32(self.weights[name]) * v for name, v in self.values.items()}

    @property
    def similarity(self) -> Scores:
        """The map's and the contexts' part of the scores."""
        return combined({n: v for n, v in self.values.items() if n in SIMILARITIES}, self.weights)

    def take(self, rows: NDArray[np.integer] | NDArray[np.bool_]) -> Shortlist:
        values = {name: column[rows] for name, column in self.values.items()}
        return Shortlist(
            self.ids[rows], self.group_ids[rows], self.scores[rows], values, self.weights
        )

    def merge_aliases(self) -> Shortlist:
        """The best candidate of each group, which stands for it."""
        return self.take(np.sort(np.unique(self.group_ids, return_index=True)[1]))


def score(candidates: Candidates, size: int = SHORTLIST) -> Shortlist:
    """The ``size`` best candidates by the screening signals, and the query's own, fully scored."""
    weights, values = candidates.mapped.weights, {}
    columns = _shortlist(candidates, _screening_scores(candidates), size)
    columns["score"] = np.zeros(len(columns["id"]), np.float32)
    for name, weight in weights.items() if len(columns["id"]) else ():
        if (found := SIGNALS[name].values(candidates, columns)) is not None:
            values[name] = found
            columns["score"] += np.multiply(found, weight, dtype=np.float32)
    shortlist = Shortlist(columns["id"], columns["group_id"], columns["score"], values, weights)
    return shortlist.take(np.argsort(-shortlist.scores, kind="stable"))


def _screening_scores(candidates: Candidates) -> Scores:
    """Of all the stored candidates."""
    mapped = candidates.mapped
    key = "priors", candidates.pair.target.name, mapped.method
    for_words, more_for_names = candidates.pair.base.cached(key, lambda: _priors(candidates))
    scores = more_for_names * np.float32(candidates.query.capitals)
    scores += for_words
    return _add(scores, candidates, candidates.stored_columns, mapped.weights, Step.SCREEN)


def _priors(candidates: Candidates) -> tuple[Scores, Scores]:
    """What the signals that know no query add for an ordinary word, and what more for a name."""
    word, name = (
        _add(
            np.zeros(len(candidates.pool), np.float32),
            candidates,
            candidates.pair_columns,
            w,
            Step.PRIOR,
        )
        for w in map(candidates.mapped.weights_for, (0, 1))
    )
    return word, name - word


def _add(
    scores: Scores,
    candidates: Candidates,
    columns: Columns,
    weights: Mapping[str, float],
    step: Step,
) -> Scores:
    for name, weight in weights.items():
        signal = SIGNALS[name]
        if signal.step is step and (values := signal.values(candidates, columns)) is not None:
            scores += np.multiply(values, weight, dtype=np.float32)
    return scores


def _shortlist(candidates: Candidates, scores: Scores, size: int) -> Columns:
    """The best candidates that the chosen articles use, with their counts there."""
    always, depth = [n for n in candidates.same_spelling if n < len(scores)], size
    while True:
        columns = candidates.columns(
            distinct(np.append(top_k(scores, depth), np.array(always, np.intp)))
        )
        if candidates.chosen is not None:
            counts, _ = candidates.count_chosen(columns["id"])
        else:
            counts = columns.get("count", np.ones(len(columns["id"])))
        # A narrow filter leaves few of the best, so the search goes deeper.
        if 2 * np.count_nonzero(counts) >= size or depth >= len(scores):
            columns["chosen_count"] = counts
            return columns if counts.all() else {n: v[counts > 0] for n, v in columns.items()}
        depth *= 8
