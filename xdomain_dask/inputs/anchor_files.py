"""The user's own anchors: pairs of terms, in a text file or a table."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdomain_dask import urls
from xdomain_dask.errors import InputError, quoted
from xdomain_dask.inputs.decoding import as_utf8, numbered_lines
from xdomain_dask.inputs.formats.tables import MAX_TITLE_ROWS
from xdomain_dask.inputs.names import ending_of
from xdomain_dask.inputs.streams import StorageOptions
from xdomain_dask.inputs.user_tables import read_table
from xdomain_dask.inputs.vector_files import open_unpacked

_COLUMNS = ("base", "target")

_Row = tuple[int, list[str]]


def read_anchor_pairs(url: str, storage_options: StorageOptions = None) -> list[tuple[str, str]]:
    """The ``base target`` pairs of a file, one a line, in order.

    The two are parted by spaces, or, so that terms may hold spaces, as in a CSV, TSV or xlsx table.
    A header may name the two columns. Lines that start with ``# `` are passed over.
    """
    name = urls.redact(str(url))
    rows = _pair_cells([row for row in _rows(url, storage_options) if any(row[1])])
    for line, cells in rows:
        if len(cells) != 2:
            raise InputError(
                f"{name}, line {line}: expected a base term and a target term, "
                f"found {quoted(cells)}. Part the two with a tab if a term holds a space. "
                "If there are other rows or columns, head these two 'base' and 'target'."
            )
    if not rows:
        raise InputError(f"{name} holds no anchors. Write one 'base target' pair on each line.")
    return [(cells[0], cells[1]) for _, cells in rows]


def _pair_cells(rows: list[_Row]) -> list[_Row]:
    """The filled cells of each row, or below a header those of its two columns."""
    for position, (_, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
        header = [cell.casefold() for cell in cells]
        if {*_COLUMNS} <= {*header}:
            rows = rows[position + 1 :]
            columns = [header.index(column) for column in _COLUMNS]
            rows = [(line, _named_cells(cells, columns, len(header))) for line, cells in rows]
            break
    return [(line, list(filter(None, cells))) for line, cells in rows]


def _named_cells(cells: list[str], columns: list[int], width: int) -> list[str]:
    # Cells past the header are kept, so that "new york sydney" is refused and not cut short.
    return [cells[column] for column in columns if column < len(cells)] + cells[width:]


def _rows(url: str, storage_options: StorageOptions) -> Iterator[_Row]:
    if ending_of(urls.redact(str(url))) in ("csv", "xlsx", "xlsm"):
        for line, cells in read_table(url, storage_options):
            if not cells[0].startswith("# "):
                yield line, cells[0].split() if len(cells) == 1 else cells
        return
    with open_unpacked(url, storage_options) as (stream, source):
        for line, text in numbered_lines(as_utf8(stream, source), source):
            if not text.lstrip().startswith("# "):
                yield line, _split(text)


def _split(text: str) -> list[str]:
    if "\t" in text.strip():
        return [cell.strip() for cell in text.split("\t")]
    pair = re.fullmatch(r"([^\s,]+), ?([^\s,]+)", text.strip())
    return list(pair.groups()) if pair else text.split()
