"""A domain's candidates, and which of them are aliases of each other.

The candidates are the domain's terms, followed by the *added* ones: case variants such as "Key"
beside "key", and phrases that are no terms. Added candidates have contexts and vectors here.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.arrays import StoredSparse
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.contexts import Weights, write_weights
from xdomain_dask.store.kinds.index import write_narrow
from xdomain_dask.store.writer import Part

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The case of a candidate that stands for its spelling in every letter case.
ANY_CASE = -1


@dataclass(frozen=True)
class AliasGroups:
    artifact: Artifact

    @staticmethod
    def write_candidates(part: Part, columns: Mapping[str, Any]) -> None:
        """A row for each candidate. A term has no ``spelling`` or ``written`` here."""
        part.table("candidates", pa.table(columns))

    @staticmethod
    def write_added(
        part: Part,
        contexts: Mapping[str, csr_array],
        vectors: NDArray[np.float32],
        postings: csr_array,
    ) -> None:
        """Each has a row for each added candidate. ``postings`` counts its uses in each article."""
        for channel, matrix in contexts.items():
            write_weights(part, channel, matrix.T.tocsr())
        part.array("vectors", vectors.astype(np.float16))
        write_narrow(part, "postings", postings)

    @staticmethod
    def senses_record(counts: NDArray[np.integer]) -> Json:
        """The figures of the part "senses". Few terms have several, so the manifest holds them."""
        return {str(term): int(counts[term]) for term in np.flatnonzero(counts > 1)}

    def column(self, name: str) -> NDArray[Any]:
        return self._candidates[name].to_numpy()

    def read_vectors(self) -> NDArray[np.float32]:
        return self.artifact.array("vectors").read().astype(np.float32)

    def contexts(self, channel: str) -> Weights:
        """(contexts, added candidates)."""
        return Weights(self.artifact, channel)

    @cached_property
    def postings(self) -> StoredSparse:
        return self.artifact.sparse("postings")

    def large_senses(self, term: int) -> int:
        return self.artifact.part_info("senses").get(str(term), 1)

    @cached_property
    def _candidates(self) -> pa.Table:
        return self.artifact.table("candidates")
