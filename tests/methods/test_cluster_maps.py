from itertools import pairwise

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.linalg import orthogonal_procrustes
from sklearn.linear_model import Ridge

from xdomain_dask.errors import InputError
from xdomain_dask.methods.cluster_maps import (
    MapRule,
    anchor_weights,
    cluster_map,
    estimate_flops,
    map_terms,
    solved_clusters,
    split_work,
)
from xdomain_dask.methods.cluster_sums import Solver
from xdomain_dask.methods.maps import nearest_orthogonal
from xdomain_dask.methods.tree import Tree

TERMS = 60
rng = np.random.default_rng(0)
BASE = rng.normal(size=(TERMS, 12))
LEAVES = np.concatenate([rng.permutation(TERMS)[:26], [5, 5, 9, 9]])
TARGETS = rng.normal(size=(len(LEAVES), 12))
SINGLE = Tree.from_scipy(hierarchy.linkage(BASE, "single", "cosine"))
TREES = {
    "ward": Tree.from_scipy(hierarchy.linkage(BASE, "ward")),
    "single": SINGLE,
    "cut": SINGLE.cut(4),
}
RULES = {
    "paper": MapRule(),
    "stopped": MapRule(gamma=0.5, min_anchors=4, decay=0.6),
    "root only": MapRule(min_anchors=1000),
    "orthogonal": MapRule("orthogonal", min_anchors=3, decay=0.7),
}
every_tree = pytest.mark.parametrize("tree", TREES.values(), ids=list(TREES))
every_rule = pytest.mark.parametrize("rule", RULES.values(), ids=list(RULES))


def literal_weights(tree, cluster, decay):
    weights = []
    for leaf in LEAVES:
        node, hops = cluster, 0
        while leaf not in tree.leaves(node):
            node, hops = tree.parent[node], hops + 1
        weights.append(decay**hops)
    return np.array(weights) / np.mean(weights)


def reference_map(x, y, weights, rule):
    if rule.kind == "ridge":
        return Ridge(alpha=rule.gamma, fit_intercept=False).fit(x, y, weights).coef_
    return orthogonal_procrustes(x * weights[:, None], y)[0].T


def literal_maps(tree, rule):
    """The map of every cluster that counts in Eq. 5."""
    return {
        node: reference_map(BASE[LEAVES], TARGETS, literal_weights(tree, node, rule.decay), rule)
        for node in range(tree.n_nodes)
        if node == tree.root or np.isin(LEAVES, tree.leaves(node)).sum() >= rule.min_anchors
    }


def chain(n):
    merges = [[0, 1, 1, 2]] + [[leaf, n + leaf - 2, leaf, leaf + 1] for leaf in range(2, n)]
    return Tree.from_scipy(merges)


def test_table_1():
    # x1, x2 and x3 lie in C4, C5 and C7; C1 holds C4 and C5; C2 holds C7; C0 is the root.
    c4, c5, c6, c7, c1, c2, c0 = range(8, 15)
    parents = [c4, c4, c5, c5, c6, c6, c7, c7, c1, c1, c2, c2, c0, c0, -1]
    tree = Tree.from_parents(parents, np.zeros(15))
    table = np.exp([0, -1, -2])
    np.testing.assert_allclose(anchor_weights(tree, [0, 2, 6], c4, scaled=False), table)
    np.testing.assert_allclose(anchor_weights(tree, [0, 2, 6], c4), table / table.mean())
    np.testing.assert_array_equal(anchor_weights(tree, [0, 2, 6], c0), 1)


@every_tree
def test_weights_equal_a_literal_walk(tree):
    for node in range(tree.n_nodes):
        expected = literal_weights(tree, node, np.exp(-1))
        np.testing.assert_allclose(anchor_weights(tree, LEAVES, node), expected)


@every_tree
@every_rule
def test_every_map_and_eq_5_equal_the_literal_ones(tree, rule):
    maps = literal_maps(tree, rule)
    mapped, kept = map_terms(tree, BASE, LEAVES, TARGETS, rule, 0, TERMS, keep=list(maps))
    for node, expected in maps.items():
        np.testing.assert_allclose(kept[node], expected, atol=1e-6)
        solved = cluster_map(tree, BASE, LEAVES, TARGETS, rule, node)
        np.testing.assert_allclose(solved, expected, atol=1e-8)
    v = TARGETS[0] / np.linalg.norm(TARGETS[0])
    for leaf, vector in zip(tree.order, mapped, strict=True):
        images = [maps[node] @ BASE[leaf] for node in tree.path(leaf) if node in maps]
        cosines = [image @ v / np.linalg.norm(image) for image in images]
        assert vector @ v == pytest.approx(np.mean(cosines), abs=1e-6)


@every_tree
@pytest.mark.parametrize("width", [5, 12, 20])
def test_the_roots_map_is_the_global_map(tree, width):
    targets = np.random.default_rng(1).normal(size=(len(LEAVES), width))
    for rule, expected in (
        (MapRule(), reference_map(BASE[LEAVES], targets, None, MapRule())),
        (MapRule("orthogonal"), nearest_orthogonal(targets.T @ BASE[LEAVES])),
    ):
        _, kept = map_terms(tree, BASE, LEAVES, targets, rule, 0, 1, keep=[tree.root])
        np.testing.assert_allclose(kept[tree.root], expected, atol=1e-6)


@every_tree
@every_rule
def test_results_are_independent_of_the_ranges(tree, rule):
    keep = np.arange(tree.n_nodes)
    whole, matrices = map_terms(tree, BASE, LEAVES, TARGETS, rule, 0, TERMS, keep=keep)
    for ranges in split_work(tree, LEAVES, rule, 7), list(pairwise([0, 0, 1, 2, 31, TERMS])):
        parts = [map_terms(tree, BASE, LEAVES, TARGETS, rule, *at, keep=keep) for at in ranges]
        np.testing.assert_allclose(np.vstack([part[0] for part in parts]), whole, atol=1e-6)
        assert sorted(node for _, kept in parts for node in kept) == keep.tolist()
        for _, kept in parts:
            for node, matrix in kept.items():
                np.testing.assert_array_equal(matrix, matrices[node])
    without_matrices, none = map_terms(tree, BASE, LEAVES, TARGETS, rule, 0, TERMS)
    np.testing.assert_allclose(without_matrices, whole, atol=1e-6)
    assert none == {}


def test_a_range_pays_only_for_its_own_paths(monkeypatch):
    tree, steps, step = TREES["ward"], [], Solver.child
    monkeypatch.setattr(Solver, "child", lambda *args: steps.append(args) or step(*args))
    position = tree.start[LEAVES[0]]
    map_terms(tree, BASE, LEAVES, TARGETS, MapRule(), position, position + 1)
    assert len(steps) == tree.depth[LEAVES[0]]


@pytest.mark.parametrize("leaves", [np.arange(0, 3000, 2), np.arange(2900, 3000)])
def test_a_chain_thousands_deep_stays_accurate(leaves):
    tree, rng = chain(3000), np.random.default_rng(2)
    base, targets = 5 * rng.normal(size=(3000, 6)), rng.normal(size=(len(leaves), 4))
    keep = [0, 3000, 3010, 4500, 5950]
    mapped, kept = map_terms(tree, base, leaves, targets, MapRule(), 2990, 3000, keep=keep)
    assert np.isfinite(mapped).all()
    assert 0 in kept
    for node in keep:
        weights = anchor_weights(tree, leaves, node)
        expected = reference_map(base[leaves], targets, weights, MapRule())
        solved = cluster_map(tree, base, leaves, targets, MapRule(), node)
        np.testing.assert_allclose(solved, expected, atol=1e-6)


def test_eq_5_on_a_chain_whose_maps_are_applied_in_runs():
    tree, rng, rule = chain(300), np.random.default_rng(3), MapRule()
    base, leaves = rng.normal(size=(300, 4)), np.arange(40, 300, 3)
    targets = rng.normal(size=(len(leaves), 3))
    expected = np.zeros((300, 3))
    for node in range(tree.n_nodes):
        weights, members = anchor_weights(tree, leaves, node), tree.leaves(node)
        images = base[members] @ reference_map(base[leaves], targets, weights, rule).T
        expected[members] += images / np.linalg.norm(images, axis=1, keepdims=True)
    expected /= tree.depth[:300, None] + 1
    mapped, _ = map_terms(tree, base, leaves, targets, rule, 0, 300)
    np.testing.assert_allclose(mapped, expected[tree.order], atol=1e-6)


@every_tree
@every_rule
def test_solved_clusters_come_by_falling_anchor_count(tree, rule):
    counts = np.array([np.isin(LEAVES, tree.leaves(node)).sum() for node in range(tree.n_nodes)])
    solved = solved_clusters(tree, LEAVES, rule)
    assert solved[0] == tree.root
    assert set(solved) == {tree.root, *np.flatnonzero(counts >= max(1, rule.min_anchors))}
    assert (np.diff(counts[solved]) <= 0).all()


def test_work_is_split_by_cost_and_a_cut_tree_is_cheap():
    tree, leaves = chain(4000), np.arange(0, 4000, 20)
    ranges = split_work(tree, leaves, MapRule(), 4, width=10)
    products = [(tree.depth[tree.order[start:stop]] + 1).sum() for start, stop in ranges]
    assert len(ranges) == 4
    assert max(products) < 1.1 * min(products)
    literal = estimate_flops(tree, leaves, MapRule(), 10, 10)
    assert literal == pytest.approx(200 * sum(products), rel=0.05)
    assert estimate_flops(tree.cut(16), leaves, MapRule(), 10, 10) < literal / 100


def test_a_penalty_too_small_to_solve_with_is_explained():
    with pytest.raises(InputError, match="Raise gamma"):
        cluster_map(SINGLE, BASE * 1e12, [1], TARGETS[:1], MapRule(), 1)
