"""The uses of a word on both sides of a bridge, as points in one space."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from xdomain_dask.change.sides import Side
from xdomain_dask.change.uses import Uses
from xdomain_dask.corpus.chunks import Chunk, map_chunks
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.text.codes import number_of

# A context of this frequency weighs half as much as a rare one.
HALF_WEIGHT_FREQUENCY = 1e-3
# The nearest words tell a word's sense, and further ones its subject.
SENSE_REACH, COLLOCATE_REACH = 2, 10
# With fewer articles than this, each use counts as a sample of its own.
FEWEST_SAMPLES = 3

Points = NDArray[np.float32]


class Samples(NamedTuple):
    """For each sample, its ``points`` and its counts of ``collocates``; and each use's row."""

    points: Points
    collocates: csr_array
    rows: NDArray[np.integer]


class UseSpace:
    """A use is the weighted sum of the vectors of the words around it that both sides use.

    Both sides take their vectors from one domain, so no map is involved. Each side's mean use is
    taken away, which removes what a change of style or subject does to every word.
    ``shares`` has, for each side, each term's share of the weight around a word taken at random.
    """

    def __init__(self, sides: Sequence[Side]) -> None:
        self._sides, self._home = sides, sides[1].trained_domains[0]
        terms = self._home.vocabulary.terms.tolist()
        frequencies = np.array([side.count_words(terms) / side.words for side in sides])
        weights = HALF_WEIGHT_FREQUENCY / (HALF_WEIGHT_FREQUENCY + frequencies.mean(axis=0))
        weights *= frequencies.all(axis=0)
        masses = weights * frequencies
        self.shares = masses / masses.sum(axis=1, keepdims=True).clip(min=1e-12)
        self._centres = self.shares.astype(np.float32) @ self._home.space
        self._weights = np.hstack([weights, 0]).astype(np.float32)  # The last is that of no term.

    def samples(self, side: int, uses: Uses) -> Samples:
        """An article is one sample, however often it repeats the word."""
        distances = np.r_[-COLLOCATE_REACH:0, 1 : COLLOCATE_REACH + 1]
        terms = uses.terms_around(distances, self._home)
        rows = uses.stretches if uses.stretches[-1] + 1 >= FEWEST_SAMPLES else np.arange(len(uses))
        sizes = np.bincount(rows)

        def count(terms: NDArray[np.int32], closeness: NDArray[np.floating] | int) -> csr_array:
            weights = (self._weights[terms] * closeness / sizes[rows, None]).astype(np.float32)
            bounds = np.hstack([0, sizes.cumsum()]) * terms.shape[1]
            entries = weights.ravel(), terms.clip(min=0).ravel(), bounds
            counts = csr_array(entries, (len(sizes), len(self._home.space)))
            counts.sum_duplicates()
            return counts

        nearest = count(terms[:, np.abs(distances) <= SENSE_REACH], 1)
        return Samples(self._sums(side, nearest), count(terms, np.abs(distances) ** -0.5), rows)

    def rough_similarities(self, words: Sequence[str]) -> NDArray[np.float32]:
        """For each word, the cosine of its mean uses on the two sides, from one scan of each."""
        base, target = (unit_rows(self._sum_all_uses(side, words)) for side in (0, 1))
        return (base * target).sum(axis=1)

    def _sum_all_uses(self, side: int, words: Sequence[str]) -> Points:
        sums = np.zeros((len(words), self._home.space.shape[1]), np.float32)
        lists = [pa.array(each, pa.string()) for each in (words, self._home.vocabulary.terms)]
        for selection in self._sides[side].selections:
            lexicon = selection.domain.positions.words
            rows, columns = (pc.index_in(lexicon, each).fill_null(-1).to_numpy() for each in lists)
            count = partial(_count_neighbours, rows, columns, (len(words), len(self._home.space)))
            for counts in map_chunks(count, selection.chunks()):
                counts.data *= self._weights[counts.indices]
                sums += self._sums(side, counts)
        return sums

    def _sums(self, side: int, weights: csr_array) -> Points:
        return weights @ self._home.space - weights.sum(axis=1)[:, None] * self._centres[side]


def _count_neighbours(
    rows: NDArray[np.int32], columns: NDArray[np.int32], shape: tuple[int, int], chunk: Chunk
) -> csr_array:
    """(words, contexts) in one chunk. ``rows`` and ``columns`` give each word number's, or -1."""
    numbers = number_of(chunk.codes)
    places = np.flatnonzero((rows[numbers] >= 0) & chunk.selected())
    distances = np.r_[-SENSE_REACH:0, 1 : SENSE_REACH + 1]
    contexts = columns[numbers].take(places[:, None] + distances, mode="clip")
    owners = np.broadcast_to(rows[numbers[places], None], contexts.shape)[contexts >= 0]
    entries = np.ones(len(owners), np.float32), (owners, contexts[contexts >= 0])
    return coo_array(entries, shape).tocsr()
