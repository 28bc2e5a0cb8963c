"""The score of a base article against a target one. Search and ``compare`` both take it here."""

from __future__ import annotations

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.methods import documents
from xdomain_dask.methods.documents import ARTICLE_STEP, QUERY_STEP, rounded
from xdomain_dask.methods.matching import Articles, all_scores
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.retrieval.hubs import Hubs
from xdomain_dask.retrieval.translator import Translator
from xdomain_dask.store.kinds.documents import (
    ArticleMetric,
    ArticleVectors,
    metric_name,
)


class Whole(NamedTuple):
    """Every term's translation and every target article's discount, for work on all articles."""

    table: csr_array
    discounts: NDArray[np.float32]


class Matcher:
    """score = discount × ((1 − w) × cosine of terms + w × cosine in the learned metric).

    The base article is translated first. ``w`` is the ``metric_weight``.
    """

    def __init__(self, ranker: Ranker, whole: Whole | None = None) -> None:
        self.base, self.target, self._whole = ranker.base, ranker.target, whole
        self.base_vectors = ArticleVectors(self.base.artifact("documents"))
        self.target_vectors = ArticleVectors(self.target.artifact("documents"))
        self.metric = ArticleMetric(
            self.base.contents.get("documents", metric_name(self.target.name))
        )
        self._hubs = Hubs(ranker)

    @property
    def translator(self) -> Translator:
        return self._hubs.translator

    def table_for(self, vectors: csr_array) -> csr_array:
        """(base terms, target terms), with the rows that these base articles need."""
        return self._whole.table if self._whole else self.translator.table(vectors.indices)

    def whole(self) -> Whole:
        every = np.arange(len(self.base.vocabulary))
        return Whole(self.translator.table(every), self._hubs.discounts)

    def queries(
        self, vectors: csr_array, metric_weight: float, table: csr_array | None = None
    ) -> Articles:
        """Base articles in the target's terms, by the bridge's ``table`` or an edited one."""
        terms = documents.translated(vectors, self.table_for(vectors) if table is None else table)
        if not metric_weight:
            return Articles.of_terms(rounded(terms, QUERY_STEP))
        parts = terms * (1 - metric_weight), self._place(terms) * metric_weight
        return Articles(*(rounded(part, QUERY_STEP) for part in parts))

    def targets(self, start: int, stop: int, metric_weight: float) -> Articles:
        """Consecutive target articles."""
        terms = self.target_vectors.read(start, stop)
        if not metric_weight:
            return Articles.of_terms(terms)
        return Articles(terms, self.metric.read(start, stop))

    def discounts(self, metric_weight: float) -> NDArray[np.float32]:
        """For every target article."""
        return _faded((self._whole or self._hubs).discounts, metric_weight)

    def scores(self, query: Articles, metric_weight: float) -> NDArray[np.float32]:
        """One query against every target article."""
        inner = self.target_vectors.inner(query.terms)
        if metric_weight:
            inner += self.metric.placed @ query.dense[0]
        return inner * self.discounts(metric_weight)

    def discount_of(self, theirs: csr_array, metric_weight: float) -> np.float32:
        """For one vector over the target's terms, whether or not the study holds its article."""
        return _faded(self._hubs.of(theirs), metric_weight)[0]

    def score_pair(self, ours: csr_array, theirs: csr_array, metric_weight: float) -> float:
        target = Articles.of_terms(theirs)
        if metric_weight:
            target = Articles(theirs, rounded(self._place(theirs), ARTICLE_STEP))
        inner = all_scores(self.queries(ours, metric_weight), target)[0, 0]
        return float(inner * self.discount_of(theirs, metric_weight))

    def _place(self, terms: csr_array) -> NDArray[np.float64]:
        return self.metric.space.place(documents.mean_vectors(terms, self.target.space))


def check_metric_weight(weight: object) -> None:
    if not isinstance(weight, Real) or not 0 <= float(weight) <= 1:
        raise SettingsError(f"The metric's weight must be from 0 to 1, not {quoted(weight)}.")


def _faded(discounts: NDArray[np.float32], metric_weight: float) -> NDArray[np.float32]:
    """Hubs are measured on terms, so their discount fades as the metric takes over."""
    return discounts * np.float32(1 - metric_weight) + np.float32(metric_weight)
