"""Web crawls in WARC and WET files. Each page is dated by its capture."""

from __future__ import annotations

import re
from collections.abc import Iterator
from email.message import Message
from typing import Any

from warcio.archiveiterator import WARCIterator

from xdomain_dask.inputs.decoding import as_utf8
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.web_pages import page_fields
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import PIECE_BYTES, Document, Row, Source
from xdomain_dask.inputs.streams import Stream, from_bytes, reporting_damage

_TEXT_TYPES = ("text/html", "application/xhtml+xml", "text/plain")
_FIRST_LINE = re.compile(rb"WARC/\d\.\d+\r?\n")


def read_warc(stream: Stream, source: Source) -> Iterator[Row]:
    """A page's line is its record's number in the file."""
    others = 0
    with reporting_damage(source, "WARC"):
        for line, record in enumerate(records := WARCIterator(stream), 1):
            row = _page(record, line, source)
            while record.raw_stream.read(PIECE_BYTES):
                pass
            # warcio lets each of these three faults pass.
            if int(record.rec_headers["Content-Length"] or -1) < 0 or record.raw_stream.limit:
                raise EOFError("a record ends too early")
            if row:
                yield row
            else:
                others += record.rec_type in ("response", "resource")
        if records.err_count:
            raise ValueError("a record is longer than it says")
        if records.offset < records.fh.tell():
            raise EOFError("a record's header ends too early")
    if others:
        yield Skipped(source.name, f"{others:,} captures of errors, redirects or no text")


def _page(record: Any, line: int, source: Source) -> Row | None:
    head, http, kind = record.rec_headers, record.http_headers, Message()
    kind["Content-Type"] = (http or head)["Content-Type"] or "unknown/unknown"
    is_capture = record.rec_type in ("response", "resource", "conversion")
    is_found = not http or http.get_statuscode() == "200"
    if not (is_capture and is_found and kind.get_content_type() in _TEXT_TYPES):
        return None
    data = record.content_stream().read(source.settings.max_record_bytes + 1)
    source.check_size(len(data), line)
    # The server may have compressed the page, which the record's length then does not show.
    source.count_unpacked(max(len(data) - record.length, 0))
    utf8 = as_utf8(from_bytes(data), source, kind.get_content_charset())
    text = utf8.read().decode(errors="replace")
    fields = {"text": text} if kind.get_content_type() == "text/plain" else page_fields(text)
    fields |= {
        "page_date": fields.get("date"),
        "date": head["WARC-Date"],
        "id": (head["WARC-Record-ID"] or "").strip("<>"),
        "url": head["WARC-Target-URI"],
    }
    return Document(line, fields, use_path=False)


WARC = Format("warc", ("wet",), read_warc, lambda head, _: _FIRST_LINE.match(head), is_binary=True)
