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
# The most that the signal which is fitted for each pair of domains may weigh.
MOST_PAIR_WEIGHT = 4.0


class Calibration(NamedTuple):
    """The softmax's factor, the score of the rival "no counterpart", and one signal's weight."""

    inverse_temperature: float
    floor: float
    pair_weight: float = 0.0


def confidences(
    scores: NDArray[np.floating], calibration: Calibration, evidence: float = 1.0
) -> NDArray[np.float64]:
    """The chance of each answer, given their scores from the best down.

    A query's ``evidence``, from 0 to 1, scales the factor: with none, all answers are as likely.

    >>> confidences(np.array([2.0, 1.0]), Calibration(np.log(3), floor=1)).round(2).tolist()
    [0.6, 0.2]
    """
    scores = np.hstack([calibration.floor, scores])
    odds = np.exp(calibration.inverse_temperature * evidence * (scores - scores.max()))
    return odds[1:] / odds[: RIVALS + 1].sum()


def fit_calibration(
    scores: NDArray[np.floating], values: NDArray[np.floating], evidence: NDArray[np.floating]
) -> Calibration:
    """From (questions, answers) scores, with the right answers in column 0.

    ``values`` are those of a further signal, which gets the weight that makes the right answers
    most likely. That likelihood is ruled by the few that are missed by far, and makes all others
    look less sure. So the factor is the one with the least Brier score for "the first answer is
    right", up to twice the likeliest.
    """
    from scipy.optimize import minimize, minimize_scalar
    from scipy.special import log_softmax, softmax

    def log_loss(parameters: NDArray[np.float64]) -> float:
        factor, weight = parameters
        logits = factor * evidence[:, None] * (scores + weight * values)
        return -log_softmax(logits, axis=1)[:, 0].mean()

    def brier_score(factor: float) -> float:
        first = softmax(factor * evidence[:, None] * total, axis=1).max(axis=1)
        return np.mean((first - (total.argmax(axis=1) == 0)) ** 2)

    least, most = INVERSE_TEMPERATURE_BOUNDS
    likeliest, weight = minimize(log_loss, [5, 0], bounds=[(least, most), (0, MOST_PAIR_WEIGHT)]).x
    total = scores + weight * values
    factor = minimize_scalar(brier_score, bounds=(least, min(most, 2 * likeliest))).x
    floor = np.quantile(total[:, 0], FLOOR_QUANTILE)
    return Calibration(float(factor), float(floor), float(weight))
