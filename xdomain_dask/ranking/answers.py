"""A query's answers in order: one for each thing, with its support and confidence."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.methods._sureness import chances
from xdomain_dask.methods.confidence import CANDIDATES, confidences
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.ranking import phrase_candidates, rerank
from xdomain_dask.ranking.scorer import Scorer
from xdomain_dask.store.kinds.rankings import OF_THINGS
from xdomain_dask.text.query import Filters


class Candidate(NamedTuple):
    """A thing, by its best-scoring ``entry`` and its ``head``; or else a ``phrase``."""

    score: float
    is_own: bool
    entry: int = -1
    head: int = -1
    phrase: phrase_candidates.Phrase | None = None
    # What the target's filters added to the score.
    shift: float = 0.0


@dataclass
class Answers:
    """``kept`` is the confidence that the query's own spelling still plays its role."""

    scorer: Scorer
    chosen: NDArray[np.bool_] | None
    found: list[Candidate]
    confidence: NDArray[np.float64]
    kept: float | None
    _own: set[int] = field(init=False)

    def __post_init__(self) -> None:
        self._own = set(self.scorer.own.tolist())

    def spellings(self, candidate: Candidate) -> list[str]:
        """The thing's name, and then its variants."""
        if candidate.phrase:
            return [candidate.phrase.written]
        entries = self.scorer.entries
        members, name = entries.members(candidate.head), entries.name(candidate.head)
        if len(members) == 1 and name == entries.written(candidate.head):
            return [name]
        # A word that kept its name is answered as it was asked, and not as a longer phrase.
        own = [entries.written(entry) for entry in members if entry in self._own]
        asked = [spelling for spelling in own if spelling.islower()][:1]
        return list(dict.fromkeys([*asked, name, *map(entries.written, members)]))

    def support(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """Each answer's count in the whole target, and its uses and articles after the filters."""
        entries = self.scorer.entries
        heads = np.array([max(candidate.head, 0) for candidate in self.found])
        counts, uses, articles = (
            entries.counts[heads],
            entries.counts[heads],
            entries.articles[heads],
        )
        if self.chosen is not None:
            best = np.array([max(candidate.entry, 0) for candidate in self.found])
            both = rerank.count_within(self.scorer, np.r_[heads, best], self.chosen)
            uses, articles = (figures.reshape(2, -1).max(axis=0) for figures in both)
        for row, phrase in enumerate(candidate.phrase for candidate in self.found):
            if phrase:
                counts[row], uses[row] = phrase.total, len(phrase.uses)
                articles[row] = phrase.uses.article_count
        return counts, uses, articles

    def signals(self, candidate: Candidate) -> dict[str, float]:
        """The parts of an answer's score."""
        if candidate.phrase:
            return candidate.phrase.signals
        parts = self.scorer.signals(np.array([candidate.entry]))
        shift = {} if self.chosen is None else {"target's filters": candidate.shift}
        return {name: float(values[0]) for name, values in parts.items()} | shift


def find_answers(scorer: Scorer, k: int, filters: Filters, *, also: str = "") -> Answers:
    """``also`` is the spelling of one more phrase to rank."""
    ranker, entries, exclude_self = scorer.ranker, scorer.entries, scorer.exclude_self
    chosen = resolver.require_articles(ranker.target, filters) if filters else None
    ranked = _rank_things(scorer, k + len(scorer.own), chosen)
    if entries.aliases:
        ranked = _with_phrases(scorer, ranked, chosen, also)
    found = [candidate for candidate in ranked if not (exclude_self and candidate.is_own)]
    if not found:
        raise resolver.NoUsesError(
            f"No other term of {ranker.target.name} is used in the chosen articles. Widen the "
            "target's filters."
        )
    calibration = ranker.rankings.calibration(OF_THINGS if entries.aliases else scorer.method)
    scores = np.array([candidate.score for candidate in found], np.float32)
    if not entries.aliases:
        rivals = ranker.groups[[candidate.entry for candidate in found]]
        sure = confidences(scores[:k], scores, rivals, calibration)
        return Answers(scorer, chosen, found[:k], sure, None)
    every = chances(np.array([candidate.score for candidate in ranked]), calibration)
    kept = min(float(every[[candidate.is_own for candidate in ranked]].sum()), 1.0)
    sure = chances(scores, calibration) if exclude_self else every
    return Answers(scorer, chosen, found[:k], sure[:k], kept)


def _rank_things(scorer: Scorer, k: int, chosen: NDArray[np.bool_] | None) -> list[Candidate]:
    scores, heads = scorer.scores(), scorer.entries.heads
    depth = max(k, CANDIDATES) * (2 if scorer.entries.aliases else 1)
    while True:
        if chosen is None:
            entries = top_k(scores, depth)
            entries = entries[np.isfinite(scores[entries])]
            shifts = np.zeros(len(entries))
        else:
            entries, shifts = rerank.narrow(scorer, scores, chosen, depth // 2)
        totals = (scores[entries] + shifts).astype(np.float32)
        order = np.argsort(-totals, kind="stable")
        best = order[np.sort(np.unique(heads[entries[order]], return_index=True)[1])]
        if len(best) >= k or depth >= 2 * len(scores):
            break
        depth *= 4
    best = best[: max(k, CANDIDATES)]
    own = set(heads[scorer.own].tolist())
    columns = totals[best], entries[best], heads[entries[best]], shifts[best]
    return [
        Candidate(score, head in own, entry, head, None, shift)
        for score, entry, head, shift in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _with_phrases(
    scorer: Scorer, ranked: list[Candidate], chosen: NDArray[np.bool_] | None, also: str
) -> list[Candidate]:
    """Only a phrase that is itself unstored looks for such answers, so a term stays quick."""
    asked, spellings = scorer.asked, [also] if also else []
    if asked.term is None:
        spellings += phrase_candidates.own_phrases(scorer)
    if asked.stored is None and any(" " in spelling for spelling in asked.spellings):
        spellings += phrase_candidates.extensions(
            scorer, [each.entry for each in ranked[:20]], chosen
        )
    phrases = phrase_candidates.score_phrases(scorer, list(dict.fromkeys(spellings)), chosen)
    found = [
        Candidate(sum(phrase.signals.values()), spelling in asked.spellings, phrase=phrase)
        for spelling, phrase in phrases.items()
    ]
    return sorted(ranked + found, key=lambda candidate: -candidate.score) if found else ranked
