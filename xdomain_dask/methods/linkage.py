"""Exact agglomerative clustering in memory linear in the number of vectors.

One pass of matrix products gives every vector a list of its nearest candidates, and a bound on how
near anything else can be. Merges keep those bounds true, so most are decided from the lists alone,
and a cluster is searched for again only when its list has run out.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from hashlib import sha256

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from xdomain_dask.methods.linkage_clusters import Clusters, Search
from xdomain_dask.methods.maps import finite_matrix
from xdomain_dask.methods.tree import Tree

# A search waits until this many clusters need one for each merge that can be made without it.
# By then there are fewer clusters to search among, and the round is large enough to share out.
_STALE_PER_MERGE = 32

# Two vectors for each merge, one from either cluster, and the merge's height.
_Merges = tuple[NDArray, NDArray, NDArray[np.float64]]


def build_tree(vectors: ArrayLike, linkage: str, *, search: Search | None = None) -> Tree:
    """Cluster vectors by their directions, as `scipy.cluster.hierarchy.linkage` would.

    Parameters
    ----------
    vectors : (n, width)
        Equal rows are joined first, at height 0. A zero row has cosine 0 with every other.
    linkage
        ``"single"`` or ``"average"`` on cosine distance, or ``"ward"`` on the unit vectors.
    search : callable, optional
        Takes a `Round`. Returns ``[search_part(vectors, round, part, parts) for part in
        range(parts)]``, computed anywhere and for any ``parts``, or None to have it done here.

    Examples
    --------
    >>> tree = build_tree([[1, 0], [0, 1], [4, 3]], "single")
    >>> tree.to_scipy().round(2).tolist()
    [[0.0, 2.0, 0.2, 2.0], [1.0, 3.0, 0.4, 3.0]]
    """
    vectors = finite_matrix(vectors, "vectors")
    originals = _first_copies(vectors)
    copies = np.flatnonzero(originals != np.arange(len(vectors)))
    clusters = Clusters(vectors, originals, linkage, search)
    rounds = _span(clusters) if linkage == "single" else _agglomerate(clusters)
    return _assemble(len(vectors), [(originals[copies], copies, np.zeros(len(copies))), *rounds])


def _first_copies(vectors: NDArray) -> NDArray[np.int32]:
    """For each row, the first that equals it. Copies would fill each other's candidate lists."""
    first: dict[bytes, int] = {}
    digests = (sha256(row.tobytes()).digest() for row in vectors)
    return np.array([first.setdefault(key, row) for row, key in enumerate(digests)], dtype=np.int32)


def _span(clusters: Clusters) -> Iterator[_Merges]:
    """Single linkage, by Borůvka's rounds: every cluster takes its shortest edge outwards."""
    items = clusters.items
    while True:
        owner = clusters.labels[items]
        members = np.bincount(owner, minlength=clusters.n)
        if members.max() == len(items):
            return
        inside = clusters.labels.take(clusters.near, mode="clip") == clusters.labels[:, None]
        clusters.distance[inside] = np.inf
        nearest, distance = _best_candidates(clusters, items)
        shortest = np.full(clusters.n, np.inf)
        np.minimum.at(shortest, owner, distance)
        stale = clusters.bound[items] < shortest[owner]
        unsettled = np.bincount(owner[stale], minlength=clusters.n) > 0
        settled = (distance == shortest[owner]) & ~unsettled[owner]
        if settled.any():
            yield items[settled], nearest[settled], distance[settled]
            clusters.labels = _connect(clusters.labels, items[settled], nearest[settled])
        else:
            # The largest cluster need never search: the others will reach it.
            clusters.refresh(items[stale & (owner != members.argmax())])


def _connect(labels: NDArray[np.int32], a: NDArray, b: NDArray) -> NDArray[np.int32]:
    edges = sparse.coo_array((np.ones(len(a)), (labels[a], labels[b])), shape=2 * labels.shape)
    component = connected_components(edges, directed=False)[1]
    first_member = np.unique(component, return_index=True)[1].astype(np.int32)
    return first_member[component[labels]]


def _agglomerate(clusters: Clusters) -> Iterator[_Merges]:
    """Average and Ward linkage, by merging all reciprocal nearest neighbours at once."""
    formed_at = np.zeros(clusters.n)
    while len(clusters.items) > 1:
        items = clusters.items
        nearest, distance = _best_candidates(clusters, items)
        stale = distance > clusters.bound[items]
        nothing_nearer = np.empty(clusters.n)
        nothing_nearer[items] = np.minimum(distance, clusters.bound[items])
        ready = np.flatnonzero(~stale & (distance <= nothing_nearer.take(nearest, mode="clip")))
        ready = ready[_disjoint(items[ready], nearest[ready], clusters.n)]
        if stale.sum() > _STALE_PER_MERGE * len(ready):
            clusters.refresh(items[stale])
            continue
        a, b, distance = items[ready], nearest[ready].astype(np.int32), distance[ready]
        _merge(clusters, a, b, distance)
        # Rounding must not put a cluster below its own parts.
        formed_at[a] = np.maximum.reduce([distance, formed_at[a], formed_at[b]])
        yield a, b, np.sqrt(2 * formed_at[a]) if clusters.linkage == "ward" else formed_at[a]


def _best_candidates(clusters: Clusters, items: NDArray) -> tuple[NDArray, NDArray[np.float64]]:
    place = clusters.distance.take(items, 0).argmin(axis=1)
    return clusters.near[items, place], clusters.distance[items, place]


def _disjoint(a: NDArray, b: NDArray, n: int) -> NDArray[np.bool_]:
    """Mark pairs that share no cluster: those that are the first to claim both their ends."""
    turn = np.arange(len(a))
    claim = np.full(n, len(a))
    claim[a] = turn
    np.minimum.at(claim, b, turn)
    return (claim[a] == turn) & (claim[b] == turn)


def _merge(clusters: Clusters, a: NDArray, b: NDArray, distance: NDArray[np.float64]) -> None:
    """Merge each cluster of ``b`` into its partner in ``a``, and bring the lists up to date.

    Other clusters' bounds hold, since a union of reciprocal neighbours is never nearer to a third
    cluster than the nearer of the two was.
    """
    bound = _merged_bound(clusters, a, b, distance)
    clusters.absorb(a, b)
    renamed = np.arange(clusters.n + 1, dtype=np.int32)
    renamed[b] = a
    changed = np.zeros(clusters.n + 1, dtype=bool)
    changed[a] = changed[b] = True
    clusters.labels = renamed[clusters.labels]
    clusters.items = clusters.items[renamed[clusters.items] == clusters.items]

    others = clusters.items[~changed[clusters.items]]
    rows, places = np.nonzero(changed.take(clusters.near.take(others, 0)))
    rows = others[rows]
    clusters.near[rows, places] = near = renamed[clusters.near[rows, places]]
    clusters.distance[rows, places] = clusters.between(rows, near)

    pooled = np.sort(renamed[np.hstack([clusters.near[a], clusters.near[b]])])
    pooled[:, 1:][pooled[:, 1:] == pooled[:, :-1]] = clusters.n
    pooled[pooled == a[:, None]] = clusters.n
    clusters.bound[a] = np.minimum(bound, clusters.choose(a, pooled))


def _merged_bound(clusters: Clusters, a: NDArray, b: NDArray, distance: NDArray) -> NDArray:
    """How near the union can be to a cluster on neither list, by Lance and Williams' formula."""
    bound_a, bound_b = clusters.bound[a], clusters.bound[b]
    size = clusters.sizes[a] + clusters.sizes[b]
    weighted = clusters.sizes[a] * bound_a + clusters.sizes[b] * bound_b
    if clusters.linkage == "average":
        return weighted / size
    # Ward's formula rises with the third cluster's size, so a single vector is the worst case.
    return (weighted + bound_a + bound_b - distance) / (size + 1)


def _assemble(n: int, rounds: Iterable[_Merges]) -> Tree:
    """Number the merges by height, skipping any whose ends are already joined (Kruskal)."""
    a, b, heights = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(heights, kind="stable")
    parent, height = [-1] * n, [0.0] * n
    above = list(range(2 * n - 1))

    def top(node: int) -> int:
        while above[node] != node:
            above[node] = above[above[node]]
            node = above[node]
        return node

    for left, right, level in zip(*(x[order].tolist() for x in (a, b, heights)), strict=True):
        left, right = top(left), top(right)
        if left != right:
            parent[left] = parent[right] = above[left] = above[right] = len(parent)
            parent.append(-1)
            height.append(level)
    return Tree.from_parents(parent, height)
