"""Excel workbooks (.xlsx), read row by row."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import openpyxl

from xdomain_dask.errors import XDomainError, quoted
from xdomain_dask.inputs.archives import open_zip
from xdomain_dask.inputs.date_numbers import LAST_YEAR, counted
from xdomain_dask.inputs.fields import find_layout, listed
from xdomain_dask.inputs.formats.headers import find_header, table_rows
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.sources import Piece, Row, Source, in_pieces, one_row, printable
from xdomain_dask.inputs.streams import Allowance, Stream, damaged, random_access
from xdomain_dask.inputs.values import plain

_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|D[89A-F][0-9A-F]{2})_")

# These are about styles that would be lost on saving, and nothing is saved.
warnings.filterwarnings("ignore", ".*(will be removed|default style)", module="openpyxl")


def read_workbook(stream: Stream, source: Source, allowance: Allowance) -> Iterator[Piece]:
    """The records of the sheet that holds articles, or of those that ``--sheet`` names."""
    with _open(stream, source, allowance) as sheets:
        chosen = _choose(sheets, source)
        for sheet in sheets:
            named = replace(source, name=f"{source.name}[{sheet.title}]")
            if sheet in chosen:
                origin = named if len(chosen) > 1 else source
                rows = _cells(sheet, origin)
                top = find_header(rows, origin)
                records = table_rows(top, rows, origin, ragged=True)
                yield from in_pieces(origin, _dated(records, sheet.parent.epoch.year, origin))
            elif next(_cells(sheet, source), None):
                yield one_row(source, (1, Skipped(named.name, "another sheet; see --sheet")))


def _dated(
    rows: Iterator[tuple[int, Row]], epoch: int, source: Source
) -> Iterator[tuple[int, Row]]:
    """A date cell that has lost its format is a day number, counted as this workbook counts."""
    kind = "excel-1904" if epoch == 1904 else "excel"
    for size, (line, record) in rows:
        if isinstance(record, dict) and not source.settings.date_numbers:
            field = find_layout(list(record), source.request).date
            day = field and field.of(record)
            if field and isinstance(day, int | float) and LAST_YEAR < day < 80_000 and day != 9999:
                record[field.key] = counted(int(day), kind)
        yield size, (line, record)


def raw_sheet_rows(
    stream: Stream, source: Source, allowance: Allowance
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, of the fullest visible sheet."""
    with _open(stream, source, allowance) as sheets:
        tables = [list(_cells(sheet, source)) for sheet in _visible(sheets)]
    for line, cells in max(tables, key=lambda rows: sum(len(row) for _, row in rows), default=[]):
        yield line, ["" if cell is None else str(cell).strip() for cell in cells]


@contextmanager
def _open(stream: Stream, source: Source, allowance: Allowance) -> Iterator[list[Any]]:
    with random_access(stream) as file:
        with open_zip(file, source, "xlsx") as archive:
            allowance.spend_declared(sum(part.file_size for part in archive.infolist()))
        with _reporting_damage(source):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(workbook):
            yield workbook.worksheets


@contextmanager
def _reporting_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except (XDomainError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever zip, XML or a cast raised
        raise damaged(source, "xlsx", error) from error


def _visible(sheets: list[Any]) -> list[Any]:
    return [sheet for sheet in sheets if sheet.sheet_state == "visible"]


def _choose(sheets: list[Any], source: Source) -> list[Any]:
    wanted = source.settings.sheet
    if wanted not in (None, "*"):
        if named := [sheet for sheet in sheets if _same_name(sheet.title, str(wanted))]:
            return named
        titles = listed(sheet.title for sheet in sheets)
        raise source.error(
            None, f"there is no sheet {quoted(wanted)}, only {titles}. Correct --sheet."
        )
    tops = {sheet: find_header(_cells(sheet, source), source) for sheet in _visible(sheets)}
    usable = [sheet for sheet, top in tops.items() if top.header is not None]
    if len(usable) > 1 and wanted is None:
        titles = listed(sheet.title for sheet in usable)
        raise source.error(
            None,
            f"the sheets {titles} all hold articles.",
            "Pass --sheet NAME, or --sheet '*' for all.",
            "Save the right one by itself.",
        )
    # With no usable sheet, the fullest one gives the most useful complaint.
    return usable or sorted(tops, key=lambda sheet: -len(tops[sheet].rows))[:1]


def _same_name(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()


def _cells(sheet: Any, source: Source) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # some programs state a size that would cut rows off
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    while True:
        with _reporting_damage(source):
            line, row = next(((n, row) for n, row in rows if any(map(_is_filled, row))), (0, ()))
        if not line:
            return
        cells = [_unescape(cell) if isinstance(cell, str) else plain(cell, 0) for cell in row]
        if (
            sum(len(cell) for cell in cells if isinstance(cell, str))
            > source.settings.max_record_bytes
        ):
            raise source.too_large(line)
        yield line, cells


def _is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _unescape(text: str) -> str:
    """Excel stores a carriage return as _x000D_."""
    return printable(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text))
