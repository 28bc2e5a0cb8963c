"""Parquet, a few rows at a time however large its row groups are."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from xdomain_dask.inputs.formats.headers import check_columns
from xdomain_dask.inputs.sources import Piece, Row, Source
from xdomain_dask.inputs.streams import Allowance, Stream, damaged, random_access

_MAX_ROWS = 256  # the stored size says little about a column of repeated values


def row_group_sizes(file: IO[bytes], source: Source) -> list[int]:
    """The uncompressed bytes of each row group."""
    with _reporting_damage(source):
        metadata = pq.read_metadata(file)
    return [metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)]


def read_parquet(
    stream: Stream, source: Source, allowance: Allowance, groups: range | None = None
) -> Iterator[Piece]:
    """The rows of all row groups or of ``groups``, numbered from the start of the file."""
    with random_access(stream) as file, _reporting_damage(source):
        table = pq.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        names = [name for name in table.schema_arrow.names if not name.startswith("__")]
        check_columns(names, None, source)
        stored = [table.metadata.row_group(i) for i in range(table.num_row_groups)]
        allowance.spend_declared(sum(group.total_byte_size for group in stored))
        groups = range(len(stored)) if groups is None else groups
        line = 1 + sum(group.num_rows for group in stored[: groups.start])
        for i in groups:
            rows = (
                source.request.piece_bytes * stored[i].num_rows // (stored[i].total_byte_size + 1)
            )
            for batch in table.iter_batches(min(rows + 1, _MAX_ROWS), [i], use_threads=False):
                yield Piece(source, batch.nbytes, partial(_rows, batch.select(names), line, source))
                line += batch.num_rows


def _rows(batch: pa.RecordBatch, first: int, source: Source) -> Iterator[Row]:
    limit = source.settings.max_record_bytes
    try:
        records = batch.to_pylist(maps_as_pydicts="lossy") if batch.nbytes <= limit else None
    except (ValueError, OverflowError):
        records = None
    if records is not None:
        yield from enumerate(records, first)
        return
    for line in range(first, first + batch.num_rows):  # find the row to blame
        row = batch.take([line - first])
        if row.nbytes > limit:
            raise source.too_large(line)
        try:
            yield line, row.to_pylist(maps_as_pydicts="lossy")[0]
        except UnicodeDecodeError:
            yield line, source.reject(line, "broken bytes", "not valid UTF-8")
        except (ValueError, OverflowError) as error:
            yield line, source.reject(line, "unreadable value", str(error))


@contextmanager
def _reporting_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise damaged(source, "Parquet", str(error).strip()) from error
