"""A domain's articles in input order: their headings, and where their text is kept."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.edits import with_fields
from xdomain_dask.store.kinds.shards import Shard, open_shards, read_rejected
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part


@dataclass(frozen=True)
class Catalog:
    """The articles that a domain keeps, in input order. A *position* counts them from 0."""

    artifact: Artifact

    @staticmethod
    def write(
        part: Part, headings: pa.Table, places: NDArray[np.int32], dropped: NDArray[np.int32]
    ) -> None:
        """``places`` and ``dropped`` are rows of (shard number, row): articles and reprints."""
        part.table("headings", headings)
        part.array("places", places)
        if len(dropped):
            part.array("dropped", dropped)

    @staticmethod
    def write_keys(part: Part, text: pa.ChunkedArray, heading: NDArray[np.uint64]) -> None:
        part.table("keys", pa.table({"text": text, "heading": heading}))

    @staticmethod
    def write_added(part: Part, fields: list[str]) -> None:
        """The fields that ``annotate`` has added to each article, as JSON."""
        part.table("added", pa.table({"fields": fields}))

    def __len__(self) -> int:
        return int(self.artifact.info["articles"])

    @cached_property
    def headings(self) -> pa.Table:
        """The id, date, title and number of tokens of each article."""
        return self.artifact.table("headings")

    def column(self, name: str) -> pa.ChunkedArray:
        """One column of the headings, which is not kept in memory."""
        return self.artifact.table("headings", [name])[0]

    def keys(self) -> pd.DataFrame:
        """Each article's ``id``, and checksums of its ``text`` and of its ``heading``."""
        return self.artifact.table("keys").append_column("id", self.column("id")).to_pandas()

    @cached_property
    def places(self) -> StoredArray:
        """Each article's (shard number, row)."""
        return self.artifact.array("places")

    @cached_property
    def shards(self) -> list[Shard]:
        return open_shards(self.artifact.objects, self.artifact.info["shards"])

    def position_of(self, article_id: str) -> int | None:
        import pyarrow.compute as pc

        position = pc.index(self.headings["id"], article_id).as_py()
        return None if position < 0 else position

    def by_shard(self, positions: ArrayLike) -> Iterator[tuple[Shard, NDArray[np.int32]]]:
        """The shards that hold the articles at ascending ``positions``, each with their rows."""
        return self.grouped(self.places.take(positions))

    def grouped(self, places: NDArray[np.int32]) -> Iterator[tuple[Shard, NDArray[np.int32]]]:
        """Rows of (shard number, row) as each shard with its rows."""
        for number in np.unique(places[:, 0]):
            yield self.shards[number], places[places[:, 0] == number, 1]

    def articles(self, positions: Sequence[int]) -> list[dict[str, Any]]:
        """The id, date, title, text and other fields of the articles at ``positions``."""
        wanted = sorted(set(positions))
        bodies = self.artifact.objects.each(
            lambda group: group[0].bodies(group[1]),
            list(self.by_shard(wanted)),
        )
        chosen = pa.array(wanted, pa.int64())
        headings = self.headings.select(["id", "date", "title"]).take(chosen).to_pylist()
        articles = {
            position: heading | body | {"fields": self._with_added(body["fields"], position)}
            for position, heading, body in zip(wanted, headings, chain(*bodies), strict=True)
        }
        return [articles[position] for position in positions]

    def fields(self, positions: ArrayLike | None = None) -> Iterator[dict[str, Any]]:
        """The other fields of every article, or of those at ascending ``positions``."""
        chosen = np.arange(len(self)) if positions is None else np.asarray(positions)
        stored = (shard.fields(rows) for shard, rows in self.by_shard(chosen))
        return map(self._with_added, chain.from_iterable(stored), chosen.tolist())

    def reprints(self) -> Iterator[tuple[Shard, NDArray[np.int32]]]:
        """The shards and rows of the exact reprints that ``--drop-reprints`` left out."""
        if self.artifact.info["dropped"]:
            yield from self.grouped(self.artifact.array("dropped").read())

    def _with_added(self, fields: dict[str, Any], position: int) -> dict[str, Any]:
        if not self.artifact.info["annotated"]:
            return fields
        return with_fields(fields, json.loads(self._added[position].as_py()))

    @cached_property
    def _added(self) -> pa.ChunkedArray:
        return self.artifact.table("added")["fields"]


def rejected_records(contents: Contents, first_piece: int = 0) -> Iterator[dict[str, Any]]:
    """The source, line, reason and detail of every record that was set aside."""
    pieces = contents.all("shards")
    lines = contents.snapshot.corpus.get("lines_before", [])
    lines_before = {piece.folder: before for piece, before in zip(pieces, lines, strict=True)}
    for piece in pieces[first_piece:]:
        for record in read_rejected(piece):
            yield {**record, "line": record["line"] + lines_before[piece.folder]}
    for catalog in contents.all("catalog"):
        for shard, rows in Catalog(catalog).reprints():
            for heading in shard.headings().take(rows).to_pylist():
                yield {
                    "source": heading["source"],
                    "line": heading["line"] + lines_before[shard.artifact.folder],
                    "reason": "exact reprint",
                    "detail": heading["id"] or "",
                }
