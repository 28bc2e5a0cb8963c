"""What a domain's trained vectors add to its candidates: more aliases, vectors and senses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.writer import Part


@dataclass(frozen=True)
class AliasGroups:
    artifact: Artifact

    @staticmethod
    def write(part: Part, groups: Mapping[str, Any], vectors: NDArray[np.float32]) -> None:
        """``groups`` replace the candidates' columns of these names. ``vectors`` are all of theirs.

        One byte a value moves a cosine by about 0.001, and a question reads a quarter as much.
        """
        part.table("groups", pa.table(groups))
        largest = np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-9)
        part.array("vectors", np.rint(127 * vectors / largest).astype(np.int8))

    @staticmethod
    def senses_record(counts: Mapping[int, int]) -> Json:
        """The figures for the manifest, which can hold them since few terms have several."""
        return {"senses": {str(term): count for term, count in counts.items() if count > 1}}

    @cached_property
    def table(self) -> pa.Table:
        return self.artifact.table("groups")

    def vectors(self, candidates: NDArray[np.integer] | None = None) -> NDArray[np.float32]:
        """Of unit length, in the space that maps lead into: some candidates', or else all."""
        stored = self._vectors.read() if candidates is None else self._vectors.take(candidates)
        return unit_rows(stored.astype(np.float32))

    @cached_property
    def _vectors(self) -> StoredArray:
        return self.artifact.array("vectors")

    def large_senses(self, term: int) -> int:
        return self.artifact.info["senses"].get(str(term), 1)
