"""Writing vectors and tables to files that other programs read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.display.spreadsheets import check_fits_excel, write_csv, write_workbook
from xdomain_dask.errors import SettingsError, StoreError, XDomainError, quoted
from xdomain_dask.redaction import public_name
from xdomain_dask.urls import absolute, filesystem, redact
from xdomain_dask.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPREADSHEETS = (".csv", ".tsv", ".xlsx")
PICTURES = (".png", ".svg", ".pdf")
# The arguments of questions that name a file.
FILE_ARGUMENTS = ("file", "gold")

Options = Mapping[str, Any] | None


def question(url: str, fingerprint: str, call: str, **arguments: Any) -> dict[str, Any]:
    """What a table keeps in ``attrs["asked"]``. Arguments that were not given are left out."""
    asked = {"study": public_name(url), "fingerprint": fingerprint, "call": call}
    for name, value in arguments.items():
        if isinstance(value, os.PathLike) or (name in FILE_ARGUMENTS and isinstance(value, str)):
            asked[name] = public_name(value)
        elif value is not None:
            asked[name] = value
    return asked | {"version": __version__}


def with_total(table: pd.DataFrame, total: int) -> pd.DataFrame:
    """Note how many rows there are in all, so that a part says so when it is shown or saved."""
    table.attrs["total"] = int(total)
    # On this table alone, since what is derived from it may be no part of the same whole.
    vars(table)["_repr_html_"] = partial(_html_with_total, table)
    # pandas prints a table through this method, so it stays a plain DataFrame.
    vars(table)["to_string"] = partial(_text_with_total, table)
    return table


def describe_part(table: pd.DataFrame) -> str:
    """Such as "40 of 1,151 rows", or nothing if the table is the whole result."""
    total = table.attrs.get("total") or 0
    return f"{len(table):,} of {total:,} rows" if total > len(table) else ""


def _html_with_total(table: pd.DataFrame) -> str | None:
    html = pd.DataFrame._repr_html_(table)
    return f"{html}<p>These are {part}.</p>" if html and (part := describe_part(table)) else html


def _text_with_total(table: pd.DataFrame, *args: Any, **options: Any) -> str | None:
    text = pd.DataFrame.to_string(table, *args, **options)
    return f"{text}\nThese are {part}." if text and (part := describe_part(table)) else text


def save(
    table: pd.DataFrame | Iterable[pd.DataFrame],
    out: str | os.PathLike[str],
    *,
    storage_options: Options = None,
) -> None:
    """Write a result as ``.csv``, ``.tsv`` or ``.xlsx``, with what was asked. Text stays text.

    The study, the query, its filters, the method, the version and the number of rows that there
    are in all go on a workbook's second sheet, or in columns whose names start with ``asked_``.
    ``table`` may also be several tables with the same columns, which are written one at a time.
    """
    save_batches(
        [table] if isinstance(table, pd.DataFrame) else table, out, storage_options=storage_options
    )


def save_batches(
    batches: Iterable[pd.DataFrame], out: str | os.PathLike[str], *, storage_options: Options = None
) -> int:
    """Save tables as one, with the first one's ``attrs``. Returns the number of rows."""
    out = os.fspath(out)
    check_ending(out, SPREADSHEETS)
    is_stream, batches = not isinstance(batches, list), map(_as_rows, batches)
    # A wrong question fails here, before an earlier file is replaced.
    first = next(batches, pd.DataFrame())
    asked = dict(first.attrs.get("asked", {}))
    if first.attrs.get("total") is not None:
        asked["total_rows"] = first.attrs["total"]
    if first.attrs.get("notes"):
        asked["notes"] = " ".join(first.attrs["notes"])
    if is_workbook := out.lower().endswith(".xlsx"):
        check_fits_excel(max(len(first), is_stream * asked.get("total_rows", 0)))
    with writing(out, storage_options) as file:
        if is_workbook:
            return write_workbook(file, chain([first], batches), asked)
        separator = "\t" if out.lower().endswith(".tsv") else ","
        return write_csv(file, chain([first], batches), asked, separator)


def _as_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a named index, as after ``groupby``, among its columns."""
    if not isinstance(table, pd.DataFrame):
        raise SettingsError(f"Only a table (a DataFrame) can be saved, not {quoted(table)}.")
    named = [name for name in table.index.names if name is not None and name not in table]
    return table.reset_index(named) if named else table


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
        raise SettingsError(f"The file {quoted(out, 200)} must end in {', '.join(endings)}.")


@contextmanager
def writing(out: str, options: Options, compression: str | None = None) -> Iterator[IO[bytes]]:
    """A file or URL open for writing. A failure removes it: a part might pass for all."""
    url = absolute(out)
    fs, path = filesystem(url, options)
    is_remote = "://" in url
    try:
        file = fs.open(path, "wb", compression=compression)
        try:
            with file:
                yield file
        except BaseException:
            with suppress(Exception):
                fs.rm_file(path)
            raise
    except XDomainError:
        raise
    except Exception if is_remote else OSError as error:  # noqa: B030  Backends have their own.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise StoreError(
            f"Cannot write {out}: {redact(cause, out)}. Check that its folder exists, can be "
            f"written to and has room{', and the storage options' * is_remote}."
        ) from None
