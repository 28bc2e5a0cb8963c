"""Parquet tables, whole or in row groups that are each read by a checksummed byte range."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from xdomain_dask.store.cache import SharedCache
from xdomain_dask.store.checksums import checksum
from xdomain_dask.store.objects import CheckedFolder

# A row group is the least that is read, and smaller ones compress badly.
GROUP_BYTES = 1 << 18
_OPTIONS = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
_decoded = SharedCache(128 << 20)


def encode_table(table: pa.Table, **options: Any) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **(_OPTIONS | {"compression_level": 1} | options))
    return sink.getvalue().to_pybytes()


def decode_table(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


def encode_groups(table: pa.Table, row_bytes: NDArray[np.integer]) -> tuple[bytes, list[list[Any]]]:
    """The file, and the [first row, first byte, checksum] of each row group, then of the footer."""
    group_of = (np.cumsum(row_bytes) - row_bytes) // GROUP_BYTES
    rows = [*np.flatnonzero(np.diff(group_of, prepend=-1)).tolist(), len(table)]
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression_level=3, **_OPTIONS) as writer:
        for start, stop in pairwise(rows):
            writer.write_table(table[start:stop])
    data = sink.getvalue().to_pybytes()
    metadata = pq.read_metadata(pa.BufferReader(data))
    places = [metadata.row_group(n).column(0).data_page_offset for n in range(len(rows) - 1)]
    places += [len(data) - 8 - metadata.serialized_size, len(data)]
    spans = zip(rows, pairwise(places), strict=True)
    return data, [[row, start, checksum(data[start:stop])] for row, (start, stop) in spans]


class GroupedTable:
    """Fetches only the groups that hold the rows asked for. A plain table is one group."""

    def __init__(self, folder: CheckedFolder, path: str, groups: list[list[Any]] | None) -> None:
        self._folder, self._path, self._groups = folder, path, groups
        self._size, whole = folder.listed[path]
        self._key = folder.objects.url, whole

    def take(self, rows: NDArray[np.integer]) -> list[dict[str, Any]]:
        firsts = [first for first, _, _ in self._groups[:-1]] if self._groups else [0]
        numbers = (np.searchsorted(firsts, rows, side="right") - 1).tolist()
        tables = {number: _decoded.get((*self._key, number)) for number in numbers}
        if missing := [number for number, table in tables.items() if table is None]:
            for number, table in zip(missing, self._read(missing), strict=True):
                tables[number] = table
                _decoded.put((*self._key, number), table)
        return [
            tables[number].slice(row - firsts[number], 1).to_pylist()[0]
            for number, row in zip(numbers, rows.tolist(), strict=True)
        ]

    def _read(self, numbers: list[int]) -> list[pa.Table]:
        if self._groups is None:
            return [decode_table(self._folder.whole(self._path))]
        if 2 * len(numbers) >= len(self._groups):
            file = pq.ParquetFile(pa.BufferReader(self._folder.whole(self._path)))
        else:
            # The file with holes, which take no memory and which Parquet does not look at.
            content = np.empty(self._size, np.uint8)
            pieces = self._folder.objects.each(self._piece, [*numbers, len(self._groups) - 1])
            for start, data in pieces:
                content[start : start + len(data)] = np.frombuffer(data, np.uint8)
            file = pq.ParquetFile(pa.BufferReader(pa.py_buffer(content)))
        return [file.read_row_group(number, use_threads=False) for number in numbers]

    def _piece(self, number: int) -> tuple[int, bytes]:
        assert self._groups is not None
        _, start, expected = self._groups[number]
        is_footer = number == len(self._groups) - 1
        if (data := _decoded.get(expected) if is_footer else None) is None:
            stop = self._size if is_footer else self._groups[number + 1][1]
            data = self._folder.byte_range(self._path, start, stop)
            if checksum(data) != expected:
                raise self._folder.damage(self._path, "fails its checksum")
        if is_footer:
            _decoded.put(expected, data)
        return start, data
