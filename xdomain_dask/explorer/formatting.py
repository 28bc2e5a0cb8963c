"""Results in the shapes that the templates show: rows, bars, and text in marked pieces."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import pandas as pd

Row = dict[str, Any]


def rows(table: pd.DataFrame) -> list[Row]:
    """With None for a missing value."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def years(table: pd.DataFrame) -> list[Row]:
    """A frequency's row for every year from first to last. One with no article has no ``uses``."""
    known = {int(row["group"]): row for row in rows(table) if row["group"] is not None}
    every = range(min(known), max(known) + 1) if known else ()
    step = next(step for step in (1, 2, 5, 10, 20, 50, 100, 1000, 10_000) if len(every) <= 8 * step)
    empty = {"uses": None, "per_million": 0}
    return [known.get(year, empty) | {"group": year, "named": year % step == 0} for year in every]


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


def ending(before: str) -> str:
    """Enough of what stands before a use to find it again, however its lines are broken."""
    return "".join(filter(str.isalnum, before[-200:]))[-16:]


def chosen_match(article: Mapping[str, Any], after: str) -> int:
    """Which of an article's matches was clicked: the one that comes ``after`` that ending."""
    text = article["text"]
    endings = [ending(text[max(0, start - 200) : start]) for start, _ in article.get("matches", ())]
    return next((number for number, each in enumerate(endings) if each.endswith(after)), 0)


def long_date(day: str | None) -> str:
    """
    >>> long_date("1990-06-07"), long_date("1990"), long_date(None)
    ('7 June 1990', '1990', 'undated')
    """
    try:
        read = date.fromisoformat(day or "")
    except ValueError:
        return day or "undated"
    return f"{read.day} {read:%B} {read.year}"


def marked_query(text: str, spans: Iterable[Sequence[int]]) -> str:
    """A query for whatever is marked in a snippet.

    >>> marked_query("Telecom and telecom charges", [(0, 7), (12, 19), (20, 27)])
    'telecom|charges'
    """
    marked = (re.sub(r"[\s|*]+", " ", text[start:stop]).lower() for start, stop in spans)
    return "|".join(list(dict.fromkeys(marked))[:12])
