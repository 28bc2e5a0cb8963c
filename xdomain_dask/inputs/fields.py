"""Which of a record's fields is the text, the date, the id, the title and the place."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.sources import Record, Request

# In order of preference, and compared without case, spaces, hyphens or underscores.
USUAL_NAMES = {
    "text": "text full_text body content article_text article_body body_text main_text plain_text "
    "raw_text contents article story transcript speech document",
    "date": "date published publication_date pub_date date_published published_date publish_date "
    "date_publish published_at published_on web_publication_date issue_date issued datetime "
    "timestamp year publication_year pub_year created_at created_utc created date_issued",
    "id": "id article_id doc_id document_id identifier uuid guid uid",
    "title": "title headline heading",
}


class Field(NamedTuple):
    """A key of the record, and the steps from there into nested values."""

    key: str
    steps: tuple[str, ...] = ()

    def of(self, record: Record) -> Any:
        value = record[self.key]
        for step in self.steps:
            if isinstance(value, dict):
                value = next((value[key] for key in value if folded(key) == step), None)
            elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                return None
        return value


class Layout(NamedTuple):
    """Where each role is found in records with one set of keys, and which keys are left."""

    text: Field | None
    date: Field | None
    id: Field | None
    title: Field | None
    place: Field | None
    others: tuple[str, ...]


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A field's name without the differences that people do not mean.

    >>> folded(" Pub_Date ") == folded("pubDate")
    True
    """
    return re.sub(r"[\s_\-\ufeff\u200b]", "", unicodedata.normalize("NFKC", name).casefold())


_USUAL = {role: tuple(map(folded, names.split())) for role, names in USUAL_NAMES.items()}


def find_layout(keys: Sequence[str], request: Request) -> Layout:
    """Match the names that the user gave, or else the usual ones, against ``keys``."""
    return _layout(tuple(keys), request)


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...], request: Request) -> Layout:
    by_name = {folded(key): key for key in reversed(keys)}
    roles = []
    for role, usual in _USUAL.items():
        if name := getattr(request.settings, f"{role}_field"):
            roles.append(_named(name, keys, by_name))
        else:
            roles.append(next((Field(by_name[name]) for name in usual if name in by_name), None))
    used = {field.key for field in roles if field and not field.steps}
    text, date, id_, title = roles
    place = _named(request.by, keys, by_name) if request.by else None
    return Layout(text, date, id_, title, place, tuple(key for key in keys if key not in used))


def _named(name: str, keys: Sequence[str], by_name: dict[str, str]) -> Field | None:
    if name in keys:
        return Field(name)
    if folded(name) in by_name:
        return Field(by_name[folded(name)])
    first, *steps = map(folded, name.split("."))
    return Field(by_name[first], tuple(steps)) if first in by_name else None


def missing_column(keys: Sequence[str], request: Request) -> tuple[str, str] | None:
    """What a table with these columns lacks and how to settle it, or None if it will do."""
    layout, settings = find_layout(keys, request), request.settings
    wanted = (
        ("text", layout.text, True, settings.text_field, "--text-field"),
        ("date", layout.date, request.need_date, settings.date_field, "--date-field"),
        ("id", layout.id, False, settings.id_field, "--id-field"),
        ("title", layout.title, False, settings.title_field, "--title-field"),
        ("place", layout.place, False, request.by, "--by"),
    )
    for role, field, needed, name, flag in wanted:
        if field is None and (needed or name):
            column = f"column {quoted(name)}" if name else f"column for the {role}"
            return f"there is no {column}, only {listed(keys)}.", f"Name the right one with {flag}."
    return None


def listed(keys: Iterable[str]) -> str:
    """Field names for a message."""
    names = [quoted(key, 40) for key in keys]
    return ", ".join(names[:20]) + (", ..." if len(names) > 20 else "") or "none"
