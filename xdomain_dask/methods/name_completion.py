"""Fragments, such as "Zealand" and "Lee Kuan", and the whole names that they are parts of."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

REACH = 4
LONGEST = 7
NAME_SHARE = 0.75
PHRASE_SHARE = 0.9
# A longer whole must keep this share of the fragment's uses, however many steps it took.
LEAST_KEPT = 0.6
FEWEST_USES = 4
# A word with more uses than this outside the whole can stand alone, as "Africa" does.
MOST_APART = 25
SURE_SHARE = 0.93
# Function words are known by their frequency. Only the commonest count as such with a capital.
FUNCTION_WORD, COMMONEST = 1.5e-3, 5e-3

# A word's id, and its letter case.
Token = tuple[int, int]


@dataclass(frozen=True)
class Neighbours:
    """The words beside a sample of each term's uses.

    Attributes
    ----------
    terms : (uses,)
        In rising order.
    before, after : (uses, REACH)
        4 × word + case, from the nearest outwards; negative beyond punctuation or a rare word.
    """

    terms: NDArray[np.integer]
    before: NDArray[np.int32]
    after: NDArray[np.int32]

    def of(self, term: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        start, stop = self._bounds[term : term + 2] if term + 1 < len(self._bounds) else (0, 0)
        return self.before[start:stop], self.after[start:stop]

    def bound_terms(self) -> NDArray[np.intp]:
        """Those with one word beside most of their uses. Such a word is the median one."""
        sizes = np.diff(self._bounds)
        is_bound = np.zeros(len(sizes), bool)
        for side in (self.before, self.after):
            words = side[:, 0] >> 2
            ordered = np.sort(self.terms.astype(np.int64) << 32 | words + 1) & 0xFFFFFFFF
            medians = ordered.take(self._bounds[:-1] + sizes // 2, mode="clip") - 1
            agreeing = np.bincount(self.terms, words == medians[self.terms], len(sizes))
            is_bound |= (agreeing >= NAME_SHARE * sizes) & (medians >= 0)
        return np.flatnonzero(is_bound & (sizes >= FEWEST_USES))

    @cached_property
    def _bounds(self) -> NDArray[np.intp]:
        return np.append(0, np.cumsum(np.bincount(self.terms)))


def complete(
    before: NDArray[np.int32],
    after: NDArray[np.int32],
    *,
    room: int,
    is_name: bool,
    count: int,
    frequencies: NDArray[np.floating],
) -> tuple[list[Token], list[Token]]:
    """The words, at most ``room``, that nearly always stand before and after a term.

    A whole neither starts nor ends in a function word. A name's other words have capitals.

    >>> before, after = np.array([[4 * 7 + 1, 0]] * 5), np.array([[4 * n, -1] for n in range(5)])
    >>> complete(before, after, room=3, is_name=True, count=5, frequencies=np.eye(9)[0])
    ([(7, 1)], [])
    """
    share, least = NAME_SHARE if is_name else PHRASE_SHARE, LEAST_KEPT * len(before)
    share = max(share, min(1 - MOST_APART / count, SURE_SHARE))
    rows, found = np.arange(len(before)), []
    for side in (after, before):
        added: list[Token] = []
        tried: list[Token] = []
        agreeing = rows
        for column in side.T[:room]:
            median = int(np.sort(column[agreeing])[len(agreeing) // 2]) >> 2
            same = agreeing[column[agreeing] >> 2 == median]
            if median < 0 or len(same) < max(share * len(agreeing), least, FEWEST_USES):
                break
            case, agreeing = int(np.bincount(column[same] & 3).argmax()), same
            tried.append((median, case))
            if frequencies[median] > (COMMONEST if case else FUNCTION_WORD):
                continue
            if is_name != bool(case):
                break
            added, rows = list(tried), agreeing
        found.append(added)
        room -= len(added)
    return found[1][::-1], found[0]
