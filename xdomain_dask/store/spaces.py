"""Stored vectors, trees and maps, as the arrays that the methods take."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.methods.maps import prepare, unit_rows
from xdomain_dask.methods.tree import Tree
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact


def read_space(embeddings: Artifact, *, prepared: bool) -> NDArray[np.float32]:
    """A domain's vectors: as trained, or scaled, centred and scaled again."""
    vectors = embeddings.array("vectors").read()
    return prepare(vectors) if prepared else vectors


def read_tree(hierarchy: Artifact) -> Tree:
    return Tree(**{field.name: hierarchy.array(field.name).read() for field in fields(Tree)})


@dataclass(frozen=True)
class Mapping:
    """One bridge's anchors, matrices and mapped vectors."""

    artifact: Artifact

    @property
    def prepared(self) -> bool:
        return bool(self.artifact.info["prepared"])

    @cached_property
    def anchors(self) -> NDArray[np.int32]:
        """Rows of (base id, target id)."""
        return self.artifact.array("anchors").read()

    @cached_property
    def mapped(self) -> StoredArray:
        """Each base term in the target's space: the mean over its clusters, not of unit length."""
        return self.artifact.array("mapped")

    @cached_property
    def clusters(self) -> NDArray[np.int32]:
        """The cluster of each stored matrix. The first is the root, whose map is the global one."""
        return self.artifact.array("clusters").read()

    @cached_property
    def matrices(self) -> StoredArray:
        return self.artifact.array("matrices")

    def map_globally(self, vectors: ArrayLike) -> NDArray[np.float32]:
        """Base vectors, as trained, under the global map and of unit length."""
        if self.prepared:
            vectors = unit_rows(vectors) - self._centre
        return unit_rows(vectors @ self.matrices.take([0])[0].T)

    @cached_property
    def _centre(self) -> NDArray[np.float32]:
        return self.artifact.array("centre").read()
