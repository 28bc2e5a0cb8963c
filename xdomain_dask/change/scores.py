"""How far each shared term's meaning moved across a bridge, and which terms are fit to judge."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.change.drift import Moved, UseSpace
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.corpus.resolver import uses_of_term
from xdomain_dask.methods.changes import role_change
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.ranking.similarity import self_similarity

FEWEST_USES = 20
# In a large corpus 20 uses are a misprint's.
LEAST_FREQUENCY = 1e-6
# A word in wide use is in so many articles, or in this share of a small domain's.
WIDE_ARTICLES, WIDE_SHARE = 25, 0.05
NAME_CAPITALS = 0.35
# Where this share of all words has a capital, as in German, a capital marks no name.
NOUN_CAPITALS = 0.22
SHORTEST_BYTES = 3
SCREENED = 300
LEAST_TIMES_NOISE = 6.0


class Change(NamedTuple):
    """``term`` is the base's, or -1. ``uses`` and ``moved`` need a positional index."""

    term: int
    score: float
    uses: tuple[Occurrences, Occurrences] | None = None
    moved: Moved | None = None


class Changes:
    def __init__(self, ranker: Ranker) -> None:
        self._ranker, self._space = ranker, UseSpace(ranker)
        self._ours = np.flatnonzero(ranker.same_in_target >= 0)
        self._theirs = ranker.same_in_target[self._ours]

    @property
    def reads_uses(self) -> bool:
        return self._ranker.base.has_positions and self._ranker.target.has_positions

    def greatest(self, k: int, *, names: bool) -> list[Change]:
        """Without a positional index, noise cannot be measured and all frequent terms count."""
        if not len(self._ours):
            return []
        is_judged = self._is_frequent()
        if self.reads_uses:
            is_judged &= self._is_word(names)
        terms = self._ours[is_judged]
        most = SCREENED + 2 * k if self.reads_uses else k
        terms = terms[top_k(self._stored[terms].mean(axis=1), most)].tolist()
        if not self.reads_uses:
            return [self.of(term, None) for term in terms]
        base, target, same = self._ranker.base, self._ranker.target, self._ranker.same_in_target
        found = (self.of(t, (uses_of_term(base, t), uses_of_term(target, same[t]))) for t in terms)
        # A word as stable as its peers can beat its noise too, when its neighbours have changed.
        clear = (change for change in found if is_clear(change) and change.score > 0)
        return sorted(clear, key=lambda change: -change.score)[:k]

    def of(self, term: int, uses: tuple[Occurrences, Occurrences] | None) -> Change:
        """The mean of what the stored vectors and contexts say, and of what the uses say."""
        moved = self._space.moved(*uses) if uses else None
        is_shared = term >= 0 and self._ranker.same_in_target[term] >= 0
        scores = [
            *(self._stored[term] if is_shared else ()),
            *([moved.drift.shift] if moved else ()),
        ]
        return Change(term, float(np.mean(scores)) if scores else np.nan, uses, moved)

    @cached_property
    def _stored(self) -> NDArray[np.float64]:
        """(base terms, signals): how unlike itself each is, against terms as frequent."""
        ranker = self._ranker
        likenesses = [self_similarity(ranker)[self._ours]]
        if self.reads_uses:
            # A small cluster's map pulls its anchors towards themselves, and the global one cannot.
            mapped = ranker.vectors(self._ours, "global")
            likenesses.append((mapped * ranker.target.space[self._theirs]).sum(axis=1))
        scores = np.full((len(ranker.base.vocabulary), len(likenesses)), np.nan)
        scores[self._ours] = np.column_stack([role_change(e, self._sizes) for e in likenesses])
        return scores

    @cached_property
    def _sizes(self) -> NDArray[np.floating]:
        """Of each shared term's rarer side: its count, or without text its frequency."""
        base, target = self._ranker.base.vocabulary, self._ranker.target.vocabulary
        if base.tokens is None:
            return np.minimum(base.frequencies[self._ours], target.frequencies[self._theirs])
        return np.minimum(base.counts[self._ours], target.counts[self._theirs])

    def _is_frequent(self) -> NDArray[np.bool_]:
        tokens = min(d.vocabulary.tokens or 0 for d in (self._ranker.base, self._ranker.target))
        return self._sizes >= (max(FEWEST_USES, LEAST_FREQUENCY * tokens) if tokens else 0)

    def _is_word(self, names: bool) -> NDArray[np.bool_]:
        """In wide use on both sides; no number or scrap; and no name, unless wanted."""
        spelt = self._ranker.base.vocabulary.terms[self._ours].tolist()
        is_word = np.array(list(map(is_wordlike, spelt)))
        is_name = np.zeros_like(is_word)
        for domain, terms in ((self._ranker.base, self._ours), (self._ranker.target, self._theirs)):
            wide = min(WIDE_ARTICLES, WIDE_SHARE * len(domain.catalog))
            is_word &= domain.index.articles_with_term[terms] >= wide
            if capitals_mark_names(domain):
                is_name |= domain.vocabulary.capitals[terms] > NAME_CAPITALS
        is_phrase = np.array([" " in term for term in spelt])
        return is_word & np.where(is_name, names, ~is_phrase)


def is_wordlike(term: str) -> bool:
    return len(term.encode()) >= SHORTEST_BYTES and not any(map(str.isdigit, term))


def is_clear(change: Change) -> bool:
    return change.moved is not None and change.moved.drift.times_noise >= LEAST_TIMES_NOISE


def capitals_mark_names(domain: Domain) -> bool:
    vocabulary = domain.vocabulary
    is_word = np.array([" " not in term for term in vocabulary.terms.tolist()])
    return (
        float(np.average(vocabulary.capitals, weights=vocabulary.counts * is_word)) < NOUN_CAPITALS
    )
