"""Mail: an mbox file of many messages, or one message, as in .eml files and Maildir folders."""

from __future__ import annotations

import email.policy
import io
import re
from collections.abc import Iterator
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.utils import parsedate
from itertools import chain, pairwise
from typing import Any

from xdomain_dask.inputs.decoding import as_utf8, has_bom
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.text_builder import PARAGRAPH
from xdomain_dask.inputs.formats.web_pages import page_fields
from xdomain_dask.inputs.source import Document, Fields, Row, Source
from xdomain_dask.inputs.streams import Stream, from_bytes

_HEADER_NAME = re.compile(r"[!-9;-~]+:")
_ENVELOPE_TIME = re.compile(r" \d\d:\d\d")
_MBOX_START = re.compile(rb"From [^\r\n]* \d\d:\d\d[^\r\n]*[\r\n]+[!-9;-~]+:")
_HEADER_BLOCK = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+){3,}+")
_FIELDS = {"title": "Subject", "from": "From", "to": "To", "newsgroups": "Newsgroups"}
# The strict parsers of addresses, dates and ids fail on much old mail, and drop what they reject.
_PLAIN_HEADERS: Any = HeaderRegistry()
for _name in ("from", "to", "date", "message-id"):
    _PLAIN_HEADERS.map_to_type(_name, UnstructuredHeader)
_LENIENT_POLICY = email.policy.default.clone(header_factory=_PLAIN_HEADERS)


def read_mail(stream: Stream, source: Source) -> Iterator[Row]:
    """Each message states its own encoding, unless an editor has saved the whole file anew."""
    stream = as_utf8(stream, source) if has_bom(stream.peek(4)) else stream
    is_mbox = stream.peek(100).lstrip().startswith(b"From ")
    for number, (line, data) in enumerate(_messages(stream, source, is_mbox), 1):
        try:
            yield Document(line, _fields(data, source), number if is_mbox else 0)
        except (ValueError, LookupError, AttributeError, RecursionError) as error:
            yield source.reject(line, "unreadable message", str(error))


def _messages(stream: Stream, source: Source, is_mbox: bool) -> Iterator[tuple[int, bytes]]:
    """``mailbox.mbox`` needs a local file, and takes any line that starts with From for a start."""
    file = io.TextIOWrapper(io.BufferedReader(stream), "latin-1")
    lines = iter(lambda: file.readline(source.settings.max_record_bytes + 1), "")
    first, size = 1, 0
    message: list[str] = []
    for number, (line, following) in enumerate(pairwise(chain(lines, [""])), 1):
        may_start = is_mbox and line.startswith("From ") and _HEADER_NAME.match(following)
        if may_start and (not message or message[-1] == "\n" or _ENVELOPE_TIME.search(line)):
            if message:
                yield first, "".join(message).encode("latin-1")
            first, size, message = number, 0, []
        elif message or line.strip():
            is_escaped = is_mbox and line.startswith(">") and line.lstrip(">").startswith("From ")
            message.append(line[1:] if is_escaped else line)
            source.check_size(size := size + len(line), first)
    if message:
        yield first, "".join(message).encode("latin-1")


def _fields(data: bytes, source: Source) -> Fields:
    message = email.message_from_bytes(data, policy=_LENIENT_POLICY)
    fields: Fields = {name: str(message[header] or "") for name, header in _FIELDS.items()}
    date = parsedate(written := str(message["Date"] or ""))
    return fields | {
        "id": str(message["Message-ID"] or "").strip("<> "),
        "date": "{}-{}-{}".format(*date[:3]) if date else written,
        "text": PARAGRAPH.join(_texts(message, source)),
    }


def _texts(part: Any, source: Source) -> Iterator[str]:
    """The texts that a reader is shown. Of alternatives the plain one, and no attachment."""
    if part.is_attachment():
        return
    if part.get_content_type() == "multipart/alternative":
        parts = sorted(part.iter_parts(), key=lambda part: part.get_content_subtype() != "plain")
        yield next(filter(None, (PARAGRAPH.join(_texts(inner, source)) for inner in parts)), "")
    elif part.get_content_maintype() == "multipart":
        for inner in part.iter_parts():
            yield from _texts(inner, source)
    elif part.get_content_type() in ("text/plain", "text/html"):
        # Mailers write us-ascii when they do not know.
        charset = part.get_content_charset("").replace("us-ascii", "")
        utf8 = as_utf8(from_bytes(part.get_payload(decode=True) or b""), source, charset).read()
        text = utf8.decode(errors="replace").strip()
        yield page_fields(text)["text"] if part.get_content_subtype() == "html" else text


def _is_mail(head: bytes, source: Source) -> bool:
    """A memo also has From and Date lines, but no Message-ID."""
    if source.settings.format:
        return False
    block = _HEADER_BLOCK.match(head)
    return bool(_MBOX_START.match(head) or (block and b"\nmessage-id:" in b"\n" + block[0].lower()))


MAIL = Format("mbox", ("mbx", "eml"), read_mail, _is_mail, is_binary=True)
