"""The best few scores of each query, gathered from a stream of score tiles.

Selecting within every tile would cost more than the product that made it. Instead each query keeps
a floor, its k-th best score so far, and only the rare scores above the floor are looked at.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

_LOW_HALF = np.uint64(0xFFFFFFFF)
_SIGN = np.uint32(0x80000000)
_MAX_WAITING_TILES = 16


def pack(indices: NDArray, scores: NDArray[np.float32]) -> NDArray[np.uint64]:
    """Keys that sort by falling score, then by rising index. Integer sorts are the fastest."""
    bits = (scores + np.float32(0)).view(np.uint32)  # adding zero turns -0.0 into 0.0
    return _reverse_order(bits).astype(np.uint64) << np.uint64(32) | indices.astype(np.uint64)


def unpack(keys: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The indices and scores that `pack` was given."""
    bits = _reverse_order((keys >> np.uint64(32)).astype(np.uint32))
    return (keys & _LOW_HALF).astype(np.int64), bits.view(np.float32)


def _reverse_order(bits: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Negative floats already rise as integers while they fall; flip the others to match."""
    return bits ^ ((bits >> np.uint32(31)) - np.uint32(1)) & ~_SIGN


# An unfilled place: index 0 with a score of minus infinity.
EMPTY = pack(np.zeros(1, dtype=np.int64), np.full(1, -np.inf, dtype=np.float32))[0]


def _places_above(tile: NDArray[np.float32], floor: NDArray[np.float32]) -> NDArray[np.intp]:
    """``np.flatnonzero(tile > floor)``, twice as fast when the places are few."""
    words = np.empty(-(-tile.size // 8), dtype=np.uint64)
    words[-1] = 0
    with np.errstate():  # restores the buffer size
        np.setbufsize(256)  # else NumPy copies rows shorter than its buffer, to broadcast them
        np.greater(tile, floor, out=words.view(bool)[: tile.size].reshape(tile.shape))
    busy = np.flatnonzero(words != 0)  # eight flags at a time
    flags = np.flatnonzero(words[busy].view(bool))
    return busy[flags >> 3] * 8 + (flags & 7)


class Shortlist:
    """The ``k`` best targets so far for a block of at most 65,536 queries.

    Of equal scores, one from an earlier tile may be preferred, so offer tiles in rising order of
    targets if ties must go to the lower index.
    """

    def __init__(self, queries: int, k: int) -> None:
        self._keys = np.full((queries, k), EMPTY)
        self._floor = np.full(queries, -np.inf, dtype=np.float32)
        self._waiting: list[tuple[NDArray, NDArray, NDArray[np.float32]]] = []
        self._n_waiting = 0
        self._fresh = True

    def offer(self, tile: NDArray[np.float32], first: int, *, transposed: bool = False) -> None:
        """Consider a C-ordered tile of scores, whose targets are numbered from ``first``.

        Its shape is (queries, targets), or (targets, queries) if ``transposed``.
        """
        if self._fresh:
            self._guess_floor(tile.T if transposed else tile)
        hits = _places_above(tile, self._floor if transposed else self._floor[:, None])
        rows = hits // tile.shape[1]
        columns = hits - rows * tile.shape[1]
        queries, targets = (columns, rows) if transposed else (rows, columns)
        self._waiting.append((queries.astype(np.uint16), targets + first, tile.take(hits)))
        self._n_waiting += len(hits)
        if self._n_waiting > 2 * self._keys.size or len(self._waiting) >= _MAX_WAITING_TILES:
            self._absorb()

    def keys(self) -> NDArray[np.uint64]:
        """The packed results, of shape (queries, k), best first."""
        self._absorb()
        return self._keys

    def _guess_floor(self, scores: NDArray[np.float32]) -> None:
        """At least k scores reach the k-th largest of any groups' maxima, so start below that."""
        self._fresh = False
        queries, k = self._keys.shape
        groups = min(max(128, 4 * k), scores.shape[1])
        if groups >= k:
            whole = scores.shape[1] // groups * groups
            maxima = scores[:, :whole].reshape(queries, -1, groups).max(axis=1)
            self._floor = np.nextafter(np.partition(maxima, -k)[:, -k], np.float32(-np.inf))

    def _absorb(self) -> None:
        """Sort the waiting scores into the lists, and raise the floors."""
        if self._n_waiting:
            queries, targets, scores = map(np.concatenate, zip(*self._waiting, strict=True))
            n, k = self._keys.shape
            counts = np.bincount(queries, minlength=n)
            width = k + counts.max()
            merged = np.full((n, width), EMPTY)
            merged[:, :k] = self._keys
            shifts = np.arange(n) * width + k - (np.cumsum(counts) - counts)
            places = np.arange(len(queries)) + np.repeat(shifts, counts)
            merged.ravel()[places] = pack(targets, scores)[np.argsort(queries, kind="stable")]
            merged.sort()
            self._keys = merged[:, :k].copy()
            self._floor = np.maximum(self._floor, unpack(self._keys[:, -1])[1])
        self._waiting, self._n_waiting = [], 0
