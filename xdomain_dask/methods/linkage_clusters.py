"""The clusters of a tree in the making, each with its nearest candidates in float64.

Float32 searches only propose. What is kept is always the exact nearest few, so neither the
rounding of a product nor the way a search was divided can change the tree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.errors import InputError
from xdomain_dask.methods.linkage_search import Round, Shortlists, combine, new_table, search_table
from xdomain_dask.methods.maps import row_lengths

Search = Callable[[Round], Iterable[Shortlists] | None]

# Many candidates outlast many merges. The spare ones show that float32 has missed none of them.
_CANDIDATES = 12
_SPARE = 4
_CACHED_VALUES = 1 << 15
_SCANNED_VALUES = 1 << 23


class Clusters:
    """Centroids and candidate lists. A cluster is named by one of its vectors.

    Attributes
    ----------
    labels : (n,)
        The cluster of each vector.
    items : (items,)
        What has a candidate list: the live clusters, or under single linkage the distinct vectors.
    near, distance : (n, candidates)
        Each item's candidates. An empty place holds ``n`` and infinity.
    bound : (n,)
        No item outside the list, and outside the item's own cluster, is nearer than this.
    """

    def __init__(
        self, vectors: NDArray, labels: NDArray[np.int32], linkage: str, search: Search | None
    ) -> None:
        self.n = len(vectors)
        self.linkage = linkage
        self.labels = labels
        self.items = np.unique(labels)
        self.sizes = np.bincount(labels, minlength=self.n).astype(np.float64)
        self.centroids = np.divide(vectors, row_lengths(vectors)[:, None], order="C")
        self.near = np.full((self.n, _CANDIDATES), self.n)
        self.distance = np.full((self.n, _CANDIDATES), np.inf)
        self.bound = np.full(self.n, -np.inf)
        self._search = search
        self._rounds = 0

    def between(self, a: NDArray, b: NDArray) -> NDArray[np.float64]:
        """Distances between the items of two equally long lists, bit for bit symmetric."""
        ward = self.linkage == "ward"
        products = np.empty(len(a))
        for chunk in _chunks(len(a), _CACHED_VALUES // self.centroids.shape[1]):
            left, right = self.centroids.take(a[chunk], 0), self.centroids.take(b[chunk], 0)
            if ward:  # by differences, which stay accurate for near-duplicates
                left = right = np.subtract(left, right, out=left)
            np.einsum("ij,ij->i", left, right, out=products[chunk])
        if ward:
            return products / (1 / self.sizes[a] + 1 / self.sizes[b])
        return np.maximum(1 - products, 0)

    def absorb(self, a: NDArray, b: NDArray) -> None:
        """Give each cluster of ``a`` the size and centroid of its union with that of ``b``."""
        self.sizes[a] += self.sizes[b]
        for chunk in _chunks(len(a), _CACHED_VALUES // self.centroids.shape[1]):
            kept, merged = a[chunk], b[chunk]
            share = (self.sizes[merged] / self.sizes[kept])[:, None]
            self.centroids[kept] += share * (self.centroids[merged] - self.centroids[kept])

    def refresh(self, queries: NDArray) -> None:
        """Search afresh for the nearest candidates of these items."""
        round = self._next_round(queries)
        queries = round.items[: round.n_queries]
        near, rough = combine(self._run(round), round)
        near[np.isinf(rough)] = self.n
        self.choose(queries, near)
        missed_beyond = rough[:, -1] - self._rounding(queries, np.float32)
        self.bound[queries] = self.distance[queries, -1]
        doubtful = (missed_beyond <= self.bound[queries]) & np.isfinite(missed_beyond)
        self._scan_exactly(queries[doubtful])

    def choose(self, items: NDArray, near: NDArray) -> NDArray[np.float64]:
        """Make each item's list the nearest of its row of ``near``; return the best left out."""
        distance = np.full(near.shape, np.inf)
        rows, places = np.nonzero(near < self.n)
        distance[rows, places] = self.between(items[rows], near[rows, places])
        # Ties go by XOR, which both ends agree on, so equidistant items pair off in one round
        # instead of all waiting for the lowest-numbered one.
        order = np.lexsort((near ^ items[:, None], distance))
        distance = np.take_along_axis(distance, order, 1)
        self.near[items] = np.take_along_axis(near, order[:, :_CANDIDATES], 1)
        self.distance[items] = distance[:, :_CANDIDATES]
        return distance[:, _CANDIDATES:].min(axis=1, initial=np.inf)

    def _next_round(self, queries: NDArray) -> Round:
        others = np.ones(self.n, dtype=bool)
        others[queries] = False
        # Like items are put side by side, so that most tiles need no masking and no division.
        kind = self.labels if self.linkage == "single" else self.sizes
        items = self.items[np.lexsort((kind[self.items], others[self.items]))]
        pairs = len(queries) * (len(items) - len(queries) / 2)
        self._rounds += 1
        return Round(
            number=self._rounds - 1,
            linkage=self.linkage,
            labels=self.labels,
            items=items,
            n_queries=len(queries),
            k=_CANDIDATES + _SPARE,
            flops=2 * pairs * self.centroids.shape[1],
        )

    def _run(self, round: Round) -> Iterator[Shortlists]:
        """The round's parts, one at a time, since together they can be larger than the vectors."""
        results = self._search(round) if self._search else None
        if results is None:
            table = new_table(round, self.centroids.shape[1])
            for chunk in _chunks(len(table), _CACHED_VALUES // table.shape[1]):
                table[chunk, :-2] = self.centroids.take(round.items[chunk], 0)
            results = [search_table(table, round, 0, 1)]
        shares = []
        for part in results:
            shares.append(part["share"].tolist())
            yield part
        if sorted(shares) != [[part, len(shares)] for part in range(max(1, len(shares)))]:
            raise InputError(
                f"The search of round {round.number} left out or repeated a part. "
                "Return search_part(vectors, round, part, parts) for each part in range(parts)."
            )

    def _rounding(self, items: NDArray, dtype: type[np.floating]) -> NDArray[np.float64]:
        """The most that a distance from a product in ``dtype`` can be wrong by."""
        error = (self.centroids.shape[1] + 16) * float(np.finfo(dtype).eps)
        return error * (2 * self.sizes[items] if self.linkage == "ward" else np.ones(len(items)))

    def _scan_exactly(self, queries: NDArray) -> None:
        """Settle in float64 the lists whose last places were too close for float32 to call."""
        for chunk in _chunks(len(queries), _SCANNED_VALUES // len(self.items)):
            block = queries[chunk]
            rough = self._to_every_item(block)
            last = np.partition(rough, _CANDIDATES - 1)[:, _CANDIDATES - 1]
            close = rough <= (last + 4 * self._rounding(block, np.float64))[:, None]
            counts = close.sum(axis=1)
            near = np.full((len(block), counts.max()), self.n)
            near[np.arange(counts.max()) < counts[:, None]] = self.items[np.nonzero(close)[1]]
            self.choose(block, near)
        self.bound[queries] = self.distance[queries, -1]

    def _to_every_item(self, queries: NDArray) -> NDArray[np.float64]:
        """Distances of shape (queries, items) from products; infinite inside a cluster."""
        left = self.centroids[queries]
        distance = np.empty((len(queries), len(self.items)))
        for chunk in _chunks(len(self.items), _CACHED_VALUES // left.shape[1]):
            items = self.items[chunk]
            right = self.centroids[items]
            products = left @ right.T
            if self.linkage == "ward":
                squares = np.vecdot(left, left)[:, None] + np.vecdot(right, right) - 2 * products
                distance[:, chunk] = squares / (
                    1 / self.sizes[queries, None] + 1 / self.sizes[items]
                )
            else:
                distance[:, chunk] = 1 - products
        distance[self.labels[queries, None] == self.labels[self.items]] = np.inf
        return distance


def _chunks(length: int, step: int) -> Iterator[slice]:
    step = max(1, step)
    return (slice(first, first + step) for first in range(0, length, step))
