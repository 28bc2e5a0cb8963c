"""Which of a record's fields is the text, the date, the id, the title and the place."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.source import Fields, ReadOptions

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

    def value_in(self, record: Fields) -> Any:
        value = record[self.key]
        for step in self.steps:
            if isinstance(value, dict):
                value = next((value[key] for key in value if fold_name(key) == step), None)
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
def fold_name(name: str) -> str:
    """A field's name without case, spaces, hyphens and underscores.

    >>> fold_name(" Pub_Date ") == fold_name("pubDate")
    True
    """
    return re.sub(r"[\s_\-\ufeff\u200b]", "", unicodedata.normalize("NFKC", name).casefold())


_USUAL = {role: tuple(map(fold_name, names.split())) for role, names in USUAL_NAMES.items()}


def find_layout(keys: Iterable[str], options: ReadOptions) -> Layout:
    """Match the names that the user gave, or else the usual ones, against ``keys``."""
    return _layout(tuple(keys), options)


@lru_cache(maxsize=1024)
def _layout(keys: tuple[str, ...], options: ReadOptions) -> Layout:
    by_name = {fold_name(key): key for key in reversed(keys)}
    roles = []
    for role, usual in _USUAL.items():
        if name := getattr(options.settings, f"{role}_field"):
            roles.append(_named(name, keys, by_name))
        else:
            roles.append(next((Field(by_name[name]) for name in usual if name in by_name), None))
    used = {field.key for field in roles if field and not field.steps}
    text, date, id_, title = roles
    place = _named(options.by, keys, by_name) if options.by else None
    return Layout(text, date, id_, title, place, tuple(key for key in keys if key not in used))


def _named(name: str, keys: Sequence[str], by_name: dict[str, str]) -> Field | None:
    if name in keys:
        return Field(name)
    if fold_name(name) in by_name:
        return Field(by_name[fold_name(name)])
    first, *steps = map(fold_name, name.split("."))
    return Field(by_name[first], tuple(steps)) if first in by_name else None


def list_fields(keys: Iterable[str]) -> str:
    """Field names for a message."""
    names = [quoted(key, 40) for key in keys]
    return ", ".join(names[:20]) + (", ..." if len(names) > 20 else "") or "none"
