"""Make each record into an Article or a Rejection, the same way for every format."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.dates import span_of
from xdomain_dask.inputs.dating import DateReader
from xdomain_dask.inputs.fields import Field, Layout, find_layout, listed
from xdomain_dask.inputs.records import Article, Rejection
from xdomain_dask.inputs.sources import Record, Request, Source
from xdomain_dask.inputs.values import TooDeep, plain
from xdomain_dask.text.query import Where, field_values

_PATH = re.compile(
    r"(?i)(?:\S*[/\\][^\n]*|\S+(?: \S+){0,3})(?<!\s)"
    r"\.(?:txt|md|xml|html?|pdf|docx?|rtf|json)(?:\.gz)?"
)
_ABOUT_PATHS = (
    "the text field holds paths, such as {}. Put each file's text in it, or give the folder of "
    "the files itself"
)


class Unwanted(NamedTuple):
    """A record that ``where`` leaves out."""

    fields: Record

    def describe(self) -> str:
        values = dict(field_values(self.fields))
        return listed(f"{name}={value}" for name, value in values.items())


class ArticleMaker:
    """Turns records, whose strings must be valid Unicode, into articles."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._levels = request.settings.max_nesting - 1
        self._where = Where.of(request.settings.where)
        self._layout = lru_cache(maxsize=1024)(lambda keys: find_layout(keys, request))

    def date_as_written(self, record: Record) -> Any:
        field = self._layout(tuple(record)).date
        return field and field.of(record)

    def make(
        self, record: Record, source: Source, line: int, dates: DateReader
    ) -> Article | Rejection | Unwanted:
        layout: Layout = self._layout(tuple(record))
        try:
            text = self._string(layout.text, record)
            fields = self._others(layout, record)
            id_ = self._string(layout.id, record, keep_in=fields)
            title = self._string(layout.title, record, keep_in=fields)
            written = layout.date and self._value(layout.date.of(record))
            place = layout.place and self._value(layout.place.of(record))
        except TooDeep:
            return source.too_deep(line)

        if self._where:
            roles = (
                ("id", layout.id, id_),
                ("title", layout.title, title),
                ("date", layout.date, written),
            )
            held = dict(fields)
            for role, field, value in roles:
                if field and value is not None and not field.steps:
                    held |= {field.key: value, role: value}
            if not self._where.accepts(held):
                return Unwanted(held)
        if not text:
            return source.reject(line, "no text", _lack(layout.text, record, "--text-field"))
        if len(text) < 260 and _PATH.fullmatch(text) and ("/" not in text or text.count(" ") < 6):
            return source.reject(line, "a path, not a text", _ABOUT_PATHS.format(quoted(text)))

        date = None if written is None else dates.read(written, source, line)
        if date is None and self._request.need_date:
            if written is None:
                flags = "--date-field" if layout.date else "--date-field or --path-pattern"
                return source.reject(line, "no date", _lack(layout.date, record, flags))
            return source.reject(line, "unreadable date", dates.why_unreadable(written))
        if date is None and written is not None and layout.date and not layout.date.steps:
            fields[layout.date.key] = written
        span = span_of(written) if date and len(date) == 4 and type(written) is str else None
        if span:
            fields["date_as_written"] = written

        if self._request.by:
            if isinstance(place, list) and len(place) > 1:
                return source.reject(line, "several places", quoted(place))
            place = _place_name(place[0] if place and isinstance(place, list) else place)
            if not place:
                return source.reject(line, "no place", _lack(layout.place, record, "--by"))
        return Article(id_, text, date, title, fields, place, source.name, line, span and span[1])

    def _value(self, value: Any) -> Any:
        """A JSON value, and None for an empty cell: formats differ in how they say nothing."""
        if type(value) is not str:
            value = plain(value, self._levels)
        return (value.strip() or None) if type(value) is str else value

    def _others(self, layout: Layout, record: Record) -> Record:
        fields = {}
        for key in layout.others:
            value = record[key]
            value = (value.strip() or None) if type(value) is str else self._value(value)
            if value is not None:
                fields[key] = value
        return fields

    def _string(
        self, field: Field | None, record: Record, keep_in: Record | None = None
    ) -> str | None:
        value = field and self._value(field.of(record))
        if field is None or value is None:
            return None
        if type(value) is not str:
            if isinstance(value, list) and all(isinstance(part, str) for part in value):
                value = "\n".join(value).strip()  # paragraphs
            elif isinstance(value, list | dict):
                if keep_in is not None and not field.steps:
                    keep_in[field.key] = value
                return None
            else:
                return str(value)
        return value.replace("\r\n", "\n").replace("\r", "\n") if "\r" in value else value


def _place_name(value: Any) -> str | None:
    if value is None or isinstance(value, list | dict):
        return None
    return " ".join(unicodedata.normalize("NFKC", str(value)).split())


def _lack(field: Field | None, record: Record, flag: str) -> str:
    if field is None:
        return f"name the field with {flag}; found {listed(record)}"
    value, name = field.of(record), ".".join((field.key, *field.steps))
    if isinstance(value, dict) and value:
        example = f"{flag} {name}.{next(iter(value))}"
        return f"{quoted(name)} holds {listed(value)}; name one, as in {example}"
    if isinstance(value, list) and any(value):
        return f"{quoted(name)} is a list of something other than text"
    return f"{quoted(name)} is empty"
