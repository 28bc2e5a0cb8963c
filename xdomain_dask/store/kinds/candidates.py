"""All that can be an answer in a domain, as counting alone finds it.

The candidates are the domain's terms, followed by the *added* ones: case variants such as "Key"
beside "key", and phrases that are no terms. Added candidates have their contexts here.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from xdomain_dask.store.arrays import StoredSparse
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.contexts import Weights, write_weights
from xdomain_dask.store.kinds.index import write_narrow
from xdomain_dask.store.writer import Part

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The case of a candidate that stands for its spelling in every letter case.
ANY_CASE = -1


@dataclass(frozen=True)
class StoredCandidates:
    artifact: Artifact

    @staticmethod
    def write_table(part: Part, columns: Mapping[str, Any]) -> None:
        """A row for each candidate. A term has no ``spelling`` or ``written`` here."""
        part.table("candidates", pa.table(columns))

    @staticmethod
    def write_contexts(part: Part, channel: str, contexts: csr_array) -> None:
        """``contexts`` has a row for each added candidate."""
        write_weights(part, channel, contexts.T.tocsr())

    @staticmethod
    def write_postings(part: Part, postings: csr_array) -> None:
        """Each added candidate's uses in each article."""
        write_narrow(part, "postings", postings)

    @cached_property
    def table(self) -> pa.Table:
        return self.artifact.table("candidates")

    def contexts(self, channel: str) -> Weights:
        """(contexts, added candidates)."""
        return Weights(self.artifact, channel)

    @cached_property
    def postings(self) -> StoredSparse:
        return self.artifact.sparse("postings")
