"""Combining the nearest neighbours that were found in separate blocks of targets."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def merge_top_k(
    results: Iterable[tuple[NDArray, NDArray]], k: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each query's ``k`` best of one or more ``(indices, scores)``. Ties go to the lower index.

    >>> early, late = (np.array([[0, 1]]), np.array([[3, 1]])), (np.array([[2]]), np.array([[2]]))
    >>> merge_top_k([early, late], 2)[0].tolist()
    [[0, 2]]
    """
    best: tuple[NDArray, NDArray] | None = None
    for result in results:
        indices, scores = result if best is None else map(np.hstack, zip(best, result, strict=True))
        order = np.lexsort((indices, -scores))[:, :k]
        best = np.take_along_axis(indices, order, 1), np.take_along_axis(scores, order, 1)
    assert best is not None
    return best
