"""Writing rows as CSV or as an Excel workbook, so that text stays text and none is lost."""

from __future__ import annotations

import codecs
import json
import math
from collections.abc import Iterable, Mapping
from typing import IO, Any

import numpy as np
import pandas as pd

from xdomain_dask.errors import SettingsError

# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Excel's limits. It counts a cell's length in UTF-16 units, and one row is the heading.
EXCEL_ROWS, EXCEL_CELL_LENGTH = 1_048_575, 32_767
LONG_CELLS = "Long cells"
_CUT_NOTE = f"… [Cut here: the whole text is on the sheet '{LONG_CELLS}'.]"


def write_csv(
    file: IO[bytes], batches: Iterable[pd.DataFrame], asked: Mapping[str, Any], separator: str
) -> int:
    """Write the rows, each with what was ``asked`` in further columns. Returns their number."""
    file.write(codecs.BOM_UTF8)  # Without it, Excel reads the system's code page.
    rows = 0
    for number, batch in enumerate(batches):
        batch = batch.assign(**{f"asked_{name}": _as_cell(v) for name, v in asked.items()})
        for name in batch.select_dtypes(exclude=["number", "bool"]):
            batch[name] = batch[name].astype(object).map(_as_csv_cell)
        batch = batch.rename(columns=_as_csv_cell)
        text = batch.to_csv(index=False, header=not number, sep=separator)
        file.write(text.encode(errors="replace"))
        rows += len(batch)
    return rows


def write_workbook(
    file: IO[bytes], batches: Iterable[pd.DataFrame], asked: Mapping[str, Any]
) -> int:
    """Write the rows, and what was ``asked`` on a second sheet. Returns the number of rows."""
    book, rows = _Workbook(), 0
    sheet, asked_sheet = book.add_sheet("Sheet"), book.add_sheet("Asked") if asked else None
    try:
        for number, batch in enumerate(batches):
            check_fits_excel(rows := rows + len(batch))
            if not number:
                book.append(sheet, batch.columns)
            for row in batch.itertuples(index=False):
                book.append(sheet, row)
    finally:
        sheet.close()  # Or openpyxl complains of it at exit.
    for entry in (*asked.items(), ("saved_rows", rows)) if asked else ():
        book.append(asked_sheet, entry)
    book.save(file)
    return rows


def check_fits_excel(rows: int) -> None:
    if rows > EXCEL_ROWS:
        raise SettingsError(
            f"An Excel sheet holds {EXCEL_ROWS:,} rows, and there are more. Save them as .csv."
        )


class _Workbook:
    """An openpyxl workbook, in which a text too long for its cell is kept on a further sheet."""

    def __init__(self) -> None:
        from openpyxl import Workbook

        self._book = Workbook(write_only=True)
        self._rows: dict[str, int] = {}
        self.add_sheet, self.save = self._book.create_sheet, self._book.save

    def append(self, sheet: Any, values: Iterable[object]) -> None:
        from openpyxl.cell import WriteOnlyCell
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
        from openpyxl.utils import get_column_letter

        row = self._rows[sheet.title] = self._rows.get(sheet.title, 0) + 1
        cells = []
        for column, value in enumerate(map(_as_cell, values), 1):
            if not isinstance(value, str):
                cells.append(None if pd.isna(value) else value)
                continue
            text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value.encode(errors="replace").decode())
            if len(text.encode("utf-16-le")) > 2 * EXCEL_CELL_LENGTH:
                text = self._keep_whole(f"{sheet.title}!{get_column_letter(column)}{row}", text)
            cells.append(cell := WriteOnlyCell(sheet, text))
            cell.data_type = "s"
        sheet.append(cells)

    def _keep_whole(self, address: str, text: str) -> str:
        """Put ``text`` on the sheet of long cells, in pieces. Returns what its own cell shows."""
        if LONG_CELLS not in self._rows:
            self.append(self.add_sheet(LONG_CELLS), ["cell", "piece", "text"])
        size = (EXCEL_CELL_LENGTH - len(_CUT_NOTE)) // (2 if max(text) > "\uffff" else 1)
        for number, start in enumerate(range(0, len(text), size), 1):
            self.append(self._book[LONG_CELLS], [address, number, text[start : start + size]])
        return text[:size] + _CUT_NOTE


def _as_cell(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    # Excel takes a workbook with an infinite number in it for damaged.
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _as_csv_cell(value: object) -> object:
    cell = value if isinstance(value, str) else _as_cell(value)
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
