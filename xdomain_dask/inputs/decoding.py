"""Bytes in any encoding as UTF-8, and as lines of text."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator

from xdomain_dask.inputs.sources import Source, is_unicode
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream, from_chunks

# Among all its encodings, chardet gets one short Western file in four wrong.
_UNSTATED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_DECLARED = re.compile(rb"""(?i)<(?:\?xml|meta\s)[^>]*?(?:encoding|charset)\s*=\s*["']?([\w.-]+)""")

# What does not decode becomes the byte FF, so that the reader that meets it can name the line.
codecs.register_error("xdomain-mark", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def encoding_of(head: bytes) -> str | None:
    """The encoding that the bytes show, or None if they are no text."""
    import chardet

    found = chardet.detect(head, include_encodings=_UNSTATED, compat_names=False)
    return found["encoding"]


def has_mark(head: bytes) -> bool:
    return head.startswith(_MARKS)


def as_utf8(stream: Stream, source: Source, served_as: str | None = None) -> Stream:
    """``stream`` as UTF-8 with no byte-order mark. Bytes that do not decode stay invalid."""
    head = stream.peek(2048)
    stated = source.settings.encoding or _usable(served_as) or _usable(_declared(head))
    return from_chunks(_transcoded(stream, source, None if has_mark(head) else stated))


def _declared(head: bytes) -> str | None:
    """What XML or HTML says of itself. Editors leave "UTF-8" there whatever they save it in."""
    found = _DECLARED.search(head) if head.lstrip().startswith(b"<") else None
    return found[1].decode() if found and not found[1].lower().startswith(b"utf") else None


def _usable(name: str | None) -> str | None:
    """``name``, if it is an encoding in which markup could have been written."""
    try:
        return name if name and b"<\\n".decode(name, "xdomain-mark") == "<\\n" else None
    except (LookupError, ValueError):
        return None


def _transcoded(stream: Stream, source: Source, stated: str | None) -> Iterator[bytes]:
    # A file's first accent may come late, and nothing before it tells the encoding.
    while not stated and (data := stream.peek(HEAD_BYTES)).isascii() and 0 not in data:
        if not data:
            return
        yield stream.take(len(data))
    encoding = codecs.lookup(stated or encoding_of(stream.peek(2 * HEAD_BYTES)) or "utf-8").name
    if encoding == "cp1252" and not stated:
        source.guessed.add(source.name)
    if encoding in ("utf-8", "utf-8-sig"):
        yield stream.take(3).removeprefix(codecs.BOM_UTF8)
        yield from iter(lambda: stream.read(4 * HEAD_BYTES), b"")
        return
    if encoding in ("utf-16", "utf-32") and not has_mark(stream.peek(4)):
        encoding += "-le"
    chunks = iter(lambda: stream.read(HEAD_BYTES), b"")
    for text in codecs.iterdecode(chunks, encoding, "xdomain-mark"):
        yield text.encode("utf-8", "surrogateescape")


def whole_text(stream: Stream, source: Source) -> str:
    """All of a UTF-8 stream that is one record. Broken bytes become lone surrogates."""
    data = stream.take(source.settings.max_record_bytes + 1)
    if len(data) > source.settings.max_record_bytes:
        raise source.too_large(1)
    return data.decode(errors="surrogateescape")


def numbered_lines(stream: Stream, source: Source) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 stream without their ends, for formats that cannot skip a broken one."""
    file = io.TextIOWrapper(io.BufferedReader(stream, HEAD_BYTES), "utf-8", "surrogateescape")
    limit = source.settings.max_record_bytes
    for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
        if len(line) > limit:
            raise source.too_large(number)
        if not is_unicode(line):
            raise source.not_text(number)
        yield number, line.rstrip("\n").lstrip("\ufeff")
