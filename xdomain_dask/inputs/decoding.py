"""Bytes in any encoding as UTF-8, and as lines of text."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterable, Iterator

import chardet

from xdomain_dask.inputs.source import Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream, from_chunks
from xdomain_dask.inputs.values import COLOUR_CODE, is_unicode

Lines = Iterable[tuple[int, str]]

# Unicode, and what Windows saves in each region. Among all the encodings that it knows, chardet
# gets one short Western file in four wrong.
_DETECTED_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874",
    "koi8-r", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949",
)  # fmt: skip
# An accent or two fit many code pages. Another's own language scores about twice Windows-1252.
_ODDS: dict[str | None, float] = {"cp1252": 1.5}
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_DECLARED = re.compile(rb"""(?i)<(?:\?xml|meta\s)[^>]*?(?:encoding|charset)\s*=\s*["']?([\w.-]+)""")

# What does not decode becomes the byte FF, so that the reader that meets it can name the line.
codecs.register_error("xdomain-mark", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def encoding_of(head: bytes) -> str | None:
    """The encoding that the bytes show, or None if they are no text."""
    # Old disks and tapes fill a file's last block with NUL, which in UTF-16 is half of a letter.
    if 0 in (unpadded := head.rstrip(b"\0")):
        unpadded += bytes(min(-len(unpadded) % 4, len(head) - len(unpadded)))
    head = unpadded
    text = head.decode(errors="replace")
    # chardet rules UTF-8 out for one broken byte, and would have every other letter misread.
    if 0 not in head and len(text) - len(text.encode("ascii", "ignore")) > 3 * text.count("\ufffd"):
        return "utf-8"
    guesses = chardet.detect_all(
        head, ignore_threshold=True, include_encodings=_DETECTED_ENCODINGS, compat_names=False
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * _ODDS.get(guess["encoding"], 1))
    return best["encoding"]


def has_bom(head: bytes) -> bool:
    return head.startswith(_BOMS)


def as_utf8(stream: Stream, source: Source, served_as: str | None = None) -> Stream:
    """``stream`` as UTF-8 with no byte-order mark. Bytes that do not decode stay invalid."""
    head = stream.peek(2048)
    stated = source.settings.encoding or _usable(served_as) or _usable(_declared(head))
    return from_chunks(_unpadded(_transcoded(stream, None if has_bom(head) else stated)))


def _unpadded(chunks: Iterable[bytes]) -> Iterator[bytes]:
    nul_count = 0  # NUL bytes that may turn out to be the file's last
    for chunk in chunks:
        if text := chunk.rstrip(b"\0"):
            yield bytes(nul_count) + text
            nul_count = 0
        nul_count += len(chunk) - len(text)


def _declared(head: bytes) -> str | None:
    """The encoding that XML or HTML declares, unless UTF, which editors leave there regardless."""
    match = _DECLARED.search(head) if head.lstrip().startswith(b"<") else None
    return match[1].decode() if match and not match[1].lower().startswith(b"utf") else None


def _usable(name: str | None) -> str | None:
    """``name``, if it is an encoding in which markup could have been written."""
    try:
        return name if name and b"<\\n".decode(name, "xdomain-mark") == "<\\n" else None
    except (LookupError, ValueError):
        return None


def _transcoded(stream: Stream, stated: str | None) -> Iterator[bytes]:
    # A file's first accent may come late, and nothing before it tells the encoding.
    while not stated and (data := stream.peek(HEAD_BYTES)).isascii() and 0 not in data:
        if not data:
            return
        yield stream.read(len(data))
    encoding = codecs.lookup(stated or encoding_of(stream.peek(2 * HEAD_BYTES)) or "utf-8").name
    if encoding in ("utf-8", "utf-8-sig"):
        yield stream.read(3).removeprefix(codecs.BOM_UTF8)
        yield from stream.chunks()
        return
    if encoding in ("utf-16", "utf-32") and not has_bom(stream.peek(4)):
        encoding += "-le"
    for text in codecs.iterdecode(stream.chunks(), encoding, "xdomain-mark"):
        yield text.encode("utf-8", "surrogateescape")


def whole_text(stream: Stream, source: Source) -> str:
    """All of a UTF-8 stream that is one record. Broken bytes become lone surrogates."""
    data = stream.read(source.settings.max_record_bytes + 1)
    source.check_size(len(data), 1)
    return data.decode(errors="surrogateescape")


def numbered_lines(stream: Stream, source: Source) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 stream without their ends, for formats that cannot skip a broken one."""
    file = io.TextIOWrapper(io.BufferedReader(stream, HEAD_BYTES), "utf-8", "surrogateescape")
    limit = source.settings.max_record_bytes
    for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
        source.check_size(len(line), number)
        if not is_unicode(line):
            raise source.wrong_encoding(number)
        line = COLOUR_CODE.sub("", line) if "\x1b" in line else line
        yield number, line.rstrip("\n").lstrip("\ufeff")
