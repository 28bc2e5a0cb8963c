"""Plain text files: one article each, dated and placed by its path."""

from __future__ import annotations

from collections.abc import Iterator

from xdomain_dask.text.readers.fields import find_layout
from xdomain_dask.text.readers.paths import date_in_path, path_fields, place_in_path
from xdomain_dask.text.readers.sources import Piece, Record, Source, one_row
from xdomain_dask.text.readers.streams import Stream


def read_text(stream: Stream, source: Source) -> Iterator[Piece]:
    """The whole of ``stream`` as one record, whose id is the file's name."""
    data = stream.take(source.settings.max_record_bytes + 1)
    if len(data) > source.settings.max_record_bytes:
        raise source.too_large(1)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        yield one_row(source, (1, source.undecodable(data.count(b"\n", 0, error.start) + 1)))
        return
    record = _describe(source) | {source.settings.text_field or "text": text}
    if source.request.need_date and not find_layout(list(record), source.request).date:
        detail = "none found in the path; show where it is with --path-pattern"
        yield one_row(source, (1, source.reject(1, "no date", detail)), len(data))
    else:
        yield one_row(source, (1, record), len(data))


def _describe(source: Source) -> Record:
    settings, by = source.settings, source.request.by
    record = path_fields(source)
    layout = find_layout(list(record), source.request)
    if not layout.id:
        record[settings.id_field or "id"] = source.name
    if settings.path_pattern:
        return record
    if not layout.date and (date := date_in_path(source.path)):
        record[settings.date_field or "date"] = date
    if by and not layout.place:
        record.setdefault(by, place_in_path(source.path))
    return record
