"""Exact nearest neighbours by inner product, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.methods.maps import finite_matrix
from xdomain_dask.methods.shortlist import Shortlist, unpack

# A tile is large enough for BLAS to reach full speed, and small enough to stay in the cache.
_QUERY_BLOCK = 2048
_TILE_SCORES = 2048 * 2048


def nearest_neighbours(
    queries: ArrayLike, targets: ArrayLike, k: int, *, bias: ArrayLike | None = None
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each query, the ``k`` targets with the highest ``query · target + bias``, in float32.

    Parameters
    ----------
    queries : (queries, width)
    targets : (targets, width)
    k
        How many to return; all the targets, if there are fewer.
    bias : (targets,), optional
        Added to every score of a target.

    Returns
    -------
    indices, scores : (queries, min(k, targets))
        Best first. Equal scores go to the lower index.

    Examples
    --------
    >>> indices, scores = top_k([[1, 0]], [[0, 1], [2, 0], [1, 1], [2, 5]], 3)
    >>> indices.tolist(), scores.tolist()
    ([[1, 3, 2]], [[2.0, 2.0, 1.0]])
    """
    _check_k(k)
    queries = finite_matrix(queries, "queries").astype(np.float32, copy=False)
    targets = np.asarray(targets, dtype=np.float32)
    bias = None if bias is None else np.asarray(bias, dtype=np.float32)
    _check_shapes(queries, targets, bias)
    k = min(k, len(targets))
    indices = np.empty((len(queries), k), dtype=np.int64)
    scores = np.empty((len(queries), k), dtype=np.float32)
    for start in range(0, len(queries) if k else 0, _QUERY_BLOCK):
        block = slice(start, start + _QUERY_BLOCK)
        indices[block], scores[block] = unpack(_scan(queries[block], targets, k, bias))
    return indices, scores


def merge_top_k(
    results: Iterable[tuple[NDArray, NDArray]], k: int
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Combine `top_k` results for the same queries over separate blocks of targets.

    Parameters
    ----------
    results
        ``(indices, scores)`` for each block, in any order. Add the position of a block's first
        target to its indices beforehand.
    k
        How many to keep.

    Examples
    --------
    >>> early, late = top_k([[1]], [[3], [1]], 2), top_k([[1]], [[2], [0]], 2)
    >>> merge_top_k([early, (late[0] + 2, late[1])], 2)[0].tolist()
    [[0, 2]]
    """
    _check_k(k)
    best = None
    for result in results:
        indices, scores = result if best is None else map(np.hstack, zip(best, result, strict=True))
        order = np.lexsort((indices, -scores))[:, :k]
        best = np.take_along_axis(indices, order, 1), np.take_along_axis(scores, order, 1)
    if best is None:
        raise InputError("There are no results to merge. Give those of at least one block.")
    return best


def _scan(
    queries: NDArray[np.float32], targets: NDArray[np.float32], k: int, bias: NDArray | None
) -> NDArray[np.uint64]:
    shortlist = Shortlist(len(queries), k)
    step = min(max(_TILE_SCORES // len(queries), 4 * k), len(targets))
    buffer = np.empty(len(queries) * step, dtype=np.float32)
    for first in range(0, len(targets), step):
        block = targets[first : first + step]
        tile = buffer[: len(queries) * len(block)].reshape(len(queries), len(block))
        with np.errstate(invalid="ignore"):
            np.matmul(queries, block.T, out=tile)
        if bias is not None:
            tile += bias[first : first + step]
        _check_scores(tile[0], first)
        shortlist.offer(tile, first)
    return shortlist.keys()


def _check_k(k: int) -> None:
    if k < 1:
        raise SettingsError(f"k is {k}. Ask for at least 1 result.")


def _check_shapes(queries: NDArray, targets: NDArray, bias: NDArray | None) -> None:
    if targets.shape[1:] != queries.shape[1:]:
        raise InputError(
            f"The queries have shape {queries.shape} and the targets {targets.shape}. "
            "Give two matrices of the same width."
        )
    if bias is not None and bias.shape != (len(targets),):
        raise InputError(
            f"The bias has shape {bias.shape}. Give one number for each of the "
            f"{len(targets)} targets."
        )


def _check_scores(scores: NDArray[np.float32], first: int) -> None:
    """A broken target spoils its score for any query, so one row stands in for a pass over all."""
    finite = np.isfinite(scores)
    if not finite.all():
        raise InputError(
            f"Target {first + finite.argmin()} or its bias holds NaN or infinity. "
            "Remove or repair it."
        )
