"""Choosing anchors: frequent terms that both domains share."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def choose_anchors(
    base_frequencies: NDArray[np.floating],
    target_frequencies: NDArray[np.floating],
    same_in_target: NDArray[np.integer],
    *,
    share: float,
    at_least: int = 0,
) -> NDArray[np.int32]:
    """The most frequent shared terms, ranked by the smaller of their two relative frequencies.

    Parameters
    ----------
    same_in_target : (base terms,)
        The target's id for each base term's spelling, or -1.
    share, at_least
        Take this share of the shared terms, but no fewer than ``at_least`` while there are any.

    Returns
    -------
    (anchors, 2)
        Base and target ids, most frequent first.

    Examples
    --------
    >>> base, target = np.array([0.5, 0.3, 0.2]), np.array([0.6, 0.1])
    >>> choose_anchors(base, target, np.array([1, -1, 0]), share=0.5).tolist()
    [[2, 0]]
    """
    shared = np.flatnonzero(same_in_target >= 0)
    pairs = np.column_stack([shared, same_in_target[shared]]).astype(np.int32)
    frequency = np.minimum(base_frequencies[pairs[:, 0]], target_frequencies[pairs[:, 1]])
    count = max(round(share * len(pairs)), at_least)
    return pairs[np.argsort(-frequency, kind="stable")[:count]]
