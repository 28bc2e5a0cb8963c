"""Read a unit of files, or records from Python, as batches of articles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

from xdomain_dask import urls
from xdomain_dask.inputs.articles import ArticleMaker, Unwanted
from xdomain_dask.inputs.companions import joined
from xdomain_dask.inputs.dating import DateReader, Sighting
from xdomain_dask.inputs.decoding import as_utf8
from xdomain_dask.inputs.dispatch import container_of, read_pieces
from xdomain_dask.inputs.fields import folded
from xdomain_dask.inputs.formats.json_lines import as_record, read_json_range
from xdomain_dask.inputs.formats.tables import raw_rows
from xdomain_dask.inputs.listing import InputFile, find_files
from xdomain_dask.inputs.paths import path_fields
from xdomain_dask.inputs.records import Article, Batch, Rejection, Skipped
from xdomain_dask.inputs.settings import InputSettings
from xdomain_dask.inputs.sources import Piece, Request, Row, Source, in_pieces, printable
from xdomain_dask.inputs.streams import (
    Allowance,
    decompressed,
    open_stream,
)
from xdomain_dask.inputs.units import Unit

_PIECE_BYTES = 1 << 18
StorageOptions = Mapping[str, Any] | None


def read_unit(
    unit: Unit,
    settings: InputSettings,
    *,
    by: str | None,
    need_date: bool,
    storage_options: StorageOptions = None,
    batch_bytes: int = 8_000_000,
) -> Iterator[Batch]:
    """Stream the records of one unit.

    Parameters
    ----------
    by
        The field that gives each article's place. A record without it is rejected.
    need_date
        Whether to reject a record without a readable date. If not, such a date stays in ``fields``.
    batch_bytes
        About how much input goes into a batch. The stripes of one file need the same value.
    """
    request = Request(settings, by, need_date, min(batch_bytes, _PIECE_BYTES))
    return _read(unit, request, storage_options, batch_bytes)


def read_articles(
    url: str, settings: InputSettings, storage_options: StorageOptions = None
) -> Iterator[Article]:
    """The articles at a path or URL, for a command that lacks a build's flags for its input."""
    unit = Unit(tuple(find_files([url], storage_options).files), 0)
    for batch in _read(unit, Request(settings, has_flags=False), storage_options, _PIECE_BYTES):
        yield from batch.articles


def _read(
    unit: Unit, request: Request, storage_options: StorageOptions, batch_bytes: int
) -> Iterator[Batch]:
    maker = ArticleMaker(request)
    guessed: set[str] = set()

    @lru_cache(maxsize=8)
    def dates(file: InputFile) -> DateReader:
        return DateReader(request, partial(_survey, file, request, maker, storage_options))

    pieces = joined(
        piece
        for file in unit.files
        for piece in _file_pieces(file, unit, request, storage_options, guessed)
    )
    for batch in _batches(pieces, maker, dates, batch_bytes, unit.stripe, unit.stripes):
        batch.guessed = sorted(guessed)
        guessed.clear()
        yield batch


def read_records(
    records: Iterable[Mapping[str, Any] | str],
    settings: InputSettings,
    *,
    source: str,
    by: str | None,
    need_date: bool,
    batch_bytes: int = 8_000_000,
) -> Iterator[Batch]:
    """Stream records from Python as `read_unit` does a file's; a string is an article's text.

    A date such as 03/04/1999 always needs ``settings.date_order``, since looking at its neighbours
    would make the result depend on the partitions.

    >>> records = [{"Body": "Rain.", "published": "4 March 1987"}, {"Body": "Sun."}]
    >>> (batch,) = read_records(records, InputSettings(), source="list", by=None, need_date=True)
    >>> batch.articles[0].date, batch.rejected[0].reason
    ('1987-03-04', 'no date')
    """
    request = Request(settings, by, need_date, min(batch_bytes, _PIECE_BYTES))
    origin, dates = Source(source, "", request), DateReader(request, survey=None)

    def rows() -> Iterator[tuple[int, Row]]:
        for line, given in enumerate(records, 1):
            if isinstance(given, str):
                given = {settings.text_field or "text": given}
            record = as_record(given, line, origin)
            size = _characters(record)
            if size > settings.max_record_bytes:
                raise origin.too_large(line)
            yield size, (line, record)

    pieces = (piece._replace(lines=len(list(piece.rows()))) for piece in in_pieces(origin, rows()))
    return _batches(pieces, ArticleMaker(request), lambda _: dates, batch_bytes)


def read_table(
    url: str, storage_options: StorageOptions = None, *, settings: InputSettings | None = None
) -> Iterator[tuple[int, list[str]]]:
    """The rows of a CSV, TSV or xlsx file that are not empty, as (line, stripped cells).

    Any title rows and the header are among them. Of a workbook, the first sheet with cells is read.
    """
    name = printable(urls.redact(str(url)))
    source = Source(name, name, Request(settings or InputSettings(), has_flags=False))
    with open_stream(urls.absolute(url), name, storage_options) as stored:
        allowance = Allowance(source, stored)
        stream = decompressed(allowance.stream, source, allowance)
        container = container_of(stream.peek(512), source)
        if container == "xlsx":
            from xdomain_dask.inputs.formats.workbooks import raw_sheet_rows

            yield from raw_sheet_rows(stream, source, allowance)
        elif container:
            raise source.error(None, f"expected a CSV, TSV or xlsx table, not a {container} file.")
        else:
            yield from raw_rows(as_utf8(stream, source), source)


def _characters(value: Any) -> int:
    if isinstance(value, dict | list):
        return 8 + sum(map(_characters, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 8


def _file_pieces(
    file: InputFile,
    unit: Unit,
    request: Request,
    storage_options: StorageOptions,
    guessed: set[str],
) -> Iterator[Piece]:
    path = printable(urls.redact(file.url).partition("::")[0] if "://" in file.url else file.url)
    lines_before = partial(_count_lines, file, unit.start, storage_options) if unit.start else int
    source = Source(file.name, path.replace("\\", "/"), request, lines_before, guessed, file)
    with open_stream(file.url, file.name, storage_options, start=max(unit.start - 1, 0)) as stream:
        if unit.stop is not None:
            yield from read_json_range(stream, source, unit.start, unit.stop)
            return
        allowance = Allowance(source, stream)
        if unit.row_groups:
            from xdomain_dask.inputs.formats.parquet import read_parquet

            yield from read_parquet(stream, source, allowance, range(*unit.row_groups))
        else:
            yield from read_pieces(allowance.stream, source, allowance)


def _count_lines(file: InputFile, start: int, storage_options: StorageOptions) -> int:
    """How many lines start before byte ``start``."""
    count, left = 1, start - 1
    with open_stream(file.url, file.name, storage_options) as stream:
        while data := stream.read(min(left, _PIECE_BYTES)):
            count += data.count(b"\n")
            left -= len(data)
    return count


def _rows(piece: Piece) -> Iterable[Row]:
    """The piece's rows, with the fields in its path standing in for any that a record lacks."""
    from_path = path_fields(piece.source)
    if not from_path:
        return piece.rows()

    def completed(record: dict[str, Any]) -> dict[str, Any]:
        present = {folded(key) for key, value in record.items() if value not in (None, "")}
        absent = {key: value for key, value in from_path.items() if folded(key) not in present}
        replaced = set(map(folded, absent))
        return {key: value for key, value in record.items() if folded(key) not in replaced} | absent

    return ((line, completed(row) if isinstance(row, dict) else row) for line, row in piece.rows())


def _survey(
    file: InputFile, request: Request, maker: ArticleMaker, storage_options: StorageOptions
) -> Iterator[Sighting]:
    for piece in _file_pieces(file, Unit((file,), file.size), request, storage_options, set()):
        for line, row in _rows(piece):
            if isinstance(row, dict):
                yield Sighting(piece.source.name, line, maker.date_as_written(row))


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
        is_mine = batch.number % stripes == stripe
        if is_mine:
            _fill(batch, piece, maker, dates(piece.source.file))
        size += max(piece.size, 1)
        if size >= batch_bytes:
            if is_mine:
                yield batch
            batch, size = Batch(batch.number + 1), 0
    if size and batch.number % stripes == stripe:
        yield batch


def _fill(batch: Batch, piece: Piece, maker: ArticleMaker, dates: DateReader) -> None:
    batch.lines += piece.lines
    for line, row in _rows(piece):
        result = maker.make(row, piece.source, line, dates) if isinstance(row, dict) else row
        if isinstance(result, Article):
            batch.articles.append(result)
        elif isinstance(result, Rejection):
            batch.rejected.append(result)
        elif isinstance(result, Skipped):
            batch.skipped.append(result)
        elif isinstance(result, Unwanted):
            batch.unwanted += 1
            batch.example = batch.example or result.describe()
