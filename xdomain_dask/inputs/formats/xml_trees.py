"""What the readers of XML and HTML share: elements as they stream past, and their running text."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from html.entities import html5
from typing import TypeAlias

from lxml import etree

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.formats.text_builder import LINE, PARAGRAPH, TextBuilder
from xdomain_dask.inputs.source import Piece, Row, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream
from xdomain_dask.inputs.values import is_unicode

Element: TypeAlias = etree._Element
Reader = Callable[[Stream, Source], Iterable[Row | Piece]]

XML_ENDINGS = ("xml", "nitf", "tei", "alto")
# A file below this size is parsed whole before any of its articles is passed on.
SMALL_XML_BYTES = 1 << 20

_PROLOGUE = re.compile(rb"(?s)(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+")
_NAMED_ENTITY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)([A-Za-z_][\w.-]{0,60});")
_ARTICLE = re.compile(rb"<(?:\w+:)?(?:nitf|text)[\s>]")


class Malformed(Exception):
    """A document cannot be read past this line."""

    def __init__(self, line: int, reason: str, detail: str) -> None:
        self.line, self.reason, self.detail = line, reason, detail


class _NothingOutside(etree.Resolver):
    """Without ``collect_ids``, libxml2 loads a document's DTD even when told not to."""

    def resolve(self, url: str, public_id: str, context: object) -> object:
        return self.resolve_string("", context)


def xml_reader(read: Reader) -> Reader:
    """Set a small, malformed document of one article aside, and stop where more would be lost."""

    def read_or_reject(stream: Stream, source: Source) -> Iterator[Row | Piece]:
        head = stream.peek(SMALL_XML_BYTES)
        is_small = len(head) < SMALL_XML_BYTES
        try:
            yield from list(read(stream, source)) if is_small else read(stream, source)
        except Malformed as fault:
            if not is_small or len(_ARTICLE.findall(head)) > 1:
                problem = f"{fault.reason} ({fault.detail}), so the rest cannot be read."
                raise source.error(fault.line, f"{problem} Repair or copy the file.") from None
            yield source.reject(fault.line, fault.reason, fault.detail)

    return read_or_reject


def root_name(head: bytes) -> str:
    """The first element's name without its prefix, or an empty string if this is no markup."""
    start = _PROLOGUE.match(head).end()  # type: ignore[union-attr]
    match = re.match(rb"<(?:[\w.-]+:)?([\w.-]+)", head[start : start + 100])
    return match[1].decode() if match else ""


def elements(
    stream: Stream, source: Source, *names: str, outermost: bool = False
) -> Iterator[tuple[int, Element]]:
    """(line, element) for each element of these names, as it ends.

    Its tags have no namespace, and it is emptied when the next is asked for. No DTD is fetched,
    and no entity but HTML's named characters is expanded.
    """
    tags = [f"{{*}}{name}" for name in names]
    parser = etree.XMLPullParser(
        tag=tags,
        encoding="utf-8",
        resolve_entities=False,
        collect_ids=False,
        remove_comments=True,
        remove_pis=True,
        huge_tree=True,
    )
    parser.resolvers.add(_NothingOutside())
    head = stream.peek(HEAD_BYTES)
    # The declaration must come first, and often does not.
    lines_before = stream.read(len(head) - len(head.lstrip())).count(b"\n")
    line, pending, data = 1 + lines_before, 0, b""
    try:
        while data := _chunk(stream):
            pending += len(data)
            source.check_size(pending - 2 * HEAD_BYTES, line)
            parser.feed(_NAMED_ENTITY.sub(lambda match: _character(match, head), data))
            for _, element in parser.read_events():
                if outermost and next(element.iterancestors(*tags), None) is not None:
                    continue
                line, pending = element.sourceline + lines_before, 0
                _drop_namespaces(element, line, source)
                yield line, element
                element.clear(keep_tail=True)
                # What came before it is done with, and would pile up in a large file.
                for holder in element.xpath("ancestor-or-self::*[parent::*]"):
                    while holder.getprevious() is not None:
                        del holder.getparent()[0]
        parser.close()
    except etree.XMLSyntaxError as error:
        line = (error.lineno or 1) + lines_before
        if not is_unicode(data.decode(errors="surrogateescape")[3:-3]):
            broken = source.undecodable(line)
            raise Malformed(line, broken.reason, broken.detail) from None
        raise Malformed(line, "invalid XML", str(error.msg).partition(", line")[0]) from None


def _chunk(stream: Stream) -> bytes:
    """A chunk that ends inside no entity, and is the same however the bytes arrive."""
    data = stream.read(HEAD_BYTES)
    return data + stream.read(stream.peek(64).find(b";") + 1) if b"&" in data[-64:] else data


def _character(match: re.Match[bytes], head: bytes) -> bytes:
    name = match[1].decode()
    if characters := html5.get(f"{name};"):
        return b"".join(b"&#%d;" % ord(character) for character in characters)
    if b"<!ENTITY" in head:
        raise Malformed(1, "invalid XML", f"its own entity {quoted(name)} is never expanded")
    return b"&amp;%b;" % match[1]


def _drop_namespaces(root: Element, line: int, source: Source) -> None:
    """This walk also checks the limit on nesting."""
    depth = 0
    for event, element in etree.iterwalk(root, ("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > source.settings.max_nesting:
            rejection = source.too_deep(line)
            raise Malformed(line, rejection.reason, rejection.detail)
        if event == "start" and isinstance(element.tag, str) and element.tag[0] == "{":
            element.tag = element.tag.rpartition("}")[2]


def write_tree(
    root: Element, text: TextBuilder, gaps: Mapping[str, str]
) -> Iterator[tuple[str, Element]]:
    """Write the text below ``root``, with the gap that each tag makes before and after itself.

    Each "start" and "end" of an element is yielded before what follows it is written.
    """
    for event, element in etree.iterwalk(root, ("start", "end")):
        yield event, element
        text.gap(gaps.get(element.tag, ""))
        if prose := element.text if event == "start" else element is not root and element.tail:
            text.write_prose(prose)


def running_text(root: Element, paragraph_tags: Iterable[str]) -> str:
    """The text below an element of HTML, or of a vocabulary with its tables and line breaks."""
    gaps = dict.fromkeys((*paragraph_tags, "td", "th"), PARAGRAPH) | {"br": LINE}
    deque(write_tree(root, text := TextBuilder(), gaps), maxlen=0)
    return str(text)


def one_line(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())


def first_text(root: Element, *paths: str) -> str | None:
    """The text at the first of these XPaths that has any."""
    results = (node for path in paths for node in root.xpath(path))
    texts = (str(node).strip() if isinstance(node, str) else one_line(node) for node in results)
    return next(filter(None, texts), None)
