"""A bridge's anchors, its clusters' matrices, and each base term's mapped vector."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.methods.cluster_maps import MapRule
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import checksum, to_json
from xdomain_dask.store.writer import Part


class Maps(NamedTuple):
    """``centre`` is the mean of the base's vectors at unit length."""

    mapped: NDArray[np.floating]
    clusters: NDArray[np.int32]
    matrices: NDArray[np.float32]
    centre: NDArray[np.float32]


def narrowed(mapped: NDArray[np.float32]) -> NDArray[np.float16]:
    """Mapped vectors are no longer than 1, so a cosine moves by less than 0.0005."""
    return mapped.astype(np.float16)


class Mapping:
    """One bridge's anchors, matrices and mapped vectors."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact

    @staticmethod
    def write_anchors(part: Part, anchors: NDArray[np.int32]) -> None:
        part.array("anchors", anchors)

    @staticmethod
    def write(part: Part, maps: Maps) -> None:
        for name, values in maps._asdict().items():
            part.array(name, values)

    @property
    def prepared(self) -> bool:
        return bool(self.artifact.info["prepared"])

    @property
    def rule(self) -> MapRule:
        return MapRule(**self.artifact.info["rule"])

    @cached_property
    def anchors_checksum(self) -> str:
        """Of the pairs as the user gave them."""
        return self.artifact.plan["anchors"]

    @property
    def has_own_anchors(self) -> bool:
        return self.anchors_checksum != checksum(to_json(None))

    @cached_property
    def anchors(self) -> NDArray[np.int32]:
        """Rows of (base id, target id)."""
        return self.artifact.array("anchors").read()

    @cached_property
    def mapped(self) -> _Widened:
        """Each base term in the target's space: the mean over its clusters, not of unit length."""
        return _Widened(self.artifact.array("mapped"))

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


@dataclass(frozen=True)
class _Widened:
    stored: StoredArray

    def read(self) -> NDArray[np.float32]:
        return self.stored.read().astype(np.float32, copy=False)

    def take(self, rows: ArrayLike) -> NDArray[np.float32]:
        return self.stored.take(rows).astype(np.float32, copy=False)
