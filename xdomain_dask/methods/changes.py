"""Which terms changed their role, appeared or vanished, without merely favouring rare ones."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

# A term's peers are so many terms of about its frequency, enough for a steady median.
TERMS_A_BAND = 300


def role_change(
    similarity: NDArray[np.floating], frequencies: NDArray[np.number]
) -> NDArray[np.float64]:
    """1 − a term's similarity to itself across the bridge ÷ that of terms as frequent.

    Rare terms are unlike themselves by noise alone, so each is judged among its peers.
    0 is as stable as they are, and 1 has nothing left in common.
    """
    if not len(similarity):
        return np.empty(0)
    size = np.log(frequencies)
    bands = np.array_split(np.argsort(size, kind="stable"), max(1, len(size) // TERMS_A_BAND))
    centres = [size[band].mean() for band in bands]
    usual = np.interp(size, centres, [np.median(similarity[band]) for band in bands])
    return 1 - similarity / np.maximum(usual, 1e-6)


def novelty(
    counts: NDArray[np.integer],
    tokens: int,
    other_counts: NDArray[np.integer] | int,
    other_tokens: int,
) -> NDArray[np.float64]:
    """The base-2 logarithm of how many times more frequent a term is here than in the other domain.

    One use is added on each side, in the smaller domain's measure, so absence says most about a
    frequent term.

    >>> novelty(np.array([63, 7, 63]), 1000, np.array([0, 0, 63]), 1000).tolist()
    [6.0, 3.0, 0.0]
    """
    one_use = 1 / min(tokens, other_tokens)
    return np.log2((counts / tokens + one_use) / (other_counts / other_tokens + one_use)).round(12)
