"""What a domain's trained vectors add to its candidates: more aliases, vectors and senses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.writer import Part


@dataclass(frozen=True)
class AliasGroups:
    artifact: Artifact

    @staticmethod
    def write(part: Part, groups: Mapping[str, Any], vectors: NDArray[np.float32]) -> None:
        """``groups`` replace the candidates' columns of these names. ``vectors`` are the added."""
        part.table("groups", pa.table(groups))
        part.array("vectors", vectors.astype(np.float16))

    @staticmethod
    def senses_record(counts: Mapping[int, int]) -> Json:
        """The figures for the manifest, which can hold them since few terms have several."""
        return {"senses": {str(term): count for term, count in counts.items() if count > 1}}

    @cached_property
    def table(self) -> pa.Table:
        return self.artifact.table("groups")

    def read_vectors(self) -> NDArray[np.float32]:
        return self.artifact.array("vectors").read().astype(np.float32)

    def large_senses(self, term: int) -> int:
        return self.artifact.info["senses"].get(str(term), 1)
