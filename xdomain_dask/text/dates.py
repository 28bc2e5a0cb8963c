"""The stretch of time that a stored date covers.

A stored date is ISO 8601 at the precision that the archive gave (``1987``, ``1987-03`` or
``1987-03-04``), or an interval of two such dates (``1980/1989``). An article belongs to a period,
a year or a month only if its date lies wholly inside.
"""

from __future__ import annotations

import calendar
import datetime as dt
from typing import Literal

TimeUnit = Literal["day", "month", "year", "decade"]

# How many characters of an ISO day are shared by all the days of each unit.
_PREFIX_LENGTHS = {"day": 10, "month": 7, "year": 4, "decade": 3}


def day_range(date: str) -> tuple[dt.date, dt.date]:
    """The first and the last day of a stored date.

    >>> [str(day) for day in day_range("1988-02")]
    ['1988-02-01', '1988-02-29']
    >>> [str(day) for day in day_range("1980/1989")]
    ['1980-01-01', '1989-12-31']
    """
    start, _, end = date.partition("/")
    end = end or start
    year, month = int(end[:4]), int(end[5:7] or 12)
    last_day = int(end[8:] or calendar.monthrange(year, month)[1])
    first = dt.date(int(start[:4]), int(start[5:7] or 1), int(start[8:] or 1))
    return first, dt.date(year, month, last_day)


def year_range(date: str) -> tuple[int, int]:
    """The first and the last year of a stored date.

    >>> year_range("1987-03-04"), year_range("1914/1918")
    ((1987, 1987), (1914, 1918))
    """
    return int(date[:4]), int(date.rpartition("/")[2][:4])


def enclosing(date: str, unit: TimeUnit) -> str | None:
    """The day, month, year or decade that holds all of a date, or None if the date is too vague.

    >>> enclosing("1987-03-04", "month"), enclosing("1987", "month")
    ('1987-03', None)
    >>> enclosing("1980/1989", "decade"), enclosing("1980/1989", "year")
    ('1980', None)
    """
    first, last = (day.isoformat()[: _PREFIX_LENGTHS[unit]] for day in day_range(date))
    return first.ljust(4, "0") if first == last else None


def interval(start: str, end: str) -> str:
    """The stored form of the time from one date to another, both included.

    >>> interval("1914", "1918"), interval("1987-03", "1987-03")
    ('1914/1918', '1987-03')
    """
    return start if start == end else f"{start}/{end}"
