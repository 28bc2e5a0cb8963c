"""How far the centre of a word's uses moved, once the noise of sampling is taken out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Added to each context's expected share, so that one use of a rare word does not decide.
SHARE_SMOOTHING = 3e-5
# So much of the noise is added to the divisor, which keeps a barely known profile from extremes.
PROFILE_DAMPING = 0.1


class Drift(NamedTuple):
    """``shift`` is 0 for the same centre and 1 for unrelated ones.

    ``times_noise`` is the squared distance between the centres, in standard deviations of what
    two samples of the same uses would show.
    """

    shift: float
    times_noise: float


def drift(base: NDArray[np.floating], target: NDArray[np.floating]) -> Drift:
    """Each side has a row for each of two or more independent samples, such as articles.

    A centre's squared length is taken between different rows only, which is its mean over every
    way to halve them. So a rare word does not seem to move merely because its centre is unsure
    (the two-sample test of Chen and Qin, Annals of Statistics 2010).
    """
    base, target = base.astype(np.float64), target.astype(np.float64)
    between = base.mean(axis=0) @ target.mean(axis=0)
    within = np.array([_squared_length(base), _squared_length(target)])
    spreads = [np.cov(side, rowvar=False) / len(side) for side in (base, target)]
    noise = np.sqrt(2) * np.linalg.norm(np.add(*spreads)).clip(min=1e-12)
    # The noise in the divisor keeps a centre that is barely known from scoring high or low.
    shift = (within.sum() - 2 * between) / (within.clip(min=0).sum() + 2 * noise)
    return Drift(float(shift), float((within.sum() - 2 * between) / noise))


def profile_shift(samples: Sequence[csr_array], shares: Sequence[NDArray[np.floating]]) -> float:
    """The same shift for the context words themselves, with no vectors to blur them.

    Each side has a row of counts for each sample, and the ``shares`` that chance gives the
    columns. A sample's profile is its Pearson residuals: (count − expected) ÷ √share.
    """
    means, within, noise = [], np.zeros(2), 0.0
    for side, (counts, share) in enumerate(zip(samples, shares, strict=True)):
        size, totals, scales = counts.shape[0], counts.sum(axis=1), 1 / (share + SHARE_SMOOTHING)
        mean = (counts.sum(axis=0) - totals.sum() * share) * np.sqrt(scales) / size
        squares = (counts.power(2) @ scales).sum() - 2 * totals @ (counts @ (share * scales))
        squares += (totals @ totals) * (share**2 @ scales)
        variance = (squares / size - mean @ mean) / (size - 1)
        within[side], noise = mean @ mean - variance, noise + variance
        means.append(mean)
    divisor = within.clip(min=0).sum() + PROFILE_DAMPING * noise
    return float((within.sum() - 2 * means[0] @ means[1]) / max(divisor, 1e-12))


def _squared_length(rows: NDArray[np.float64]) -> float:
    total = rows.sum(axis=0)
    return float(total @ total - (rows**2).sum()) / (len(rows) * (len(rows) - 1))
