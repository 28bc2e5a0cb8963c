"""How well rankings put the relevant items first.

Every function takes ``hits``: a boolean (queries, ranks) array that says which of each query's
results, best first, are relevant. Rankings must be complete, so that recall ends at 1.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.errors import InputError

RECALL_LEVELS = np.arange(11) / 10


def ranked_hits(scores: ArrayLike, relevant: ArrayLike) -> NDArray[np.bool_]:
    """Order each row of ``relevant`` by falling ``scores``; both are (queries, items).

    Among equal scores the relevant items come last, so that a tie never earns credit.

    >>> ranked_hits([[0.1, 0.9, 0.9]], [[False, True, False]])
    array([[False,  True, False]])
    """
    scores, relevant = np.asarray(scores, dtype=float), np.asarray(relevant, dtype=bool)
    if scores.shape != relevant.shape or np.isnan(scores).any():
        raise InputError(
            f"The scores {scores.shape} must hold no NaN and match the relevance {relevant.shape}."
        )
    return np.take_along_axis(relevant, np.lexsort((relevant, -scores)), axis=-1)


def cluster_hits(vectors: ArrayLike, labels: ArrayLike) -> NDArray[np.bool_]:
    """Let each of n vectors rank the others by Euclidean distance; its own cluster is relevant.

    Returns (queries, n - 1) hits. The only member of a cluster is not a query.
    """
    points, labels = np.asarray(vectors, dtype=float), np.asarray(labels)
    if points.ndim != 2 or labels.shape != points.shape[:1]:
        raise InputError(f"Vectors {points.shape} need one label a row, not {labels.shape}.")
    points = points - points.mean(axis=0)
    closeness = points @ points.T - (points**2).sum(axis=1) / 2
    np.fill_diagonal(closeness, np.inf)
    hits = ranked_hits(closeness, labels[:, None] == labels)[:, 1:]
    return hits[hits.any(axis=1)]


def average_precision(hits: ArrayLike) -> NDArray[np.float64]:
    """Each query's mean precision at its relevant results. Their mean is MAP.

    >>> average_precision([[True, False, False, True]])
    array([0.75])
    """
    so_far = _hits_so_far(hits)
    return (_precision(so_far) * np.asarray(hits)).sum(axis=1) / so_far[:, -1]


def r_precision(hits: ArrayLike) -> NDArray[np.float64]:
    """Each query's precision after as many results as it has relevant items."""
    so_far = _hits_so_far(hits)
    return _precision(so_far)[np.arange(len(so_far)), so_far[:, -1] - 1]


def eleven_point_curve(hits: ArrayLike) -> NDArray[np.float64]:
    """The best precision at or beyond each of ``RECALL_LEVELS``, as (queries, 11).

    The mean over queries is the precision-recall curve, and the mean of everything is the
    11-point average precision.

    >>> eleven_point_curve([[True, False, False, True]])
    array([[1. , 1. , 1. , 1. , 1. , 1. , 0.5, 0.5, 0.5, 0.5, 0.5]])
    """
    so_far = _hits_so_far(hits)
    best_beyond = np.maximum.accumulate(_precision(so_far)[:, ::-1], axis=1)[:, ::-1]
    # Whole numbers, because 3 / 10 and 0.1 * 3 differ as floats.
    reached = [(10 * so_far >= tenths * so_far[:, -1:]).argmax(axis=1) for tenths in range(11)]
    return np.take_along_axis(best_beyond, np.column_stack(reached), axis=1)


def _hits_so_far(hits: ArrayLike) -> NDArray[Any]:
    hits = np.asarray(hits, dtype=bool)
    if hits.ndim != 2 or not hits.size or not hits.any(axis=1).all():
        raise InputError("Precision needs (queries, ranks) hits with a relevant item in each row.")
    return hits.cumsum(axis=1)


def _precision(so_far: NDArray[Any]) -> NDArray[np.float64]:
    return so_far / np.arange(1, so_far.shape[1] + 1)
