"""What one piece of input gave: each domain's articles and tokens, and the records set aside."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.inputs.records import Article
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.writer import Part
from xdomain_dask.text.encoding import TAGS, Encoded


def write_ragged(
    part: Part, name: str, codes: NDArray[Any], offsets: NDArray[np.integer], **options: Any
) -> None:
    """One column: the codes, and then the offsets of the articles, whose last is the codes' number.

    A Parquet column of lists would take several times as long to read.
    """
    values = np.concatenate([codes, offsets], dtype=np.int32, casting="same_kind")
    table = pa.table([values], pa.schema([pa.field("codes", pa.int32(), nullable=False)]))
    part.table(name, table, write_batch_size=1 << 16, **options)


def ragged_arrays(table: pa.Table) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The codes and offsets that :func:`write_ragged` was given."""
    values = table["codes"].to_numpy()
    return values[: values[-1]], values[values[-1] :].astype(np.int64)


@dataclass(frozen=True)
class Shard:
    """The articles that one batch of input gave to one domain."""

    artifact: Artifact
    name: str

    @staticmethod
    def write(
        part: Part,
        name: str,
        *,
        headings: pa.Table,
        bodies: pa.Table,
        tokens: Encoded,
        tags: Mapping[str, pa.Array],
    ) -> None:
        """Each argument has a row for each article.

        ``headings`` has id, date, title, source, line, tokens, hash and text_hash.
        ``bodies`` has text, and as JSON fields and markup. ``tags`` are the turns and the lemmas.
        """
        import pyarrow.compute as pc

        part.table(f"{name}.headings", headings)
        sizes = np.sum([pc.binary_length(column).to_numpy() for column in bodies.columns], axis=0)
        part.grouped_table(f"{name}.bodies", bodies, sizes)
        write_ragged(part, f"{name}.tokens", tokens.codes, tokens.offsets, compression_level=3)
        part.table(f"{name}.forms", tokens.count_forms())
        for kind, lists in tags.items():
            if len(lists.flatten()):
                part.table(f"{name}.{kind}", pa.table({kind: lists}))

    def headings(self, columns: Sequence[str] | None = None) -> pa.Table:
        return self._table("headings", columns)

    def bodies(self, rows: NDArray[np.integer]) -> list[dict[str, Any]]:
        """The ``text``, other ``fields``, and marked-up ``turns`` and ``lemmas`` in ``rows``."""
        return [
            {
                "text": body["text"],
                "fields": json.loads(body["fields"]),
                "turns": None,
                "lemmas": None,
            }
            | json.loads(body.get("markup", "{}"))
            for body in self.artifact.grouped_table(f"{self.name}.bodies").take(rows)
        ]

    def articles(self) -> list[Article]:
        """The articles as they were read, but for their place, which their domain names."""
        headings = self.headings(["id", "date", "title", "source", "line"]).to_pylist()
        bodies = self.bodies(np.arange(len(headings)))
        return [
            Article(**heading, **body, place=None)
            for heading, body in zip(headings, bodies, strict=True)
        ]

    def tags(self, kind: str, rows: NDArray[np.integer]) -> pa.Array:
        """The ``turns`` or the ``lemmas`` of the articles in ``rows``."""
        if f"{self.name}.{kind}.parquet" not in self.artifact.listed:
            return pa.array([[]] * len(rows), TAGS)
        return self._table(kind)[kind].combine_chunks().take(rows).cast(TAGS)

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
