"""The syntax of queries and of their filters. Nothing here knows a corpus."""

from __future__ import annotations

import fnmatch
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

from xdomain_dask.errors import InputError, SettingsError, XDomainWarning, quoted
from xdomain_dask.text.domains import Period
from xdomain_dask.text.tokens import BREAK, Tokenizer

LONGEST_QUERY = 2000
_PREFIX = re.compile(r"(?<=[^\s*])\*(?![^\s\"'”’)\].,;:?!])")
_DRESSED = re.compile(r"\w+['’]\w+|_\w+_")
_SIGN = re.compile(r"[+#@$%£€¥]")


@dataclass(frozen=True)
class Word:
    """One word of a query, as typed. Only with ``after_break`` may punctuation come before it."""

    form: str
    is_prefix: bool = False
    after_break: bool = False


Phrase = tuple[Word, ...]


def check_query(query: object) -> str:
    """The query, unless it is no text, empty or too long."""
    if not isinstance(query, str) or not query.strip():
        raise InputError(f"A query must be some text, not {quoted(query)}.")
    if len(query) > LONGEST_QUERY:
        raise InputError(
            f"The query {quoted(query)} is longer than the limit of {LONGEST_QUERY:,} characters. "
            "Shorten it, or search for similar documents with the text."
        )
    return query


def has_operators(query: str) -> bool:
    return "*" in query or "|" in query


def parse_query(query: str, tokenizer: Tokenizer) -> tuple[Phrase, ...]:
    """The alternatives that ``|`` divides. Only ``|`` and a word's last ``*`` are not text.

    >>> [[word.form for word in phrase] for phrase in parse_query("9/11|(boat) peo*", Tokenizer())]
    [['9', '11'], ['boat', 'peo']]
    """
    phrases = [_parse_phrase(text, query, tokenizer) for text in check_query(query).split("|")]
    return tuple(dict.fromkeys(phrases))


def why_no_word(query: str, tokenizer: Tokenizer) -> str:
    """For a lone word typed with what the tokenizer takes off words; otherwise empty.

    >>> why_no_word("l'état", Tokenizer())[:45]
    "'l'état' is no word of this study. Ask 'état'"
    >>> [why_no_word(query, Tokenizer()) for query in ("Hawke's", "coup d'état", '"_so_"')]
    ['', '', '']
    """
    if not _DRESSED.fullmatch(typed := query.strip()):
        return ""
    *before, word = [form for form in tokenizer.forms(typed) if form != BREAK] or [typed]
    is_elided = len(before) == 1 and before[0].endswith("'")
    if not is_elided and (before or not typed.startswith("_") or "_" in word):
        return ""
    phrase = f", or put {quoted(typed)} in double quotes for the two words" * is_elided
    return f"{quoted(typed)} is no word of this study. Ask {quoted(word)}{phrase}."


def warn_of_symbols(query: object, tokenizer: Tokenizer) -> None:
    """Say so if the tokenizer drops a sign that is part of a word, as in ``C++`` or ``#tag``."""
    if isinstance(query, str) and len(query) <= LONGEST_QUERY and (sign := _SIGN.search(query)):
        forms = [form for form in tokenizer.forms(query.replace("|", " ")) if form != BREAK]
        if forms and not any(sign[0] in form for form in forms):
            warnings.warn(
                f"{quoted(query)} is read as {quoted(' '.join(forms))}: the study's tokenizer "
                f"keeps no {sign[0]}.",
                XDomainWarning,
                stacklevel=4,
            )


def _parse_phrase(text: str, query: str, tokenizer: Tokenizer) -> Phrase:
    pieces = _PREFIX.split(text)
    words: list[Word] = []
    after_break = False
    for number, piece in enumerate(pieces):
        forms = tokenizer.forms(piece) if piece.strip() else []
        starred = number < len(pieces) - 1
        if starred and piece.endswith("-") and len(forms) > 1 and forms[-1] == BREAK:
            forms[-2:] = [forms[-2] + "-"]  # As in anti-*.
        if "*" in piece or (starred and forms[-1:] in ([], [BREAK])):
            raise InputError(
                f"Cannot read the query {quoted(query)}: a * must end the start of a word, "
                "as in immigra*."
            )
        for place, form in enumerate(forms, 1):
            if form != BREAK:
                words.append(Word(form, starred and place == len(forms), after_break))
            after_break = form == BREAK
    if not words:
        where = "one of its alternatives has" if "|" in query else "it has"
        raise InputError(
            f"Cannot read the query {quoted(query)}: {where} no word. "
            "Punctuation is not searched; give letters or digits."
        )
    return tuple(words)


def parse_years(years: object, name: str = "years") -> Period:
    """A year, or text such as ``1990-1991`` or ``1980s``.

    >>> parse_years(1990), parse_years("1980s")
    (Period(first=1990, last=1990), Period(first=1980, last=1989))
    """
    period = Period.find(str(years)) if isinstance(years, str | Integral | Period) else None
    if period is None or period.first > period.last:
        raise SettingsError(
            f"Cannot read {name}={quoted(years)}. Give a year, the first and the last year in "
            "full, as in 1990-1991, or a decade such as 1980s."
        )
    return period


def folded(value: object) -> str:
    """How fields' names and values are compared: without case or stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())


def field_values(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each field's name with each of its values, as text. Dots lead into nested objects.

    >>> list(field_values({"by": {"name": "Hawke"}, "pages": [1, 2.0], "draft": False}))
    [('by.name', 'Hawke'), ('pages', '1'), ('pages', '2'), ('draft', 'false')]
    """
    for key, value in fields.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, Mapping):
                yield from field_values(each, f"{prefix}{key}.")
            elif isinstance(each, list):
                yield from field_values({key: each}, prefix)
            elif each is not None:
                yield f"{prefix}{key}", _as_text(each)


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass(frozen=True)
class Condition:
    """A field must have one of ``values``, in any letter case. ``*`` stands for any text."""

    field: str
    values: tuple[str, ...]

    def accepts(self, value: str) -> bool:
        return bool(self._pattern.match(folded(value)))

    def __str__(self) -> str:
        return " or ".join(f"{self.field}={value}" for value in self.values)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # fnmatch's patterns never backtrack. Its other operators are made plain here.
        plain = (re.sub(r"([?[])", r"[\1]", folded(value)) for value in self.values)
        return re.compile("|".join(map(fnmatch.translate, plain)))


@dataclass(frozen=True)
class Where:
    """Conditions on an article's fields, which must all hold. It is false if there are none.

    >>> where = Where.of(["speaker=hawke*", "speaker=Keating*", "Type=speech"])
    >>> where.accepts({"speaker": "Hawke, Robert", "type": "Speech"}), where.accepts({})
    (True, False)
    """

    conditions: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, given: object, name: str = "where") -> Where:
        """From a mapping of each field to a value or a list of them, or from ``FIELD=VALUE``s."""
        if isinstance(given, Where):
            return given
        values: dict[str, list[str]] = {}
        for field, value in _pairs(given, name):
            if not field.strip() or not value.strip() or len(field + value) > LONGEST_QUERY:
                raise SettingsError(
                    f"Cannot read {name} {quoted(f'{field}={value}')}. Give a field and a value, "
                    f"as in speaker=Hawke*, within {LONGEST_QUERY:,} characters."
                )
            values.setdefault(folded(field), []).append(value.strip())
        return cls(tuple(Condition(field, tuple(own)) for field, own in values.items()))

    def __bool__(self) -> bool:
        return bool(self.conditions)

    def as_texts(self) -> list[str]:
        """What :meth:`of` reads back."""
        return [f"{each.field}={value}" for each in self.conditions for value in each.values]

    def accepts(self, fields: Mapping[str, Any]) -> bool:
        held = [(folded(field), value) for field, value in field_values(fields)]
        return all(
            any(field == condition.field and condition.accepts(value) for field, value in held)
            for condition in self.conditions
        )


def _pairs(given: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(given, Mapping):
        for field, value in given.items():
            listed = list(value) if isinstance(value, list | tuple | set) else [value]
            for each in listed or [None]:
                yield str(field), "" if each is None else _as_text(each)
    elif isinstance(given, Iterable):
        for text in [given] if isinstance(given, str) else given:
            field, _, value = str(text).partition("=")
            yield field, value
    elif given is not None:
        raise SettingsError(
            f"{name} must be like {{'speaker': 'Hawke*'}} or 'speaker=Hawke*', not {quoted(given)}."
        )


@dataclass(frozen=True)
class Filters:
    """Which of a query's uses to keep. It is false if it keeps them all."""

    years: Period | None = None
    where: Where = Where()
    near: str | None = None
    match_case: bool = False
    # What stands before each name in the call that gave them, for messages.
    prefix: str = ""

    @classmethod
    def of(
        cls,
        years: object = None,
        where: object = None,
        near: object = None,
        match_case: object = False,
        *,
        prefix: str = "",
    ) -> Filters:
        if match_case not in (True, False):
            raise SettingsError(f"match_case must be True or False, not {quoted(match_case)}.")
        return cls(
            None if years is None else parse_years(years, f"{prefix}years"),
            Where.of(where, f"{prefix}where"),
            None if near is None else check_query(near),
            bool(match_case),
            prefix,
        )

    def __bool__(self) -> bool:
        return bool(self.as_arguments())

    def as_arguments(self) -> dict[str, Any]:
        """The keyword arguments that ask for these filters, in JSON types."""
        given = {
            "years": self.years and str(self.years),
            "where": self.where.as_texts(),
            "near": self.near,
            "match_case": self.match_case,
        }
        return {f"{self.prefix}{name}": value for name, value in given.items() if value}
