"""A domain's articles in input order: their headings, and where their text is kept."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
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

    def __len__(self) -> int:
        return int(self.artifact.info["articles"])

    @cached_property
    def headings(self) -> pa.Table:
        """The id, date, title and number of tokens of each article."""
        return self.artifact.table("headings")

    def column(self, name: str) -> pa.ChunkedArray:
        """One column of the headings, which is not kept in memory."""
        return self.artifact.table("headings", [name])[0]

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
            lambda found: found[0].bodies(found[1]),
            list(self.by_shard(wanted)),
        )
        chosen = pa.array(wanted, pa.int64())
        headings = self.headings.select(["id", "date", "title"]).take(chosen).to_pylist()
        found = {
            position: heading | body
            for position, heading, body in zip(
                wanted, headings, (body for shard in bodies for body in shard), strict=True
            )
        }
        return [found[position] for position in positions]

    def fields(self) -> Iterator[dict[str, Any]]:
        """Every article's other fields, in order."""
        for shard, rows in self.by_shard(np.arange(len(self))):
            yield from shard.fields(rows)


def rejected_records(contents: Contents) -> Iterator[dict[str, Any]]:
    """The source, line, reason and detail of every record that was set aside."""
    lines_before = {}
    for number, before in enumerate(contents.snapshot.corpus.get("lines_before", [])):
        piece = contents.get("shards", str(number))
        lines_before[piece.folder] = before
        for record in read_rejected(piece):
            yield {**record, "line": record["line"] + before}
    for domain in contents.snapshot.domains:
        if contents.has("catalog", domain) and contents.get("catalog", domain).info["dropped"]:
            catalog = Catalog(contents.get("catalog", domain))
            for shard, rows in catalog.grouped(catalog.artifact.array("dropped").read()):
                for heading in shard.headings().take(rows).to_pylist():
                    yield {
                        "source": heading["source"],
                        "line": heading["line"] + lines_before[shard.artifact.folder],
                        "reason": "exact reprint",
                        "detail": heading["id"] or "",
                    }
