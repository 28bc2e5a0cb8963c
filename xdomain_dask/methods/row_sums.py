"""Weighted sums of some rows of a sparse matrix, read where they lie.

Gathering the rows into a matrix would take longer than the sum. SciPy's kernel for a matrix of
compressed columns adds the entries between each two consecutive pointers. Given the rows from the
last to the first, the span from one row's end to the next one's start is empty.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class RowSums(NamedTuple):
    """The start and the stop of each chosen row, and its weight followed by a zero."""

    bounds: NDArray[np.int32]
    weights: NDArray[np.float32]

    @classmethod
    def of(
        cls, indptr: NDArray[np.integer], rows: NDArray[np.integer], weights: NDArray
    ) -> RowSums:
        """The ``rows`` that are added in one call must be in descending order."""
        bounds, spaced = np.empty(2 * len(rows), np.int32), np.zeros(2 * len(rows), np.float32)
        bounds[0::2], bounds[1::2], spaced[0::2] = indptr[rows], indptr[1:][rows], weights
        return cls(bounds, spaced)

    def add(
        self,
        indices: NDArray[np.int32],
        data: NDArray[np.float32],
        spans: list[tuple[int, int]],
        out: NDArray[np.float32],
    ) -> None:
        """To each row of ``out``, add the chosen rows ``start:stop`` of its span.

        >>> out, indptr = np.zeros((1, 2), np.float32), np.array([0, 1, 2, 3])
        >>> sums = RowSums.of(indptr, np.array([2, 0]), np.array([10, 1]))
        >>> sums.add(np.int32([0, 0, 1]), np.float32([3, 4, 5]), [(0, 2)], out)
        >>> out.tolist()
        [[3.0, 50.0]]
        """
        from scipy.sparse._sparsetools import csc_matvec

        bounds, weights, columns = *self, out.shape[1]
        for row, (start, stop) in zip(out, spans, strict=True):
            if stop > start:
                count, first = 2 * (stop - start) - 1, 2 * start
                csc_matvec(columns, count, bounds[first:], indices, data, weights[first:], row)
