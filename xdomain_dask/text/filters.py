"""The filters that choose among a query's uses."""

from __future__ import annotations

import fnmatch
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.text.domains import Period
from xdomain_dask.text.grammar import LONGEST_QUERY, as_typed, check_query

# The name under which ``where``, ``per`` and ``fields`` reach the label of a speaker's turn.
TURN_SPEAKER = "turn_speaker"


@dataclass(frozen=True)
class Years:
    """Runs of years, in order and with gaps between them.

    >>> print(Years.of("1968, 1962 1963"), "and", Years.of("1980s") & Years.of([1989, 1990]))
    1962-1963, 1968 and 1989
    """

    periods: tuple[Period, ...]

    @classmethod
    def of(cls, years: object, name: str = "years") -> Years:
        """From a year, from text such as ``1990-1991``, ``1980s`` or ``1962, 1968``, or a list."""
        if isinstance(years, Years):
            return years
        # A pair is refused, since it could mean two years or all those between them.
        items = list(years) if isinstance(years, list | set | range) else [years]
        texts = [str(y) if isinstance(y, str | Integral | Period) else "?" for y in items]
        pieces = re.sub(r"\s*([-–:])\s*", r"\1", " ".join(texts)).replace(",", " ").split()
        periods = [p for p in map(Period.find, pieces) if p and p.first <= p.last]
        if not pieces or len(periods) < len(pieces):
            raise SettingsError(
                f"Cannot read {name}={quoted(years)}. Give a year, the first and the last year in "
                "full as in '1990-1991', a decade such as '1980s', or several as in '1962, 1968'."
            )
        return cls.covering(year for p in periods for year in range(p.first, p.last + 1))

    @classmethod
    def covering(cls, years: Iterable[int]) -> Years:
        periods: list[Period] = []
        for year in sorted(set(years)):
            follows = periods and periods[-1].last == year - 1
            periods.append(Period(periods.pop().first if follows else year, year))
        return cls(tuple(periods))

    def __iter__(self) -> Iterator[int]:
        return (year for period in self.periods for year in range(period.first, period.last + 1))

    def __and__(self, other: Years) -> Years:
        return Years.covering(set(self) & set(other))

    def __str__(self) -> str:
        return ", ".join(map(str, self.periods))


def folded(value: object) -> str:
    """How fields' names and values are compared: without case or stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())


def field_values(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each field's name with each of its values, as text. Dots lead into nested objects.

    >>> list(field_values({"by": {"name": "Hawke"}, "pages": [1, 2.0], "draft": False}))
    [('by.name', 'Hawke'), ('pages', '1'), ('pages', '2'), ('draft', 'false')]
    """
    for key, value in fields.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Mapping):
                yield from field_values(item, f"{prefix}{key}.")
            elif isinstance(item, list):
                yield from field_values({key: item}, prefix)
            elif item is not None:
                yield f"{prefix}{key}", _as_text(item)


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass(frozen=True)
class Condition:
    """A field must have one of ``values``, or none of them if it ``is_negated``.

    Letter case does not matter, and ``*`` stands for any text.
    """

    field: str
    values: tuple[str, ...]
    is_negated: bool = False

    def names(self, value: str) -> bool:
        """Whether ``value`` is one of :attr:`values`."""
        value = folded(value)
        return value in self._exact or bool(self._pattern.match(value))

    def as_texts(self) -> list[str]:
        return [f"{self.field}{'!' * self.is_negated}={value}" for value in self.values]

    def __str__(self) -> str:
        return (" and " if self.is_negated else " or ").join(self.as_texts())

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(map(folded, self.values))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # fnmatch's patterns never backtrack. Its other operators are made plain here.
        plain = (re.sub(r"([?[])", r"[\1]", value) for value in self._exact if "*" in value)
        return re.compile("|".join(map(fnmatch.translate, plain)) or "(?!)")


@dataclass(frozen=True)
class Where:
    """Conditions on an article's fields, which must all hold. It is false if there are none.

    >>> where = Where.of(["speaker=hawke*", "speaker=Keating*", "Type!=interview"])
    >>> where.accepts({"speaker": "Hawke, Robert", "type": "Speech"}), where.accepts({})
    (True, False)
    """

    conditions: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, where: object, name: str = "where") -> Where:
        """From a mapping of each field to a value or a list of them, or from ``FIELD=VALUE``s."""
        if isinstance(where, Where):
            return where
        values: dict[str, list[str]] = {}
        for field, value in _pairs(where, name):
            if not field.strip("! ") or not value.strip() or len(field + value) > LONGEST_QUERY:
                raise SettingsError(
                    f"Cannot read {name} {quoted(f'{field}={value}')}. Give a field and a value, "
                    f"as in speaker=Hawke*, within {LONGEST_QUERY:,} characters."
                )
            values.setdefault(folded(as_typed(field)), []).append(as_typed(value).strip())
        return cls(
            tuple(
                Condition(field.rstrip("! "), tuple(listed), field.endswith("!"))
                for field, listed in values.items()
            )
        )

    def __bool__(self) -> bool:
        return bool(self.conditions)

    def as_texts(self) -> list[str]:
        """What :meth:`of` reads back."""
        return [text for condition in self.conditions for text in condition.as_texts()]

    def accepts(self, fields: Mapping[str, Any]) -> bool:
        held = [(folded(field), value) for field, value in field_values(fields)]
        return all(
            any(field == condition.field and condition.names(value) for field, value in held)
            != condition.is_negated
            for condition in self.conditions
        )


def _pairs(where: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(where, Mapping):
        for field, values in where.items():
            for value in as_list(values) or [None]:
                yield str(field), "" if value is None else _as_text(value)
    elif isinstance(where, Iterable):
        for text in as_list(where):
            field, _, value = str(text).partition("=")
            yield field, value
    elif where is not None:
        raise SettingsError(
            f"{name} must be like {{'speaker': 'Hawke*'}} or 'speaker=Hawke*', not {quoted(where)}."
        )


def as_list(values: object) -> list[Any]:
    """An argument that may be None, one value or several, as a list."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return list(values)
    return [] if values is None else [values]


@dataclass(frozen=True)
class Filters:
    """Which of a query's uses to keep. It is false if it keeps them all.

    ``near`` and ``match_case`` judge each use. The others choose articles or speakers' turns.
    """

    years: Years | None = None
    where: Where = Where()
    near: str | None = None
    match_case: bool = False
    containing: tuple[str, ...] = ()
    copies: bool = True
    own_words: bool = False
    # What stands before each name in the call that gave them, such as "target_".
    prefix: str = ""

    @classmethod
    def of(
        cls,
        years: object = None,
        where: object = None,
        near: object = None,
        match_case: object = False,
        containing: object = None,
        copies: object = True,
        own_words: object = False,
        *,
        prefix: str = "",
    ) -> Filters:
        switches = {"match_case": match_case, "copies": copies, "own_words": own_words}
        for name, value in switches.items():
            if value not in (True, False):
                raise SettingsError(f"{name} must be True or False, not {quoted(value)}.")
        return cls(
            None if years is None else Years.of(years, f"{prefix}years"),
            Where.of(where, f"{prefix}where"),
            None if near is None else check_query(near),
            bool(match_case),
            tuple(map(check_query, as_list(containing))),
            bool(copies),
            bool(own_words),
            prefix,
        )

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any], *, of_uses: bool = True) -> Filters:
        """From a call's ``**filters``. A call with no query has no filters ``of_uses``."""
        names = ["years", "where", "containing", "copies", "own_words"]
        names += ["near", "match_case"] * of_uses
        for name in arguments.keys() - set(names):
            raise SettingsError(
                f"There is no argument {quoted(name)}. The filters are {', '.join(names)}."
            )
        return cls.of(**arguments)

    def __bool__(self) -> bool:
        return bool(self.as_arguments())

    def __and__(self, other: Filters) -> Filters:
        """The filters that keep what both keep."""
        years = self.years & other.years if self.years and other.years else None
        return Filters(
            years or self.years or other.years,
            Where(tuple(dict.fromkeys(self.where.conditions + other.where.conditions))),
            self.near or other.near,
            self.match_case or other.match_case,
            self.containing + other.containing,
            self.copies and other.copies,
            self.own_words or other.own_words,
            self.prefix or other.prefix,
        )

    @property
    def of_text(self) -> Filters:
        """Only those that choose articles or turns."""
        return replace(self, near=None, match_case=False)

    @property
    def of_uses(self) -> Filters:
        """Only those that judge each use."""
        return Filters(near=self.near, match_case=self.match_case, prefix=self.prefix)

    def steps(self) -> list[Filters]:
        """The filters that choose articles or turns, one at a time and in the order they apply."""
        steps = [
            Filters(years=self.years),
            *(Filters(where=Where((condition,))) for condition in self.where.conditions),
            *(Filters(containing=(query,)) for query in self.containing),
            Filters(own_words=self.own_words),
            Filters(copies=self.copies),
        ]
        return [replace(step, prefix=self.prefix) for step in steps if step]

    def describe(self) -> str:
        """The filters that choose articles or turns, in words.

        >>> Filters.of("1980s", {"speaker": "Hawke*"}, copies=False).describe()
        'years 1980-1989; speaker=Hawke*; near-duplicates once'
        """
        parts = [f"years {self.years}"] * bool(self.years) + [*map(str, self.where.conditions)]
        parts += [f"containing {quoted(query, LONGEST_QUERY)}" for query in self.containing]
        parts += ["without other speakers' turns"] * self.own_words
        return "; ".join(parts + ["near-duplicates once"] * (not self.copies))

    def as_arguments(self) -> dict[str, Any]:
        """The keyword arguments that ask for these filters, in JSON types."""
        values = {
            "years": self.years and (str(self.years) or "none"),
            "where": self.where.as_texts(),
            "near": self.near,
            "match_case": self.match_case,
            "containing": list(self.containing),
            "own_words": self.own_words,
        }
        arguments: dict[str, Any] = {name: value for name, value in values.items() if value}
        arguments |= {} if self.copies else {"copies": False}
        return {f"{self.prefix}{name}": value for name, value in arguments.items()}
