"""A domain's articles as they were read: text, fields and tokens, by position in the domain."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.draft import Part
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents
from xdomain_dask.text.encoding import Encoded


def ragged_table(values: NDArray[Any], offsets: NDArray[np.integer]) -> pa.Table:
    """One row of ``codes`` for each article."""
    return pa.table({"codes": pa.ListArray.from_arrays(offsets.astype(np.int32), values)})


def ragged_arrays(table: pa.Table) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The inverse of :func:`ragged_table`."""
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
        part.table(f"{name}.headings", headings)
        part.table(f"{name}.bodies", bodies)
        part.table(f"{name}.tokens", ragged_table(tokens.codes, tokens.offsets))
        part.table(f"{name}.forms", tokens.count_forms())

    def table(self, which: str, columns: Sequence[str] | None = None) -> pa.Table:
        return self.artifact.table(f"{self.name}.{which}", columns)

    def tokens(self) -> Encoded:
        forms = self.table("forms", ["form"])["form"].combine_chunks()
        return Encoded(forms, *ragged_arrays(self.table("tokens")))


def open_shards(objects: Objects, listed: list[list[str]]) -> list[Shard]:
    """Shards from their [folder, checksum, name]. Those of one folder share its manifest."""
    sources = {folder: Artifact(objects, folder, checksum) for folder, checksum, _ in listed}
    return [Shard(sources[folder], name) for folder, _, name in listed]


@dataclass(frozen=True)
class Catalog:
    """The articles that a domain keeps, in input order. A *position* counts them from 0."""

    artifact: Artifact

    def __len__(self) -> int:
        return int(self.artifact.info["articles"])

    @cached_property
    def headings(self) -> pa.Table:
        """The id, date, title and number of tokens of each article."""
        return self.artifact.table("headings")

    @cached_property
    def shards(self) -> list[Shard]:
        return open_shards(self.artifact.objects, self.artifact.info["shards"])

    def position_of(self, article_id: str) -> int | None:
        import pyarrow.compute as pc

        position = pc.index(self.headings["id"], article_id).as_py()
        return None if position < 0 else position

    def by_shard(self, positions: ArrayLike) -> Iterator[tuple[Shard, NDArray[np.int32]]]:
        """The shards that hold the articles at ascending ``positions``, each with their rows."""
        return self.grouped(self.artifact.array("places").take(positions))

    def grouped(self, places: NDArray[np.int32]) -> Iterator[tuple[Shard, NDArray[np.int32]]]:
        """Rows of (shard number, row) as each shard with its rows."""
        for number in np.unique(places[:, 0]):
            yield self.shards[number], places[places[:, 0] == number, 1]

    def articles(self, positions: Sequence[int]) -> list[dict[str, Any]]:
        """The id, date, title, text and other fields of the articles at ``positions``."""
        wanted = sorted(set(positions))
        bodies = self.artifact.objects.each(
            lambda found: found[0].table("bodies").take(found[1]).to_pylist(),
            list(self.by_shard(wanted)),
        )
        chosen = pa.array(wanted, pa.int64())
        headings = self.headings.select(["id", "date", "title"]).take(chosen).to_pylist()
        found = {
            position: {**heading, "text": body["text"], "fields": json.loads(body["fields"])}
            for position, heading, body in zip(
                wanted, headings, (body for shard in bodies for body in shard), strict=True
            )
        }
        return [found[position] for position in positions]

    def fields(self) -> Iterator[dict[str, Any]]:
        """Every article's other fields, in order."""
        for shard, rows in self.by_shard(np.arange(len(self))):
            yield from map(json.loads, shard.table("bodies", ["fields"])[0].take(rows).to_pylist())


def rejected_records(contents: Contents) -> Iterator[dict[str, Any]]:
    """The source, line, reason and detail of every record that was set aside."""
    lines_before = {}
    for number, before in enumerate(contents.edition.corpus.get("lines_before", [])):
        piece = contents.get("shards", str(number))
        lines_before[piece.folder] = before
        for name in piece.info["rejected_tables"]:
            for record in (
                piece.table(name)
                .sort_by([("source", "ascending"), ("line", "ascending")])
                .to_pylist()
            ):
                yield {**record, "line": record["line"] + before}
    for domain in contents.edition.domains:
        if contents.has("catalog", domain) and contents.get("catalog", domain).info["dropped"]:
            catalog = Catalog(contents.get("catalog", domain))
            for shard, rows in catalog.grouped(catalog.artifact.array("dropped").read()):
                for heading in shard.table("headings").take(rows).to_pylist():
                    yield {
                        "source": heading["source"],
                        "line": heading["line"] + lines_before[shard.artifact.folder],
                        "reason": "exact reprint",
                        "detail": heading["id"] or "",
                    }
