"""The fused score: the map, shared contexts, hubness, prominence and spelling."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

# For each channel of contexts, the weight of the square root of its cosine.
CONTEXT_WEIGHTS = {"near": 3.0, "before": 1.0, "after": 0.5}
HUBNESS = 0.6
PROMINENCE = 0.08
RARITY = 1.5
SPELLING = 0.1

HUB_SAMPLE = 2000
HUB_NEIGHBOURS = 10

Scores = NDArray[np.float32]


def context_signal(channel: str, cosines: Scores) -> Scores:
    """What a channel adds to the score, written over ``cosines``.

    The root lets a few shared contexts count, which is all that rare terms have.
    """
    np.sqrt(cosines, out=cosines)
    cosines *= np.float32(CONTEXT_WEIGHTS[channel])
    return cosines


def hubness_signal(likenesses: Iterable[Scores]) -> Scores:
    """A penalty for target terms that are like many base terms, as in CSLS.

    ``likenesses`` are blocks (sampled base terms, target terms) of the map's and the contexts'
    signals together.
    """
    best = None
    for block in likenesses:
        both = block if best is None else np.vstack([best, block])
        k = min(HUB_NEIGHBOURS, len(both))
        best = np.partition(both, -k, axis=0)[-k:].copy()
    assert best is not None
    return np.float32(-HUBNESS) * best.mean(axis=0)


def prominence_signal(
    counts: NDArray[np.integer], tokens: int, counts_in_base: NDArray[np.integer], base_tokens: int
) -> Scores:
    """Favours target terms that are typical of the target, and not so rare as to be noise."""
    typical = np.log(counts / tokens / ((counts_in_base + 3) / base_tokens)).clip(-1, 3)
    return (PROMINENCE * typical - RARITY / np.sqrt(counts)).astype(np.float32)


def spelling_signal(base_capitals: NDArray[np.float32]) -> Scores:
    """For a term's own spelling. Words keep their roles; a name that recurs may be someone else."""
    return np.float32(SPELLING) * (1 - base_capitals)


def spread_sample(frequencies: NDArray[np.floating], size: int) -> NDArray[np.intp]:
    """Up to ``size`` ids, evenly spaced along the cumulated square roots of the frequencies."""
    if len(frequencies) <= size:
        return np.arange(len(frequencies))
    mass = np.cumsum(np.sqrt(frequencies, dtype=np.float64))
    return np.unique(np.searchsorted(mass, mass[-1] * (np.arange(size) + 0.5) / size))


def top_k(scores: NDArray[np.floating], k: int) -> NDArray[np.intp]:
    """The places of the ``k`` highest scores, best first, and ties in order of place.

    >>> best_of(np.array([1.0, 3.0, 2.0, 3.0]), 3).tolist()
    [1, 3, 2]
    """
    # The k-th best of a thinned list is a bound that few scores pass, and is much cheaper to find.
    thinned = scores[:: max(1, len(scores) // (100 * k))]
    bound = np.partition(thinned, -k)[-k] if k < len(thinned) else -np.inf
    above = np.flatnonzero(scores >= bound)
    return above[np.argsort(-scores[above], kind="stable")[:k]]


def answer_groups(terms: Sequence[str]) -> NDArray[np.int32]:
    """One number for terms that end in the same word, as "Keating" and "Paul Keating" do.

    >>> answer_groups(["keating", "hawke", "paul keating"]).tolist()
    [0, 1, 0]
    """
    groups: dict[str, int] = {}
    return np.array([groups.setdefault(t.rpartition(" ")[2], len(groups)) for t in terms], np.int32)
