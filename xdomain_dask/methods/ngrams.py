"""Every run of words that recurs in a text, with its places."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Ngram = tuple[int, ...]


def recurring_ngrams(
    words: NDArray[np.int32],
    after_break: NDArray[np.bool_],
    can_end: NDArray[np.bool_],
    *,
    min_count: int,
    longest: int,
) -> Iterator[tuple[Ngram, NDArray[np.int32]]]:
    """The n-grams that cross no break and start and end in a word that ``can_end`` marks.

    Single words count as n-grams, and -1 is no word. Each comes with the places where it starts.
    Only an n-gram that recurs is extended, so the work shrinks with each length (as in Apriori).

    >>> words, breaks = np.int32([1, 0, 2, 1, 0, 2, 1]), np.zeros(7, bool)
    >>> can_end = np.array([False, True, True])
    >>> for ngram, places in recurring_ngrams(words, breaks, can_end, min_count=2, longest=3):
    ...     print(ngram, places)
    (1,) [0 3 6]
    (2,) [2 5]
    (2, 1) [2 5]
    (1, 0, 2) [0 3]
    """
    goes_on = np.append((words >= 0) & ~after_break, False)
    starts = np.flatnonzero((words >= 0) & can_end[words]).astype(np.int32)
    prefixes = np.zeros(len(starts), np.int64)
    for length in range(1, longest + 1):
        keys = prefixes * len(can_end) + words[starts + length - 1]
        order = np.argsort(keys, kind="stable")
        starts, firsts = starts[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
        counts = np.diff(firsts, append=len(starts))
        recurs = counts >= min_count
        shown = recurs & can_end[words[starts[firsts] + length - 1]]
        ngrams = words[starts[firsts[shown], None] + np.arange(length)].tolist()
        bounds = zip(firsts[shown].tolist(), (firsts + counts)[shown].tolist(), strict=True)
        for ngram, (first, stop) in zip(ngrams, bounds, strict=True):
            yield tuple(ngram), starts[first:stop]
        kept = np.repeat(recurs, counts) & goes_on[starts + length]
        starts, prefixes = starts[kept], np.repeat(np.arange(len(counts)), counts)[kept]
