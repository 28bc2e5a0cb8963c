"""What one piece of input gave: each domain's articles and tokens, and the records set aside."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.writer import Part
from xdomain_dask.text.encoding import Encoded


def write_ragged(part: Part, name: str, codes: NDArray[Any], offsets: NDArray[np.integer]) -> None:
    """One row of ``codes`` for each article."""
    table = pa.table({"codes": pa.ListArray.from_arrays(offsets.astype(np.int32), codes)})
    # The high bytes are mostly zero, so apart they pack smaller and several times as fast.
    part.table(name, table, use_byte_stream_split=["codes.list.element"])


def ragged_arrays(table: pa.Table) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The codes and offsets that :func:`write_ragged` was given."""
    codes = table["codes"].combine_chunks()
    return codes.values.to_numpy(), codes.offsets.to_numpy().astype(np.int64)


@dataclass(frozen=True)
class Shard:
    """The articles that one batch of input gave to one domain."""

    artifact: Artifact
    name: str

    @staticmethod
    def write(
        part: Part, name: str, *, headings: pa.Table, bodies: pa.Table, tokens: Encoded
    ) -> None:
        """``headings`` has id, date, title, source, line, tokens, hash; ``bodies`` text, fields."""
        import pyarrow.compute as pc

        part.table(f"{name}.headings", headings)
        sizes = np.sum([pc.binary_length(column).to_numpy() for column in bodies.columns], axis=0)
        part.grouped_table(f"{name}.bodies", bodies, sizes)
        write_ragged(part, f"{name}.tokens", tokens.codes, tokens.offsets)
        part.table(f"{name}.forms", tokens.count_forms())

    def headings(self, columns: Sequence[str] | None = None) -> pa.Table:
        return self._table("headings", columns)

    def bodies(self, rows: NDArray[np.integer]) -> list[dict[str, Any]]:
        """The ``text`` and the other ``fields`` of the articles in ``rows``."""
        found = self.artifact.grouped_table(f"{self.name}.bodies").take(rows)
        return [{"text": body["text"], "fields": json.loads(body["fields"])} for body in found]

    def fields(self, rows: NDArray[np.integer]) -> Iterator[dict[str, Any]]:
        return map(json.loads, self._table("bodies", ["fields"])[0].take(rows).to_pylist())

    def form_counts(self) -> pa.Table:
        return self._table("forms")

    def tokens(self) -> Encoded:
        forms = self._table("forms", ["form"])["form"].combine_chunks()
        return Encoded(forms, *ragged_arrays(self._table("tokens")))

    def _table(self, which: str, columns: Sequence[str] | None = None) -> pa.Table:
        return self.artifact.table(f"{self.name}.{which}", columns)


def open_shards(objects: Objects, listed: list[list[str]]) -> list[Shard]:
    """Shards from their [folder, checksum, name]. Those of one folder share its manifest."""
    sources = {folder: Artifact(objects, folder, checksum) for folder, checksum, _ in listed}
    return [Shard(sources[folder], name) for folder, _, name in listed]


def write_rejected(part: Part, batch: int, records: list[Json]) -> str:
    """Returns the name to list under ``rejected_tables`` in the piece's figures."""
    part.table(name := f"{batch}.rejected", pa.Table.from_pylist(records))
    return name


def read_rejected(piece: Artifact) -> Iterator[Json]:
    """The records set aside, with lines counted from the piece's start."""
    order = [("source", "ascending"), ("line", "ascending")]
    for name in piece.info["rejected_tables"]:
        yield from piece.table(name).sort_by(order).to_pylist()
