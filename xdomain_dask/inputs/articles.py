"""Make each record into an Article or a Rejection, the same way for every format."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache, partial
from typing import Any, NamedTuple

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.catalogue import Catalogue
from xdomain_dask.inputs.date_reader import DateReader
from xdomain_dask.inputs.fields import Field, Layout, find_layout, list_fields
from xdomain_dask.inputs.paths import complete_fields
from xdomain_dask.inputs.records import Article, Rejection
from xdomain_dask.inputs.source import Document, Fields, ReadOptions, Record, Source
from xdomain_dask.inputs.values import TooDeep, as_json, clean_field
from xdomain_dask.text.filters import Where, field_values

_LONGEST_PATH = 260  # as on Windows
_PATH = re.compile(
    r"(?i)(?:\S*[/\\][^\n]*|\S+(?: \S+){0,3})(?<!\s)"
    r"\.(?:txt|md|xml|html?|pdf|docx?|rtf|json)(?:\.gz)?"
)
_ABOUT_PATHS = (
    "the text field holds paths, such as {}. Give the folder of the files as the input, and "
    "this table as --metadata"
)
_ABOUT_UNDATED_FILES = (
    "neither the file, its name nor its folder within the input has a date (a serial number is "
    "none). List it with a date in a catalogue (--metadata), or give a --path-pattern"
)


class FilteredOut(NamedTuple):
    """A record that ``where`` leaves out."""

    fields: Fields

    def describe(self) -> str:
        values = dict(field_values(self.fields))
        return list_fields(f"{name}={value}" for name, value in values.items())


class ArticleMaker:
    """Turns records, whose strings must be valid Unicode, into articles."""

    def __init__(self, options: ReadOptions, catalogue: Catalogue | None = None) -> None:
        self._options, self._catalogue = options, catalogue
        self._levels = options.settings.max_nesting - 1
        self._where = Where.of(options.settings.where)
        self._layout = lru_cache(maxsize=1024)(partial(find_layout, options=options))

    def date_as_written(self, row: Record, source: Source) -> Any:
        record = self._complete(row, source)
        field = self._layout(tuple(record)).date
        return field and field.value_in(record)

    def _complete(self, row: Record, source: Source) -> Fields:
        """The record's fields, with those that the catalogue and the file's path give it."""
        return complete_fields(
            row, source, self._catalogue or getattr(source.file, "catalogue", None)
        )

    def make(
        self, row: Record, source: Source, dates: DateReader
    ) -> Article | Rejection | FilteredOut:
        record, line = self._complete(row, source), row.line
        layout: Layout = self._layout(tuple(record))
        try:
            text = self._string(layout.text, record)
            fields = self._others(layout, record)
            id_ = self._string(layout.id, record, keep_in=fields)
            title = clean_field(self._string(layout.title, record, keep_in=fields))
            written = layout.date and self._value(layout.date.value_in(record))
            place = layout.place and clean_field(self._value(layout.place.value_in(record)))
        except TooDeep:
            return source.too_deep(line)

        if self._where:
            roles = (
                ("id", layout.id, id_),
                ("title", layout.title, title),
                ("date", layout.date, written),
            )
            known = dict(fields)
            for role, field, value in roles:
                if field and value is not None and not field.steps:
                    known |= {field.key: value, role: value}
            if not self._where.accepts(known):
                return FilteredOut(known)
        if not text:
            return source.reject(line, "no text", _why_missing(layout.text, record, "--text-field"))
        if (
            len(text) < _LONGEST_PATH
            and _PATH.fullmatch(text)
            and ("/" not in text or text.count(" ") < 6)
        ):
            return source.reject(line, "a path, not a text", _ABOUT_PATHS.format(quoted(text)))

        date = None if written is None else dates.read(written, source, line)
        if date is None and self._options.need_date:
            if written is None:
                if isinstance(row, Document) and row.use_path:
                    return source.reject(line, "no date", _ABOUT_UNDATED_FILES)
                flags = "--date-field" if layout.date else "--date-field or --path-pattern"
                return source.reject(line, "no date", _why_missing(layout.date, record, flags))
            return source.reject(line, "unreadable date", dates.why_unreadable(written))
        if date is None and written is not None and layout.date and not layout.date.steps:
            fields[layout.date.key] = written
        if date and "/" in date:
            fields["date_as_written"] = written

        if self._options.by:
            if isinstance(place, list) and len(place) > 1:
                return source.reject(line, "several places", quoted(place))
            place = _place_name(place[0] if place and isinstance(place, list) else place)
            if not place:
                return source.reject(line, "no place", _why_missing(layout.place, record, "--by"))
        article = Article(id_, text, date, title, fields, place, source.name, line)
        if isinstance(row, Document) and text == row.fields["text"]:
            article.turns, article.lemmas = row.turns or None, row.lemmas or None
        return article

    def _value(self, value: Any) -> Any:
        """A JSON value, and None for an empty cell: formats differ in how they say nothing."""
        if type(value) is not str:
            value = as_json(value, self._levels)
        return (value.strip() or None) if type(value) is str else value

    def _others(self, layout: Layout, record: Fields) -> Fields:
        values = ((key, self._value(record[key])) for key in layout.others)
        return {key: clean_field(value) for key, value in values if value is not None}

    def _string(
        self, field: Field | None, record: Fields, keep_in: Fields | None = None
    ) -> str | None:
        value = field and self._value(field.value_in(record))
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


def _why_missing(field: Field | None, record: Fields, flag: str) -> str:
    if field is None:
        return f"name the field with {flag}; found {list_fields(record)}"
    value, name = field.value_in(record), ".".join((field.key, *field.steps))
    if isinstance(value, dict) and value:
        example = f"{flag} {name}.{next(iter(value))}"
        return f"{quoted(name)} holds {list_fields(value)}; name one, as in {example}"
    if isinstance(value, list) and any(value):
        return f"{quoted(name)} is a list of something other than text"
    return f"{quoted(name)} is empty"
