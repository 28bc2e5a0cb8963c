"""What reading yields. Every record becomes exactly one Article or one Rejection."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(slots=True)
class Article:
    """One usable record.

    ``date`` is a stored date, such as ``1987-03`` or ``1914/1918``: see `text.dates`. ``fields``
    holds every other field that has a value, as JSON types. ``place`` is the value of the field
    that the study is divided by. ``line`` is the line or row of ``source`` where the record starts.

    ``turns`` and ``lemmas`` are None unless the input's markup has them, and their offsets count
    the characters of ``text``. A turn is (start of its printed label, start of its words, speaker)
    and runs to the next; the speaker is empty where nobody speaks. A lemma is (start, stop, lemma).
    """

    id: str | None
    text: str
    date: str | None
    title: str | None
    fields: dict[str, Any]
    place: str | None
    source: str
    line: int
    turns: list[tuple[int, int, str]] | None = None
    lemmas: list[tuple[int, int, str]] | None = None


@dataclass(slots=True)
class Rejection:
    """One unusable record. ``reason`` is a fixed phrase to count by, ``detail`` says more."""

    source: str
    line: int
    reason: str
    detail: str = ""


class Skipped(NamedTuple):
    """A file, archive member, sheet or title row that holds no records."""

    name: str
    reason: str


@dataclass(slots=True)
class Batch:
    """Consecutive records. ``lines`` counts the lines they span in a JSON Lines file.

    ``unwanted`` counts the records that ``where`` left out, and ``example`` describes the first.
    """

    number: int
    articles: list[Article] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    lines: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    unwanted: int = 0
    example: str = ""
