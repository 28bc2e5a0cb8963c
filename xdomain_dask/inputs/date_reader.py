"""Settle, one file at a time, whether 03/04/1999 is in March or April, and what 15477 counts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import islice
from statistics import mode
from typing import NamedTuple

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.date_numbers import date_from_number, likely_kinds, whole_number
from xdomain_dask.inputs.dates import LONGEST_DATE, parse_date, readings
from xdomain_dask.inputs.source import ReadOptions, Source

_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
# So many dates show what a file's numbers count, without a second pass over a large file.
_SURVEYED_NUMBERS = 1000
# A doubtful number is of the file's usual kind if that puts it this near the file's other dates.
_NEAR_YEARS = 10


class WrittenDate(NamedTuple):
    """A date as written, and where."""

    source: str
    line: int
    value: object


class DateReader:
    """Reads the dates of one file.

    The first date in the file that can be read only one way sets the order. ``survey`` goes through
    the file from its start, whichever part this reader serves, so the way the file was divided
    cannot change a date. It runs only if some date needs an order, or is a number that the
    file's other numbers may explain.
    """

    def __init__(
        self, options: ReadOptions, survey: Callable[[], Iterable[WrittenDate]] | None
    ) -> None:
        self._options = options
        self._order = options.settings.date_order
        self._century_from = options.settings.century_from
        self._survey = survey

    def read(self, value: object, source: Source, line: int) -> str | None:
        """The ISO date, or None if there is none to be had."""
        if (number := whole_number(value)) is not None:
            return self._read_number(number, source, line)
        by_order = self._readings(value)
        if not by_order:
            return None
        dates = set(by_order.values())
        if len(dates) == 1 and len(by_order) > 1:
            return dates.pop()
        if self._order:
            return by_order.get(self._order)
        if self._evidence is None and len(dates) == 1:
            return dates.pop()
        if self._evidence and self._evidence[0] in by_order:
            return by_order[self._evidence[0]]
        if self._options.need_date:
            raise source.error(line, self._ambiguity(value, by_order))
        return None

    def why_unreadable(self, value: object) -> str:
        shown = quoted(value)
        if whole_number(value) is not None:
            return f"{shown}; if it counts days or seconds, say how with --date-numbers"
        if by_order := self._readings(value):
            return f"{shown} is not {self._order}, as --date-order says, but {'/'.join(by_order)}"
        if any(parse_date(value, order=order, century_from=1950) for order in _ORDER_WORDS):
            return f"{shown} has a two-digit year; give the earliest year with --century-from"
        return shown

    def _read_number(self, number: int, source: Source, line: int) -> str | None:
        if stated := self._options.settings.date_numbers:
            return date_from_number(number, stated)
        kinds = likely_kinds(number)
        if not kinds or (kinds == ("digits",) and number < 10**8):
            return date_from_number(number, "digits")
        usual, first, last, doubtful = self._numbers
        date = date_from_number(number, usual) if usual else None
        if date and (usual in kinds or first - _NEAR_YEARS <= int(date[:4]) <= last + _NEAR_YEARS):
            return date
        if len(kinds) == 1:
            return date_from_number(number, kinds[0])
        # Among dates of other kinds, such a number is a slip, and only its record is set aside.
        if self._options.need_date and (doubtful if self._survey else abs(number) > 9999):
            choices = " or ".join(
                f"--date-numbers {k} for {date_from_number(number, k)}" for k in kinds
            )
            what = "Unix time" if "seconds" in kinds else "day number"
            raise source.error(line, f"the {what} {number} can be two dates. Pass {choices}.")
        return None

    @cached_property
    def _numbers(self) -> tuple[str | None, int, int, bool]:
        """The usual kind of number, its first and last year, and whether most are ambiguous."""
        dates = islice(self._survey(), _SURVEYED_NUMBERS) if self._survey else ()
        numbers = [whole_number(date.value) for date in dates if date.value not in (None, "")]
        judged = [(number, likely_kinds(number)) for number in numbers if number is not None]
        ambiguous = sum(len(kinds) > 1 for _, kinds in judged)
        sure = [(n, kinds[0]) for n, kinds in judged if len(kinds) == 1 and abs(n) > 9999]
        usual = mode(kind for _, kind in sure) if sure else None
        years = [int(str(date_from_number(n, kind))[:4]) for n, kind in sure if kind == usual]
        return usual, min(years, default=0), max(years, default=0), 2 * ambiguous > len(numbers)

    def _readings(self, value: object) -> dict[str, str]:
        if isinstance(value, str):
            # Times of day would make every value miss the cache.
            if len(value) > 10 and value[10] in "T " and value[4] == value[7] == "-":
                value = value[:10] if value[11:13].isdigit() and value[13:14] == ":" else value
            return _readings(value, self._century_from) if len(value) <= LONGEST_DATE else {}
        return _readings(value, self._century_from) if isinstance(value, int | float) else {}

    @cached_property
    def _evidence(self) -> tuple[str, WrittenDate] | None:
        for written in self._survey() if self._survey else ():
            if len(by_order := self._readings(written.value)) == 1:
                return next(iter(by_order)), written
        return None

    def _ambiguity(self, value: object, by_order: dict[str, str]) -> str:
        if self._evidence is None:
            choices = " or ".join(
                f"--date-order {key} for {date}" for key, date in by_order.items()
            )
            return f"the date {quoted(value)} is ambiguous. Pass {choices}."
        order, seen = self._evidence
        return (
            f"the date {quoted(value)} is written {_ORDER_WORDS[next(iter(by_order))]}, but "
            f"{quoted(seen.value)} ({seen.source}, line {seen.line}) {_ORDER_WORDS[order]}. "
            "Pass --date-order to choose, and dates that do not fit are set aside."
        )


@lru_cache(maxsize=1 << 16, typed=True)
def _readings(value: str | float, century_from: int | None) -> dict[str, str]:
    return readings(value, century_from=century_from)
