"""Choosing the best scores, and samples of terms."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]


def mean_of_largest(rows: Iterable[Scores], k: int) -> Scores:
    """For each column, the mean of its ``k`` largest values, without holding all the rows."""
    rows = iter(rows)
    best = np.stack(list(islice(rows, k)), axis=1)
    least, places = best.min(axis=1), best.argmin(axis=1)
    for row in rows:
        # Soon few of a row's values are among the largest, so only those columns are touched.
        columns = np.flatnonzero(row > least)
        best[columns, places[columns]] = row[columns]
        changed = best[columns]
        places[columns] = changed.argmin(axis=1)
        least[columns] = changed[np.arange(len(columns)), places[columns]]
    return best.mean(axis=1)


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
