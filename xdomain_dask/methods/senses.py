"""Splitting a query's uses into groups by the words around them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.maps import unit_rows

# A reader can take in no more senses than this, and k-means has settled after so many rounds.
MOST_SENSES, KMEANS_ROUNDS = 6, 12
# Groups whose centres have this cosine are one sense.
SAME_SENSE_COSINE = 0.62
# A group with fewer uses than this, or a smaller share of them, is a stray and no sense.
SMALLEST_SENSE, SMALLEST_SENSE_SHARE = 8, 0.04
# Groups with this share of the uses are distinct senses, and not subjects, below this cosine.
LARGE_SENSE_SHARE, DISTINCT_SENSE_COSINE = 0.2, 0.33


def cluster_uses(vectors: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Each use's sense, numbered from the largest, and each sense's centre.

    ``vectors`` are of unit length, or zero for a use with no distinctive word near it.

    >>> uses = np.repeat(np.eye(2, dtype=np.float32), [10, 30], axis=0)
    >>> np.bincount(cluster_uses(uses)[0]).tolist()
    [30, 10]
    """
    known = vectors[vectors.any(axis=1)]
    if len(known) < 2 * SMALLEST_SENSE:
        return np.zeros(len(vectors), np.intp), unit_rows(vectors.sum(axis=0, keepdims=True))
    centres = _choose_seeds(known)
    least = max(SMALLEST_SENSE, SMALLEST_SENSE_SHARE * len(known))
    while True:
        sums, sizes = _spherical_kmeans(known, centres)
        centres = unit_rows(sums)
        cosines = np.triu(centres @ centres.T, 1)
        first, second = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[first, second] >= SAME_SENSE_COSINE:
            sums[first] += sums[second]
            centres = unit_rows(np.delete(sums, second, axis=0))
        elif sizes.min() < least:
            centres = np.delete(centres, sizes.argmin(), axis=0)
        else:
            break
    centres = centres[np.argsort(-sizes, kind="stable")]
    return (vectors @ centres.T).argmax(axis=1), centres


def count_large(labels: NDArray[np.intp], centres: NDArray[np.float32]) -> int:
    """How many senses are large, and far from every larger one."""
    large = centres[np.bincount(labels, minlength=len(centres)) >= LARGE_SENSE_SHARE * len(labels)]
    is_like_a_larger = np.tril(large @ large.T >= DISTINCT_SENSE_COSINE, -1).any(axis=1)
    return max(1, int((~is_like_a_larger).sum()))


def may_be_divided(vectors: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[np.bool_]:
    """A quick test of many terms: whether their strongest contexts fall into two far groups.

    ``vectors`` is (terms, contexts, dimensions), and ``weights`` (terms, contexts) descends.
    """
    weighted = vectors * weights[:, :, None]
    total = weighted.sum(axis=1)
    # From the strongest context, and the strong one that is least like it.
    cosines = np.einsum("tcd,td->tc", vectors, vectors[:, 0])
    rivals = vectors[np.arange(len(vectors)), (weights * (1 - cosines)).argmax(axis=1)]
    sides = np.einsum("tcd,td->tc", vectors, rivals) > cosines
    for _ in range(4):
        other = np.einsum("tcd,tc->td", weighted, sides.astype(np.float32))
        first, second = unit_rows(total - other), unit_rows(other)
        sides = np.einsum("tcd,td->tc", vectors, second - first) > 0
    share = (weights * sides).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
    are_large = np.minimum(share, 1 - share) >= LARGE_SENSE_SHARE
    return are_large & ((first * second).sum(axis=1) < DISTINCT_SENSE_COSINE)


def _choose_seeds(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Uses in dense regions, each far from those chosen before. No choice is random."""
    sample = vectors[:: -(-len(vectors) // 300)]
    cosines = np.clip(sample @ sample.T, 0, 1) ** 3
    covered, chosen = np.zeros(len(sample), np.float32), []
    for _ in range(min(MOST_SENSES, len(vectors) // SMALLEST_SENSE)):
        chosen.append(int(np.maximum(cosines - covered, 0).sum(axis=1).argmax()))
        covered = np.maximum(covered, cosines[chosen[-1]])
    return sample[chosen]


def _spherical_kmeans(
    vectors: NDArray[np.float32], centres: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Each group's sum and size."""
    labels = np.full(len(vectors), -1)
    for _ in range(KMEANS_ROUNDS):
        before, labels = labels, (vectors @ centres.T).argmax(axis=1)
        sums = (labels == np.arange(len(centres))[:, None]).astype(np.float32) @ vectors
        centres = unit_rows(sums)
        if (before == labels).all():
            break
    return sums, np.bincount(labels, minlength=len(centres))
