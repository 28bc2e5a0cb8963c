import itertools
import pickle

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from xdomain_dask.errors import InputError
from xdomain_dask.methods import linkage_clusters, linkage_search
from xdomain_dask.methods.linkage import build_tree
from xdomain_dask.methods.linkage_search import search_part
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.tree_growth import attach_rare_terms

every_linkage = pytest.mark.parametrize("linkage", ["single", "average", "ward"])


def blobs(n, width, *, centres, noise, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(centres, width))[rng.integers(centres, size=n)]
    return (points + noise * rng.normal(size=(n, width))).astype(np.float32)


UNTIED = {
    "two": blobs(2, 3, centres=1, noise=1),
    "fewer than a shortlist": blobs(9, 3, centres=1, noise=1),
    "shapeless": blobs(700, 40, centres=1, noise=50),
    "plane": blobs(400, 2, centres=1, noise=50),
    "blobs": blobs(900, 16, centres=12, noise=0.2),
    "too close for float32": blobs(300, 16, centres=3, noise=3e-4),
}
TIED = {
    "all equal": np.ones((60, 4)),
    "copies": blobs(150, 5, centres=20, noise=0),
    "multiples": blobs(120, 5, centres=3, noise=0) * np.arange(1.0, 121)[:, None],
    "equidistant": np.eye(70),
    "cube": np.array(list(itertools.product([-1, 1], repeat=7))),
    "circle": np.exp(2j * np.pi * np.arange(90) / 90).view(float).reshape(-1, 2),
    "small integers": np.random.default_rng(0).integers(1, 4, size=(150, 4)),
}


def scipy_merges(vectors, linkage):
    metric = "euclidean" if linkage == "ward" else "cosine"
    return hierarchy.linkage(unit_rows(vectors.astype(float)), linkage, metric)


def assert_every_merge_joins_a_closest_pair(vectors, linkage, merges):
    points = unit_rows(vectors.astype(float))
    cosine_distance = 1 - points @ points.T
    members = {leaf: [leaf] for leaf in range(len(points))}

    def distance(a, b):
        a, b = members[a], members[b]
        if linkage == "ward":
            gap = points[a].mean(axis=0) - points[b].mean(axis=0)
            return np.sqrt(2 * (gap @ gap) / (1 / len(a) + 1 / len(b)))
        block = cosine_distance[a][:, b]
        return block.min() if linkage == "single" else block.mean()

    table = np.full((2 * len(points), 2 * len(points)), np.inf)
    table[: len(points), : len(points)] = (
        np.linalg.norm(points[:, None] - points, axis=2) if linkage == "ward" else cosine_distance
    )
    np.fill_diagonal(table, np.inf)
    for new, (a, b, height, _) in enumerate(merges, start=len(points)):
        a, b = int(a), int(b)
        assert height == pytest.approx(distance(a, b), abs=1e-9)
        assert height <= table.min() + 1e-9
        members[new] = members.pop(a) + members.pop(b)
        table[[a, b]] = table[:, [a, b]] = np.inf
        for other in list(members)[:-1]:
            table[other, new] = distance(other, new)


@every_linkage
@pytest.mark.parametrize("name", UNTIED)
def test_tree_equals_scipys(name, linkage):
    merges, expected = (
        build_tree(UNTIED[name], linkage).to_scipy(),
        scipy_merges(UNTIED[name], linkage),
    )
    np.testing.assert_array_equal(merges[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(merges[:, 2], expected[:, 2], rtol=1e-9, atol=1e-14)


@every_linkage
@pytest.mark.parametrize("seed", range(8))
def test_bounds_hold_when_lists_are_short_and_often_run_out(seed, linkage, monkeypatch):
    monkeypatch.setattr(linkage_clusters, "_CANDIDATES", 1 + seed % 3)
    vectors = blobs(200, 3 + 2 * seed, centres=1 + seed, noise=0.5, seed=seed)
    np.testing.assert_allclose(
        build_tree(vectors, linkage).to_scipy(), scipy_merges(vectors, linkage), atol=1e-12
    )


@every_linkage
@pytest.mark.parametrize("name", TIED)
def test_tree_is_valid_under_ties(name, linkage):
    merges = build_tree(TIED[name], linkage).to_scipy()
    assert hierarchy.is_valid_linkage(merges)
    assert hierarchy.is_monotonic(merges)
    assert_every_merge_joins_a_closest_pair(TIED[name], linkage, merges)


@every_linkage
@pytest.mark.parametrize("name", ["blobs", "copies", "cube", "multiples", "small integers"])
def test_tree_is_independent_of_blocks_and_parts(name, linkage, monkeypatch):
    vectors = (UNTIED | TIED)[name]
    expected = build_tree(vectors, linkage).to_scipy()
    for block, parts in (37, 1), (64, 3), (200, 7):
        monkeypatch.setattr(linkage_search, "_BLOCK", block)
        numbers = []

        def search(round, parts=parts, numbers=numbers):
            numbers.append(round.number)
            if round.number % 3 == 2:
                return None
            round = pickle.loads(pickle.dumps(round))
            return [search_part(vectors, round, part, parts) for part in reversed(range(parts))]

        tree = build_tree(vectors, linkage, search=search)
        np.testing.assert_array_equal(tree.to_scipy(), expected)
        assert numbers == list(range(max(1, len(numbers))))


@every_linkage
def test_thousands_of_copies_are_searched_for_once(linkage):
    rounds = []
    tree = build_tree(blobs(5000, 8, centres=4, noise=0), linkage, search=rounds.append)
    assert [len(round.items) for round in rounds] == [4]
    assert np.count_nonzero(tree.height) == 3


@every_linkage
def test_zero_rows_and_a_lone_vector(linkage):
    tree = build_tree([[0, 0], [1, 0], [0, 0], [1, 0.1]], linkage)
    assert tree.parent.tolist() == [4, 5, 4, 5, 6, 6, -1]
    assert build_tree([[1, 2]], linkage).path(0).tolist() == [0]


@pytest.mark.parametrize("frequent", [1, 2, 150, 899, 900])
def test_rare_terms_join_their_nearest_frequent_term_in_its_exact_tree(frequent):
    vectors = UNTIED["blobs"]
    exact = build_tree(vectors[:frequent], "ward")
    grown = attach_rare_terms(exact, vectors)
    nearest = cdist(vectors, vectors[:frequent], "cosine").argmin(axis=1)
    expected = {
        frozenset(np.flatnonzero(np.isin(nearest, exact.leaves(node))))
        for node in range(exact.n_nodes)
    }
    clusters = {frozenset(grown.leaves(node)) for node in range(grown.n_nodes)}
    assert clusters == expected | {frozenset([term]) for term in range(len(vectors))}
    assert hierarchy.is_monotonic(grown.to_scipy())


def test_bad_input_is_explained():
    with pytest.raises(InputError, match="row 1"):
        build_tree([[1, 0], [np.nan, 1]], "ward")
    with pytest.raises(InputError, match="left out"):
        build_tree(np.eye(3), "ward", search=lambda round: [search_part(np.eye(3), round, 0, 2)])
