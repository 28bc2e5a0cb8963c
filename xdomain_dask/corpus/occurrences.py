"""Uses: the places in a domain's text that a query matches, found through the positional index."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.kinds.positions import FLAG_BITS, Positions
from xdomain_dask.store.paged import PAGE_BYTES

NEAR_WORDS = 15
SAMPLED_USES = 1000
# A word this many times as frequent as a phrase's candidates is quicker to check in the text.
_RARER_ON_DISK, _RARER_ELSEWHERE = 8, PAGE_BYTES // 4


class Slot(NamedTuple):
    """What one word of a phrase accepts: these word ``numbers``, in one of these ``cases``."""

    numbers: range
    cases: tuple[int, ...] | None = None
    after_break: bool = False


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

    def near(self, others: Occurrences) -> Occurrences:
        """Those with one of ``others`` within :data:`NEAR_WORDS` words, in the same article."""
        if not len(others):
            return self[:0]
        before = np.searchsorted(others.lasts, self.firsts) - 1
        after = np.searchsorted(others.firsts, self.lasts, side="right")
        kept = np.zeros(len(self), bool)
        for rows in (before.clip(min=0), after.clip(max=len(others) - 1)):
            gaps = np.maximum(self.firsts - others.lasts[rows], others.firsts[rows] - self.lasts)
            kept |= (gaps > 0) & (gaps <= NEAR_WORDS) & (others.articles[rows] == self.articles)
        return self[kept]


def find_uses(index: Positions, phrases: Sequence[Sequence[Slot]]) -> Occurrences:
    """The uses of any of the phrases. One that lies inside another is part of that one."""
    found = [_find_phrase(index, slots) for slots in phrases]
    if len(found) == 1:
        return found[0]
    uses = Occurrences.joined(found)
    uses = uses[np.lexsort((-uses.lasts, uses.firsts))]
    return uses[uses.lasts > np.maximum.accumulate(np.append(-1, uses.lasts))[:-1]]


def find_spelling(index: Positions, spelling: str) -> Occurrences:
    """The uses of a term or phrase, spelt as a vocabulary would."""
    return _find_phrase(index, [Slot(index.numbers(word)) for word in spelling.split(" ")])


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


def _find_phrase(index: Positions, slots: Sequence[Slot]) -> Occurrences:
    counts = [index.count(slot.numbers) for slot in slots] if len(slots) > 1 else [0]
    rarest, *others = sorted(range(len(slots)), key=counts.__getitem__)
    entries = index.occurrences(slots[rarest].numbers)
    firsts = (_passing(entries, entries, slots, rarest) >> FLAG_BITS) - rarest
    if others:
        firsts = firsts[(firsts >= 0) & (firsts + len(slots) <= index.starts[-1])]
    rarer = _RARER_ON_DISK if index.artifact.objects.is_local else _RARER_ELSEWHERE
    for place in others:
        if not len(firsts):
            break
        wanted, numbers = firsts + place, slots[place].numbers
        if counts[place] > rarer * len(firsts):
            codes = index.codes_at(wanted)
            fits = (codes >= numbers.start << FLAG_BITS) & (codes < numbers.stop << FLAG_BITS)
        else:
            entries = index.occurrences(numbers)
            codes = entries.take(entries.searchsorted(wanted << FLAG_BITS), mode="clip")
            fits = codes >> FLAG_BITS == wanted
        firsts = _passing(firsts[fits], codes[fits], slots, place)
    articles = index.starts.searchsorted(firsts, side="right") - 1
    uses = Occurrences(firsts, firsts + (len(slots) - 1), articles)
    if any(slot.after_break for slot in slots[1:]):
        return uses[uses.lasts < index.starts[articles + 1]]
    return uses


def _passing(
    values: NDArray[np.int64], codes: NDArray[np.integer], slots: Sequence[Slot], place: int
) -> NDArray[np.int64]:
    """The ``values`` whose codes' flags suit the slot at ``place``."""
    slot = slots[place]
    if place and not slot.after_break:
        joined = codes & 1 == 0
        values, codes = values[joined], codes[joined]
    return values if slot.cases is None else values[np.isin(codes >> 1 & 3, slot.cases)]
