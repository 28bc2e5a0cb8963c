"""Sparse context vectors: which words stand near a term, and how much each says about it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

SMOOTHING = 0.75
MERGE_EVERY_PAIRS = 16_000_000


class ContextCounter:
    """Counts, for the terms ``rows``, the words at given distances from them.

    Parameters
    ----------
    rows : (counted terms,)
        The term ids to count for. Memory grows with their distinct contexts, not with the text.
    terms
        The size of the vocabulary.
    distances
        Negative before the term, positive after it.
    """

    def __init__(self, rows: NDArray[np.integer], terms: int, distances: Sequence[int]) -> None:
        self._row_of = np.full(terms + 1, -1, np.int64)  # The last entry serves the id -1.
        self._row_of[rows] = np.arange(len(rows))
        self._distances = distances
        self._counts = sparse.csr_array((len(rows), terms), dtype=np.float32)
        self._pending: list[NDArray[np.int64]] = []

    def add(
        self,
        words: NDArray[np.integer],
        offsets: NDArray[np.integer],
        phrases: NDArray[np.integer],
        phrase_starts: NDArray[np.integer],
        phrase_lengths: NDArray[np.integer],
    ) -> None:
        """Count a run of articles. ``words`` has -1 for a word to pass over.

        A phrase's contexts lie outside it. Its words keep their own, so it costs them nothing.
        """
        # A gap after each article keeps every window inside one.
        reach = max(map(abs, self._distances))
        spaced = np.arange(len(words)) + reach * np.repeat(
            np.arange(1, len(offsets)), np.diff(offsets)
        )
        text = np.full(len(words) + reach * len(offsets), -1, np.int32)
        text[spaced] = words

        rows = self._row_of[np.concatenate([words, phrases])]
        counted = rows >= 0
        firsts = np.concatenate([spaced, spaced[phrase_starts]])[counted]
        lasts = np.concatenate([spaced, spaced[phrase_starts] + phrase_lengths - 1])[counted]
        rows = rows[counted] << 32
        for distance in self._distances:
            contexts = text[(firsts if distance < 0 else lasts) + distance]
            self._pending.append((rows | contexts)[contexts >= 0])
        if sum(map(len, self._pending)) > max(MERGE_EVERY_PAIRS, self._counts.nnz // 2):
            self._merge()

    def counts(self) -> sparse.csr_array:
        """(counted terms, terms)."""
        self._merge()
        return self._counts

    def _merge(self) -> None:
        if not self._pending:
            return
        # Sorting packed keys is several times quicker than SciPy's summing of duplicates.
        keys, counts = np.unique(np.concatenate(self._pending), return_counts=True)
        self._pending = []
        indptr = np.searchsorted(keys >> 32, np.arange(self._counts.shape[0] + 1)).astype(np.int32)
        entries = counts.astype(np.float32), keys.astype(np.int32), indptr
        self._counts = self._counts + sparse.csr_array(entries, shape=self._counts.shape)


def weigh_contexts(
    counts: sparse.csr_array, word_counts: NDArray[np.integer], *, keep: int
) -> sparse.csr_array:
    """Weigh each context by max(0, PMI) · ln(1 + count), and keep each row's ``keep`` strongest.

    ``word_counts`` gives each column's frequency in the whole text, which is smoothed so that
    rare contexts do not win by rarity alone.
    """
    background = word_counts.astype(np.float64) ** SMOOTHING
    background = (background / background.sum()).astype(np.float32)
    totals = np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    pmi = np.log(counts.data / totals / background[counts.indices])
    weights = counts.copy()
    weights.data = np.maximum(pmi, 0) * np.log1p(counts.data)
    weights.eliminate_zeros()
    for start, stop in pairwise(weights.indptr.tolist()):
        if stop - start > keep:
            row = weights.data[start:stop]
            row[np.argsort(-row, kind="stable")[keep:]] = 0
    weights.eliminate_zeros()
    return weights


def stack_interleaved(parts: Iterable[sparse.csr_array]) -> sparse.csr_array:
    """One matrix from n parts, of which part i has the rows i, i + n, i + 2n and so on."""
    parts = list(parts)
    rows = np.concatenate([i + len(parts) * np.arange(p.shape[0]) for i, p in enumerate(parts)])
    return sparse.vstack(parts, format="csr")[np.argsort(rows)]
