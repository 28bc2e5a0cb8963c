"""Confidence with no labels: a softmax over the best answers, sharpened on known pairs.

Shared terms are asked for as if they had been renamed, so their right answers are known. Variants
of one answer share a group, and do not compete with each other.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.ranking import top_k

RIVALS = 50
# Enough of the best terms to hold that many groups.
CANDIDATES = 2 * RIVALS
SHARPNESS_BOUNDS = (1.0, 30.0)
FLOOR_QUANTILE = 0.02


class Calibration(NamedTuple):
    """The softmax factor, and the score of the rival "no counterpart at all"."""

    inverse_temperature: float
    floor: float


def confidences(
    scores: NDArray[np.floating],
    best_scores: NDArray[np.floating],
    best_groups: NDArray[np.integer],
    calibration: Calibration,
) -> NDArray[np.float64]:
    """The confidence in each of ``scores``, given a query's best answers in descending order.

    >>> best = np.array([2.0, 2.0, 1.0])
    >>> confidences(best, best, np.array([7, 7, 8]), Calibration(np.log(3), 1)).round(2).tolist()
    [0.6, 0.6, 0.2]
    """
    inverse_temperature, floor = calibration
    rivals = np.append(_one_of_each(best_scores[:CANDIDATES], best_groups[:CANDIDATES]), floor)
    total = np.exp(inverse_temperature * (rivals - rivals.max())).sum()
    return np.exp(inverse_temperature * (scores - rivals.max())) / total


def contest(
    scores: NDArray[np.float32], right: int, groups: NDArray[np.integer]
) -> NDArray[np.float64]:
    """The right answer's score, then its rivals', as :data:`RIVALS` numbers."""
    best = top_k(scores, CANDIDATES)
    best = best[groups[best] != groups[right]]
    found = np.append(scores[right], _one_of_each(scores[best], groups[best]))[:RIVALS]
    return np.pad(found.astype(np.float64), (0, RIVALS - len(found)), constant_values=-1e3)


def calibrate(contests: NDArray[np.floating]) -> Calibration:
    """The factor that makes the right answers, in column 0, most likely; a score that few miss."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    def loss(inverse_temperature: float) -> float:
        return -log_softmax(inverse_temperature * contests, axis=1)[:, 0].mean()

    inverse_temperature = minimize_scalar(loss, bounds=SHARPNESS_BOUNDS, method="bounded").x
    return Calibration(
        float(inverse_temperature), float(np.quantile(contests[:, 0], FLOOR_QUANTILE))
    )


def _one_of_each(scores: NDArray[np.floating], groups: NDArray[np.integer]) -> NDArray[np.floating]:
    return scores[np.sort(np.unique(groups, return_index=True)[1])][:RIVALS]
