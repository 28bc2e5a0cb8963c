"""Dates that are written as one number, which may count days or seconds from several starts."""

from __future__ import annotations

import datetime as dt
import re

# A date has a year of four digits, and one past the next century is a slip or a placeholder.
FIRST_YEAR, LAST_YEAR = 1000, 2199
# A number that may be something else is not taken for a date later than this.
LATEST_LIKELY_YEAR = 2035
_DAY_SECONDS = 86_400
_UNIX = dt.date(1970, 1, 1)
# Where each kind of number starts, and how many of it make a day.
_EPOCHS = {
    "excel": (dt.date(1899, 12, 30), 1),
    "excel-1904": (dt.date(1904, 1, 1), 1),
    "r": (_UNIX, 1),
    "stata": (dt.date(1960, 1, 1), 1),
    "seconds": (_UNIX, _DAY_SECONDS),
    "milliseconds": (_UNIX, _DAY_SECONDS * 10**3),
    "microseconds": (_UNIX, _DAY_SECONDS * 10**6),
    "nanoseconds": (_UNIX, _DAY_SECONDS * 10**9),
}
_COMPACT_DATE = re.compile(
    r"(\d{4})|(?=\d{8}|1[89]|20)(\d{4})(\d\d)(\d\d)?"
    r"|(?=19|20|\d{12})(\d{4})(\d\d)(\d\d)(?:[01]\d|2[0-3])(?:[0-5]\d){0,2}"
)
_LAST_R_DAY = (dt.date(LATEST_LIKELY_YEAR, 1, 1) - _UNIX).days
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,19})(?:[.,]([0-9]+))?")


def iso_date(year: int | None, month: int | None = None, day: int | None = None) -> str | None:
    """The date at the precision given, or None if there is no such date."""
    if year is None or not FIRST_YEAR <= year <= LAST_YEAR:
        return None
    try:
        date = dt.date(year, 1 if month is None else month, 1 if day is None else day)
    except (ValueError, OverflowError):
        return None
    return date.isoformat()[: 4 if month is None else 7 if day is None else 10]


def whole_number(value: object) -> int | None:
    """``value`` as a number, without a time of day. 1987.1 is none: it may be a month."""
    match = (
        _WHOLE_NUMBER.fullmatch(str(value).strip())
        if isinstance(value, str | int | float)
        else None
    )
    if not match or (len(match[1]) <= 4 and (match[2] or "").strip("0")):
        return None
    return int(match[1])


def date_from_number(number: int, kind: str) -> str | None:
    """The date that ``number`` is, if it is of this kind.

    >>> date_from_number(6271, "r"), date_from_number(6271, "excel")
    ('1987-03-04', '1917-03-02')
    """
    if kind == "digits":
        match = _COMPACT_DATE.fullmatch(str(number))
        return match and iso_date(*(int(part) for part in match.groups() if part))
    start, per_day = _EPOCHS[kind]
    if abs(days := number // per_day) > 400_000:
        return None
    date = start + dt.timedelta(days)
    return iso_date(date.year, date.month, date.day)


def is_day_number(number: float) -> bool:
    """Whether a spreadsheet's day up to 2119 may be meant. Nines stand for an unknown year."""
    return 100 <= number < 80_000 and number not in (999, 9999)


def likely_kinds(number: int) -> tuple[str, ...]:
    """What ``number`` may be, judged alone. With more than one kind, its size cannot tell.

    >>> likely_kinds(31840), likely_kinds(15477), likely_kinds(-10330502400000)
    (('excel',), ('excel', 'r'), ('milliseconds',))
    """
    # pandas writes whole days as milliseconds, and hardly another number is such a multiple.
    is_pandas_day = abs(number) > 2 * 10**9 and number % _EPOCHS["milliseconds"][1] == 0
    if date_from_number(number, "digits") and not is_pandas_day:
        return ("digits",)
    if -150_000 < number < -1:
        return "r", "stata"
    if is_day_number(number):
        return ("excel",) if number > _LAST_R_DAY else ("excel", "r")
    if abs(number) < 10**8:
        return ()
    units = [kind for kind in list(_EPOCHS)[4 + is_pandas_day :] if date_from_number(number, kind)]
    # These are the seconds of the centuries before 1653, or the milliseconds of the late 1960s.
    is_ambiguous = units[:1] == ["seconds"] and number <= -(10**10) and number % _DAY_SECONDS != 0
    return tuple(units[: 1 + is_ambiguous])
