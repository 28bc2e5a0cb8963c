"""Read a unit of files, or records from Python, as batches of articles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

from xdomain_dask.inputs.articles import ArticleMaker
from xdomain_dask.inputs.catalogue import Catalogue
from xdomain_dask.inputs.companions import join_companions
from xdomain_dask.inputs.date_reader import DateReader, WrittenDate
from xdomain_dask.inputs.dispatch import member_paths, read_pieces
from xdomain_dask.inputs.formats import archives, json_lines, parquet
from xdomain_dask.inputs.formats.json_values import as_record
from xdomain_dask.inputs.listing import InputFile, find_files
from xdomain_dask.inputs.names import ending_of
from xdomain_dask.inputs.paths import Slot, serial_slots
from xdomain_dask.inputs.records import Article, Batch, Rejection, Skipped
from xdomain_dask.inputs.settings import InputSettings
from xdomain_dask.inputs.source import (
    PIECE_BYTES,
    ByteCounts,
    Piece,
    ReadOptions,
    Record,
    Source,
    in_pieces,
)
from xdomain_dask.inputs.streams import (
    StorageOptions,
    open_stream,
)
from xdomain_dask.inputs.units import Unit

# A batch is tokenized and stored at once. This size keeps objects few and a task's memory small.
_BATCH_BYTES = 8_000_000


def read_unit(
    unit: Unit,
    settings: InputSettings,
    *,
    by: str | None,
    need_date: bool,
    storage_options: StorageOptions = None,
    batch_bytes: int = _BATCH_BYTES,
) -> Iterator[Batch]:
    """Stream the records of one unit.

    A record is rejected if it lacks the field ``by``, which gives its place, or, with
    ``need_date``, a readable date. All the stripes of a file need the same ``batch_bytes``.
    """
    options = ReadOptions(settings, by, need_date, min(batch_bytes, PIECE_BYTES))
    return _read(unit, options, storage_options, batch_bytes)


def read_articles(
    url: str, settings: InputSettings, storage_options: StorageOptions = None
) -> Iterator[Article]:
    """The articles at a path or URL, for a command that lacks a build's flags for its input."""
    unit = Unit(tuple(find_files([url], storage_options).files), 0)
    for batch in _read(unit, ReadOptions(settings, has_flags=False), storage_options, PIECE_BYTES):
        yield from batch.articles


def read_records(
    records: Iterable[Mapping[str, Any] | str],
    settings: InputSettings,
    *,
    source: str,
    by: str | None,
    need_date: bool,
    catalogue: Catalogue | None = None,
    batch_bytes: int = _BATCH_BYTES,
) -> Iterator[Batch]:
    """Stream records from Python as `read_unit` does a file's. A string is an article's text.

    A date such as 03/04/1999 always needs ``settings.date_order``, since looking at its neighbours
    would make the result depend on the partitions.

    >>> records = [{"Body": "Rain.", "published": "4 March 1987"}, {"Body": "Sun."}]
    >>> (batch,) = read_records(records, InputSettings(), source="list", by=None, need_date=True)
    >>> batch.articles[0].date, batch.rejected[0].reason
    ('1987-03-04', 'no date')
    """
    options = ReadOptions(settings, by, need_date, min(batch_bytes, PIECE_BYTES))
    origin, dates = Source(source, "", options), DateReader(options, survey=None)
    text_field = settings.text_field or "text"
    rows = (
        as_record({text_field: record} if isinstance(record, str) else record, line, origin)
        for line, record in enumerate(records, 1)
    )
    pieces = (piece._replace(lines=len(list(piece.rows()))) for piece in in_pieces(origin, rows))
    return _batches(pieces, ArticleMaker(options, catalogue), lambda _: dates, batch_bytes)


def _read(
    unit: Unit, options: ReadOptions, storage_options: StorageOptions, batch_bytes: int
) -> Iterator[Batch]:
    maker = ArticleMaker(options)

    def survey(file: InputFile) -> Iterator[WrittenDate]:
        for piece in _file_pieces(file, Unit((file,), file.size), options, storage_options):
            for row in piece.rows():
                if isinstance(row, Record):
                    value = maker.date_as_written(row, piece.source)
                    yield WrittenDate(piece.source.name, row.line, value)

    dates = lru_cache(maxsize=8)(lambda file: DateReader(options, partial(survey, file)))
    pieces = join_companions(
        piece for file in unit.files for piece in _file_pieces(file, unit, options, storage_options)
    )
    return _batches(pieces, maker, dates, batch_bytes, unit.stripe, unit.stripes)


def _file_pieces(
    file: InputFile, unit: Unit, options: ReadOptions, storage_options: StorageOptions
) -> Iterator[Piece]:
    def count_lines_before() -> int:
        with open_stream(file.url, source, storage_options) as stream:
            sizes = (min(left, PIECE_BYTES) for left in range(unit.start - 1, 0, -PIECE_BYTES))
            return 1 + sum(stream.read(size).count(b"\n") for size in sizes)

    @cache
    def find_serials() -> set[Slot]:
        if ending_of(file.name) not in archives.ENDINGS:
            return set(file.serials)
        fresh = replace(source, byte_counts=ByteCounts())
        with open_stream(file.url, fresh, storage_options) as stream:
            return serial_slots(member_paths(stream, fresh)) | set(file.serials)

    lines_before = count_lines_before if unit.start else int
    source = Source(file.name, file.path, options, lines_before, file, file.own_path, find_serials)
    with open_stream(file.url, source, storage_options, start=max(unit.start - 1, 0)) as stream:
        if unit.stop is not None:
            yield from json_lines.read_range(stream, source, unit.start, unit.stop)
        elif unit.row_groups:
            yield from parquet.read_parquet(stream, source, range(*unit.row_groups))
        else:
            yield from read_pieces(stream, source)


def _batches(
    pieces: Iterable[Piece],
    maker: ArticleMaker,
    dates: Callable[[InputFile], DateReader],
    batch_bytes: int,
    stripe: int = 0,
    stripes: int = 1,
) -> Iterator[Batch]:
    batch, size = Batch(0), 0
    for piece in pieces:
        is_in_stripe = batch.number % stripes == stripe
        if is_in_stripe:
            _fill(batch, piece, maker, dates(piece.source.file))
        size += max(piece.size, 1)
        if size >= batch_bytes:
            if is_in_stripe:
                yield batch
            batch, size = Batch(batch.number + 1), 0
    if size and batch.number % stripes == stripe:
        yield batch


def _fill(batch: Batch, piece: Piece, maker: ArticleMaker, dates: DateReader) -> None:
    batch.lines += piece.lines
    for row in piece.rows():
        result = maker.make(row, piece.source, dates) if isinstance(row, Record) else row
        if isinstance(result, Article):
            batch.articles.append(result)
        elif isinstance(result, Rejection):
            batch.rejected.append(result)
        elif isinstance(result, Skipped):
            batch.skipped.append(result)
        else:
            batch.unwanted += 1
            batch.example = batch.example or result.describe()
