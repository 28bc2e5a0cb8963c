"""How much more often a word stands by a query than chance has it, or than in another corpus."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
# The values of G² that chance exceeds once in twenty times, and once in a hundred.
G2_5_PERCENT, G2_1_PERCENT = 3.84, 6.63
_Z_95_PERCENT = 1.96


def log_likelihood(
    counts: NDArray[Any], total: float, other_counts: NDArray[Any], other_total: float
) -> Scores:
    """Dunning's G² for each count among ``total`` against the other; negative where it is rarer.

    >>> log_likelihood(np.array([30, 10, 0]), 100, np.array([10, 10, 5]), 100).round(1).tolist()
    [13.0, 0.0, -7.1]
    """
    counts, other_counts = counts.astype(float), other_counts.astype(float)
    share = (counts + other_counts) / (total + other_total)
    statistic = sum(
        _deviance(seen, size * share) + _deviance(size - seen, size * (1 - share))
        for seen, size in ((counts, total), (other_counts, other_total))
    )
    return 2 * np.sign(counts * other_total - other_counts * total) * np.maximum(statistic, 0)


def _deviance(observed: Scores, expected: Scores) -> Scores:
    ratio = np.divide(observed, expected, out=np.ones(observed.shape), where=observed > 0)
    return observed * np.log(ratio)


def log_ratio(
    counts: NDArray[Any], total: float, other_counts: NDArray[Any], other_total: float
) -> Scores:
    """Hardie's log ratio: log₂ of one rate over the other, where no use counts as half a use.

    >>> log_ratio(np.array([8, 4]), 100, np.array([2, 0]), 100).tolist()
    [2.0, 3.0]
    """
    return np.log2(counts / total / (np.maximum(other_counts, 0.5) / other_total))


class Cooccurrence(NamedTuple):
    """Words' ``observed`` uses among the ``window_words`` by a query, and their ``word_uses``
    among all the ``words`` of a corpus."""

    observed: NDArray[Any]
    word_uses: NDArray[Any]
    query_uses: int
    window_words: int
    words: int

    @property
    def expected(self) -> Scores:
        return self.word_uses * (self.window_words / self.words)


def log_dice(counts: Cooccurrence) -> Scores:
    return 14 + np.log2(2 * counts.observed / (counts.query_uses + counts.word_uses))


def pmi(counts: Cooccurrence) -> Scores:
    return np.log2(counts.observed / counts.expected)


def g2(counts: Cooccurrence) -> Scores:
    elsewhere = counts.word_uses - counts.observed, counts.words - counts.window_words
    return log_likelihood(counts.observed, counts.window_words, *elsewhere)


def t_score(counts: Cooccurrence) -> Scores:
    return (counts.observed - counts.expected) / np.sqrt(counts.observed)


MEASURES: dict[str, Callable[[Cooccurrence], Scores]] = {
    "logdice": log_dice,
    "pmi": pmi,
    "g2": g2,
    "t": t_score,
}


def strength(articles: NDArray[Any], uses: NDArray[Any], expected: NDArray[Any]) -> Scores:
    """log₂ of uses over those expected, times the root of the articles that show it.

    G² alone would put function words first, and the ratio alone would put misprints first.
    Half a use is taken off, so that one stray use says little.
    """
    return np.log2(np.maximum(uses - 0.5, 0.1) / expected) * np.sqrt(np.maximum(articles - 1, 0))


def count_interval(counts: NDArray[Any], variances: Scores) -> tuple[Scores, Scores]:
    """A 95% interval for counts that may vary more than Poisson counts do.

    Such a count is worth fewer independent events, whose interval is Byar's approximation.

    >>> [end.round(1).tolist() for end in count_interval(np.array([0, 10]), np.array([0, 10]))]
    [[0.0, 4.8], [3.7, 18.4]]
    """
    scale = np.maximum(variances / np.maximum(counts, 1), 1)

    def bound(events: Scores, z: float) -> Scores:
        some = np.maximum(events, 1e-9)
        return scale * events * np.maximum(1 - 1 / (9 * some) + z / (3 * some**0.5), 0) ** 3

    return bound(counts / scale, -_Z_95_PERCENT), bound(counts / scale + 1, _Z_95_PERCENT)
