"""Choosing the best scores, and samples of terms."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]


def mean_of_largest(rows: Iterable[Scores], k: int) -> Scores:
    """For each column, the mean of its ``k`` largest values, without holding all the rows."""
    rows, best = iter(rows), list[Scores]()
    while block := list(islice(rows, 100)):
        stacked = np.stack([*best, *block], axis=1)
        best = list(np.sort(stacked, axis=1)[:, -k:].T)
    return np.mean(best, axis=0)


def spread_sample(frequencies: NDArray[np.floating], size: int) -> NDArray[np.intp]:
    """Up to ``size`` ids, evenly spaced along the cumulated square roots of the frequencies."""
    if len(frequencies) <= size:
        return np.arange(len(frequencies))
    mass = np.cumsum(np.sqrt(frequencies, dtype=np.float64))
    return np.unique(np.searchsorted(mass, mass[-1] * (np.arange(size) + 0.5) / size))


def top_k(scores: NDArray[np.floating], k: int) -> NDArray[np.intp]:
    """The places of the ``k`` highest scores, best first, and ties in order of place.

    >>> top_k(np.array([1.0, 3.0, 2.0, 3.0]), 3).tolist()
    [1, 3, 2]
    """
    # The k-th best of a thinned list is a bound that few scores pass, and is much cheaper to find.
    thinned = scores[:: max(1, len(scores) // (100 * k))]
    bound = np.partition(thinned, -k)[-k] if k < len(thinned) else -np.inf
    above = np.flatnonzero(scores >= bound)
    return above[np.argsort(-scores[above], kind="stable")[:k]]
