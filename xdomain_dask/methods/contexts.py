"""Sparse context vectors: which words stand by a term, and how much each says about it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A term, a context and an article share one 64-bit key.
BITS = 21
MOST_TERMS = (1 << BITS) - 1
NAME_CAPITALS = 0.7


@dataclass(frozen=True)
class Channel:
    """One kind of context.

    Attributes
    ----------
    distances
        Where the context stands: negative before the term, positive after it.
    keep
        How many of its strongest contexts a term keeps.
    power
        Above 1, a term's few strongest contexts count for more.
    within_clause
        Whether punctuation ends the context.
    """

    name: str
    distances: tuple[int, ...]
    keep: int
    power: float = 1.0
    within_clause: bool = False


CHANNELS = (
    Channel("near", (*range(-15, 0), *range(1, 16)), keep=300, power=1.5),  # the topic
    Channel("before", (-2, -1), keep=100),  # a title: "treasurer X"
    Channel("after", (1,), keep=100, within_clause=True),  # grammar: "X said"
)


@dataclass(frozen=True)
class Mentions:
    """Occurrences of terms in running text, each with its first and last position."""

    terms: NDArray[np.integer]
    firsts: NDArray[np.integer]
    lasts: NDArray[np.integer]

    @classmethod
    def of(
        cls,
        words: NDArray[np.integer],
        phrases: NDArray[np.integer],
        starts: NDArray[np.integer],
        lengths: NDArray[np.integer],
        capitals: NDArray[np.floating],
    ) -> Mentions:
        """Every word (-1 is none) and every phrase, so that a phrase costs its words nothing.

        A name's last word stands for the whole name: in "Treasurer Wayne Swan", ``swan`` has
        ``treasurer`` just before it.
        """
        positions, ends = np.arange(len(words)), starts + lengths - 1
        firsts, is_name = positions.copy(), capitals[phrases] > NAME_CAPITALS
        np.minimum.at(firsts, ends[is_name], starts[is_name])
        every = cls(*map(np.concatenate, [(words, phrases), (firsts, starts), (positions, ends)]))
        return every.where(every.terms >= 0)

    def where(self, chosen: NDArray[np.bool_]) -> Mentions:
        return Mentions(self.terms[chosen], self.firsts[chosen], self.lasts[chosen])


def count_contexts(
    words: NDArray[np.integer],
    articles: NDArray[np.integer],
    clauses: NDArray[np.integer],
    mentions: Mentions,
    channel: Channel,
    terms: int,
) -> csr_array:
    """In how many articles each word stands by each term: (terms, terms).

    Counting articles rather than uses keeps one repetitive text from defining a term.
    ``articles`` and ``clauses`` number each position from 0.
    """
    from scipy.sparse import csr_array

    # A gap around each stretch keeps every window inside one, with no test for each pair.
    reach = max(map(abs, channel.distances))
    stretches = clauses if channel.within_clause else articles
    spaced = np.arange(len(words)) + reach * (stretches.astype(np.int64) + 1)
    text = np.full(spaced[-1] + reach + 1, MOST_TERMS << BITS)
    text[spaced] = (words.astype(np.int64) & MOST_TERMS) << BITS

    stems = mentions.terms.astype(np.int64) << 2 * BITS | articles[mentions.firsts]
    firsts, lasts = spaced[mentions.firsts], spaced[mentions.lasts]
    by_distance = np.empty((len(channel.distances), len(stems)), np.int64)
    for row, distance in zip(by_distance, channel.distances, strict=True):
        np.bitwise_or(text[(firsts if distance < 0 else lasts) + distance], stems, out=row)
    # Sorting packed keys is several times quicker than SciPy's summing of duplicates.
    keys = by_distance.ravel()
    keys.sort()
    pairs = keys[_run_starts(keys)] >> BITS
    starts = np.flatnonzero(_run_starts(pairs))
    counts, pairs = np.diff(starts, append=len(pairs)).astype(np.float32), pairs[starts]

    rows, columns = (pairs >> BITS).astype(np.int32), (pairs & MOST_TERMS).astype(np.int32)
    real = (columns != MOST_TERMS) & (columns != rows)
    indptr = np.searchsorted(rows[real], np.arange(terms + 1, dtype=np.int32)).astype(np.int32)
    return csr_array((counts[real], columns[real], indptr), shape=(terms, terms))


class CountSum:
    """Adds up many sparse matrices. Joining those of like size keeps the work near linear."""

    def __init__(self) -> None:
        self._partial: list[csr_array] = []

    def add(self, counts: csr_array) -> None:
        while self._partial and self._partial[-1].nnz <= 2 * counts.nnz:
            counts = counts + self._partial.pop()
        self._partial.append(counts)

    def total(self) -> csr_array:
        while len(self._partial) > 1:
            self._partial.append(self._partial.pop() + self._partial.pop())
        return self._partial.pop()


def weigh_contexts(
    counts: csr_array, frequencies: NDArray[np.floating], channel: Channel
) -> csr_array:
    """Turn counts into (√max(0, PMI) · ln(1 + count)) ** power in place, and keep the strongest.

    ``frequencies`` gives each context's relative frequency in the whole text.
    """
    expected = np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    expected *= frequencies.astype(np.float32)[counts.indices]
    counts.data[counts.data <= expected] = 0
    expected = expected[counts.data > 0]
    counts.eliminate_zeros()
    weights = np.sqrt(np.log(counts.data / expected)) * np.log1p(counts.data)
    counts.data = weights ** np.float32(channel.power)
    return keep_strongest(counts, channel.keep)


def keep_strongest(matrix: csr_array, most: int) -> csr_array:
    """Prune each row in place to its ``most`` largest entries. Ties go to the earlier ones."""
    for start, stop in pairwise(matrix.indptr.tolist()):
        if stop - start > most:
            row = matrix.data[start:stop]
            weakest = np.partition(row, -most)[-most]
            row[np.flatnonzero(row == weakest)[most - np.count_nonzero(row > weakest) :]] = 0
            row[row < weakest] = 0
    matrix.eliminate_zeros()
    return matrix


def join_shares(shares: Iterable[csr_array]) -> csr_array:
    """One matrix from several that each fill other rows."""
    total = CountSum()
    for share in shares:
        total.add(share)
    return total.total()


def _run_starts(values: NDArray[np.int64]) -> NDArray[np.bool_]:
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts
