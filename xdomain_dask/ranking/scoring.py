"""From all candidates to a shortlist in order: signals × weights, then one row for each group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.ranking import Scores, top_k
from xdomain_dask.ranking.candidates import Candidates, Columns
from xdomain_dask.ranking.signals import SIGNALS
from xdomain_dask.ranking.similarity import SIMILARITIES, combined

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
    weights = candidates.mapped.weights
    everything = candidates.columns | {"score": np.zeros_like(candidates.columns["map"])}
    screening = _add_signals(candidates, everything, weights, screens=True)
    rows, chosen_counts = _shortlist(candidates, everything, size)
    columns = {name: values[rows] for name, values in everything.items()}
    columns["chosen_count"] = chosen_counts
    signals = {name: values[rows] for name, values in screening.items()}
    if len(rows):
        signals |= _add_signals(candidates, columns, weights, screens=False)
    shortlist = Shortlist(columns["id"], columns["group_id"], columns["score"], signals, weights)
    return shortlist.take(np.argsort(-shortlist.scores, kind="stable"))


def _add_signals(
    candidates: Candidates, columns: Columns, weights: Mapping[str, float], *, screens: bool
) -> dict[str, Scores]:
    """Add each weighted signal to the column "score", and return their values."""
    computed = {}
    for name, weight in weights.items():
        signal = SIGNALS[name]
        if signal.screens == screens and (values := signal.values(candidates, columns)) is not None:
            computed[name] = values
            columns["score"] += np.multiply(values, weight, dtype=np.float32)
    return computed


def _shortlist(
    candidates: Candidates, columns: Columns, size: int
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The best candidates that the chosen articles use, and their counts there."""
    scores, depth = columns["score"], size
    always = [*candidates.same_spelling, *range(len(candidates.pool), len(scores))]
    while True:
        rows = np.union1d(top_k(scores, depth), np.array(always, np.intp))
        if candidates.chosen is not None:
            counts, _ = candidates.count_chosen(rows)
        else:
            counts = columns["count"][rows] if "count" in columns else np.ones(len(rows), np.int64)
        # A narrow filter leaves few of the best, so the search goes deeper.
        if 2 * np.count_nonzero(counts) >= size or depth >= len(scores):
            return rows[counts > 0], counts[counts > 0]
        depth *= 8
