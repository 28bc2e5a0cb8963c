"""Web crawls in WARC and WET files. Each page is dated by its capture."""

from __future__ import annotations

import io
import logging
import re
import zlib
from collections.abc import Iterator
from email.message import Message
from typing import Any

import pyarrow as pa
from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader

from xdomain_dask.inputs.decoding import as_utf8
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.web_pages import page_fields
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import PIECE_BYTES, Document, Row, Source
from xdomain_dask.inputs.streams import (
    DECOMPRESSORS,
    Stream,
    compression_of,
    from_bytes,
    reporting_damage,
)

_TEXT_TYPES = ("text/html", "application/xhtml+xml", "text/plain")
_FIRST_LINE = re.compile(rb"WARC/\d\.\d+\r?\n")
# Files that are meant for crawlers, and a crawler's own logs and copies of pages.
_FOR_CRAWLERS = re.compile(r"(?i)/(robots|(app-)?ads|llms|sitemap)\.txt(\?|$)|^(metadata|urn):")
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a]")

# warcio logs each address that it tidies, which a user can do nothing about.
logging.getLogger("warcio").setLevel(logging.ERROR)


class _Records(WARCIterator):
    @property
    def INC_RECORD(self) -> str:
        """warcio would print this warning and go on, with a part of the record lost."""
        raise ValueError("a record is longer than it says")


def read_warc(stream: Stream, source: Source) -> Iterator[Row]:
    """A page's line is its record's number in the file."""
    others = 0
    with reporting_damage(source, "WARC"):
        for line, record in enumerate(records := _Records(stream), 1):
            row = _page(record, line, source)
            while record.raw_stream.read(PIECE_BYTES):
                pass
            # warcio lets both of these faults pass.
            if int(record.rec_headers["Content-Length"] or -1) < 0 or record.raw_stream.limit:
                raise EOFError("a record ends too early")
            if row:
                yield row
            else:
                others += record.rec_type in ("response", "resource")
        if records.offset < records.fh.tell():
            raise EOFError("a record's header ends too early")
    if others:
        yield Skipped(
            source.name, f"{others:,} captures of errors, redirects, robots.txt or no text"
        )


def _page(record: Any, line: int, source: Source) -> Row | None:
    head, http, kind = record.rec_headers, record.http_headers, Message()
    kind["Content-Type"] = (http or head)["Content-Type"] or "unknown/unknown"
    is_capture = record.rec_type in ("response", "resource", "conversion")
    is_found = not http or http.get_statuscode() == "200"
    is_for_readers = not _FOR_CRAWLERS.search(head["WARC-Target-URI"] or "")
    if not (is_capture and is_found and is_for_readers and kind.get_content_type() in _TEXT_TYPES):
        return None
    limit = source.settings.max_record_bytes + 1
    is_chunked = http and "chunked" in (http["Transfer-Encoding"] or "").lower()
    data = (ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream).read(limit)
    source.check_size(len(data), line)
    for encoding in reversed(((http and http["Content-Encoding"]) or "").lower().split(",")):
        if (body := _unpack(data, encoding.strip(), limit)) is None:
            return source.reject(line, "broken bytes", f"the page is not valid {encoding.strip()}")
        source.check_size(len(body), line)
        source.count_unpacked(max(len(body) - len(data), 0))
        data = body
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


def _unpack(data: bytes, encoding: str, limit: int) -> bytes | None:
    """A body as it was before the server packed it, up to ``limit`` bytes. None if it is broken."""
    try:
        if kind := compression_of(data):
            return DECOMPRESSORS[kind](io.BytesIO(data)).read(limit)
        if encoding == "br":
            return Stream(pa.CompressedInputStream(pa.BufferReader(data), "brotli").read).read(
                limit
            )
        if encoding == "deflate":  # Servers send it with and without zlib's header.
            has_header = int.from_bytes(data[:2]) % 31 == 0 and data[:1] == b"x"
            return zlib.decompressobj(15 if has_header else -15).decompress(data, limit)
    except Exception:  # Each codec has its own.
        if compression_of(data):
            return None
    # Some crawlers store the body unpacked and keep the header.
    return None if encoding not in ("", "identity") and _CONTROL_BYTE.search(data) else data


WARC = Format("warc", ("wet",), read_warc, lambda head, _: _FIRST_LINE.match(head), is_binary=True)
