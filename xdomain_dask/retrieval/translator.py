"""The target's terms that stand for base terms in a document, found as they are needed."""

from __future__ import annotations

from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.methods.changes import role_change
from xdomain_dask.methods.translation import PARAMETERS, Counterparts, TranslationModel
from xdomain_dask.ranking.calibration import work_for
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import rank
from xdomain_dask.ranking.similarity import hubness, self_similarity
from xdomain_dask.store.checksums import Json

# Further counterparts would get too little weight to be kept.
COUNTERPARTS_OF_A_TERM = 10


def translation_parameters() -> Json:
    """The fixed values that a translation depends on, for the plans of what is built on it."""
    return {
        "model": list(PARAMETERS),
        "counterparts": COUNTERPARTS_OF_A_TERM,
        "ranking": work_for("fused").parameters,
    }


class Translator:
    """A term's translation depends on no other term's, so it can be made when needed."""

    def __init__(self, pair: DomainPair) -> None:
        self._pair = pair
        self.counterparts = cache(self._rank)

    def table(self, terms: NDArray[np.integer]) -> csr_array:
        """(base terms, target terms). Only the rows of ``terms`` are sure to be translated."""
        return self._model.table({t: self.counterparts(t) for t in self.in_doubt(terms).tolist()})

    def in_doubt(self, terms: NDArray[np.integer]) -> NDArray[np.integer]:
        """Those that have to be ranked. The others keep their spelling, if the target has it."""
        most = self._pair.base.contents.snapshot.settings["rankings"]["translated_terms"]
        terms = np.unique(terms)
        return terms[self._model.in_doubt[terms] & (terms < most)]

    def _rank(self, term: int) -> Counterparts:
        query = ResolvedQuery.of_term(self._pair.base, term)
        ranking = rank(self._pair, query, COUNTERPARTS_OF_A_TERM)
        terms, rows, confidence = ranking.best_terms(COUNTERPARTS_OF_A_TERM)
        # A rival differs from this term in its similarity, and shares the rest of the score.
        scores, similarity = ranking.shortlist.scores[rows], ranking.shortlist.similarity[rows]
        rivals = scores + np.maximum(self._rival_similarity[terms] - similarity, 0)
        return Counterparts(terms, scores, rivals, confidence)

    @cached_property
    def _rival_similarity(self) -> NDArray[np.float32]:
        """Each target term's similarity to its own spelling, or to the base terms nearest to it."""
        same, best = self._pair.same_in_target, hubness(self._pair).copy()
        np.maximum.at(best, same[same >= 0], self_similarity(self._pair)[same >= 0])
        return best

    @cached_property
    def _model(self) -> TranslationModel:
        pair, same = self._pair, self._pair.same_in_target
        base, target = (side.vocabulary.smoothed_counts for side in (pair.base, pair.target))
        change, shared = np.ones(len(same)), np.flatnonzero(same >= 0)
        if len(shared):
            uses = np.minimum(base[shared], target[same[shared]])
            change[shared] = role_change(self_similarity(pair)[shared], uses)
        return TranslationModel(same, change, base, target)
