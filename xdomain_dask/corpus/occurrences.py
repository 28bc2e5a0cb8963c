"""Occurrences: the places in a domain's text that a query matches. The manual calls them uses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.chunks import Chunk
from xdomain_dask.methods.contexts import NEAR_WORDS
from xdomain_dask.store.array_layout import COMPRESSED_PAGE_BYTES
from xdomain_dask.store.kinds.positions import Positions
from xdomain_dask.text.codes import Case, after_break, case_of, number_of, pack, with_numbers

# More uses than this hardly change the contexts that are estimated from them.
SAMPLED_USES = 1000
# A word this many times as frequent as a phrase's candidates is quicker to check in the text.
_RARER_ON_DISK, _RARER_ELSEWHERE = 8, COMPRESSED_PAGE_BYTES // 4
ALL_CASES = tuple(Case)
NO_PLACES = np.empty(0, np.int64)


@dataclass(frozen=True)
class Occurrences:
    """Each use's first and last place, and its article's position; in the order of the text."""

    firsts: NDArray[np.int64]
    lasts: NDArray[np.int64]
    articles: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.integer] | slice) -> Occurrences:
        return Occurrences(self.firsts[chosen], self.lasts[chosen], self.articles[chosen])

    @classmethod
    def joined(cls, parts: Sequence[Occurrences]) -> Occurrences:
        """All of them, end to end."""
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    @classmethod
    def union(cls, parts: Sequence[Occurrences]) -> Occurrences:
        """All of them in order. A use that lies inside another is part of that one."""
        uses = cls.joined(parts)
        uses = uses[np.lexsort((-uses.lasts, uses.firsts))]
        return uses[uses.lasts > np.maximum.accumulate(np.hstack([-1, uses.lasts]))[:-1]]

    @property
    def article_count(self) -> int:
        return int(np.count_nonzero(self.articles[1:] != self.articles[:-1])) + bool(len(self))

    def sample(self, size: int = SAMPLED_USES) -> Occurrences:
        """At most ``size`` of them, and the same ones each time."""
        if len(self) <= size:
            return self
        chosen = np.random.default_rng(0).choice(len(self), size, replace=False, shuffle=False)
        return self[np.sort(chosen)]

    def within(self, chosen: NDArray[np.bool_] | None) -> Occurrences:
        """Those in the ``chosen`` articles, or all if there is no choice."""
        return self if chosen is None else self[chosen[self.articles]]

    def near(self, others: Occurrences, distance: int = NEAR_WORDS) -> Occurrences:
        """Those with one of ``others`` at most ``distance`` words away, in the same article."""
        if not len(others):
            return self[:0]
        before = np.searchsorted(others.lasts, self.firsts) - 1
        after = np.searchsorted(others.firsts, self.lasts, side="right")
        kept = np.zeros(len(self), bool)
        for rows in (before.clip(min=0), after.clip(max=len(others) - 1)):
            gaps = np.maximum(self.firsts - others.lasts[rows], others.firsts[rows] - self.lasts)
            kept |= (gaps > 0) & (gaps <= distance) & (others.articles[rows] == self.articles)
        return self[kept]


def codes_around(
    index: Positions, uses: Occurrences, distances: NDArray[np.integer]
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The codes before (negative ``distances``) and after each use, and which are in its article.

    Both are (uses, distances).
    """
    places = np.where(distances < 0, uses.firsts[:, None], uses.lasts[:, None]) + distances
    starts, stops = index.starts[uses.articles, None], index.starts[uses.articles + 1, None]
    inside = np.minimum(np.maximum(places, starts), stops - 1)
    return index.codes_at(inside), inside == places


@dataclass(frozen=True)
class TokenSet:
    """The tokens that can fill one slot of a phrase.

    Attributes
    ----------
    ranges
        Runs of word numbers, each with the letter cases that it may have.
    places
        Further tokens, in order. A lemma is known by its places.
    cost
        About how many entries of the index must be read to list the tokens.
    """

    ranges: Sequence[tuple[range, tuple[Case, ...]]] = ()
    places: NDArray[np.int64] = field(default_factory=lambda: NO_PLACES)
    cost: float = 0
    is_any: bool = False

    def entries(self, chunk: Chunk) -> NDArray[np.int64]:
        """The code of each such token in the chunk, with its place in place of its word."""
        places = self.places[slice(*self.places.searchsorted([chunk.start, chunk.stop]))]
        lists = [with_numbers(chunk.codes_at(places), places)] if len(places) else []
        if chunk.is_scanned and self.ranges:
            rows = np.flatnonzero(self._accepted.take(chunk.codes, mode="clip"))
            lists.append(with_numbers(chunk.codes[rows], rows + chunk.start))
        for numbers, cases in () if chunk.is_scanned else self.ranges:
            entries = chunk.index.occurrences(numbers)
            lists.append(
                entries if cases == ALL_CASES else entries[np.isin(case_of(entries), cases)]
            )
        if len(lists) == 1:
            return lists[0]
        entries = np.sort(np.concatenate([NO_PLACES, *lists]))
        return entries[np.diff(entries, prepend=-1) > 0]

    def accepts(self, codes: NDArray[np.int32], places: NDArray[np.int64]) -> NDArray[np.bool_]:
        fits = self._accepted.take(codes, mode="clip") | self.is_any
        if len(self.places):
            fits |= self.places.take(self.places.searchsorted(places), mode="clip") == places
        return fits

    @cached_property
    def _accepted(self) -> NDArray[np.bool_]:
        """Whether each code is accepted. The last is not, and stands for all higher codes."""
        accepted = np.zeros(pack(max((r.stop for r, _ in self.ranges), default=0)) + 1, bool)
        for numbers, cases in self.ranges:
            codes = np.arange(pack(numbers.start), pack(numbers.stop))
            accepted[codes] |= cases == ALL_CASES or np.isin(case_of(codes), cases)
        return accepted


def find_spelling(index: Positions, spelling: str) -> Occurrences:
    """The uses of a term or phrase, spelt as a vocabulary would."""
    ranges = [index.numbers(word) for word in spelling.split(" ")]
    sets = [TokenSet([(r, ALL_CASES)], cost=len(ranges) > 1 and index.count(r)) for r in ranges]
    return find_phrase(Chunk.of_domain(index), sets, [False] * len(sets))


def find_phrase(chunk: Chunk, sets: Sequence[TokenSet], breaks: Sequence[bool]) -> Occurrences:
    """Lists the rarest slot's tokens, and checks the other slots beside them.

    ``breaks`` says before which slots the text may have punctuation.
    """
    rarest, *others = sorted(range(len(sets)), key=lambda slot: sets[slot].cost)
    entries = sets[rarest].entries(chunk)
    if rarest and not breaks[rarest]:
        entries = entries[~after_break(entries)]
    firsts = number_of(entries) - rarest
    if others:
        firsts = firsts[(firsts >= chunk.start) & (firsts + len(sets) <= chunk.stop)]
    rarer = _RARER_ON_DISK if chunk.index.artifact.objects.is_local else _RARER_ELSEWHERE
    for slot in others:
        if not len(firsts):
            break
        places = firsts + slot
        if chunk.is_scanned or sets[slot].cost > rarer * len(firsts):
            codes = chunk.codes_at(places)
            fits = sets[slot].accepts(codes, places)
        else:
            entries = np.append(sets[slot].entries(chunk), pack(chunk.stop))
            codes = entries[entries.searchsorted(pack(places))]
            fits = number_of(codes) == places
        firsts = firsts[fits & ~after_break(codes) if slot and not breaks[slot] else fits]
    uses = Occurrences(firsts, firsts + (len(sets) - 1), chunk.articles_at(firsts))
    return uses[uses.lasts < chunk.limits_of(uses.articles)[1]] if any(breaks) else uses
