"""The target's terms that stand for base terms in a document, found as they are needed."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.methods import ranking
from xdomain_dask.methods.changes import role_change
from xdomain_dask.methods.translation import _Roles
from xdomain_dask.ranking.ranker import Ranker

CANDIDATES_OF_A_TERM = 10


class Ranked(NamedTuple):
    """Base ``terms``, and for each its first counterparts' ids, scores and confidences."""

    terms: NDArray[np.integer]
    ids: NDArray[np.integer]
    scores: NDArray[np.floating]
    confidence: NDArray[np.floating]


class Translator:
    """A term's translation depends on no other term's, so any subset gives the whole table's rows.

    ``stored`` is the whole table of a bridge that format 1 built.
    """

    def __init__(self, ranker: Ranker, stored: csr_array | None = None) -> None:
        self._ranker, self._stored = ranker, stored
        self._ranked: dict[int, tuple[NDArray, ...]] = {}

    def table(self, terms: NDArray[np.integer]) -> csr_array:
        """(base terms, target terms). Only the rows of ``terms`` are sure to be whole."""
        if self._stored is not None:
            return self._stored
        ranked = self.rank(self.in_doubt(terms))
        return self._roles.table(ranked.terms, ranked.ids, ranked.scores, ranked.confidence[:, 0])

    def in_doubt(self, terms: NDArray[np.integer]) -> NDArray[np.integer]:
        """Those that have to be ranked. The others keep their spelling, if the target has it."""
        if self._stored is not None:
            return terms[:0]
        most = self._ranker.base.contents.snapshot.settings["rankings"]["translated_terms"]
        terms = np.unique(terms)
        return terms[self._roles.in_doubt[terms] & (terms < most)]

    def rank(self, terms: NDArray[np.integer]) -> Ranked:
        # One at a time, since a matrix product's last bits depend on its shape.
        for term in set(terms.tolist()) - self._ranked.keys():
            scores = self._ranker.scores(np.array([term]))[0]
            self._ranked[term] = self._ranker.best_among(scores, CANDIDATES_OF_A_TERM, "fused")
        if not len(terms):
            return Ranked(terms, np.empty((0, 1), int), np.empty((0, 1)), np.empty((0, 1)))
        return Ranked(
            terms, *map(np.array, zip(*map(self._ranked.get, terms.tolist()), strict=True))
        )

    def learn(self, pieces: Iterable[Ranked]) -> None:
        """Take over what other processes have ranked."""
        for terms, *columns in pieces:
            self._ranked.update(zip(terms.tolist(), zip(*columns, strict=True), strict=True))

    def confidence(self, term: int, counterpart: int) -> float:
        """In one of the terms that ``term`` is translated into."""
        if self._stored is not None:
            ids, sure = self._ranker.rankings.stored_answers(term)  # type: ignore[union-attr]
        else:
            _, ids, _, sure = self.rank(np.array([term]))
        return float(sure[ids == counterpart].item())

    @cached_property
    def _roles(self) -> _Roles:
        ranker = self._ranker
        base, target, same = ranker.base.vocabulary, ranker.target.vocabulary, ranker.same_in_target
        ours = np.flatnonzero(same >= 0)
        theirs, likeness = same[ours], ranker.rankings.likeness[ours]
        change = np.ones(len(same))
        if len(ours):
            uses = np.minimum(base.counts[ours], target.counts[theirs])
            change[ours] = role_change(likeness, uses)
        # A target term is claimed by its own spelling, and by the sampled terms nearest to it.
        claims = ranker.priors["hubness"] / -ranking.HUBNESS
        own = likeness + ranking.spelling_signal(base.capitals[ours])
        claims[theirs] = np.maximum(claims[theirs], own)
        return _Roles(same, change, claims + ranker.prior, base.counts, target.counts)
