"""Splitting a query's uses into groups by the company that they keep."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

MOST_SENSES = 6
ROUNDS = 12
# Groups whose centres have this cosine are one sense.
SAME = 0.62
LEAST_SHARE = 0.04
FEWEST_USES = 8
LARGE = 0.2
# Two large groups are several senses, and not two subjects, below this cosine.
APART = 0.33


def cluster_uses(vectors: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Each use's sense, numbered from the largest, and each sense's centre.

    ``vectors`` are of unit length, or zero for a use with no telling word. That joins the largest.

    >>> uses = np.repeat(np.eye(2, dtype=np.float32), [10, 30], axis=0)
    >>> np.bincount(cluster_uses(uses)[0]).tolist()
    [30, 10]
    """
    known = vectors[vectors.any(axis=1)]
    if len(known) < 2 * FEWEST_USES:
        return np.zeros(len(vectors), np.intp), _unit(vectors.sum(axis=0, keepdims=True))
    centres = _seeds(known)
    least = max(FEWEST_USES, LEAST_SHARE * len(known))
    while True:
        sums, sizes = _settle(known, centres)
        centres = _unit(sums)
        likeness = np.triu(centres @ centres.T, 1)
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[first, second] >= SAME:
            sums[first] += sums[second]
            centres = _unit(np.delete(sums, second, axis=0))
        elif sizes.min() < least:
            centres = np.delete(centres, sizes.argmin(), axis=0)
        else:
            break
    centres = centres[np.argsort(-sizes, kind="stable")]
    return (vectors @ centres.T).argmax(axis=1), centres


def count_large(labels: NDArray[np.intp], centres: NDArray[np.float32]) -> int:
    """How many senses are large, and far from every larger one."""
    large = centres[np.bincount(labels, minlength=len(centres)) >= LARGE * len(labels)]
    return max(1, int((np.tril(large @ large.T >= APART, -1).sum(axis=1) == 0).sum()))


def may_be_divided(vectors: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[np.bool_]:
    """A quick test of many terms: whether their strongest contexts fall into two far groups.

    ``vectors`` is (terms, contexts, dimensions), and ``weights`` (terms, contexts) falls.
    """
    weighted = vectors * weights[:, :, None]
    total = weighted.sum(axis=1)
    # From the strongest context, and the strong one that is least like it.
    likeness = np.einsum("tcd,td->tc", vectors, vectors[:, 0])
    rivals = vectors[np.arange(len(vectors)), (weights * (1 - likeness)).argmax(axis=1)]
    sides = np.einsum("tcd,td->tc", vectors, rivals) > likeness
    for _ in range(4):
        other = np.einsum("tcd,tc->td", weighted, sides.astype(np.float32))
        first, second = _unit(total - other), _unit(other)
        sides = np.einsum("tcd,td->tc", vectors, second - first) > 0
    share = (weights * sides).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
    return (np.minimum(share, 1 - share) >= LARGE) & ((first * second).sum(axis=1) < APART)


def _seeds(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """The middles of dense spots, each far from those before. Nothing is left to chance."""
    some = vectors[:: -(-len(vectors) // 300)]
    likeness = np.clip(some @ some.T, 0, 1) ** 3
    covered, chosen = np.zeros(len(some), np.float32), []
    for _ in range(min(MOST_SENSES, len(vectors) // FEWEST_USES)):
        chosen.append(int(np.maximum(likeness - covered, 0).sum(axis=1).argmax()))
        covered = np.maximum(covered, likeness[chosen[-1]])
    return some[chosen]


def _settle(
    vectors: NDArray[np.float32], centres: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Spherical k-means. Returns each group's sum and size."""
    labels = np.full(len(vectors), -1)
    for _ in range(ROUNDS):
        before, labels = labels, (vectors @ centres.T).argmax(axis=1)
        sums = (labels == np.arange(len(centres))[:, None]).astype(np.float32) @ vectors
        centres = _unit(sums)
        if (before == labels).all():
            break
    return sums, np.bincount(labels, minlength=len(centres))


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
