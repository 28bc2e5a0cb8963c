"""Finding texts that share most of their shingles, without comparing every pair.

A *shingle* is a run of consecutive words. Two texts' *resemblance* is the share of their distinct
shingles that both have (Jaccard's index). A sketch divides the shingles' hashes among bins and
keeps the least of each, so two sketches agree in a bin about as often as the texts resemble each
other. Only texts whose sketches agree in a whole band of bins are compared.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.text.encoding import distinct

# A scanning error spoils this many shingles, so longer ones would part two scans of one page.
SHINGLE_WORDS = 3
# Texts with a resemblance of 0.6 agree in one of the 42 bands all but 4 times in 100,000.
BIN_BITS, BAND_BINS = 7, 3
BINS = 1 << BIN_BITS
# An estimate from 128 bins has a standard error of 0.044 at most. This is four of those.
ESTIMATE_MARGIN = 0.18

_EMPTY = np.iinfo(np.uint16).max
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_PAIRS_AT_ONCE = 1 << 16


def shingles(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The hash of each run of words, from the words' own hashes."""
    count = max(len(words) - SHINGLE_WORDS + 1, 0)
    hashes = words[:count] * _MULTIPLIER
    for shift in range(1, SHINGLE_WORDS):
        hashes += words[shift : shift + count]
        hashes *= _MULTIPLIER
    return hashes


def resemblance(one: NDArray[np.uint64], other: NDArray[np.uint64]) -> float:
    """Jaccard's index of two arrays that each hold distinct shingles."""
    shared = len(np.intersect1d(one, other, assume_unique=True))
    return shared / max(len(one) + len(other) - shared, 1)


def sketch(words: NDArray[np.uint64], offsets: NDArray[np.int64]) -> NDArray[np.uint16]:
    """A row of :data:`BINS` minima for each text. ``offsets`` bound the texts among ``words``."""
    hashes, texts = shingles(words), len(offsets) - 1
    cells = np.repeat(np.arange(texts) * BINS, np.diff(offsets))[: len(hashes)]
    cells += (hashes >> (64 - BIN_BITS)).view(np.int64)
    values = (hashes >> 32).astype(np.uint16)
    crossing = (offsets[1:, None] - np.arange(1, SHINGLE_WORDS)).ravel()
    values[crossing[(crossing >= 0) & (crossing < len(values))]] = _EMPTY
    sketches = np.full(texts * BINS, _EMPTY, np.uint16)
    np.minimum.at(sketches, cells, values)
    return sketches.reshape(texts, BINS)


def candidate_pairs(sketches: NDArray[np.uint16], threshold: float) -> NDArray[np.int64]:
    """Rows of two texts whose resemblance may reach ``threshold``, with the lower number first.

    The texts that agree in a band are paired in a chain, and never each with each, so a thousand
    copies of one notice cost a thousand pairs. The next band orders the chain, which brings the
    closest texts together.
    """
    count, bands = len(sketches), BINS // BAND_BINS
    pairs = np.empty(0, np.int64)
    for band in range(bands):
        keys = _band_keys(sketches, band)
        # Few texts share a band with any other, and only those need the slower, exact order.
        order = np.argsort(keys)
        same = np.flatnonzero(np.diff(keys[order]) == 0)
        tied = distinct(np.append(order[same], order[same + 1]))
        order = tied[np.lexsort((_band_keys(sketches[tied], (band + 1) % bands), keys[tied]))]
        keys = keys[order]
        linked = np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] > 0))
        lower, higher = np.sort([order[linked], order[linked + 1]], axis=0)
        is_close = _estimates(sketches, lower, higher) >= threshold - ESTIMATE_MARGIN
        pairs = distinct(np.append(pairs, (lower * count + higher)[is_close]))
    return np.column_stack(np.divmod(pairs, count))


def components(ones: NDArray[np.intp], others: NDArray[np.intp], count: int) -> NDArray[np.int32]:
    """A group's number for each of ``count`` texts, such that every pair lies in one group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(ones), bool), (ones, others)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _band_keys(sketches: NDArray[np.uint16], band: int) -> NDArray[np.int64]:
    """One number for the band's bins, which is 0 if they are all empty."""
    bins = _EMPTY - sketches[:, band * BAND_BINS : (band + 1) * BAND_BINS].astype(np.int64)
    return bins @ (1 << 16 * np.arange(BAND_BINS))


def _estimates(
    sketches: NDArray[np.uint16], ones: NDArray[np.intp], others: NDArray[np.intp]
) -> NDArray[np.float64]:
    estimates = np.empty(len(ones))
    for start in range(0, len(ones), _PAIRS_AT_ONCE):
        rows = slice(start, start + _PAIRS_AT_ONCE)
        one, other = sketches[ones[rows]], sketches[others[rows]]
        filled = np.minimum(one, other) != _EMPTY
        estimates[rows] = ((one == other) & filled).sum(axis=1) / filled.sum(axis=1)
    return estimates
