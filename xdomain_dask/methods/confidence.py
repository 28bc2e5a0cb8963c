"""Confidence: a softmax over the best answers' scores, fitted on questions with known answers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Answers further down than this have no chance worth counting.
RIVALS = 50
# A tiny or an easy corpus has few mistakes, and must not make every answer look certain.
INVERSE_TEMPERATURE_BOUNDS = (1.0, 30.0)
# So few right answers score below "no counterpart at all".
FLOOR_QUANTILE = 0.02


class Calibration(NamedTuple):
    """The softmax's factor, and the score of the rival "no counterpart at all"."""

    inverse_temperature: float
    floor: float


def confidences(scores: NDArray[np.floating], calibration: Calibration) -> NDArray[np.float64]:
    """The chance of each answer, given their scores from the best down.

    >>> confidences(np.array([2.0, 1.0]), Calibration(np.log(3), floor=1)).round(2).tolist()
    [0.6, 0.2]
    """
    scores = np.append(calibration.floor, scores)
    odds = np.exp(calibration.inverse_temperature * (scores - scores.max()))
    return odds[1:] / odds[: RIVALS + 1].sum()


def contest(right: float, others: NDArray[np.floating]) -> NDArray[np.float64]:
    """The right answer's score, then the best of the others', as :data:`RIVALS` numbers."""
    scores = np.append(right, others)[:RIVALS].astype(np.float64)
    return np.pad(scores, (0, RIVALS - len(scores)), constant_values=-1e3)


def fit_calibration(contests: NDArray[np.floating]) -> Calibration:
    """The factor with the least Brier score for "the first answer is right".

    The likelihood of the right answers is ruled by the few that are missed by far, so it makes
    all others look less sure. It serves as a bound.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax, softmax

    is_right = contests.argmax(axis=1) == 0

    def log_loss(factor: float) -> float:
        return -log_softmax(factor * contests, axis=1)[:, 0].mean()

    def brier_score(factor: float) -> float:
        return np.mean((softmax(factor * contests, axis=1).max(axis=1) - is_right) ** 2)

    least, most = INVERSE_TEMPERATURE_BOUNDS
    most = min(most, 2 * minimize_scalar(log_loss, bounds=(least, most)).x)
    factor = minimize_scalar(brier_score, bounds=(least, most)).x
    return Calibration(float(factor), float(np.quantile(contests[:, 0], FLOOR_QUANTILE)))
