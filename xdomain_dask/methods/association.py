"""How much more often a word stands by a query than chance, or than in another domain."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def log_likelihood(
    counts: NDArray[Any], total: float, other_counts: NDArray[Any], other_total: float
) -> NDArray[np.float64]:
    """Dunning's G² for each count among ``total`` against the other; negative where it is rarer.

    >>> log_likelihood(np.array([30, 10, 0]), 100, np.array([10, 10, 5]), 100).round(1).tolist()
    [13.0, 0.0, -7.1]
    """
    from scipy.special import rel_entr

    ours, theirs = counts.astype(float), other_counts.astype(float)
    share = (ours + theirs) / (total + other_total)
    statistic = sum(
        rel_entr(seen, size * share) + rel_entr(size - seen, size * (1 - share))
        for seen, size in ((ours, total), (theirs, other_total))
    )
    return 2 * np.sign(ours * other_total - theirs * total) * np.maximum(statistic, 0)


def strength(
    articles: NDArray[Any], uses: NDArray[Any], expected: NDArray[Any]
) -> NDArray[np.float64]:
    """log₂ of uses over those expected, times the root of the articles that show it.

    G² alone would put function words first, and the ratio alone would put misprints first.
    Half a use is taken off, so that one stray use says little.
    """
    return np.log2(np.maximum(uses - 0.5, 0.1) / expected) * np.sqrt(np.maximum(articles - 1, 0))
