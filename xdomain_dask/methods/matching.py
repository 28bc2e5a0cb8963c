"""Scoring many articles against many, where each is a sparse vector and perhaps a dense one.

A few common terms cause most of a sparse product's work. Those go through BLAS, which is a
hundred times faster for each multiplication, and only the rare ones through posting lists.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import sgemm
from scipy.sparse import csr_array

from xdomain_dask.methods.row_sums import RowSums
from xdomain_dask.methods.shortlist import Shortlist, unpack

# A tile of scores stays in the cache from the first addition to the selection.
_TILE_QUERIES = 64
_TILE_TARGETS = 8192
_COMMON_SHARE = 1 / 64  # A term that this share of all pairs have in common is cheaper dense.
_MAX_COMMON_TERMS = 512


@dataclass(frozen=True)
class Articles:
    """Float32 rows: sparse (articles, terms) and dense (articles, any width, even none)."""

    terms: csr_array
    dense: NDArray[np.float32]

    @classmethod
    def of_terms(cls, terms: csr_array) -> Articles:
        return cls(terms, np.empty((terms.shape[0], 0), np.float32))

    def __len__(self) -> int:
        return int(self.terms.shape[0])

    def __getitem__(self, rows: slice) -> Articles:
        return Articles(self.terms[rows], self.dense[rows])


def all_scores(queries: Articles, targets: Articles) -> NDArray[np.float32]:
    """Every inner product, as (queries, targets)."""
    scores = np.empty((len(queries), len(targets)), np.float32)
    for row, column, tile in _tiles(queries, targets):
        scores[row : row + len(tile), column : column + tile.shape[1]] = tile
    return scores


def best_matches(
    queries: Articles, targets: Articles, k: int, *, discounts: NDArray[np.float32]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each query, the ``k`` targets with the highest inner product times their discount.

    Returns
    -------
    indices, scores : (queries, min(k, targets))
        Best first. Equal scores go to the lower index.

    Examples
    --------
    >>> articles = Articles.of_terms(csr_array(np.float32([[1, 0], [1, 1], [0, 2]])))
    >>> best_matches(articles[:1], articles, 2, discounts=np.float32([0.5, 1, 1]))
    (array([[1, 0]]), array([[1. , 0.5]], dtype=float32))
    """
    k = min(k, len(targets))
    shortlists: dict[int, Shortlist] = {}
    for row, column, tile in _tiles(queries, targets):
        if row not in shortlists:
            shortlists[row] = Shortlist(len(tile), k)
        tile *= discounts[column : column + tile.shape[1]]
        shortlists[row].offer(tile, column)
    return unpack(np.vstack([shortlist.keys() for shortlist in shortlists.values()]))


def _tiles(queries: Articles, targets: Articles) -> Iterator[tuple[int, int, NDArray[np.float32]]]:
    """Each tile's first query, first target and scores. The next tile overwrites it."""
    common = _common_terms(queries.terms, targets.terms)
    rows = range(0, len(queries), _TILE_QUERIES)
    blocks = [_densified(queries[row : row + _TILE_QUERIES], common) for row in rows]
    buffer = np.empty(_TILE_QUERIES * _TILE_TARGETS, np.float32)
    for column in range(0, len(targets), _TILE_TARGETS):
        others = _densified(targets[column : column + _TILE_TARGETS], common)
        postings = others.terms.T.tocsr()
        for row, block in zip(rows, blocks, strict=True):
            tile = buffer[: len(block) * len(others)].reshape(len(block), len(others))
            _multiply_sparse(block.terms, postings, out=tile)
            if block.dense.size:
                # BLAS sees the transposes, which lets it add to the tile in place.
                sgemm(1, others.dense.T, block.dense.T, 1, tile.T, trans_a=True, overwrite_c=True)
            yield row, column, tile


def _common_terms(queries: csr_array, targets: csr_array) -> NDArray[np.intp]:
    in_queries, in_targets = (
        np.bincount(m.indices, minlength=m.shape[1]) for m in (queries, targets)
    )
    pairs = in_queries * in_targets
    common = np.flatnonzero(pairs > _COMMON_SHARE * queries.shape[0] * targets.shape[0])
    return common[np.argsort(-pairs[common])[:_MAX_COMMON_TERMS]]


def _densified(articles: Articles, terms: NDArray[np.intp]) -> Articles:
    """The same articles, with ``terms`` moved from the sparse part to the dense one."""
    rare = articles.terms.copy()
    rare.data[np.isin(rare.indices, terms, kind="table")] = 0
    rare.eliminate_zeros()
    rare.sort_indices()
    return Articles(rare, np.hstack([articles.terms[:, terms].toarray(), articles.dense]))


def _multiply_sparse(queries: csr_array, postings: csr_array, *, out: NDArray[np.float32]) -> None:
    """SciPy's own product passes over the lists twice, to build a sparse result."""
    out.fill(0)
    ends = queries.nnz - queries.indptr  # Of each query's terms, when all are reversed.
    sums = RowSums.of(postings.indptr, queries.indices[::-1], queries.data[::-1])
    spans = list(zip(ends[1:].tolist(), ends[:-1].tolist(), strict=True))
    sums.add(postings.indices.astype(np.int32, copy=False), postings.data, spans, out)
