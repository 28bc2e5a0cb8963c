"""The target's terms that stand for base terms in a document, found as they are needed."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.methods.changes import role_change
from xdomain_dask.methods.translation import TranslationModel
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import rank
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.ranking.similarity import hubness, self_similarity

# Further counterparts would get too little weight to be kept.
COUNTERPARTS_OF_A_TERM = 10


class Ranked(NamedTuple):
    """Base ``terms``, and for each its first counterparts' ids, scores and confidences.

    ``rivals`` estimates the best score that any base term gives each of those counterparts.
    """

    terms: NDArray[np.integer]
    ids: NDArray[np.integer]
    scores: NDArray[np.floating]
    confidence: NDArray[np.floating]
    rivals: NDArray[np.floating]


class Translator:
    """A term's translation depends on no other term's, so it can be made when needed."""

    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker
        self._ranked: dict[int, tuple[NDArray, ...]] = {}

    def table(self, terms: NDArray[np.integer]) -> csr_array:
        """(base terms, target terms). Only the rows of ``terms`` are sure to be whole."""
        terms, ids, scores, confidence, rivals = self.rank(self.in_doubt(terms))
        return self._model.table(terms, ids, scores, rivals, confidence[:, 0])

    def in_doubt(self, terms: NDArray[np.integer]) -> NDArray[np.integer]:
        """Those that have to be ranked. The others keep their spelling, if the target has it."""
        most = self._ranker.base.contents.snapshot.settings["rankings"]["translated_terms"]
        terms = np.unique(terms)
        return terms[self._model.in_doubt[terms] & (terms < most)]

    def rank(self, terms: NDArray[np.integer]) -> Ranked:
        if not len(terms):
            return Ranked(terms, np.empty((0, 1), int), *np.empty((3, 0, 1)))
        for term in set(terms.tolist()) - self._ranked.keys():
            self._ranked[term] = self._rank_term(term)
        columns = zip(*map(self._ranked.get, terms.tolist()), strict=True)
        return Ranked(terms, *map(np.array, columns))

    def learn(self, pieces: Iterable[Ranked]) -> None:
        """Take over what other processes have ranked."""
        for terms, *columns in pieces:
            self._ranked.update(zip(terms.tolist(), zip(*columns, strict=True), strict=True))

    def confidence(self, term: int, counterpart: int) -> float:
        """In one of the terms that ``term`` is translated into."""
        ranked = self.rank(np.array([term]))
        return float(ranked.confidence[ranked.ids == counterpart].item())

    def _rank_term(self, term: int) -> tuple[NDArray, ...]:
        query = ResolvedQuery.of_term(self._ranker.base, term)
        ranking = rank(self._ranker, query, COUNTERPARTS_OF_A_TERM)
        terms, rows, confidence = ranking.best_terms(COUNTERPARTS_OF_A_TERM)
        # A rival differs from this term in its similarity, and shares the rest of the score.
        scores, similarity = ranking.shortlist.scores[rows], ranking.shortlist.similarity[rows]
        return terms, scores, confidence, scores + np.maximum(self._claims[terms] - similarity, 0)

    @cached_property
    def _claims(self) -> NDArray[np.float32]:
        """Each target term's similarity to its own spelling, or to the base terms nearest to it."""
        same, claims = self._ranker.same_in_target, hubness(self._ranker).copy()
        own = self_similarity(self._ranker)[same >= 0]
        claims[same[same >= 0]] = np.maximum(claims[same[same >= 0]], own)
        return claims

    @cached_property
    def _model(self) -> TranslationModel:
        ranker = self._ranker
        base, target, same = ranker.base.vocabulary, ranker.target.vocabulary, ranker.same_in_target
        change, shared = np.ones(len(same)), np.flatnonzero(same >= 0)
        if len(shared):
            uses = np.minimum(base.counts[shared], target.counts[same[shared]])
            change[shared] = role_change(self_similarity(ranker)[shared], uses)
        return TranslationModel(same, change, base.counts, target.counts)
