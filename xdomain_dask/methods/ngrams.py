"""Runs of words as the nodes of a prefix tree, so that all of them are handled at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.text.encoding import concatenated_ranges, offsets_of, run_starts, stable_order

Ids = NDArray[np.integer]
ROOT = -1


class PrefixTree:
    """Node ``n`` is the n-gram ``parents[n]`` followed by ``words[n]``. The id -1 is none."""

    def __init__(self, parents: Ids, words: Ids) -> None:
        keys = _keys(parents, words)
        order = np.argsort(keys)
        # The last key is above all others, so that every search ends on a row.
        self._keys = np.append(keys[order], np.iinfo(np.int64).max)
        self._nodes = np.append(order, -1)
        self._parents, self._words = parents, words

    def __len__(self) -> int:
        return len(self._words)

    @classmethod
    def of(cls, rows: Ids) -> PrefixTree:
        """Of the n-grams in ``rows``, each of which is filled up with -1."""
        parents, words, count = [], [], 0
        nodes = np.full(len(rows), ROOT)
        for column in rows.T:
            longer = np.flatnonzero(column >= 0)
            keys = _keys(nodes[longer], column[longer])
            _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
            parents.append(nodes[longer[firsts]])
            words.append(column[longer[firsts]])
            nodes[longer] = count + numbers
            count += len(firsts)
        return cls(np.concatenate(parents), np.concatenate(words))

    def find(self, rows: Ids) -> Ids:
        """The node of each row of words.

        >>> PrefixTree.of(np.array([[5, 6], [7, -1]])).find(np.array([[7, -1], [5, 6], [5, 7]]))
        array([ 1,  2, -1])
        """
        nodes = self._children(np.full(len(rows), ROOT), rows[:, 0])
        for column in rows.T[1:]:
            longer = np.flatnonzero((column >= 0) & (nodes >= 0))
            nodes[longer] = self._children(nodes[longer], column[longer])
        return nodes

    def search(
        self, words: Ids, after_break: NDArray[np.bool_], terms: int
    ) -> Iterator[tuple[int, Ids, Ids]]:
        """For each length, the starts and the nodes of all uses in a text that cross no break."""
        is_first = self._parents == ROOT
        first_nodes, can_follow = np.full(terms + 1, -1, np.int32), np.zeros(terms + 1, bool)
        first_nodes[self._words[is_first]] = np.flatnonzero(is_first)
        can_follow[self._words[~is_first]] = True
        starts = np.flatnonzero((first_nodes >= 0).take(words))
        nodes: Ids = first_nodes[words[starts]]
        length = 1
        while len(starts):
            yield length, starts, nodes
            following = starts + length
            goes_on = following < len(words)
            goes_on &= ~after_break.take(following, mode="clip")
            goes_on &= can_follow[words.take(following, mode="clip")]
            nodes = self._children(nodes[goes_on], words[following[goes_on]])
            starts, nodes, length = starts[goes_on][nodes >= 0], nodes[nodes >= 0], length + 1

    def _children(self, parents: Ids, words: Ids) -> Ids:
        keys = _keys(parents, words)
        rows = self._keys.searchsorted(keys)
        return np.where(self._keys[rows] == keys, self._nodes[rows], -1)


@dataclass(frozen=True)
class Ngrams:
    """The n-grams that recur in a text, from the shortest. Single words count as n-grams.

    Attributes
    ----------
    words : (n-grams, longest)
        Filled up with -1.
    starts, bounds
        N-gram ``n`` starts at the places ``starts[bounds[n] : bounds[n + 1]]``, in order.
    """

    tree: PrefixTree
    words: NDArray[np.int32]
    lengths: NDArray[np.int8]
    counts: NDArray[np.int64]
    starts: NDArray[np.int32]
    bounds: NDArray[np.int64]

    @classmethod
    def of(
        cls,
        words: NDArray[np.int32],
        after_break: NDArray[np.bool_],
        can_start: NDArray[np.bool_],
        *,
        min_count: int,
        longest: int,
    ) -> Ngrams:
        """Those that cross no break and start with a word that ``can_start`` marks. -1 is no word.

        Only an n-gram that recurs is extended, so the work shrinks with each length (as in
        Apriori).

        >>> words, breaks = np.int32([1, 0, 2, 1, 0, 2, 1]), np.zeros(7, bool)
        >>> ngrams = Ngrams.of(words, breaks, np.array([0, 0, 1], bool), min_count=2, longest=3)
        >>> ngrams.words.tolist(), ngrams.places(1).tolist()
        ([[2, -1, -1], [2, 1, -1]], [2, 5])
        """
        goes_on = np.append((words >= 0) & ~after_break, False)
        starts = np.flatnonzero(np.append(can_start, False).take(words)).astype(np.int32)
        prefixes, nodes = np.full(len(starts), ROOT, np.int32), 0
        levels = []
        for length in range(1, longest + 1):
            order, lasts = stable_order(words[starts + (length - 1)])
            starts, prefixes = starts[order], prefixes[order]
            del order
            firsts = np.flatnonzero(run_starts(lasts) | run_starts(prefixes))
            counts = np.diff(firsts, append=len(starts))
            recurs = counts >= min_count
            firsts, starts = firsts[recurs], starts[np.repeat(recurs, counts)]
            counts = counts[recurs]
            levels.append((prefixes[firsts], lasts[firsts], counts, starts))
            prefixes = np.repeat(np.arange(nodes, nodes + len(counts), dtype=np.int32), counts)
            longer = goes_on[starts + length]
            starts, prefixes, nodes = starts[longer], prefixes[longer], nodes + len(counts)

        parents, lasts, counts, starts = map(np.concatenate, zip(*levels, strict=True))
        lengths = np.repeat(np.arange(1, longest + 1, dtype=np.int8), [len(n[0]) for n in levels])
        bounds, columns = offsets_of(counts), np.arange(longest)
        spelt = words.take(starts[bounds[:-1], None] + columns, mode="clip")
        spelt[columns >= lengths[:, None]] = -1
        return cls(PrefixTree(parents, lasts), spelt, lengths, counts, starts, bounds)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def last_words(self) -> NDArray[np.int32]:
        return self.words[np.arange(len(self)), self.lengths - 1]

    def places(self, ngram: int) -> NDArray[np.int32]:
        """Where one n-gram starts. -1 has no places."""
        return self.starts[self.bounds[ngram] : self.bounds[ngram + 1]]

    def all_places(self, ngrams: Ids) -> NDArray[np.int32]:
        """Those of several, end to end."""
        return self.starts[concatenated_ranges(self.bounds[ngrams], self.counts[ngrams])]

    def part(self, ngrams: Ids, start: int, stop: int) -> Ids:
        """The n-gram that is the words ``start:stop`` of each of these, or -1."""
        return self.tree.find(self.words[ngrams, start:stop])

    def sum_uses(self, values: NDArray[Any]) -> NDArray[np.int32]:
        """For each n-gram, the sum of the ``values``, of which each of ``starts`` has one."""
        return np.add.reduceat(values, self.bounds[:-1], dtype=np.int32)


def _keys(parents: Ids, words: Ids) -> NDArray[np.int64]:
    return (parents.astype(np.int64) << 32) + words
