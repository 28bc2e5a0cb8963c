"""The weighted sums behind each cluster's map, each found from its parent's.

One step down the tree, the anchors inside the child keep weight 1 and all other weights decay. So
any weighted sum over the anchors is ``decay · parent's + (1 − decay) · plain sum inside``, and with
the anchors in leaf order the inside is a slice.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from xdomain_dask.errors import InputError
from xdomain_dask.methods.maps import nearest_orthogonal


@dataclass(frozen=True, eq=False)
class Sums:
    """One cluster's sums of ``[x, y] xᵀ`` for a ridge map, or of ``y xᵀ`` for an orthogonal one."""

    first: int  # the cluster's anchors are first:last
    last: int
    inside: NDArray[np.float64]
    weighted: NDArray[np.float64]
    total_weight: float
    summed_afresh: int  # the number of anchors in `inside` when it last owed nothing to subtraction


class Solver:
    """Sums and maps for anchors ``x`` and ``y`` in leaf order; ``gamma=None`` is orthogonal."""

    def __init__(self, x: NDArray, y: NDArray, *, gamma: float | None, decay: float) -> None:
        self._x = x
        self._outputs = y if gamma is None else np.hstack([x, y])
        self._gamma = gamma
        self._decay = decay

    def root(self) -> Sums:
        count = len(self._x)
        inside = self._sum(0, count)
        return Sums(0, count, inside, inside, count, count)

    def child(self, parent: Sums, first: int, last: int) -> Sums:
        """The sums of the child that holds the anchors ``first:last``, at least one."""
        count = last - first
        inside, summed_afresh = parent.inside, parent.summed_afresh
        # Subtraction makes a chain cheap, but its residue would swamp a sum that has become small.
        if 2 * count <= summed_afresh:
            inside, summed_afresh = self._sum(first, last), count
        else:
            for start, stop in (parent.first, first), (last, parent.last):
                if start < stop:
                    inside = inside - self._sum(start, stop)
        weighted = self._decay * parent.weighted
        blas.daxpy(inside.ravel(), weighted.ravel(), a=1 - self._decay)
        total_weight = self._decay * parent.total_weight + (1 - self._decay) * count
        return Sums(first, last, inside, weighted, total_weight, summed_afresh)

    def matrix(self, sums: Sums) -> NDArray[np.float64]:
        """The cluster's map, of shape (target width, base width)."""
        if self._gamma is None:
            return nearest_orthogonal(sums.weighted)
        return lapack.dpotrs(self._factor(sums, self._gamma), self._cross(sums).T, lower=True)[0].T

    def apply(self, sums: Sums, vectors: NDArray) -> NDArray[np.float64]:
        """``vectors @ matrix.T``, faster for fewer vectors than they are wide."""
        if self._gamma is None:
            return vectors @ self.matrix(sums).T
        solved = lapack.dpotrs(self._factor(sums, self._gamma), vectors.T, lower=True)[0]
        return solved.T @ self._cross(sums).T

    def _sum(self, start: int, stop: int) -> NDArray[np.float64]:
        return blas.dgemm(1, self._x[start:stop].T, self._outputs[start:stop].T, trans_b=True).T

    def _cross(self, sums: Sums) -> NDArray[np.float64]:
        return sums.weighted[self._x.shape[1] :]

    def _factor(self, sums: Sums, gamma: float) -> NDArray[np.float64]:
        width = self._x.shape[1]
        gram = sums.weighted[:width].copy()
        # Scaling the weights to mean 1 is the same as scaling the penalty by their mean.
        gram.ravel()[:: width + 1] += gamma * sums.total_weight / len(self._x)
        factor, failed = lapack.dpotrf(gram.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise InputError(
                f"The map of a cluster with {sums.last - sums.first} anchors cannot be solved: "
                f"gamma = {gamma} vanishes beside vectors this long. Raise gamma or min_anchors, "
                "or scale the vectors down."
            )
        return factor
