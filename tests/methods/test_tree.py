import numpy as np
import pytest
from scipy.cluster import hierarchy

from xdomain_dask.errors import InputError
from xdomain_dask.methods.tree import Tree

POINTS = np.random.default_rng(0).normal(size=(200, 20))


def clusters(tree):
    return {
        frozenset(tree.leaves(node).tolist()): tree.height[node] for node in range(tree.n_nodes)
    }


@pytest.mark.parametrize("linkage", ["single", "ward"])
def test_agrees_with_scipy_and_survives_storage(linkage):
    merges = hierarchy.linkage(POINTS, linkage)
    tree = Tree(**Tree.from_scipy(merges).to_arrays())
    np.testing.assert_array_equal(tree.to_scipy(), merges)
    np.testing.assert_array_equal(tree.order, hierarchy.leaves_list(merges))
    members = [node.pre_order() for node in hierarchy.to_tree(merges, rd=True)[1]]
    assert [tree.leaves(node).tolist() for node in range(tree.n_nodes)] == members
    for leaf in 0, 77, 199:
        holders = [node for node, leaves in enumerate(members) if leaf in leaves]
        assert tree.path(leaf).tolist() == holders[::-1]


@pytest.mark.parametrize("linkage", ["single", "ward"])
@pytest.mark.parametrize("max_levels", [1, 2, 7])
def test_a_cut_tree_keeps_some_of_the_same_clusters(linkage, max_levels):
    tree = Tree.from_scipy(hierarchy.linkage(POINTS, linkage))
    cut = tree.cut(max_levels)
    assert max_levels / 2 <= cut.depth.max() <= max_levels
    assert clusters(cut).items() <= clusters(tree).items()
    merges = cut.to_scipy()
    assert hierarchy.is_valid_linkage(merges)
    assert clusters(cut).items() <= clusters(Tree.from_scipy(merges)).items()
    assert cut.cut(max_levels) is cut


def test_a_chain_needs_no_recursion_and_is_cut_at_every_scale():
    n = 10_000
    merges = [[0, 1, 1, 2]] + [[leaf, n + leaf - 2, leaf, leaf + 1] for leaf in range(2, n)]
    tree = Tree.from_scipy(merges)
    assert len(tree.path(0)) == n
    cut = tree.cut(4)
    sizes = (cut.stop - cut.start)[cut.path(0)]
    np.testing.assert_allclose(sizes, [10_000, 1000, 100, 10, 1], atol=1)


def test_bad_arguments_are_explained():
    tree = Tree.from_scipy([[0, 1, 1, 2]])
    with pytest.raises(InputError, match="from 0 to 2"):
        tree.path(-1)
