"""Excel workbooks (.xlsx), read row by row."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any, NoReturn

from xdomain_dask.inputs.date_numbers import LAST_YEAR, date_from_number, is_day_number
from xdomain_dask.inputs.fields import find_layout
from xdomain_dask.inputs.formats.archives import OFFICE_PARTS, is_zip, open_zip
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.tables import (
    MAX_TITLE_ROWS,
    choose_tables,
    header_score,
    table_rows,
)
from xdomain_dask.inputs.names import ending_of
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import Piece, Record, Row, Source, in_pieces
from xdomain_dask.inputs.streams import Stream, random_access, reporting_damage
from xdomain_dask.inputs.values import as_json, printable

# Excel stores a carriage return as _x000D_.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|D[89A-F][0-9A-F]{2})_")

# These are about styles that would be lost on saving, and nothing is saved.
warnings.filterwarnings("ignore", ".*(will be removed|default style)", module="openpyxl")


def read_workbook(stream: Stream, source: Source) -> Iterator[Row | Piece]:
    """The records of the sheet that holds articles, or of those that ``--sheet`` names."""
    with _open_sheets(stream, source) as sheets:
        chosen = _choose(sheets, source)
        for sheet in sheets:
            named = replace(source, name=f"{source.name}[{sheet.title}]")
            if sheet.title in chosen:
                origin = named if len(chosen) > 1 else source
                yield from in_pieces(origin, _sheet_rows(sheet, origin))
            elif next(_cells(sheet), None):
                yield Skipped(named.name, "another sheet; see --sheet")


def raw_rows(stream: Stream, source: Source) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, of the fullest visible sheet."""
    with _open_sheets(stream, source) as sheets:
        tables = [list(_cells(sheet)) for sheet in sheets if sheet.sheet_state == "visible"]
    for line, cells in max(tables, key=lambda rows: sum(len(row) for _, row in rows), default=[]):
        yield line, ["" if cell is None else str(cell).strip() for cell in cells]


@contextmanager
def _open_sheets(stream: Stream, source: Source) -> Iterator[list[Any]]:
    import openpyxl  # It is slow to import.

    with random_access(stream) as file, reporting_damage(source, "xlsx"):
        open_zip(file, source, "xlsx").close()
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
            yield workbook.worksheets


def _choose(sheets: list[Any], source: Source) -> list[str]:
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tops = {sheet.title: list(islice(_cells(sheet), MAX_TITLE_ROWS)) for sheet in visible}
    usable = [name for name in tops if any(header_score(row, source)[0] for _, row in tops[name])]
    chosen = choose_tables([sheet.title for sheet in sheets], usable, "sheet", source)
    # With no usable sheet, the fullest one gives the most useful error.
    return chosen or sorted(tops, key=lambda name: -len(tops[name]))[:1]


def _sheet_rows(sheet: Any, source: Source) -> Iterator[Row]:
    """A date cell that has lost its format is a day number, counted as this workbook counts."""
    kind = "excel-1904" if sheet.parent.epoch.year == 1904 else "excel"
    for row in table_rows(_cells(sheet), source, ragged=True):
        if isinstance(row, Record) and not source.settings.date_numbers:
            field = find_layout(row.fields, source.options).date
            day = field and field.value_in(row.fields)
            if field and isinstance(day, int | float) and day > LAST_YEAR and is_day_number(day):
                row.fields[field.key] = date_from_number(int(day), kind)
        yield row


def _cells(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # Some programs state a size that would cut rows off.
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if any(cell is not None and str(cell).strip() for cell in row):
            yield line, list(map(_cell_value, row))


def _cell_value(cell: Any) -> Any:
    if isinstance(cell, str):
        return printable(_ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell))
    return as_json(cell, 0)


def _is_workbook(head: bytes, source: Source) -> bool:
    is_named = (ending_of(source.path) or source.ending) in ("xlsx", "xlsm")
    return is_zip(head, source) and (is_named or head.startswith(OFFICE_PARTS, 30))


def _refuse_old(stream: Stream, source: Source) -> NoReturn:
    problem = "this is an old or password-protected Office file."
    raise source.error(None, f"{problem} Save it as .xlsx or .docx, without a password.")


XLSX = Format(
    "xlsx",
    ("xlsm",),
    read_workbook,
    _is_workbook,
    is_binary=True,
    is_packed=True,
    is_divisible=False,
)
XLS = Format("", (), _refuse_old, lambda head, _: head[:4] == b"\xd0\xcf\x11\xe0", is_binary=True)
