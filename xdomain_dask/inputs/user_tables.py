"""Tables that hold no articles, but a catalogue, new fields, anchors or a gold set."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeAlias

import pandas as pd

from xdomain_dask import urls
from xdomain_dask.errors import InputError, counted, quoted
from xdomain_dask.inputs.catalogue import Catalogue
from xdomain_dask.inputs.date_reader import DateReader, WrittenDate
from xdomain_dask.inputs.decoding import as_utf8
from xdomain_dask.inputs.dispatch import binary_format, read_pieces
from xdomain_dask.inputs.fields import USUAL_NAMES, find_layout, fold_name, list_fields
from xdomain_dask.inputs.formats import csv_files, excel, formats_for
from xdomain_dask.inputs.formats.json_values import as_record
from xdomain_dask.inputs.listing import InputFile, Listing
from xdomain_dask.inputs.names import ending_of
from xdomain_dask.inputs.records import Rejection, Skipped
from xdomain_dask.inputs.settings import InputSettings
from xdomain_dask.inputs.source import Document, Fields, ReadOptions, Record, Source
from xdomain_dask.inputs.streams import (
    HEAD_BYTES,
    StorageOptions,
    Stream,
    decompressed,
    open_stream,
)
from xdomain_dask.inputs.values import clean_field, frame_records, printable
from xdomain_dask.redaction import public_name

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame

# The key of a catalogue none of whose columns names the listed files, in order of preference.
_KEY_NAMES = f"file_name file path file_path {USUAL_NAMES['id']} name".split()


class UnrelatedCatalogueError(InputError):
    """A catalogue that describes none of the input."""


@contextmanager
def open_file(
    url: str, storage_options: StorageOptions, settings: InputSettings | None = None
) -> Iterator[tuple[Stream, Source]]:
    """The decompressed bytes of a file that holds something other than articles."""
    name = printable(urls.redact(str(url)))
    source = Source(
        name, name, ReadOptions(settings or InputSettings(), has_flags=False, need_text=False)
    )
    with open_stream(urls.absolute(url), source, storage_options) as stream:
        yield decompressed(stream, source), source


def read_table(
    url: str, storage_options: StorageOptions = None, *, settings: InputSettings | None = None
) -> Iterator[tuple[int, list[str]]]:
    """The rows of a CSV, TSV or xlsx file that are not empty, as (line, stripped cells).

    Any title rows and the header are among them. Of a workbook, the fullest sheet is read.
    """
    with open_file(url, storage_options, settings) as (stream, source):
        format = binary_format(stream.peek(HEAD_BYTES), source)
        if format is None:
            yield from csv_files.raw_rows(as_utf8(stream, source), source)
        elif format is excel.XLSX:
            yield from excel.raw_rows(stream, source)
        else:
            raise source.error(None, "expected a CSV, TSV or xlsx table. Save it as one of those.")


def table_records(table: Table, storage_options: StorageOptions = None) -> list[Fields]:
    """The rows of a DataFrame, or of a table in any format, with None for each empty cell."""
    _, columns, rows = _read_records(table, storage_options)
    return [dict.fromkeys(columns) | row.fields for row in rows]


def read_catalogue(
    table: Table,
    settings: InputSettings,
    storage_options: StorageOptions = None,
    files: Sequence[InputFile] = (),
) -> Catalogue:
    """A catalogue whose key is the column that names most of ``files``, or has a usual name."""
    source, columns, rows = _read_records(table, storage_options)
    _read_dates(rows, columns, replace(source, options=ReadOptions(settings, need_date=True)))
    by_name = {fold_name(column): column for column in reversed(columns)}
    names = [settings.id_field, *_KEY_NAMES] if settings.id_field else _KEY_NAMES
    usual = [by_name[name] for name in map(fold_name, names) if name in by_name]
    catalogues = [
        Catalogue(public_name(source.name), key, columns, rows) for key in usual + columns
    ]
    counts = [catalogue.count_named(file.own_path for file in files) for catalogue in catalogues]
    if not usual and not any(counts):
        raise UnrelatedCatalogueError(
            f"{source.name}: none of the columns {list_fields(columns)} names the input's files. "
            "Call the column of file names 'filename', or that of the articles' ids 'id'."
        )
    return catalogues[counts.index(max(counts))]


def with_catalogue(
    listing: Listing, table: Table, settings: InputSettings, storage_options: StorageOptions = None
) -> Listing:
    """The listing without the catalogue's own file, and with each other file's part of it.

    A file that a row names gets that row alone. Any other may hold articles that rows name.
    """
    location = None if isinstance(table, pd.DataFrame) else urls.absolute(table)
    files = [file for file in listing.files if file.url != location]
    catalogue = read_catalogue(table, settings, storage_options, files)
    named: dict[int, InputFile] = {}
    for position, file in enumerate(files):
        if row := catalogue.row_of_file(file.path):
            other = named.setdefault(row.line, file)
            if os.path.dirname(other.path) != os.path.dirname(file.path):
                raise InputError(
                    f"{catalogue.name}, line {row.line}: {quoted(row.fields[catalogue.key])} may "
                    f"be {other.name} or {file.name}. Write each file's folder before its name."
                )
        files[position] = replace(file, catalogue=catalogue.only(row) if row else catalogue)
    unused = [row for row in catalogue.rows if row.line not in named]
    # Only reading shows which rows a table or an archive uses.
    formats = (format for file in files for format in formats_for(ending_of(file.name)))
    if not unused or any(format.is_divisible for format in formats):
        return Listing(files, listing.skipped)
    example = quoted(unused[0].fields.get(catalogue.key, ""))
    why = f"{counted(len(unused), 'row')} with no file among the inputs, such as {example}"
    if not named:
        raise UnrelatedCatalogueError(
            f"{catalogue.name}: it has {why}. Check the column {catalogue.key!r}."
        )
    return Listing(files, [*listing.skipped, Skipped(catalogue.name, why)])


def _read_records(
    table: Table, storage_options: StorageOptions
) -> tuple[Source, list[str], list[Record]]:
    """The table's columns, and the filled cells of each row. A broken row is an error."""
    if isinstance(table, pd.DataFrame):
        source = Source("the DataFrame", "", ReadOptions(InputSettings(), has_flags=False))
        rows = [as_record(row, n, source) for n, row in enumerate(frame_records(table), 1)]
    else:
        with open_file(os.fspath(table), storage_options) as (stream, source):
            rows = [row for piece in read_pieces(stream, source) for row in piece.rows()]
    columns: dict[str, None] = {}
    records = []
    for row in rows:
        if isinstance(row, Document):
            raise source.error(None, "this is no table. Save it as .csv, .xlsx or .parquet.")
        if isinstance(row, Record):
            row = as_record(row.fields, row.line, source)
        if isinstance(row, Rejection):
            raise source.error(row.line, f"{row.reason} ({row.detail}). Repair the row.")
        if isinstance(row, Record):
            columns |= dict.fromkeys(row.fields)
            cells = {key: v.strip() if type(v) is str else v for key, v in row.fields.items()}
            filled = {key: clean_field(v) for key, v in cells.items() if v not in (None, "")}
            records.append(Record(row.line, filled))
    if not records:
        raise source.error(None, "the table has no rows below its header. Check the file.")
    return source, list(columns), records


def _read_dates(rows: list[Record], columns: list[str], source: Source) -> None:
    """Only the whole column can show whether 03/04/1852 is in March, so it is settled here."""
    field = find_layout(columns, source.options).date
    if field and not field.steps:
        dated = [row for row in rows if field.key in row.fields]
        written = [WrittenDate(source.name, row.line, row.fields[field.key]) for row in dated]
        dates = DateReader(source.options, lambda: written)
        for row, (_, line, value) in zip(dated, written, strict=True):
            row.fields[field.key] = dates.read(value, source, line) or value
