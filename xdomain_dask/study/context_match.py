"""One channel of contexts across a bridge: cosines over the words that both domains have."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.arrays import StoredSparse
from xdomain_dask.store.artifact import Artifact

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class ContextMatch:
    """``scales`` is 1 ÷ each target term's length over the shared contexts, or 0 if it has none."""

    channel: str
    base: Artifact
    target: Artifact
    same_in_target: NDArray[np.int32]
    scales: NDArray[np.float32]

    def cosines(self, terms: NDArray[np.integer]) -> NDArray[np.float32]:
        """(base terms, target terms). One term reads only its own contexts; more read them all."""
        if len(terms) > 1:
            # A sparse product would build a sparse result, at twice the cost.
            rows, cosines = self._rows(terms), np.empty((len(terms), len(self.scales)), np.float32)
            for out, (start, stop) in zip(cosines, pairwise(rows.indptr), strict=True):
                out[:] = self._all_by_context[rows.indices[start:stop]].T @ rows.data[start:stop]
            return cosines
        _, contexts, weights = self._unit_rows(terms)
        sums = self._by_context.weighted_sum(contexts, weights, len(self.scales))
        sums *= self.scales
        return sums[None]

    def paired_cosines(self, terms: NDArray[np.integer], others: NDArray[np.integer]) -> NDArray:
        """The cosine of each base term with the target term beside it."""
        sizes, contexts, weights = self._theirs.take(others)
        theirs = self._matrix(
            np.repeat(np.arange(len(others)), sizes), contexts, weights, len(others)
        )
        return self._rows(terms).multiply(theirs).sum(axis=1) * self.scales[others]

    def shared(self, term: int, other: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The target's ids of the contexts that both have, and each one's part of the cosine."""
        _, ours, our_weights = self._unit_rows(np.array([term]))
        _, theirs, their_weights = self._theirs.take([other])
        contexts, here, there = np.intersect1d(ours, theirs, return_indices=True)
        return contexts, our_weights[here] * their_weights[there] * self.scales[other]

    @cached_property
    def _ours(self) -> StoredSparse:
        return self.base.sparse(f"{self.channel}/by_term")

    @cached_property
    def _theirs(self) -> StoredSparse:
        return self.target.sparse(f"{self.channel}/by_term")

    @cached_property
    def _by_context(self) -> StoredSparse:
        return self.target.sparse(f"{self.channel}/by_context")

    @cached_property
    def _all_by_context(self) -> csr_array:
        matrix = self._by_context.read(len(self.scales))
        matrix.data *= self.scales[matrix.indices]
        return matrix

    def _unit_rows(self, terms: NDArray[np.integer]) -> tuple[NDArray, NDArray, NDArray]:
        """Base terms' shared contexts as (index in ``terms``, target's id, weight)."""
        sizes, contexts, weights = self._ours.take(terms)
        contexts = self.same_in_target[contexts]
        shared = contexts >= 0
        rows, weights = np.repeat(np.arange(len(terms)), sizes)[shared], weights[shared]
        lengths = np.sqrt(np.bincount(rows, weights**2, len(terms))).astype(np.float32)
        return rows, contexts[shared], weights / lengths[rows]

    def _rows(self, terms: NDArray[np.integer]) -> csr_array:
        return self._matrix(*self._unit_rows(terms), len(terms))

    def _matrix(self, rows: NDArray, contexts: NDArray, weights: NDArray, count: int) -> csr_array:
        from scipy.sparse import csr_array

        indptr = np.searchsorted(rows, np.arange(count + 1)).astype(np.int32)
        return csr_array((weights, contexts, indptr), shape=(count, len(self.scales)))


def scales_of(
    contexts: Artifact, channel: str, is_shared: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """:attr:`ContextMatch.scales` for a target whose terms ``is_shared`` marks."""
    weights = contexts.sparse(f"{channel}/by_term").read(len(is_shared))
    weights.data **= 2
    lengths = np.sqrt(weights @ is_shared.astype(np.float32))
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
