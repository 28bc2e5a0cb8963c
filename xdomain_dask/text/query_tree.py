"""The tree that a query is read into: words, phrases and the operators between them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from xdomain_dask.text.tokens import word_of

LETTER_CLASS = r"\[[^\[\]\s]+\]"
WILDCARD = re.compile(rf"(\*+|\?|{LETTER_CLASS})")


class Kind(Enum):
    TEXT = auto()
    WILDCARD = auto()
    REGEX = auto()
    LEMMA = auto()


@dataclass(frozen=True)
class Word:
    """One word of a query as it was typed, without the marks around a lemma or an expression."""

    text: str
    kind: Kind = Kind.TEXT
    match_case: bool = False

    def __str__(self) -> str:
        marked = {Kind.REGEX: f"/{self.text}/", Kind.LEMMA: f"{{{self.text}}}"}
        return marked.get(self.kind) or word_of(self.text)

    @property
    def is_any(self) -> bool:
        return self.kind is Kind.WILDCARD and not self.text.strip("*")

    def pattern(self, any_letter: str = ".") -> str:
        """A regular expression (RE2) for the word. Only a wildcard's letters lose their case."""
        if self.kind is Kind.REGEX:
            return self.text
        if self.kind is not Kind.WILDCARD:
            return re.escape(self.text)
        pieces = WILDCARD.split(word_of(self.text))
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = (
            {"*": f"{any_letter}*", "?": any_letter}.get(wildcard[0], wildcard)
            for wildcard in pieces[1::2]
        )
        return "".join(pieces)


@dataclass(frozen=True)
class Slot:
    """One place in a phrase, which any of ``words`` can fill.

    Punctuation may come before it in the text only if the query has some there: ``after_break``.
    """

    words: tuple[Word, ...]
    after_break: bool = False


@dataclass(frozen=True)
class Phrase:
    slots: tuple[Slot, ...]


@dataclass(frozen=True)
class Either:
    parts: tuple[Query, ...]


@dataclass(frozen=True)
class Both:
    left: Query
    right: Query


@dataclass(frozen=True)
class Without:
    left: Query
    right: Query


@dataclass(frozen=True)
class Near:
    left: Query
    right: Query
    distance: int


Query = Phrase | Either | Both | Without | Near


def phrases_in(query: Query, *, with_conditions: bool = False) -> Iterator[Phrase]:
    """The phrases whose uses count, and if asked those to the right of ``NEAR`` and ``NOT``."""
    if isinstance(query, Phrase):
        yield query
        return
    parts = query.parts if isinstance(query, Either) else (query.left, query.right)
    for part in parts if with_conditions or isinstance(query, Either | Both) else parts[:1]:
        yield from phrases_in(part, with_conditions=with_conditions)
