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
from xdomain_dask.ranking.pair_work import PairWork
from xdomain_dask.retrieval.translator import Translator, translation_parameters
from xdomain_dask.store.kinds.documents import ArticleMetric, ArticleVectors
from xdomain_dask.store.kinds.rankings import Arrays, sparse_arrays, sparse_in

# A hub is a target article that is near many of a sample of this many base articles.
HUB_SAMPLE_ARTICLES = 1000
# Translating this many of the sample's heaviest terms finds the same hubs as translating all.
HUB_SAMPLE_TERMS = 800


class Matcher:
    """score = discount × ((1 − w) × cosine of terms + w × cosine in the learned metric).

    The base article is translated first. ``w`` is the ``metric_weight``.
    """

    def __init__(self, pair: DomainPair, table: csr_array | None = None) -> None:
        """``table`` is the whole translation table, which ``compare`` works out only once."""
        self.pair, self.base, self.target = pair, pair.base, pair.target
        self.translator, self._table = Translator(pair), table
        self.base_vectors = ArticleVectors(self.base.artifact("articles"))
        self.target_vectors = ArticleVectors(self.target.artifact("articles"))

    @cached_property
    def metric(self) -> ArticleMetric:
        return ArticleMetric(self.target.artifact("documents"))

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
        return _faded(HUB_ARTICLES.load(self.pair)["discounts"], metric_weight)

    def discounts_of(self, target_vectors: csr_array, metric_weight: float) -> NDArray[np.float32]:
        """For any vectors over the target's terms, whether or not the study has their articles."""
        return _faded(documents.hub_discounts(target_vectors, self.hub_sample), metric_weight)

    @cached_property
    def hub_sample(self) -> csr_array:
        """Evenly spaced base articles, in the target's terms."""
        return sparse_in(HUB_ARTICLES.load(self.pair), "hub_sample", len(self.target.vocabulary))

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


def _hub_articles(pair: DomainPair) -> Arrays:
    matcher = Matcher(pair)
    vectors, translator = matcher.base_vectors.sample(HUB_SAMPLE_ARTICLES), matcher.translator
    terms = translator.in_doubt(vectors.indices)
    heaviest = np.argsort(-vectors.power(2).sum(axis=0)[terms], kind="stable")
    sample = matcher.queries(vectors, 0, translator.table(terms[heaviest[:HUB_SAMPLE_TERMS]])).terms
    targets = matcher.target_vectors
    discounts = [
        documents.hub_discounts(targets.read(*s), sample) for s in pairwise(targets.bounds)
    ]
    return sparse_arrays("hub_sample", sample) | {"discounts": np.concatenate(discounts)}


HUB_ARTICLES = PairWork(
    "hub articles",
    _hub_articles,
    {
        "hubs": [documents.HUB_NEIGHBOURS, documents.HUB_STRENGTH],
        "hub sample": [HUB_SAMPLE_ARTICLES, HUB_SAMPLE_TERMS],
        "translation": translation_parameters(),
    },
)


def _faded(discounts: NDArray[np.float32], metric_weight: float) -> NDArray[np.float32]:
    """Hubs are measured on terms, so their discount fades as the metric takes over."""
    return discounts * np.float32(1 - metric_weight) + np.float32(metric_weight)
