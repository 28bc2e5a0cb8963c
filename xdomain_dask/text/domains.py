"""Periods and places: which domain an article belongs to, and which one a user means."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from xdomain_dask.errors import SettingsError, UnknownNameError, quoted
from xdomain_dask.text.dates import year_range

_PERIOD = re.compile(r"(\d{1,4})(?:\s*[-–:]\s*(\d{1,4}))?")
_DECADE = re.compile(r"(\d{3}0)'?s")


@dataclass(frozen=True, order=True)
class Period:
    """A run of years, both ends included."""

    first: int
    last: int

    @classmethod
    def find(cls, text: str) -> Period | None:
        """Read ``1983-1991``, ``1987`` or ``1980s``; None for anything else."""
        if decade := _DECADE.fullmatch(text.strip()):
            return cls(int(decade[1]), int(decade[1]) + 9)
        if years := _PERIOD.fullmatch(text.strip()):
            return cls(int(years[1]), int(years[2] or years[1]))
        return None

    @classmethod
    def parse(cls, text: str) -> Period:
        period = cls.find(text)
        if period is None or period.first > period.last:
            raise SettingsError(
                f"Cannot read the period {quoted(text)}. Write the first and the last year in "
                "full, as in 1983-1991, or one year, or a decade such as 1980s."
            )
        return period

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}-{self.last}"

    def holds(self, date: str) -> bool:
        """Whether a stored date lies wholly inside the period.

        >>> Period(1983, 1991).holds("1987-03"), Period(1983, 1991).holds("1980/1989")
        (True, False)
        """
        first, last = year_range(date)
        return self.first <= first and last <= self.last

    def overlap(self, other: Period) -> int:
        """The number of years in both."""
        return max(0, min(self.last, other.last) - max(self.first, other.first) + 1)


@dataclass(frozen=True)
class Domain:
    """A period, a place, or both. With neither, it is all the articles."""

    place: str | None = None
    period: Period | None = None

    @property
    def name(self) -> str:
        parts = (str(part) for part in (self.place, self.period) if part is not None)
        return "/".join(parts) or "all"


@dataclass(frozen=True)
class Partition:
    """The rule that puts articles into domains."""

    periods: tuple[Period, ...] = ()
    step: int | None = None
    by: str | None = None

    @classmethod
    def parse(cls, periods: Sequence[str], every: str | None, by: str | None) -> Partition:
        if not (periods or every or by):
            raise SettingsError(
                "Say how to divide the articles into domains: --period 1983-1991 (twice or "
                "more), --every 5y, or --by FIELD."
            )
        parsed = sorted(map(Period.parse, periods))
        for earlier, later in pairwise(parsed):
            if earlier.overlap(later):
                raise SettingsError(
                    f"The periods {earlier} and {later} overlap. Both years are included, and "
                    "an article belongs to one domain: end one period before the next starts."
                )
        step = re.fullmatch(r"([1-9]\d*)\s*(?:y|years?)?", every.strip()) if every else None
        if every and not step:
            raise SettingsError(f"Cannot read --every {quoted(every)}. Give whole years, as in 5y.")
        return cls(tuple(parsed), int(step[1]) if step else None, by)

    @property
    def needs_date(self) -> bool:
        return bool(self.periods or self.step)

    def domain_of(self, year: int | None, place: str | None) -> Domain | None:
        """None if the year lies outside every period."""
        if year is None or not self.needs_date:
            return Domain(place)
        within = next((p for p in self.periods if p.first <= year <= p.last), None)
        if self.periods and within is None:
            return None
        if self.step is None:
            return Domain(place, within)
        # Steps count from the period's start, or from year 0, so that new articles move none.
        first = year - (year - (within.first if within else 0)) % self.step
        last = first + self.step - 1
        return Domain(place, Period(first, min(last, within.last) if within else last))


def place_key(place: str) -> str:
    """What all the spellings of one place share."""
    return place.casefold().replace("i\u0307", "i")


def usual_spellings(uses: Mapping[str, int]) -> dict[str, str]:
    """The commonest spelling of each place, by its key. Capitals and small letters win a tie.

    >>> usual_spellings({"FRANCE": 2, "France": 2, "usa": 1, "USA": 5})
    {'usa': 'USA', 'france': 'France'}
    """
    rising = sorted(uses, key=lambda s: (uses[s], not (s.isupper() or s.islower()), s.isupper(), s))
    return {place_key(spelling): spelling for spelling in rising}


def match_domains(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that ``wanted`` may mean, by the strictest reading that finds any.

    >>> match_domains("aus", ["AUS/2009-2012", "USA/2009-2012"])
    ['AUS/2009-2012']
    >>> match_domains("1987", ["1983-1991", "2008-2013"])
    ['1983-1991']
    """
    names = list(names)
    folded = wanted.strip().casefold()

    def has_part(name: str, part: str) -> bool:
        years, period = Period.find(part), Period.find(name.rsplit("/", 1)[-1])
        if years and period and period.first <= years.first <= years.last <= period.last:
            return True
        return part in name.casefold().split("/")

    readings = (
        (name for name in names if name == wanted),
        (name for name in names if name.casefold() == folded),
        (name for name in names if all(has_part(name, part) for part in folded.split("/"))),
        (name for name in names if folded and folded in name.casefold()),
    )
    return next((matches for matches in map(list, readings) if matches), [])


def resolve_domain(
    wanted: str | int,
    names: Iterable[str],
    match: Callable[[str, list[str]], list[str]] = match_domains,
) -> str:
    """The one domain that ``wanted`` names, whole or by an unambiguous part."""
    names = list(names)
    matches = match(str(wanted), names)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UnknownNameError(
            f"{quoted(wanted)} could mean {list_names(matches)}. Give more of the name."
        )
    raise UnknownNameError(
        f"There is no domain {quoted(wanted)}. The domains are {list_names(names)}."
    )


def list_names(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
