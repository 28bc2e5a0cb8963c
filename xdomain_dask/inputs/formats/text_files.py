"""Plain text files, and what every format with fields of its own shares with them."""

from __future__ import annotations

from collections.abc import Iterator

from xdomain_dask.inputs.decoding import whole_text
from xdomain_dask.inputs.fields import find_layout
from xdomain_dask.inputs.paths import date_in_path, path_fields, place_in_path
from xdomain_dask.inputs.sources import Piece, Record, Source, is_unicode, one_row
from xdomain_dask.inputs.streams import Stream


def read_text(stream: Stream, source: Source) -> Iterator[Piece]:
    """The whole of ``stream`` as one record, whose id is the file's name."""
    text = whole_text(stream, source)
    if is_unicode(text):
        yield one_row(source, (1, with_path({"text": text}, source)), len(text))
    else:
        line = next(n for n, each in enumerate(text.split("\n"), 1) if not is_unicode(each))
        yield one_row(source, (1, source.undecodable(line)))


def with_given_names(record: Record, source: Source) -> Record:
    """Options meant for the tables in the same build must not hide a document's own parts."""
    for role in ("text", "date", "id", "title"):
        name = getattr(source.settings, f"{role}_field")
        if name and role in record and not getattr(find_layout(list(record), source.request), role):
            record[name] = record.pop(role)
    return record


def with_path(record: Record, source: Source, *, number: int = 0) -> Record:
    """The record's filled fields, with an id, a date and a place from the path where it has none.

    ``number`` tells apart the articles of one file.
    """
    by = source.request.by
    filled = {key: value for key, value in record.items() if value or key == "text"}
    record = with_given_names(path_fields(source) | filled, source)
    layout = find_layout(list(record), source.request)
    if not layout.id:
        record["id"] = f"{source.name}#{number}" if number else source.name
    if not source.settings.path_pattern:
        if not layout.date and (date := date_in_path(source.path)):
            record["date"] = date
        if by and not layout.place:
            record.setdefault(by, place_in_path(source.path))
    return with_given_names(record, source)
