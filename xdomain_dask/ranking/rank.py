"""The one way to rank counterparts, for questions, evaluation, search and translation alike."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.candidate_pool import FullPool
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.methods.confidence import confidences
from xdomain_dask.ranking.calibration import calibration_of
from xdomain_dask.ranking.candidates import Candidates
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import NO_FILTERS, ResolvedQuery
from xdomain_dask.ranking.scoring import SHORTLIST, Shortlist, score
from xdomain_dask.ranking.similarity import MappedQuery
from xdomain_dask.store.kinds.candidates import ANY_CASE
from xdomain_dask.text.filters import Filters
from xdomain_dask.text.grammar import literal


def rank(
    pair: DomainPair,
    query: ResolvedQuery,
    k: int,
    *,
    method: str = "fused",
    target: Filters = NO_FILTERS,
    exclude_self: bool = False,
    also: str = "",
) -> Ranking:
    """The first ``k`` answers to a resolved query. ``also`` is one more phrase to consider."""
    calibration = calibration_of(pair, method)
    chosen = None
    if target:
        resolver.require_articles(pair.target, target)
        chosen = resolver.selection_of(pair.target, target)
    mapped = MappedQuery(pair, query, method, calibration.pair_weight)
    candidates = Candidates(mapped, chosen, also=also)
    shortlist = score(candidates, max(SHORTLIST, 3 * k))
    answers = shortlist.merge_aliases()
    confidence = confidences(answers.scores, calibration, query.evidence)

    is_query = np.isin(answers.group_ids, list(candidates.query_groups))
    kept_confidence = min(float(confidence[is_query].sum()), 1.0)
    if exclude_self:
        answers = answers.take(~is_query)
        confidence = confidences(answers.scores, calibration, query.evidence)
    if not len(answers.ids):
        raise resolver.NoUsesError(
            f"No other term of {pair.target.name} is used in the chosen articles. Widen the "
            "target's filters."
        )
    first = np.arange(min(k, len(answers.ids)))
    return Ranking(candidates, shortlist, answers.take(first), confidence[first], kept_confidence)


@dataclass(frozen=True)
class Ranking:
    """A query's answers, in order.

    Attributes
    ----------
    shortlist
        The best candidates, before their aliases were merged.
    answers, confidence
        A row for each group of aliases.
    kept_confidence
        The chance that the query's own spelling still plays its role.
    """

    candidates: Candidates
    shortlist: Shortlist
    answers: Shortlist
    confidence: NDArray[np.float64]
    kept_confidence: float

    def __len__(self) -> int:
        return len(self.confidence)

    @property
    def has_aliases(self) -> bool:
        return isinstance(self.candidates.pool, FullPool)

    @cached_property
    def canonical_ids(self) -> NDArray[np.int32]:
        """The commonest alias of each answer."""
        pool, ids = self.candidates.pool, self.answers.ids
        return np.where(ids < len(pool), pool.canonical_ids.take(ids, mode="clip"), ids)

    def is_query(self, row: int) -> bool:
        return int(self.answers.group_ids[row]) in self.candidates.query_groups

    def is_case_variant(self, row: int) -> bool:
        """Whether an answer is a word in one letter case alone, as "Key" is."""
        pool, canonical = self.candidates.pool, self.canonical_ids[row]
        return bool(canonical < len(pool) and pool.cases[canonical] != ANY_CASE)

    def best_terms(self, k: int) -> tuple[NDArray[np.int32], NDArray[np.intp], NDArray[np.float64]]:
        """The ``k`` best of the target's terms, their rows of the shortlist, and their confidences.

        Aliases stay apart here, since articles are compared term by term.
        """
        pool, shortlist = self.candidates.pool, self.shortlist
        rows = np.flatnonzero(shortlist.ids < len(pool))
        terms = pool.term_ids[shortlist.ids[rows]]
        first = np.sort(np.unique(terms, return_index=True)[1])
        first = first[terms[first] >= 0][:k]
        is_answer = shortlist.group_ids[rows[first], None] == self.answers.group_ids
        return terms[first], rows[first], is_answer @ self.confidence

    def spellings(self, row: int) -> list[str]:
        """An answer's name, and then its variants."""
        candidate, pool = int(self.answers.ids[row]), self.candidates.pool
        if phrase := self.candidates.phrase(candidate):
            return [phrase.written]
        aliases = pool.aliases(candidate)
        # A word that kept its name is answered as it was asked, and not as a longer phrase.
        as_asked = [pool.written[a] for a in aliases if a in self.candidates.same_spelling]
        as_asked = [spelling for spelling in as_asked if spelling.islower()][:1]
        return list(dict.fromkeys([*as_asked, pool.name(candidate), *pool.written[aliases]]))

    def query_for(self, row: int) -> str:
        """A query for all the variants that name the answer's thing. Inflections are left out."""
        pool, canonical = self.candidates.pool, int(self.canonical_ids[row])
        if phrase := self.candidates.phrase(canonical):
            return literal(phrase.written)
        aliases = [a for a in pool.aliases(canonical) if pool.canonical_ids[a] == canonical]
        return "|".join(map(literal, dict.fromkeys(pool.written[aliases])))

    def occurrences(self, row: int) -> Occurrences:
        """The uses of an answer's commonest variant in the chosen articles."""
        variants = self.canonical_ids[row], self.answers.ids[row]
        return max(map(self.candidates.occurrences, variants), key=len)

    def support(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """Each answer's count in the whole target, and its uses and articles after the filters.

        They are those of its commonest variant.
        """
        candidates, answers = self.candidates, self.answers
        phrases = [len(phrase.uses) for phrase in candidates.phrases]
        counts = np.append(candidates.pool.counts, np.array(phrases, np.int64))
        both = candidates.count_chosen(np.append(self.canonical_ids, answers.ids))
        uses, articles = (figures.reshape(2, -1).max(axis=0) for figures in both)
        return counts[self.canonical_ids], uses, articles
