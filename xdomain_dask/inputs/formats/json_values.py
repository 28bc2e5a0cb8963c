"""The records inside one JSON value: itself, an API's page, or a DataFrame as pandas writes it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.fields import find_layout, fold_name
from xdomain_dask.inputs.source import Fields, Record, Row, Source
from xdomain_dask.inputs.values import TooDeep, as_json

# The keys under which APIs return their list of records, and how deep they nest them.
WRAPPER_KEYS = frozenset((
    "articles", "data", "docs", "documents", "items", "records", "response", "results", "rows",
    "statuses", "tweet", "tweets",
))  # fmt: skip
MAX_WRAPPERS = 3


def as_record(value: Any, line: int, source: Source) -> Row:
    """A parsed value as a record whose strings are valid Unicode."""
    try:
        value = as_json(value, source.settings.max_nesting)
    except TooDeep:
        return source.too_deep(line)
    if isinstance(value, dict):
        return Record(line, value)
    return source.reject(line, "not a record", f"expected named fields, found {quoted(value)}")


def unwrapped(row: Row, source: Source, depth: int = 0) -> Iterator[Row]:
    """The row itself, unless it has no text of its own and holds other records that do."""
    inner = isinstance(row, Record) and depth < MAX_WRAPPERS and _inner_values(row.fields, source)
    if not isinstance(row, Record) or not inner:
        yield row
        return
    for value in inner:
        is_object = isinstance(value, dict)
        record = Record(row.line, value) if is_object else as_record(value, row.line, source)
        yield from unwrapped(record, source, depth + 1)


def _inner_values(fields: Fields, source: Source) -> list[Any]:
    def has_text(value: Any) -> bool:
        return isinstance(value, dict) and bool(find_layout(value, source.options).text)

    if text := find_layout(fields, source.options).text:
        is_frame = not text.steps and _is_by_column(fields, text.key)
        labels = dict.fromkeys(chain(fields[text.key], *fields.values())) if is_frame else ()
        return [_labelled({key: fields[key].get(row) for key in fields}, row) for row in labels]
    names, rows = fields.get("columns"), fields.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        names = list(map(str, names))
        return [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in rows]
    for key, value in fields.items():
        if fold_name(key) in WRAPPER_KEYS:
            if isinstance(value, list) and value and isinstance(value[0], dict):
                return value
            if has_text(value) and (len(fields) == 1 or "__twarc" in fields):
                return [value]
    if len(fields) > 1 and all(map(has_text, fields.values())):
        return [_labelled(row, label) for label, row in fields.items()]
    return []


def _is_by_column(fields: Fields, text_key: str) -> bool:
    """Whether each value is a column by its rows' labels. A column may lack its empty cells."""
    if not all(isinstance(column, dict) for column in fields.values()):
        return False
    labels = fields[text_key].keys()
    return all(not column or column.keys() & labels for column in fields.values())


def _labelled(row: Fields, label: str) -> Fields:
    """A DataFrame's index is kept as a field, unless it only numbers the rows."""
    return row if label.isdecimal() and len(label) < 9 else {"index": label} | row
