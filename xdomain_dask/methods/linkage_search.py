"""The heavy half of linkage: shortlists of near clusters from blocked float32 products.

All three linkages share one distance between two *items*, which are clusters, or terms under single
linkage. With centroid ``c``, it is ``(offset_a + offset_b − c_a · c_b) / (spread_a + spread_b)``.
Under Ward, ``offset = |c|² / 2`` and ``spread = 1 / (2 · size)``; otherwise both are one half.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from xdomain_dask.methods.maps import row_lengths
from xdomain_dask.methods.shortlist import EMPTY, Shortlist, unpack

_BLOCK = 1024
_SLAB = 32  # columns summed at a time, so that a worker makes no float64 copy of the vectors

Shortlists = dict[str, NDArray]


@dataclass(frozen=True, eq=False)
class Round:
    """One search for near items: all that a worker needs beside the original vectors.

    Attributes
    ----------
    number
        Counts the searches of one tree from 0.
    linkage
        ``"single"``, ``"average"`` or ``"ward"``.
    labels : (n,) int32
        The cluster of each vector, named by one of its members.
    items : (items,) int32
        What to search among: clusters, or under single linkage vectors.
    n_queries
        The search is for the first this many items.
    k
        The length of a shortlist.
    flops
        Floating-point operations in the whole round, to tell if it is worth sending away.
    """

    number: int
    linkage: str
    labels: NDArray[np.int32]
    items: NDArray[np.int32]
    n_queries: int
    k: int
    flops: float


def search_part(vectors: NDArray, round: Round, part: int, parts: int) -> Shortlists:
    """Do one of ``parts`` equal shares of a round.

    Parameters
    ----------
    vectors : (n, width)
        The same that `build_tree` was given.
    round
        What `build_tree` passed to its ``search``.
    part, parts
        Which share, from 0, and of how many.

    Returns
    -------
    dict of arrays
        To be handed back to `build_tree` unchanged. It takes at most ``8 · round.k + 4`` bytes for
        each query.
    """
    members = _averaging_matrix(vectors, round)
    table = new_table(round, vectors.shape[1])
    for first in range(0, vectors.shape[1], _SLAB):
        slab = slice(first, first + _SLAB)
        table[:, :-2][:, slab] = members @ vectors[:, slab]
    return search_table(table, round, part, parts)


def new_table(round: Round, width: int) -> NDArray[np.float32]:
    """Room for the items' centroids, and for two more columns that `search_table` fills."""
    return np.empty((len(round.items), width + 2), dtype=np.float32)


def search_table(table: NDArray[np.float32], round: Round, part: int, parts: int) -> Shortlists:
    """`search_part` for a caller who has the centroids already."""
    scorer = _Scorer(table, round)
    blocks = _slices(0, round.n_queries)
    shortlists = [Shortlist(block.stop - block.start, round.k) for block in blocks]
    blocks += _slices(round.n_queries, len(round.items))
    for row, column in _share_of_tiles(blocks, len(shortlists), part, parts):
        tile = scorer.tile(blocks[row], blocks[column])
        if tile is not None:
            shortlists[row].offer(tile, blocks[column].start)
            if row < column < len(shortlists):  # distance is symmetric: one tile serves both
                shortlists[column].offer(tile, blocks[row].start, transposed=True)
    keys = np.concatenate([shortlist.keys() for shortlist in shortlists])
    queries = np.flatnonzero(keys[:, 0] != EMPTY).astype(np.int32)
    return {"share": np.array([part, parts]), "queries": queries, "keys": keys[queries]}


def combine(
    results: Iterable[Shortlists], round: Round
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Each query's shortlist and its distances, nearest first; infinity marks an empty place."""
    keys = np.full((round.n_queries, round.k), EMPTY)
    for part in results:
        both = np.hstack([keys[part["queries"]], part["keys"]])
        both.sort()
        keys[part["queries"]] = both[:, : round.k]
    places, scores = unpack(keys)
    return round.items[places], -scores


class _Scorer:
    """Tiles of negated distances."""

    def __init__(self, table: NDArray[np.float32], round: Round) -> None:
        self._table = table
        self._buffers = np.empty((2, min(_BLOCK, len(table)) ** 2), dtype=np.float32)
        self._spread = np.full(len(table), 0.5, dtype=np.float32)
        single = round.linkage == "single"
        self._cluster = round.labels[round.items] if single else np.arange(len(table))
        # Two more columns make the product subtract both offsets, which saves two passes.
        table[:, -2:] = -0.5, 1
        if round.linkage == "ward":
            table[:, -2] *= np.einsum("ij,ij->i", table[:, :-2], table[:, :-2], dtype=np.float64)
            self._spread /= np.bincount(round.labels)[round.items]

    def tile(self, rows: slice, columns: slice) -> NDArray[np.float32] | None:
        """Scores, with minus infinity inside a cluster; None if it all lies inside one."""
        of_rows, of_columns = self._cluster[rows], self._cluster[columns]
        if of_rows.min() == of_rows.max() == of_columns.min() == of_columns.max():
            return None
        shape = len(of_rows), len(of_columns)
        tile, spread = (buffer[: shape[0] * shape[1]].reshape(shape) for buffer in self._buffers)
        left = self._table[rows].copy()
        left[:, -2:] = left[:, :-3:-1]
        np.matmul(left, self._table[columns].T, out=tile)
        self._divide(tile, self._spread[rows], self._spread[columns], spread)
        if of_rows.min() <= of_columns.max() and of_columns.min() <= of_rows.max():
            np.copyto(tile, -np.inf, where=of_rows[:, None] == of_columns)
        return tile

    @staticmethod
    def _divide(tile: NDArray, of_rows: NDArray, of_columns: NDArray, scratch: NDArray) -> None:
        if of_rows.min() < of_rows.max():
            tile /= np.add(of_rows[:, None], of_columns, out=scratch)
        elif of_rows[0] + of_columns.min() < 1:
            tile /= of_rows[0] + of_columns


def _averaging_matrix(vectors: NDArray, round: Round) -> sparse.csr_array:
    """The matrix that turns the vectors into the items' centroids."""
    n = len(vectors)
    labels = np.arange(n) if round.linkage == "single" else round.labels
    weights = 1 / (row_lengths(vectors) * np.bincount(labels)[labels])
    return sparse.csr_array((weights, (labels, np.arange(n))), shape=(n, n))[round.items]


def _slices(start: int, stop: int) -> list[slice]:
    return [slice(first, min(first + _BLOCK, stop)) for first in range(start, stop, _BLOCK)]


def _share_of_tiles(blocks: list[slice], query_blocks: int, part: int, parts: int) -> list:
    """One part's (row block, column block) pairs, from the upper triangle.

    A stretch of the Z-order curve is compact, so a part meets few queries and its result is small.
    """
    rows, columns = np.triu_indices(query_blocks, m=len(blocks))
    curve = np.zeros_like(rows)
    for bit in range(len(blocks).bit_length()):
        curve |= (rows >> bit & 1) << 2 * bit + 1 | (columns >> bit & 1) << 2 * bit
    tiles = np.column_stack([rows, columns])[np.argsort(curve)]
    areas = np.array([block.stop - block.start for block in blocks])[tiles].prod(axis=1)
    owners = (np.cumsum(areas) - areas) * parts // areas.sum()
    return tiles[owners == part].tolist()
