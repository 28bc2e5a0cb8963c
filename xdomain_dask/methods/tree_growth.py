"""Extending a tree of the most frequent terms to a whole vocabulary, in linear time.

An exact tree costs the square of the vocabulary. A cluster's map depends only on its anchors,
which are frequent terms, so it is enough for a rare term to join its nearest frequent one.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.tree import Tree

# The similarities of this many rare terms to 25,000 frequent ones take 50 MB.
_TERMS_PER_BLOCK = 512


def attach_rare_terms(tree: Tree, vectors: NDArray[np.float32]) -> Tree:
    """A tree of all ``vectors``, from a ``tree`` of the first ones.

    Each of its leaves forms a new cluster, of height 0, with the other terms that are nearest to
    it by cosine. All the clusters that it had keep their shape.

    >>> vectors = np.float32([[1, 0], [0, 1], [1, 5], [1, 9]])
    >>> grown = attach_rare_terms(Tree.from_scipy([[0, 1, 1, 2]]), vectors)
    >>> [sorted(grown.leaves(node).tolist()) for node in grown.path(2)]
    [[0, 1, 2, 3], [1, 2, 3], [2]]
    """
    frequent, terms = tree.n_leaves, len(vectors)
    if frequent == terms:
        return tree
    targets = unit_rows(vectors[:frequent]).T
    blocks = np.split(vectors, range(frequent, terms, _TERMS_PER_BLOCK))[1:]
    nearest = np.concatenate([(block @ targets).argmax(axis=1) for block in blocks])
    hosts, cluster_of_rare = np.unique(nearest, return_inverse=True)

    # The nodes are the leaves, then one new cluster for each host, then the tree's own clusters.
    above = np.where(tree.parent < 0, -1, tree.parent + terms + len(hosts) - frequent)
    of_frequent = above[:frequent].copy()
    of_frequent[hosts] = terms + np.arange(len(hosts))
    parent = np.concatenate([of_frequent, terms + cluster_of_rare, above[hosts], above[frequent:]])
    return Tree.from_parents(
        parent, np.append(np.zeros(terms + len(hosts)), tree.height[frequent:])
    )
