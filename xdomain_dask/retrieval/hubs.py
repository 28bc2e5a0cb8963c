"""Holding back the target's articles that are near every article of the base."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.methods import documents
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.retrieval.translator import Translator
from xdomain_dask.store.kinds.documents import ArticleVectors, HubDiscounts
from xdomain_dask.store.root import bridge_name

# An article is a hub if it is near many of so many base articles.
SAMPLED_ARTICLES = 1000
# Translating the sample's heaviest terms finds the same hubs as translating all.
TRANSLATED_IN_SAMPLE = 800


class Hubs:
    """The sample has to be translated, so the bridge's ``translator`` is kept here."""

    def __init__(self, ranker: Ranker) -> None:
        self._ranker, base, target = ranker, ranker.base, ranker.target
        self.translator = Translator(ranker)
        self._vectors = ArticleVectors(target.artifact("documents"))
        contents, key = base.contents, ("documents", bridge_name(base.name, target.name))
        self._stored = HubDiscounts(contents.get(*key)) if contents.has(*key) else None

    @cached_property
    def discounts(self) -> NDArray[np.float32]:
        """A factor for every target article."""
        if self._stored:
            return self._stored.discounts
        spans = pairwise(self._vectors.bounds)
        return np.concatenate([self.of(self._vectors.read(*span)) for span in spans])

    def of(self, articles: csr_array) -> NDArray[np.float32]:
        """For vectors over the target's terms, whether or not the study holds their articles."""
        return documents.hub_discounts(articles, self.sample)

    @cached_property
    def sample(self) -> csr_array:
        """Base articles in the target's terms."""
        if self._stored:
            return self._stored.read_sample(len(self._ranker.target.vocabulary))
        vectors = ArticleVectors(self._ranker.base.artifact("documents"))
        sample = vectors.take(
            np.unique(np.linspace(0, len(vectors) - 1, SAMPLED_ARTICLES).astype(int))
        )
        terms = self.translator.in_doubt(sample.indices)
        heaviest = np.argsort(-sample.power(2).sum(axis=0)[terms], kind="stable")
        table = self.translator.table(terms[heaviest[:TRANSLATED_IN_SAMPLE]])
        sample = documents.translated(sample, table)
        return documents.rounded(sample, documents.QUERY_STEP)
