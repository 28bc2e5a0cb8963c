"""BM25, in which each word of a query counts as the best of its expansions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Above the usual 1.2, since articles are long and repeat their subject.
K1 = 2.5
B = 0.75
# No article counts as shorter than this share of the median, or headlines would always win.
SHORTEST = 1 / 3


class Hits(NamedTuple):
    """The ascending ``articles`` with an expansion, its ``counts`` there and its ``weight``."""

    articles: NDArray[np.integer]
    counts: NDArray[np.floating]
    weight: float


def idf(having: int, articles: int) -> float:
    """The inverse document frequency of a word that ``having`` of the ``articles`` use."""
    return float(np.log(1 + (articles - having + 0.5) / (having + 0.5)))


def length_norm(lengths: NDArray[np.integer]) -> NDArray[np.float64]:
    """For each article, the count at which a word gives half of its weight."""
    lengths = np.maximum(lengths, SHORTEST * np.median(lengths))
    return K1 * (1 - B + B * lengths / lengths.mean())


def term_scores(hits: Hits, norms: NDArray[np.float64]) -> NDArray[np.float64]:
    return hits.weight * hits.counts / (hits.counts + norms[hits.articles])


def scores(words: Iterable[Sequence[Hits]], norms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Every article's score.

    >>> word = [Hits(np.array([0]), np.ones(1), 2), Hits(np.array([0, 1]), np.ones(2), 1)]
    >>> scores([word], np.ones(3)).tolist()
    [1.0, 0.5, 0.0]
    """
    total = np.zeros(len(norms))
    for expansions in words:
        best = np.zeros(len(norms))
        for hits in expansions:
            best[hits.articles] = np.maximum(best[hits.articles], term_scores(hits, norms))
        total += best
    return total
