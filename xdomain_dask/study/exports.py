"""Writing vectors and tables to files that other programs read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.errors import StoreError
from xdomain_dask.text.vector_files import write_vectors
from xdomain_dask.urls import absolute, filesystem, redact

SPREADSHEETS = (".csv", ".tsv", ".xlsx")
# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export_vectors(out: str, terms: Sequence[str], vectors: NDArray[np.float32]) -> None:
    if out.lower().endswith(SPREADSHEETS):
        table = pd.DataFrame(vectors).add_prefix("d")
        table.insert(0, "term", list(terms))
        export_table(out, table)
        return
    with writing(out, compression="infer") as file:
        write_vectors(file, terms, vectors, binary=".bin" in out.lower()[-8:])


def export_table(out: str, table: pd.DataFrame) -> None:
    """Write an xlsx, TSV or CSV file in which text stays text."""
    with writing(out) as file:
        if out.lower().endswith(".xlsx"):
            _write_workbook(file, table)
            return
        texts = table.select_dtypes(exclude=["number", "bool"])
        table = table.assign(**{name: texts[name].map(_defused) for name in texts})
        separator = "\t" if out.lower().endswith(".tsv") else ","
        table.to_csv(file, index=False, sep=separator, encoding="utf-8")


@contextmanager
def writing(out: str, compression: str | None = None) -> Iterator[IO[bytes]]:
    """A file or URL open for writing, whose failures are errors for the user."""
    fs, path = filesystem(absolute(out))
    try:
        with fs.open(path, "wb", compression=compression) as file:
            yield file
    except OSError as error:
        raise StoreError(
            f"Cannot write {redact(out)}: {redact(error.strerror or str(error))}. "
            "Check that its folder exists, can be written to and has room."
        ) from None


def _defused(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _write_workbook(file: IO[bytes], table: pd.DataFrame) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell_for(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        cell.data_type = "s"
        return cell

    sheet.append(list(table.columns))
    for row in table.itertuples(index=False):
        sheet.append(list(map(cell_for, row)))
    book.save(file)
