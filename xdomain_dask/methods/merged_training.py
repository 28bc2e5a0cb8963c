"""Skip-gram in parts: each trains a slice of the text from the same weights, then all merge.

The weights are before as ranges of rows, each an array of shape (2, rows, dimensions): the input
vectors, then the output vectors.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.skipgram import NOISE_EXPONENT, Weights, keep_chances, train_passages


class Change(NamedTuple):
    """What one part did to one range: ``steps`` (2, rows, dimensions) for its distinct ``rows``."""

    rows: NDArray[np.intp]
    steps: NDArray[np.float32]


def train_slice(
    passages: Sequence[NDArray[np.int32]],
    counts: NDArray[np.integer],
    ranges: Sequence[NDArray[np.float32]],
    *,
    rates: tuple[float, float],
    window: int,
    negative: int,
    sample: float,
    seed: list[int],
    threads: int,
) -> list[Change]:
    """Train on ``passages``, and return the change to each range, which stays as it was.

    Only the rows of the passages' own terms are copied, trained and sent, so negatives are drawn
    among those. Each weighs its uses here times ``count ** -0.25``, which over all slices is
    word2vec's ``count ** 0.75``.
    """
    text = np.concatenate([np.empty(0, np.int32), *passages])
    uses = np.bincount(text, minlength=len(counts))
    terms = np.flatnonzero(uses)
    starts = np.cumsum([0, *(before.shape[1] for before in ranges)])
    spans = [slice(*ends) for ends in pairwise(np.searchsorted(terms, starts))]
    rows = [terms[span] - start for span, start in zip(spans, starts, strict=False)]
    weights = np.empty((2, len(terms), ranges[0].shape[2]), np.float32)
    for before, span, chosen in zip(ranges, spans, rows, strict=True):
        weights[:, span] = before.take(chosen, axis=1)

    if len(terms):
        renumbered = np.cumsum(uses > 0, dtype=np.int32) - 1
        chances = keep_chances(counts, sample)[terms]
        train_passages(
            (renumbered[passage] for passage in passages),
            Weights(*weights),
            chances=chances,
            noise=uses[terms] * counts[terms].astype(float) ** (NOISE_EXPONENT - 1),
            expected=float(uses[terms] @ chances),
            rates=rates,
            window=window,
            negative=negative,
            seed=seed,
            threads=threads,
        )
    return [
        Change(chosen, weights[:, span] - before.take(chosen, axis=1))
        for before, span, chosen in zip(ranges, spans, rows, strict=True)
    ]


def merge_by_agreement(
    before: NDArray[np.float32], changes: Sequence[Change]
) -> NDArray[np.float32]:
    """A new range, with each row moved by ``Σd · min(Σ|d|² ÷ |Σd|², 1)`` over its steps ``d``.

    That is the mean of steps that agree and the sum of those at right angles, as in Adasum
    (Maleki et al., 2021). The factor is never below one over the number of steps.

    >>> east, north = (Change(np.array([0]), np.float32([[d], [d]])) for d in ([2, 0], [0, 2]))
    >>> start = np.zeros((2, 1, 2), np.float32)
    >>> [merge_by_agreement(start, [east, other])[0, 0].tolist() for other in (east, north)]
    [[2.0, 0.0], [2.0, 2.0]]
    """
    total = np.zeros_like(before)
    apart = np.zeros(before.shape[:2], np.float32)
    for rows, steps in changes:
        for side in range(2):
            total[side, rows] += steps[side]
        apart[:, rows] += _squared_lengths(steps)
    together = _squared_lengths(total)
    total *= np.divide(apart, together, out=np.ones_like(apart), where=together > apart)[..., None]
    total += before
    return total


def _squared_lengths(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.einsum("...i,...i->...", rows, rows)
