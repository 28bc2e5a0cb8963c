"""A hierarchy of clusters, held in a few flat arrays.

Single linkage makes chains thousands of levels deep, so nothing here recurses or stores a path.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.errors import InputError


@dataclass(frozen=True, eq=False)
class Tree:
    """Clusters over ``n`` terms. ``Tree(**tree.to_arrays())`` rebuilds one.

    As in SciPy, nodes ``0 .. n-1`` are the leaves, every node comes before its parent, and the
    root is last. A node may have more than two children.

    Attributes
    ----------
    parent : (nodes,) int32
        Each node's parent; -1 for the root.
    depth : (nodes,) int32
        Hops to the root: the paper's ``L``.
    height : (nodes,) float64
        The distance at which the node was formed; 0 for a leaf.
    order : (n,) int32
        The leaves, arranged so that every cluster is a slice.
    start, stop : (nodes,) int32
        Node ``k`` holds the leaves ``order[start[k]:stop[k]]``.

    Examples
    --------
    >>> tree = Tree.from_scipy([[0, 2, 0.1, 2], [1, 3, 0.5, 3]])
    >>> tree.path(2).tolist()
    [4, 3, 2]
    >>> tree.leaves(3).tolist()
    [0, 2]
    """

    parent: NDArray[np.int32]
    depth: NDArray[np.int32]
    height: NDArray[np.float64]
    order: NDArray[np.int32]
    start: NDArray[np.int32]
    stop: NDArray[np.int32]

    @classmethod
    def from_parents(cls, parent: ArrayLike, height: ArrayLike) -> Tree:
        """Complete a tree from each node's parent and height, both of shape (nodes,)."""
        parent = np.asarray(parent, dtype=np.int32)
        height = np.asarray(height, dtype=np.float64)
        n_leaves = len(parent) - len(np.unique(parent[:-1]))
        above = parent.tolist()
        root = len(above) - 1
        size = [1] * n_leaves + [0] * (len(above) - n_leaves)
        start = [0] * len(above)
        depth = [0] * len(above)
        for node in range(root):
            start[node] = size[above[node]]  # for now, counted from the parent's start
            size[above[node]] += size[node]
        for node in reversed(range(root)):
            start[node] += start[above[node]]
            depth[node] = depth[above[node]] + 1
        starts = np.array(start, dtype=np.int32)
        return cls(
            parent=parent,
            depth=np.array(depth, dtype=np.int32),
            height=height,
            order=np.argsort(starts[:n_leaves]).astype(np.int32),
            start=starts,
            stop=starts + np.array(size, dtype=np.int32),
        )

    @classmethod
    def from_scipy(cls, merges: ArrayLike) -> Tree:
        """Read a SciPy linkage matrix of shape (n - 1, 4)."""
        merges = np.asarray(merges, dtype=np.float64).reshape(-1, 4)
        n_leaves = len(merges) + 1
        parent = np.full(2 * n_leaves - 1, -1)
        parent[merges[:, :2].astype(np.intp)] = np.arange(n_leaves, len(parent))[:, None]
        return cls.from_parents(parent, np.concatenate([np.zeros(n_leaves), merges[:, 2]]))

    @property
    def n_leaves(self) -> int:
        return len(self.order)

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @property
    def root(self) -> int:
        return self.n_nodes - 1

    def leaves(self, node: int) -> NDArray[np.int32]:
        """The terms in a cluster."""
        return self.order[self.start[node] : self.stop[node]]

    def path(self, node: int) -> NDArray[np.int32]:
        """The nodes from the root down to ``node`` (a leaf or a cluster), both included."""
        if not 0 <= node < self.n_nodes:
            raise InputError(f"The tree has no cluster {node}. Choose one from 0 to {self.root}.")
        path = np.empty(self.depth[node] + 1, dtype=np.int32)
        for level in reversed(range(len(path))):
            path[level] = node
            node = self.parent[node]
        return path

    def cut(self, max_levels: int) -> Tree:
        """A tree in which no leaf is more than ``max_levels`` hops from the root.

        Cluster sizes are divided into ``max_levels`` bands of equal ratio, and each path keeps its
        largest cluster of every band. Keeping the top levels instead would spend them all on the
        outliers that a chain sheds first. A tree that already fits is returned as it is.
        """
        if self.depth.max() <= max_levels:
            return self
        shrinkage = np.log(self.n_leaves / (self.stop - self.start)) / np.log(self.n_leaves)
        band = np.floor(max_levels * shrinkage)
        kept = band != band[self.parent]
        kept[: self.n_leaves] = kept[self.root] = True
        parent = (np.cumsum(kept) - 1)[self.nearest_marked(kept)[self.parent[kept]]]
        parent[-1] = -1
        return Tree.from_parents(parent, self.height[kept])

    def nearest_marked(self, marked: NDArray[np.bool_]) -> NDArray[np.intp]:
        """For each node, itself if marked, else its nearest marked ancestor, else the root."""
        nearest = np.where(marked, np.arange(self.n_nodes), self.parent)
        nearest[self.root] = self.root
        for _ in range(int(self.depth.max()).bit_length()):  # each pass doubles the reach
            nearest = nearest[nearest]
        return nearest

    def to_arrays(self) -> dict[str, NDArray]:
        """The flat arrays, by the names that the constructor takes."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_scipy(self) -> NDArray[np.float64]:
        """The SciPy linkage matrix, of shape (n - 1, 4).

        A node with many children becomes a run of merges at one height.
        """
        merges: list[tuple[int, int, float, int]] = []
        scipy_id = list(range(self.n_leaves)) + [-1] * (self.n_nodes - self.n_leaves)
        for child in np.argsort(self.parent[:-1], kind="stable").tolist():
            node = self.parent[child]
            if scipy_id[node] < 0:
                scipy_id[node] = scipy_id[child]
                continue
            low, high = sorted((scipy_id[node], scipy_id[child]))
            scipy_id[node] = self.n_leaves + len(merges)
            merges.append((low, high, self.height[node], self.stop[child] - self.start[node]))
        return np.array(merges, dtype=np.float64).reshape(-1, 4)
