"""How far the centre of a word's uses moved, once the noise of sampling is taken out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Drift(NamedTuple):
    """``shift`` is 0 for the same centre and 1 for unrelated ones.

    ``times_noise`` is the squared distance between the centres, in standard deviations of what
    two samples of the same uses would show.
    """

    shift: float
    times_noise: float


def drift(ours: NDArray[np.floating], theirs: NDArray[np.floating]) -> Drift:
    """Each side has a row for each of two or more independent samples, such as articles.

    A centre's squared length is taken between different rows only, which is its mean over every
    way to halve them. So a rare word does not seem to move merely because its centre is unsure
    (the two-sample test of Chen and Qin, Annals of Statistics 2010).
    """
    ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
    between = ours.mean(axis=0) @ theirs.mean(axis=0)
    own = np.array([_squared_length(ours), _squared_length(theirs)])
    spreads = [np.cov(side, rowvar=False) / len(side) for side in (ours, theirs)]
    noise = np.sqrt(2) * np.linalg.norm(np.add(*spreads)).clip(min=1e-12)
    # The noise in the divisor keeps a centre that is barely known from scoring high or low.
    shift = (own.sum() - 2 * between) / (own.clip(min=0).sum() + 2 * noise)
    return Drift(float(shift), float((own.sum() - 2 * between) / noise))


def _squared_length(rows: NDArray[np.float64]) -> float:
    total = rows.sum(axis=0)
    return float(total @ total - (rows**2).sum()) / (len(rows) * (len(rows) - 1))
