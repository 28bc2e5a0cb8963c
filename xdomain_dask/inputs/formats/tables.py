"""What the readers of tables share: finding the header, and naming the cells below it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.fields import find_layout, fold_name, list_fields
from xdomain_dask.inputs.paths import path_fields
from xdomain_dask.inputs.records import Rejection, Skipped
from xdomain_dask.inputs.source import Record, Row, Source
from xdomain_dask.inputs.values import unique_names

# People put a title and notes above a table's header, but not more than a screenful.
MAX_TITLE_ROWS = 30

Cells = list[Any] | Rejection


def header_score(cells: Cells, source: Source) -> tuple[int, int]:
    """How much a row looks like the header: the roles it names, then its width. 0 without text."""
    values = cells if isinstance(cells, list) else []
    names = [cell for cell in values if isinstance(cell, str) and 0 < len(cell) < 200]
    layout = find_layout(names, source.options)
    roles = sum(field is not None for field in layout[:-1])
    return (roles, min(len(names), 2)) if layout.text and source.options.need_text else (0, 0)


def table_rows(rows: Iterator[tuple[int, Cells]], source: Source, *, ragged: bool) -> Iterator[Row]:
    """The records below the header. Unless ``ragged``, a row with more cells is rejected."""
    top = list(islice(rows, MAX_TITLE_ROWS))
    if not top:
        yield Skipped(source.name, "empty")
        return
    cell_lists = [cells if isinstance(cells, list) else [] for _, cells in top]
    scores = [header_score(cells, source) for cells in cell_lists]
    if not max(scores)[0]:  # With no text column to go by, the header is the first widest row.
        scores = [(0, _width(cells)) for cells in cell_lists]
    position = scores.index(max(scores))
    header = cell_lists[position]
    names = _column_names(header, top[position][0], source)
    for line, _ in top[:position]:
        yield Skipped(f"{source.name}, line {line}", "above the header")
    for line, cells in chain(top[position + 1 :], rows):
        if isinstance(cells, Rejection):
            yield cells
        elif cells == header:
            yield source.reject(line, "repeated header")
        else:
            yield _record(names, cells, line, source, ragged)


def check_columns(names: Sequence[str], line: int | None, source: Source) -> None:
    """Refuse a table that lacks a column which every record needs."""
    if not (options := source.options).need_text:
        return
    catalogue = source.file and source.file.catalogue
    names = [*names, *path_fields(source), *(catalogue.columns if catalogue else ())]
    layout = find_layout(names, options)
    for role in ("text", "date", "id", "title", "place"):
        flag = "--by" if role == "place" else f"--{role}-field"
        name = options.by if role == "place" else getattr(source.settings, f"{role}_field")
        is_needed = name or role == "text" or (role == "date" and options.need_date)
        if is_needed and not getattr(layout, role):
            column = f"column {quoted(name)}" if name else f"column for the {role}"
            problem = f"there is no {column}, only {list_fields(names)}."
            remedy = f"Name the right one with {flag}."
            if role == "text" and not name:
                remedy += " If the table describes other files, give it as --metadata."
            raise source.error(line, problem, remedy, "Rename it.")


def choose_tables(
    names: Sequence[str], usable: Sequence[str], noun: str, source: Source
) -> list[str]:
    """Of a file's sheets or tables, the one that ``--sheet`` names, or else the ``usable`` one."""
    if (wanted := source.settings.sheet or "*") != "*":
        if named := [n for n in names if n.strip().casefold() == wanted.strip().casefold()]:
            return named
        problem = f"there is no {noun} {quoted(wanted)}, only {list_fields(names)}."
        raise source.error(None, f"{problem} Correct --sheet.")
    if len(usable) > 1 and not source.settings.sheet:
        raise source.error(
            None,
            f"the {noun}s {list_fields(usable)} all hold articles.",
            "Pass --sheet NAME, or --sheet '*' for all.",
            "Save the right one by itself.",
        )
    return list(usable)


def _width(cells: list[Any]) -> int:
    return max((n for n, cell in enumerate(cells, 1) if cell not in (None, "")), default=0)


def _column_names(header: list[Any], line: int, source: Source) -> list[str]:
    names = ["" if cell is None else str(cell).strip() for cell in header]
    while names and not names[-1]:
        names.pop()
    check_columns([name for name in names if name], line, source)
    layout = find_layout(names, source.options)
    chosen = source.settings.text_field, source.settings.date_field, source.options.by
    for field in filter(None, (layout.text, layout.date, layout.place)):
        same = [name for name in names if fold_name(name) == fold_name(field.key)]
        if len(same) > 1 and (same.count(field.key) > 1 or field.key not in chosen):
            problem = f"{len(same)} columns are named {quoted(field.key)}."
            raise source.error(line, f"{problem} Rename one.")
    return unique_names(names)


def _record(names: list[str], cells: list[Any], line: int, source: Source, ragged: bool) -> Row:
    # Some programs leave out the empty cells at the end of a row.
    fields = dict(zip(names, chain(cells, [None] * len(names)), strict=False))
    for position, cell in enumerate(cells[len(names) :], len(names) + 1):
        if cell is not None and str(cell).strip():
            if not ragged:
                detail = f"{len(cells)} under {len(names)} names; quote cells that hold a separator"
                return source.reject(line, "too many cells", detail)
            fields[f"column ({position})"] = cell
    return Record(line, fields)
