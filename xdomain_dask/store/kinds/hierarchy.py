"""The tree of clusters over a domain's terms."""

from __future__ import annotations

from dataclasses import fields

from xdomain_dask.methods.tree import Tree
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.writer import Part


def write_tree(part: Part, tree: Tree) -> Json:
    for name, values in tree.to_arrays().items():
        part.array(name, values, compression="shuffle")
    return {"terms": tree.n_leaves, "mean_depth": float(tree.depth[: tree.n_leaves].mean())}


def read_tree(hierarchy: Artifact) -> Tree:
    return Tree(**{field.name: hierarchy.array(field.name).read() for field in fields(Tree)})
