"""Writing vectors and tables to files that other programs read."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.errors import SettingsError, StoreError, XDomainError, quoted
from xdomain_dask.urls import absolute, filesystem, redact
from xdomain_dask.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPREADSHEETS = (".csv", ".tsv", ".xlsx")
PICTURES = (".png", ".svg", ".pdf")
# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Options = Mapping[str, Any] | None


def question(url: str, fingerprint: str, call: str, **arguments: Any) -> dict[str, Any]:
    """What a table keeps in ``attrs["asked"]``. Arguments that were not given are left out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return {"study": url, "fingerprint": fingerprint, "call": call, **given, "version": __version__}


def save(
    table: pd.DataFrame, out: str | os.PathLike[str], *, storage_options: Options = None
) -> None:
    """Write a result as ``.csv``, ``.tsv`` or ``.xlsx``, with what was asked. Text stays text.

    The study, the query, its filters, the method and the version go on a workbook's second
    sheet, or in further columns whose names start with ``asked_``.
    """
    out = os.fspath(out)
    check_ending(out, SPREADSHEETS)
    asked = {name: _as_cell(value) for name, value in table.attrs.get("asked", {}).items()}
    with writing(out, storage_options) as file:
        if out.lower().endswith(".xlsx"):
            _write_workbook(file, table, asked)
            return
        table = table.assign(**{f"asked_{name}": value for name, value in asked.items()})
        texts = table.select_dtypes(exclude=["number", "bool"])
        table = table.assign(**{n: texts[n].map(_as_cell).map(_defused) for n in texts})
        separator = "\t" if out.lower().endswith(".tsv") else ","
        table = table.rename(columns=_defused)
        table.to_csv(file, index=False, sep=separator, encoding="utf-8", errors="replace")


def export_vectors(
    out: str, terms: Sequence[str], vectors: NDArray[np.float32], options: Options
) -> None:
    from xdomain_dask.inputs.vector_files import write_vectors

    if out.lower().endswith(SPREADSHEETS):
        table = pd.DataFrame(vectors).add_prefix("d")
        table.insert(0, "term", list(terms))
        save(table, out, storage_options=options)
        return
    with writing(out, options, compression="infer") as file:
        write_vectors(file, terms, vectors, binary=".bin" in out.lower()[-8:])


def export_picture(out: str, picture: Figure, options: Options) -> None:
    check_ending(out, PICTURES)
    with writing(out, options) as file:
        picture.savefig(file, format=out[-3:].lower())


def check_ending(out: str, endings: tuple[str, ...]) -> None:
    if not out.lower().endswith(endings):
        raise SettingsError(
            f"The file {quoted(redact(out), 200)} must end in {', '.join(endings)}."
        )


@contextmanager
def writing(out: str, options: Options, compression: str | None = None) -> Iterator[IO[bytes]]:
    """A file or URL open for writing, whose failures are errors for the user."""
    url = absolute(out)
    fs, path = filesystem(url, options)
    is_remote = "://" in url
    try:
        with fs.open(path, "wb", compression=compression) as file:
            yield file
    except XDomainError:
        raise
    except Exception if is_remote else OSError as error:  # noqa: B030  Backends have their own.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise StoreError(
            f"Cannot write {redact(out)}: {redact(cause)}. Check that its folder exists, can be "
            f"written to and has room{', and the storage options' * is_remote}."
        ) from None


def _as_cell(value: object) -> object:
    return (
        json.dumps(value, ensure_ascii=False, default=str)
        if isinstance(value, list | dict)
        else value
    )


def _defused(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _write_workbook(file: IO[bytes], table: pd.DataFrame, asked: Mapping[str, Any]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell_for(value: object) -> object:
        if not isinstance(value := _as_cell(value), str):
            return None if pd.isna(value) else value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        cell.data_type = "s"
        return cell

    for row in [table.columns, *table.itertuples(index=False)]:
        sheet.append(list(map(cell_for, row)))
    if asked:
        sheet = book.create_sheet("Asked")
        for row in asked.items():
            sheet.append(list(map(cell_for, row)))
    book.save(file)
