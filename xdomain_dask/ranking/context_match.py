"""One channel of contexts across a bridge: cosines over the words that both domains have."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.kinds.contexts import Contexts

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class ContextMatch:
    """``scales`` is 1 ÷ each target term's length over the shared contexts, or 0 if it has none."""

    base: Contexts
    target: Contexts
    same_in_target: NDArray[np.int32]
    scales: NDArray[np.float32]

    def cosines(self, terms: NDArray[np.integer]) -> NDArray[np.float32]:
        """(base terms, target terms)."""
        rows, contexts, weights = self._unit_rows(terms)
        cosines = np.empty((len(terms), len(self.scales)), np.float32)
        bounds = np.searchsorted(rows, np.arange(len(terms) + 1)).tolist()
        for out, (start, stop) in zip(cosines, pairwise(bounds), strict=True):
            sums = self.target.by_context.weighted_sum(contexts[start:stop], weights[start:stop])
            np.multiply(sums, self.scales, out=out)
        return cosines

    def cosines_of(self, contexts: NDArray[np.integer], weights: NDArray) -> NDArray[np.float32]:
        """For every target term, given contexts in the target's ids with weights of unit length."""
        sums = self.target.by_context.weighted_sum(contexts, weights)
        sums *= self.scales
        return sums

    def paired_cosines(self, terms: NDArray[np.integer], others: NDArray[np.integer]) -> NDArray:
        """The cosine of each base term with the target term beside it."""
        sizes, contexts, weights = self.target.by_term.take(others)
        theirs = self._matrix(
            np.repeat(np.arange(len(others)), sizes), contexts, weights, len(others)
        )
        return self._rows(terms).multiply(theirs).sum(axis=1) * self.scales[others]

    @property
    def channel(self) -> str:
        return self.base.channel

    def _unit_rows(self, terms: NDArray[np.integer]) -> tuple[NDArray, NDArray, NDArray]:
        """Base terms' shared contexts as (index in ``terms``, target's id, weight)."""
        sizes, contexts, weights = self.base.by_term.take(terms)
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


def scales_of(contexts: Contexts, is_shared: NDArray[np.bool_]) -> NDArray[np.float32]:
    """:attr:`ContextMatch.scales` for a target whose terms ``is_shared`` marks."""
    weights = contexts.by_term.read(len(is_shared))
    weights.data **= 2
    lengths = np.sqrt(weights @ is_shared.astype(np.float32))
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
