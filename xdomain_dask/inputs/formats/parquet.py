"""Parquet, a few rows at a time however large its row groups are."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.tables import check_columns
from xdomain_dask.inputs.source import Piece, Record, Row, Source
from xdomain_dask.inputs.streams import Stream, random_access, reporting_damage

# The stored size says little about a column of repeated values, so the rows are limited too.
MAX_PIECE_ROWS = 256


def row_group_sizes(stream: Stream, source: Source) -> list[int]:
    """The uncompressed bytes of each row group."""
    with random_access(stream) as file, reporting_damage(source, "Parquet"):
        metadata = pq.read_metadata(file)
    return [metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)]


def read_parquet(stream: Stream, source: Source, groups: range | None = None) -> Iterator[Piece]:
    """The rows of all row groups or of ``groups``, numbered from the start of the file."""
    with random_access(stream) as file, reporting_damage(source, "Parquet"):
        table = pq.ParquetFile(
            file,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="ms",  # Nanoseconds wrap around before 1677.
        )
        names = [name for name in table.schema_arrow.names if not name.startswith("__")]
        check_columns(names, None, source)
        stored = [table.metadata.row_group(i) for i in range(table.num_row_groups)]
        source.count_unpacked(sum(group.total_byte_size for group in stored), is_declared=True)
        groups = range(len(stored)) if groups is None else groups
        line = 1 + sum(group.num_rows for group in stored[: groups.start])
        for i in groups:
            row_bytes = 1 + stored[i].total_byte_size // (stored[i].num_rows or 1)
            rows = min(source.options.piece_bytes // row_bytes + 1, MAX_PIECE_ROWS)
            for batch in table.iter_batches(rows, [i], use_threads=False):
                yield Piece(
                    source, batch.nbytes, partial(batch_rows, batch.select(names), line, source)
                )
                line += batch.num_rows


def batch_rows(batch: pa.RecordBatch, first: int, source: Source) -> list[Row]:
    """The rows of an Arrow batch, numbered from ``first``."""
    if batch.num_rows == 1:
        source.check_size(batch.take([0]).nbytes, first)
    try:
        if batch.nbytes <= source.settings.max_record_bytes or batch.num_rows == 1:
            values = batch.to_pylist(maps_as_pydicts="lossy")
            return [Record(line, fields) for line, fields in enumerate(values, first)]
    except (ValueError, OverflowError) as error:
        if batch.num_rows == 1:
            reason = "broken bytes" if isinstance(error, UnicodeError) else "unreadable value"
            return [source.reject(first, reason, str(error))]
    # Some row is too large or unreadable, so each is converted by itself.
    return [
        row
        for i in range(batch.num_rows)
        for row in batch_rows(batch[i : i + 1], first + i, source)
    ]


PARQUET = Format(
    "parquet",
    ("parq", "pq"),
    read_parquet,
    lambda head, _: head.startswith(b"PAR1\x15"),
    is_binary=True,
    is_packed=True,
)
