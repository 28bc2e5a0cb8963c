"""BM25, in which each word of a query counts as the best of its expansions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Above the usual 1.2, since articles are long and repeat their subject.
SATURATION = 2.5
LENGTH_WEIGHT = 0.75
# No article counts as shorter than this share of the median.
SHORTEST = 1 / 3


class Hits(NamedTuple):
    """The ascending ``articles`` that have an expansion, its ``counts`` there and its ``worth``."""

    articles: NDArray[np.integer]
    counts: NDArray[np.floating]
    worth: float


def rarity(having: int, articles: int) -> float:
    """The inverse document frequency."""
    return float(np.log(1 + (articles - having + 0.5) / (having + 0.5)))


def length_norm(lengths: NDArray[np.integer]) -> NDArray[np.float64]:
    """For each article, the count at which a word gives half of its worth."""
    counted = np.maximum(lengths, SHORTEST * np.median(lengths))
    return SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * counted / counted.mean())


def gains(hits: Hits, damper: NDArray[np.float64]) -> NDArray[np.float64]:
    return hits.worth * hits.counts / (hits.counts + damper[hits.articles])


def relevance(words: Iterable[Sequence[Hits]], damper: NDArray[np.float64]) -> NDArray[np.float64]:
    """For every article, as a share of the most that the query could give.

    >>> word = [Hits(np.array([0]), np.ones(1), 2), Hits(np.array([0, 1]), np.ones(2), 1)]
    >>> relevance([word], np.ones(3)).tolist()
    [0.5, 0.25, 0.0]
    """
    total, most = np.zeros(len(damper)), 0.0
    for expansions in words:
        best = np.zeros(len(damper))
        for hits in expansions:
            best[hits.articles] = np.maximum(best[hits.articles], gains(hits, damper))
        total += best
        most += max((hits.worth for hits in expansions if len(hits.articles)), default=0)
    return total / (most or 1)
