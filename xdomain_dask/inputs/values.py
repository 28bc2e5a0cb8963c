"""Whatever Arrow, pandas or a spreadsheet calls a value, as a plain JSON value."""

from __future__ import annotations

import datetime as dt
import html
import math
import re
from collections.abc import Iterator, Mapping
from html.entities import html5
from typing import Any

import numpy as np
import pandas as pd

# A DataFrame is converted in slices, so that its values are never all Python objects at once.
_FRAME_SLICE_ROWS = 1024
# What a terminal's colours leave in a file that was copied from it.
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ENTITY = re.compile(r"&(?:amp;){0,3}(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,31};)")


class TooDeep(Exception):
    """A value has more levels than allowed."""


def as_json(value: Any, levels: int) -> Any:
    """``value`` in JSON types, at most ``levels`` deep; None for NaN and its relatives.

    >>> as_json({"on": dt.datetime(1987, 3, 4), "pages": (1.0, float("nan"))}, levels=2)
    {'on': '1987-03-04', 'pages': [1, None]}
    """
    if isinstance(value, str):
        return printable(str(value))
    if value is None or isinstance(value, int):
        return value if value is None or -(2**63) <= value < 2**64 else str(value)
    if isinstance(value, float):
        # One missing value turns a column of ids or years into floats.
        is_whole = value.is_integer() and abs(value) <= 2**53
        return int(value) if is_whole else float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        if levels <= 0:
            raise TooDeep
        if isinstance(value, Mapping):
            return {printable(str(key)): as_json(item, levels - 1) for key, item in value.items()}
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [as_json(item, levels - 1) for item in items]
    if pd.isna(value) is True:
        return None
    if isinstance(value, dt.date | dt.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return text if is_unicode(text) else {"hex": value.hex()}
    if hasattr(value, "tolist") and not isinstance(value, np.datetime64 | np.longdouble):
        return as_json(value.tolist(), levels)
    return printable(str(value))


def clean_field(value: Any) -> Any:
    """A JSON value whose strings have no HTML escapes, no-break spaces, NUL or colour codes.

    >>> clean_field(["Q&amp;A", "caf&amp;eacute;", "?a=1&copy=2"])
    ['Q&A', 'café', '?a=1&copy=2']
    """
    if type(value) is str:
        value = _ENTITY.sub(_entity_text, value) if "&" in value else value
        if value.isprintable():
            return value
        return COLOUR_CODE.sub("", value).replace("\0", "").replace("\xa0", " ").strip(" ")
    if type(value) is dict:
        return {key: clean_field(item) for key, item in value.items()}
    return list(map(clean_field, value)) if type(value) is list else value


def _entity_text(match: re.Match[str]) -> str:
    name = match[1]  # html.unescape would also take the start of "&notes;" for a character.
    if name[0] == "#":
        return html.unescape(f"&{name}")
    return html5.get(name) or match[0].replace("amp;", "")


def character_count(value: Any) -> int:
    """About how large a JSON value is."""
    if isinstance(value, dict | list):
        return sum(map(character_count, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str | bytes) else 8


def is_unicode(text: str) -> bool:
    """Whether ``text`` is free of lone surrogates, which stand for bytes that did not decode."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def printable(text: str) -> str:
    """``text`` with U+FFFD for each lone surrogate, which Arrow and terminals refuse."""
    if is_unicode(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def unique_names(names: list[str]) -> list[str]:
    """Column names, with its position added to each that is empty or repeated."""
    return [
        name if name and name not in names[:position] else f"{name or 'column'} ({position + 1})"
        for position, name in enumerate(names)
    ]


def frame_records(frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """One record for each row of a DataFrame, as `read_records` takes them.

    A named index counts as a column, and an unnamed index of dates as the column ``date``.
    """
    if frame.index.name is None and isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.rename_axis("date")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    levels = [name for name in named if not str(name).startswith("__")]
    names = unique_names([str(name) for name in (*frame.columns, *levels)])
    for start in range(0, len(frame), _FRAME_SLICE_ROWS):
        part = frame.iloc[start : start + _FRAME_SLICE_ROWS]
        columns = [column.tolist() for _, column in part.items()]
        columns += [part.index.get_level_values(level).tolist() for level in levels]
        for row in zip(*columns, strict=True):
            yield dict(zip(names, row, strict=True))
