"""Results in the shapes that the templates show: rows, bars, and text in marked pieces."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import pandas as pd

from xdomain_dask.explorer.state import FILTER_LABELS

Row = dict[str, Any]
MOST_TICKS = 8  # As many years as can be printed under a chart in a narrow window.
_ARGUMENT = re.compile(
    rf"(?<![\w'])({'|'.join(name for name in FILTER_LABELS if '_' in name)})\b"
    r"(?:=True|=)?(?: \(--[a-z-]+\)| or --[a-z-]+)?"
)
PLACEHOLDERS = {"", "unknown", "untitled", "no title", "none", "null", "nan", "n/a", "na"}


def rows(table: pd.DataFrame) -> list[Row]:
    """With None for a missing value."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def time_series(table: pd.DataFrame, per: str) -> list[Row]:
    """A frequency's row for every month, year or decade from the first to the last.

    A row with no article has no ``uses``. Some rows have a ``tick``, which is a year to print.
    """
    by_step = {_step(row["group"], per): row for row in rows(table) if row["group"] is not None}
    steps = range(min(by_step), max(by_step) + 1) if by_step else range(0)
    years_a_step = {"month": 1 / 12, "year": 1, "decade": 10}[per]
    span = len(steps) * years_a_step
    interval = next(n for n in (1, 2, 5, 10, 20, 50, 100, 1000, 10_000) if span <= MOST_TICKS * n)
    series = []
    for step in steps:
        year = round(step * years_a_step, 3)
        row = by_step.get(step, {"group": None, "uses": None, "per_million": 0})
        series.append(row | {"tick": int(year) if year % interval == 0 else None})
    return series


def _step(group: object, per: str) -> int:
    """Months, years or decades since the year 0, for a group such as "1990-03" or "1990s"."""
    year, *month = map(int, re.findall(r"\d+", str(group)))
    return 12 * year + month[0] - 1 if per == "month" else year // (10 if per == "decade" else 1)


def round_up(value: float) -> float:
    """The top of an axis.

    >>> round_up(37.2), round_up(0.11), round_up(0)
    (40.0, 0.15, 1.0)
    """
    if value <= 0:
        return 1.0
    unit = 10.0 ** math.floor(math.log10(value))
    return round(next(n * unit for n in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if n * unit >= value), 9)


def pieces(text: str, spans: Iterable[Sequence[int]]) -> list[tuple[str, bool]]:
    """The text cut at the spans, and whether each piece is in one.

    >>> pieces("a boat people", [(7, 13), (2, 6), (2, 4)])
    [('a ', False), ('bo', True), ('at', True), (' ', False), ('people', True)]
    """
    cut, done = [], 0
    for start, stop in sorted(map(tuple, spans)):
        cut += [(text[done:start], False), (text[max(start, done) : stop], True)]
        done = max(done, stop)
    return [piece for piece in [*cut, (text[done:], False)] if piece[0]]


def word_spans(text: str, word: str) -> list[tuple[int, int]]:
    """Where a whole word stands in a text, in any letter case."""
    pattern = rf"(?<!\w){re.escape(word)}(?!\w)"
    return [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)] if word else []


def real_value(value: object) -> str:
    """A title or a field on one line, or nothing where a catalogue only says that it has none.

    >>> real_value("UNKNOWN"), real_value("[untitled]"), real_value("The unknown\\nsoldier")
    ('', '', 'The unknown soldier')
    """
    text = "" if value is None else " ".join(str(value).split())
    return "" if text.casefold().strip("[]()<>.-?_ ") in PLACEHOLDERS else text


def long_date(day: str | None) -> str:
    """
    >>> long_date("1990-06-07"), long_date("1990"), long_date(None)
    ('7 June 1990', '1990', 'undated')
    """
    try:
        if re.fullmatch(r"\d{4}-\d\d", day or ""):
            return f"{date.fromisoformat(f'{day}-01'):%B} {str(day)[:4]}"
        read = date.fromisoformat(day or "")
    except ValueError:
        return day or "undated"
    return f"{read.day} {read:%B} {read.year}"


def in_page_words(message: object) -> str:
    """A message of the library, with each Python argument named as the page's controls name it.

    >>> in_page_words("own_words=True (--own-words) leaves those out.")
    "“Speaker's own words” leaves those out."
    """
    return _ARGUMENT.sub(
        lambda match: f"“{FILTER_LABELS[match[1]]}”{' ' * match[0].endswith('=')}", str(message)
    )
