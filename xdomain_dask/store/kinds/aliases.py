"""What a domain's terms stand for: which are one thing, and which spelling is two words.

An *entry* is a term, or after all the terms a *reading*: a word in one letter case, such as "Key",
that is used otherwise than the same word in another.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.writer import Part

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Answers from a domain with fewer words than this are mostly noise.
TRUSTED_TOKENS = 250_000


class CaseVariant(NamedTuple):
    """``entry`` is the term itself where this reading has nearly all of its uses."""

    term: int
    case: int
    written: str
    uses: int
    articles: int
    entry: int


class CaseVariantContexts(NamedTuple):
    """The weights of the readings that have entries of their own, sorted by context."""

    contexts: NDArray[np.int32]
    rows: NDArray[np.int32]
    weights: NDArray[np.float32]


@dataclass(frozen=True)
class AliasGroups:
    artifact: Artifact

    @staticmethod
    def write_readings(
        part: Part,
        readings: Sequence[CaseVariant],
        contexts: Mapping[str, csr_array],
        vectors: NDArray[np.float32],
    ) -> None:
        """``contexts`` and ``vectors`` have a row for each entry after the terms."""
        columns: dict[str, list] = {
            name: [[getattr(reading, name) for reading in readings]] for name in CaseVariant._fields
        }
        for channel, matrix in contexts.items():
            entries = matrix.T.tocsr().tocoo()
            arrays = *(each.astype(np.int32) for each in entries.coords), entries.data
            for name, values in zip(CaseVariantContexts._fields, arrays, strict=True):
                columns[f"{channel} {name}"] = [values]
        # One row of lists, so that a question needs one request.
        part.table("readings", pa.table(columns | {"vectors": [vectors.ravel()]}))

    @staticmethod
    def write_groups(
        part: Part, heads: NDArray[np.int32], names: Mapping[int, str], headings: NDArray[np.bool_]
    ) -> None:
        shown = pa.array([names.get(entry) for entry in range(len(heads))], pa.string())
        part.table("groups", pa.table({"head": heads, "name": shown, "heading": headings}))

    @staticmethod
    def senses_record(counts: NDArray[np.integer]) -> Json:
        """The figures of the part "senses". Few terms have several, so the manifest holds them."""
        return {str(term): int(counts[term]) for term in np.flatnonzero(counts > 1)}

    @cached_property
    def readings(self) -> dict[int, list[CaseVariant]]:
        """For each term that has several, the commonest first."""
        found: dict[int, list[CaseVariant]] = {}
        for row in zip(*(self._readings[n][0].as_py() for n in CaseVariant._fields), strict=True):
            found.setdefault(row[0], []).append(CaseVariant(*row))
        return found

    @cached_property
    def added(self) -> list[CaseVariant]:
        """The readings that are entries of their own, in order."""
        return [r for own in self.readings.values() for r in own if r.entry != r.term]

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """Of :attr:`added`, flat."""
        return self._list("vectors")

    def contexts(self, channel: str) -> CaseVariantContexts:
        return CaseVariantContexts(
            *(self._list(f"{channel} {n}") for n in CaseVariantContexts._fields)
        )

    @cached_property
    def heads(self) -> NDArray[np.int32]:
        """For each entry, the most frequent of those that are the same thing."""
        return self._groups["head"].to_numpy()

    @cached_property
    def headings(self) -> NDArray[np.intp]:
        """The entries that are hardly used outside headings and speakers' labels."""
        return np.flatnonzero(self._groups["heading"].to_numpy())

    def members(self, head: int) -> list[int]:
        """The entries of one thing, its head first."""
        return self._members.get(head) or [head]

    def large_senses(self, term: int) -> int:
        return self.artifact.part_info("senses").get(str(term), 1)

    def name(self, head: int) -> str | None:
        """The thing's whole name, unless that is how its head is written."""
        return self._names[head].as_py()

    @cached_property
    def _members(self) -> dict[int, list[int]]:
        joined = np.flatnonzero(self.heads != np.arange(len(self.heads)))
        members: dict[int, list[int]] = {}
        for entry, head in zip(joined.tolist(), self.heads[joined].tolist(), strict=True):
            members.setdefault(head, [head]).append(entry)
        return members

    @cached_property
    def _names(self) -> pa.Array:
        return self._groups["name"].combine_chunks()

    @cached_property
    def _groups(self) -> pa.Table:
        return self.artifact.table("groups")

    @cached_property
    def _readings(self) -> pa.Table:
        return self.artifact.table("readings")

    def _list(self, name: str) -> NDArray:
        return self._readings[name][0].values.to_numpy()
