"""The records inside one JSON value: an API's page, or a DataFrame as pandas writes it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from xdomain_dask.inputs.fields import find_layout, folded
from xdomain_dask.inputs.sources import Record, Source

WRAPPERS = frozenset((
    "articles", "data", "docs", "documents", "items", "records", "response", "results", "rows",
    "statuses", "tweet", "tweets",
))  # fmt: skip


def records_in(record: Record, source: Source, depth: int = 3) -> Iterator[Any]:
    """``record`` itself, unless it has no text of its own and holds others that do."""
    text = find_layout(list(record), source.request).text
    if text is None:
        inner = _wrapped(record, source) if depth else None
        for each in [record] if inner is None else inner:
            is_open = inner is not None and isinstance(each, dict)
            yield from records_in(each, source, depth - 1) if is_open else [each]
    elif _is_by_column(record, text.key) and not text.steps:
        for label in record[text.key]:
            yield _labelled({name: column.get(label) for name, column in record.items()}, label)
    else:
        yield record


def _is_by_column(record: Record, text: str) -> bool:
    labels = record[text]
    return isinstance(labels, dict) and all(
        isinstance(column, dict) and column.keys() == labels.keys() for column in record.values()
    )


def _wrapped(record: Record, source: Source) -> list[Any] | None:
    def has_text(value: Any) -> bool:
        return isinstance(value, dict) and bool(find_layout(list(value), source.request).text)

    if isinstance(names := record.get("columns"), list) and isinstance(record.get("data"), list):
        names = list(map(str, names))
        rows = record["data"]
        return [
            dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows
        ]
    for key, value in record.items():
        if folded(key) in WRAPPERS:
            if isinstance(value, list) and value and isinstance(value[0], dict):
                return value
            if has_text(value) and (len(record) == 1 or "__twarc" in record):
                return [value]
    if len(record) > 1 and all(map(has_text, record.values())):
        return [_labelled(row, label) for label, row in record.items()]
    return None


def _labelled(row: Record, label: str) -> Record:
    """A frame's index is kept, unless it only numbers the rows."""
    return row if label.isdecimal() and len(label) < 9 else {"index": label} | row
