"""Confidence among things, fitted so that it means what it says of first answers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.confidence import RIVALS, SHARPNESS_BOUNDS, Calibration, calibrate


def calibrate_firsts(contests: NDArray[np.floating]) -> Calibration:
    """The sharpness with the least Brier score for "the first answer is right".

    Column 0 of ``contests`` is the right answer's score. Its likelihood, which :func:`calibrate`
    fits, is ruled by the few that are missed by far, and makes all others look less sure.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import softmax

    is_right = contests.argmax(axis=1) == 0

    def loss(inverse_temperature: float) -> float:
        return np.mean(
            (softmax(inverse_temperature * contests, axis=1).max(axis=1) - is_right) ** 2
        )

    # Few mistakes, as in a tiny or an easy corpus, must not make every answer look certain.
    usual = calibrate(contests)
    bounds = SHARPNESS_BOUNDS[0], min(2 * usual.inverse_temperature, SHARPNESS_BOUNDS[1])
    return usual._replace(
        inverse_temperature=float(minimize_scalar(loss, bounds=bounds, method="bounded").x)
    )


def chances(scores: NDArray[np.floating], calibration: Calibration) -> NDArray[np.float64]:
    """For things in order of falling score, each one's chance against the best and "none".

    >>> chances(np.array([2.0, 1.0]), Calibration(np.log(3), floor=1)).round(2).tolist()
    [0.6, 0.2]
    """
    odds = np.exp(
        calibration.inverse_temperature * (np.append(calibration.floor, scores) - scores[0])
    )
    return odds[1:] / odds[: RIVALS + 1].sum()
