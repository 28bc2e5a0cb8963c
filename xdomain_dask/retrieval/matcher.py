"""The score of a base article against a target one. Search and ``compare`` both take it here."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.methods import documents
from xdomain_dask.methods.documents import ARTICLE_STEP, QUERY_STEP, rounded
from xdomain_dask.methods.matching import Articles, all_scores
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.retrieval.translator import Translator
from xdomain_dask.store.kinds.documents import (
    ArticleMetric,
    ArticleVectors,
    HubDiscounts,
    metric_name,
)
from xdomain_dask.store.root import bridge_name

# A hub is a target article that is near many of a sample of this many base articles.
HUB_SAMPLE_ARTICLES = 1000
# Translating this many of the sample's heaviest terms finds the same hubs as translating all.
HUB_SAMPLE_TERMS = 800

# The whole translation table and all the discounts, which `compare` works out only once.
Precomputed = tuple[csr_array, NDArray[np.float32]]


class Matcher:
    """score = discount × ((1 − w) × cosine of terms + w × cosine in the learned metric).

    The base article is translated first. ``w`` is the ``metric_weight``.
    """

    def __init__(self, pair: DomainPair, precomputed: Precomputed | None = None) -> None:
        self.pair, self.base, self.target = pair, pair.base, pair.target
        self.translator = Translator(pair)
        self.base_vectors = ArticleVectors(self.base.artifact("documents"))
        self.target_vectors = ArticleVectors(self.target.artifact("documents"))
        contents, key = self.base.contents, bridge_name(self.base.name, self.target.name)
        self.metric = ArticleMetric(contents.get("documents", metric_name(self.target.name)))
        is_built = contents.has("documents", key)
        self._hubs = HubDiscounts(contents.get("documents", key)) if is_built else None
        self._table: csr_array | None = precomputed[0] if precomputed else None
        self._discounts: NDArray[np.float32] | None = precomputed[1] if precomputed else None

    def table_for(self, vectors: csr_array) -> csr_array:
        """(base terms, target terms), with the rows that these base articles need."""
        return self.translator.table(vectors.indices) if self._table is None else self._table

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
        """For every target article, the factor that holds it back if it is a hub."""
        if self._discounts is None and self._hubs:
            self._discounts = self._hubs.read_discounts()
        elif self._discounts is None:
            segments = (self.target_vectors.read(*s) for s in pairwise(self.target_vectors.bounds))
            self._discounts = np.concatenate([self.discounts_of(s, 0) for s in segments])
        return _faded(self._discounts, metric_weight)

    def discounts_of(self, target_vectors: csr_array, metric_weight: float) -> NDArray[np.float32]:
        """For any vectors over the target's terms, whether or not the study has their articles."""
        return _faded(documents.hub_discounts(target_vectors, self.hub_sample), metric_weight)

    @cached_property
    def hub_sample(self) -> csr_array:
        """Evenly spaced base articles, in the target's terms."""
        if self._hubs:
            return self._hubs.read_sample(len(self.target.vocabulary))
        sample = self.base_vectors.sample(HUB_SAMPLE_ARTICLES)
        terms = self.translator.in_doubt(sample.indices)
        heaviest = np.argsort(-sample.power(2).sum(axis=0)[terms], kind="stable")
        table = self.translator.table(terms[heaviest[:HUB_SAMPLE_TERMS]])
        return self.queries(sample, 0, table).terms

    def scores(self, query: Articles, metric_weight: float) -> NDArray[np.float32]:
        """One query against every target article."""
        inner = self.target_vectors.inner(query.terms)
        if metric_weight:
            inner += self.metric.placed @ query.dense[0]
        return inner * self.discounts(metric_weight)

    def score_pair(self, base: csr_array, target: csr_array, metric_weight: float) -> float:
        article = Articles.of_terms(target)
        if metric_weight:
            article = Articles(target, rounded(self._place(target), ARTICLE_STEP))
        inner = all_scores(self.queries(base, metric_weight), article)[0, 0]
        return float(inner * self.discounts_of(target, metric_weight)[0])

    def _place(self, terms: csr_array) -> NDArray[np.float64]:
        return self.metric.space.place(documents.mean_vectors(terms, self.target.space))


def _faded(discounts: NDArray[np.float32], metric_weight: float) -> NDArray[np.float32]:
    """Hubs are measured on terms, so their discount fades as the metric takes over."""
    return discounts * np.float32(1 - metric_weight) + np.float32(metric_weight)
