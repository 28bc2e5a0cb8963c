"""The lines that many of a domain's articles repeat and, if asked for, their tokens."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part
from xdomain_dask.text.encoding import concatenated_ranges


@dataclass(frozen=True)
class Repeats:
    artifact: Artifact

    def keys(self) -> frozenset[str]:
        return frozenset(self.artifact.table("lines", ["key"])[0].to_pylist())

    def tokens(self, block: int) -> NDArray[np.int64]:
        """The positions in a block of words that lie in repeated lines."""
        found = self.artifact.table(f"ranges/{block}")
        starts, stops = found["start"].to_numpy(), found["stop"].to_numpy()
        return concatenated_ranges(starts, stops - starts)

    @staticmethod
    def write_lines(part: Part, lines: Iterable[tuple[str, str, int]]) -> None:
        schema = pa.schema({"key": pa.string(), "line": pa.string(), "articles": pa.int64()})
        rows = [dict(zip(schema.names, line, strict=True)) for line in lines]
        part.table("lines", pa.Table.from_pylist(rows, schema))

    @staticmethod
    def write_ranges(part: Part, block: int, ranges: list[range]) -> None:
        starts, stops = np.array([(r.start, r.stop) for r in ranges], np.int32).reshape(-1, 2).T
        part.table(f"ranges/{block}", pa.table({"start": starts.copy(), "stop": stops.copy()}))
