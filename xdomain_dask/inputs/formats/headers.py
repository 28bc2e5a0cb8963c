"""Find a table's header among its first rows, and name the cells below it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.fields import find_layout, folded, missing_column
from xdomain_dask.inputs.paths import path_fields
from xdomain_dask.inputs.records import Rejection, Skipped
from xdomain_dask.inputs.sources import Record, Row, Source

MAX_TITLE_ROWS = 30
Cells = list[Any] | Rejection


class Top(NamedTuple):
    """The first rows of a table as (line, cells), and which of them is the header, if any."""

    rows: list[tuple[int, Cells]]
    header: int | None


def header_score(cells: Sequence[Any], source: Source) -> tuple[int, int]:
    """How much a row looks like the header: the roles it names, then its width. 0 without text."""
    names = [cell for cell in cells if isinstance(cell, str) and 0 < len(cell) < 200]
    layout = find_layout(names, source.request)
    if not layout.text:
        return 0, 0
    return sum(field is not None for field in layout[:-1]), min(len(names), 2)


def find_header(rows: Iterator[tuple[int, Cells]], source: Source) -> Top:
    """Consume the first rows, and pick the first of those that look most like a header."""
    top = list(islice(rows, MAX_TITLE_ROWS))
    scores = [
        header_score(cells, source) if isinstance(cells, list) else (0, 0) for _, cells in top
    ]
    best = max(scores, default=(0, 0))
    return Top(top, scores.index(best) if best[0] else None)


def table_rows(
    top: Top, rest: Iterator[tuple[int, Cells]], source: Source, *, ragged: bool
) -> Iterator[tuple[int, Row]]:
    """(size, row) pairs. Unless ``ragged``, cells beyond the header show a stray separator."""
    if not top.rows:
        yield 1, (1, Skipped(source.name, "empty"))
        return
    position = _widest(top.rows) if top.header is None else top.header
    line, header = top.rows[position]
    header = header if isinstance(header, list) else []
    names = _column_names(header, line, source)
    for line, _ in top.rows[:position]:
        yield 1, (line, Skipped(f"{source.name}, line {line}", "above the header"))
    for line, cells in chain(top.rows[position + 1 :], rest):
        if isinstance(cells, Rejection):
            yield 1, (line, cells)
        elif cells == header:
            yield 1, (line, source.reject(line, "repeated header"))
        else:
            size = sum(len(cell) if isinstance(cell, str) else 8 for cell in cells)
            yield size, (line, _record(names, cells, line, source, ragged))


def check_columns(names: Sequence[str], line: int | None, source: Source) -> None:
    """Refuse a table that lacks a column which every record needs."""
    if problem := missing_column([*names, *path_fields(source)], source.request):
        raise source.error(line, *problem, "Rename the right one.")


def _widest(rows: list[tuple[int, Cells]]) -> int:
    widths = [sum(map(bool, cells)) if isinstance(cells, list) else 0 for _, cells in rows]
    return widths.index(max(widths))


def _column_names(header: list[Any], line: int, source: Source) -> list[str]:
    names = ["" if cell is None else str(cell).strip() for cell in header]
    while names and not names[-1]:
        names.pop()
    check_columns([name for name in names if name], line, source)
    layout = find_layout(names, source.request)
    for field in filter(None, (layout.text, layout.date, layout.place)):
        same = [name for name in names if folded(name) == folded(field.key)]
        if len(same) > 1 and (same.count(field.key) > 1 or field.key not in _given_names(source)):
            raise source.error(
                line, f"{len(same)} columns are named {quoted(field.key)}. Rename one."
            )
    return [
        name if name and name not in names[:position] else f"{name or 'column'} ({position + 1})"
        for position, name in enumerate(names)
    ]


def _given_names(source: Source) -> tuple[str | None, ...]:
    return source.settings.text_field, source.settings.date_field, source.request.by


def _record(
    names: list[str], cells: list[Any], line: int, source: Source, ragged: bool
) -> Record | Rejection:
    # Some programs leave out the empty cells at the end of a row.
    record = dict(zip(names, chain(cells, [None] * len(names)), strict=False))
    for position, cell in enumerate(cells[len(names) :], len(names) + 1):
        if cell is not None and str(cell).strip():
            if not ragged:
                detail = f"{len(cells)} under {len(names)} names; quote cells that hold a separator"
                return source.reject(line, "too many cells", detail)
            record[f"column ({position})"] = cell
    return record
