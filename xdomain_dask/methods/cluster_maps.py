"""Cluster-biased maps (Eq. 3 to 5).

Throughout, ``anchor_leaves`` of shape (anchors,) gives the base term of each anchor pair, and a
term may occur in several. ``anchor_targets`` of shape (anchors, target width) gives their vectors
in the target. A map ``M`` has shape (target width, base width), so rows go by ``vectors @ M.T``.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.methods.cluster_means import PathMeans
from xdomain_dask.methods.cluster_sums import Solver, Sums
from xdomain_dask.methods.maps import finite_matrix
from xdomain_dask.methods.tree import Tree

# The time of one solve, in units of the time it takes to map as many terms as a vector is wide.
_SOLVE_COST = {"ridge": 2.0, "orthogonal": 40.0}


@dataclass(frozen=True)
class MapRule:
    """How the clusters' maps are found. The defaults are the paper's.

    Attributes
    ----------
    kind
        ``"ridge"`` (Eq. 3), or ``"orthogonal"`` for weighted Procrustes.
    gamma
        The ridge penalty, beside weights of mean 1.
    min_anchors
        A term's path stops at the last cluster with this many anchors; the root always counts.
        With 0 it runs to the leaf, and a cluster with no anchors counts with its parent's map.
    decay
        An anchor's weight falls by this factor for each hop (Eq. 4).
    """

    kind: str = "ridge"
    gamma: float = 0.02
    min_anchors: int = 0
    decay: float = math.exp(-1)


def anchor_weights(
    tree: Tree,
    anchor_leaves: ArrayLike,
    cluster: int,
    *,
    decay: float = MapRule.decay,
    scaled: bool = True,
) -> NDArray[np.float64]:
    """Each anchor's weight for one cluster (Eq. 4): scaled to mean 1, or else as in Table 1.

    Examples
    --------
    >>> tree = Tree.from_scipy([[0, 1, 1, 2], [2, 3, 2, 3]])
    >>> anchor_weights(tree, [0, 1, 2], 0, scaled=False).round(3).tolist()
    [1.0, 0.368, 0.135]
    """
    positions = tree.start[np.asarray(anchor_leaves)]
    path = tree.path(cluster)
    # Down a path the starts rise and the stops fall, so bisection counts the clusters shared.
    shared = np.minimum(
        np.searchsorted(tree.start[path], positions, side="right"),
        np.searchsorted(-tree.stop[path], -positions, side="left"),
    )
    if not scaled:
        return decay ** (len(path) - shared).astype(np.float64)
    weights = decay ** (shared.max() - shared).astype(np.float64)  # the largest cannot underflow
    return weights / weights.mean()


def solved_clusters(tree: Tree, anchor_leaves: ArrayLike, rule: MapRule) -> NDArray[np.intp]:
    """The clusters with a map of their own: most anchors first, and parents before children."""
    first, last, solved = _anchor_slices(tree, anchor_leaves, rule)
    nodes = np.flatnonzero(solved)
    return nodes[np.lexsort((tree.depth[nodes], (first - last)[nodes]))]


def cluster_map(
    tree: Tree,
    base_vectors: ArrayLike,
    anchor_leaves: ArrayLike,
    anchor_targets: ArrayLike,
    rule: MapRule,
    cluster: int,
) -> NDArray[np.float64]:
    """One cluster's map, of shape (target width, base width).

    A cluster with no map of its own has that of its nearest ancestor with one.
    """
    first, last, solved = _anchor_slices(tree, anchor_leaves, rule)
    solver = _solver(tree, np.asarray(base_vectors), anchor_leaves, anchor_targets, rule)
    path = tree.path(cluster)
    sums = solver.root()
    for node in path[solved[path]][1:]:
        sums = solver.child(sums, first[node], last[node])
    return solver.matrix(sums)


def map_terms(
    tree: Tree,
    base_vectors: ArrayLike,
    anchor_leaves: ArrayLike,
    anchor_targets: ArrayLike,
    rule: MapRule,
    start: int,
    stop: int,
    *,
    keep: ArrayLike = (),
) -> tuple[NDArray[np.float32], dict[int, NDArray[np.float32]]]:
    """Map the terms ``tree.order[start:stop]``, solving only the clusters on their paths.

    Parameters
    ----------
    base_vectors : (terms, base width)
        In the order of the vocabulary, not of the leaves.
    keep : (clusters,), optional
        Clusters whose matrices are requested.

    Returns
    -------
    mapped : (stop - start, target width)
        The mean of ``unit(M_k q)`` along each term's path. Its product with a unit target vector
        is the mean cosine of Eq. 5.
    matrices : dict of cluster to (target width, base width)
        Those of ``keep`` whose slice starts in this range, so each comes from exactly one range.
        They do not depend on the ranges at all, and ``mapped`` only by float32 rounding.
    """
    base_vectors, anchor_targets = np.asarray(base_vectors), np.asarray(anchor_targets)
    first, last, solved = _anchor_slices(tree, anchor_leaves, rule)
    solver = _solver(tree, base_vectors, anchor_leaves, anchor_targets, rule)
    requested = _requested_clusters(tree, solved, keep, start, stop)
    leaves = tree.order[start:stop]
    terms = finite_matrix(base_vectors[leaves], "base vectors")
    solved_on_path = _maps_on_paths(tree, solved)[start:stop]
    counted = solved_on_path if rule.min_anchors else tree.depth[leaves] + 1
    means = PathMeans(terms, anchor_targets.shape[1], solved_on_path, counted)
    matrices: dict[int, NDArray[np.float32]] = {}
    needed = solved & (np.maximum(tree.start, start) < np.minimum(tree.stop, stop))
    for node, sums in _descend(tree, solver, first, last, needed):
        low, high = max(tree.start[node], start) - start, min(tree.stop[node], stop) - start
        if high - low < terms.shape[1] and node not in requested:
            means.add_images(low, high, tree.depth[node], solver.apply(sums, terms[low:high]))
        else:
            matrix = solver.matrix(sums).astype(np.float32)
            means.add_map(low, high, tree.depth[node], matrix)
            matrices |= dict.fromkeys(requested.get(node, ()), matrix)
    return means.result(), matrices


def split_work(
    tree: Tree, anchor_leaves: ArrayLike, rule: MapRule, parts: int, *, width: int = 200
) -> list[tuple[int, int]]:
    """Cut the leaf order into at most ``parts`` ranges that cost `map_terms` about the same."""
    solved = _anchor_slices(tree, anchor_leaves, rule)[2]
    solves = np.bincount(tree.start[solved], minlength=tree.n_leaves)
    cost = np.cumsum(_maps_on_paths(tree, solved) + solves * _SOLVE_COST[rule.kind] * width)
    cuts = np.searchsorted(cost, cost[-1] * np.arange(1, parts) / parts, side="right")
    return list(pairwise(sorted({0, *cuts.tolist(), tree.n_leaves})))


def estimate_flops(
    tree: Tree, anchor_leaves: ArrayLike, rule: MapRule, base_width: int, target_width: int
) -> float:
    """The work of mapping every term, in operations at the speed of a float32 matrix product."""
    solved = _anchor_slices(tree, anchor_leaves, rule)[2]
    products = (tree.stop - tree.start)[solved].sum(dtype=np.float64)
    solves = solved.sum() * _SOLVE_COST[rule.kind] * base_width
    return float(2 * base_width * target_width * (products + solves))


def _anchor_slices(
    tree: Tree, anchor_leaves: ArrayLike, rule: MapRule
) -> tuple[NDArray, NDArray, NDArray[np.bool_]]:
    """Each node's slice of the anchors in leaf order, and whether it has a map of its own."""
    positions = tree.start[np.asarray(anchor_leaves)]
    before = np.bincount(positions + 1, minlength=tree.n_leaves + 1).cumsum()
    first, last = before[tree.start], before[tree.stop]
    solved = last - first >= max(1, rule.min_anchors)
    solved[tree.root] = True
    return first, last, solved


def _maps_on_paths(tree: Tree, solved: NDArray[np.bool_]) -> NDArray:
    """How many solved clusters hold each position of the leaf order."""
    opened = np.bincount(tree.start[solved], minlength=tree.n_leaves + 1)
    closed = np.bincount(tree.stop[solved], minlength=tree.n_leaves + 1)
    return np.cumsum(opened - closed)[:-1]


def _solver(
    tree: Tree, vectors: NDArray, leaves: ArrayLike, targets: ArrayLike, rule: MapRule
) -> Solver:
    leaves = np.asarray(leaves)
    order = np.argsort(tree.start[leaves], kind="stable")
    x, y = vectors[leaves].astype(np.float64), np.asarray(targets, np.float64)
    gamma = rule.gamma if rule.kind == "ridge" else None
    return Solver(x[order], y[order], gamma=gamma, decay=rule.decay)


def _requested_clusters(
    tree: Tree, solved: NDArray[np.bool_], keep: ArrayLike, start: int, stop: int
) -> dict[int, list[int]]:
    """The clusters of ``keep`` that this range must return, by the node whose map they have."""
    keep = np.asarray(keep, dtype=np.intp)
    keep = keep[(start <= tree.start[keep]) & (tree.start[keep] < stop)]
    owners = keep if solved[keep].all() else tree.nearest_marked(solved)[keep]
    requested = defaultdict(list)
    for owner, cluster in zip(owners.tolist(), keep.tolist(), strict=True):
        requested[owner].append(cluster)
    return requested


def _descend(
    tree: Tree, solver: Solver, first: NDArray, last: NDArray, needed: NDArray[np.bool_]
) -> Iterator[tuple[int, Sums]]:
    """Each needed node with its sums, parents first.

    A node's largest child is visited last, so few parents' sums are alive even on a long chain.
    """
    nodes = np.flatnonzero(needed)
    children = defaultdict(list)
    for node in nodes[np.argsort((tree.start - tree.stop)[nodes], kind="stable")].tolist():
        children[tree.parent[node]].append(node)
    stack: list[tuple[int, Sums | None]] = [(root, None) for root in children[-1]]
    while stack:
        node, above = stack.pop()
        sums = solver.root() if above is None else solver.child(above, first[node], last[node])
        yield node, sums
        stack.extend((child, sums) for child in children[node])
