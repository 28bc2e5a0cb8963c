"""NITF news XML: the New York Times Annotated Corpus, and agency files, bare or inside NewsML."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html.entities import html5
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from xdomain_dask.text.readers.sources import Piece, Record, Row, Source, in_pieces
from xdomain_dask.text.readers.streams import Stream

_CHUNK_BYTES = 1 << 20
_STORIES = frozenset(("nitf", "NewsItem", "newsItem"))
_BLOCKS = re.compile("p|block|hl[12]|li|d[td]|tr|table|pre|bq|note|fn|hr|credit|caption")
_NOT_BODY = frozenset(("lead_paragraph", "online_lead_paragraph", "correction_text"))
# (element, attribute or None for its text), in order of preference; NewsML's come last.
_PLACES = {
    "id": (("doc-id", "id-string"), ("NewsItemId", None), ("newsItem", "guid")),
    "date": (
        ("pubdata", "date.publication"),
        ("date.issue", "norm"),
        ("story.date", "norm"),
        ("date.release", "norm"),
        ("FirstCreated", None),
        ("DateId", None),
        ("firstCreated", None),
        ("versionCreated", None),
    ),
    "title": (("hl1", None), ("title", None), ("HeadLine", None), ("headline", None)),
    "byline": (("byline", None), ("ByLine", None)),
    "dateline": (("dateline", None), ("DateLine", None)),
    "country": (("evloc", "iso-cc"), ("country", None)),
    "city": (("evloc", "city"), ("city", None)),
    "publication": (("pubdata", "name"), ("doc.copyright", "holder")),
    "url": (("pubdata", "ex-ref"),),
}


class _Refused(Exception):
    """The document is well formed, but not to be read."""


def declared_encoding(head: bytes, source: Source) -> str | None:
    """The encoding in an XML declaration. ``--encoding`` overrules it, since editors leave it."""
    found = re.match(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""", head)
    if not found or source.settings.encoding:
        return None
    name = found.group(1).decode()
    try:
        # A declaration that was just read as ASCII cannot be in UTF-16, whatever it says.
        return name if "<".encode(name) == b"<" else None
    except (LookupError, ValueError):
        raise source.error(1, f"the encoding {name!r} is unknown. Pass --encoding.") from None


def read_nitf(stream: Stream, source: Source) -> Iterator[Piece]:
    """Each story in an XML document. No DTD is fetched, and no declared entity expanded."""
    return in_pieces(source, _rows(stream, source))


def _rows(stream: Stream, source: Source) -> Iterator[tuple[int, Row]]:
    data = stream.take(_CHUNK_BYTES)
    is_one_story = len(data) < _CHUNK_BYTES and len(re.findall(rb"<(?:\w+:)?nitf\b", data)) <= 1
    stripped = data.lstrip()  # the declaration must come first, and often does not
    parser = _StoryParser(source, lines_before=data.count(b"\n", 0, len(data) - len(stripped)))
    data, count = stripped, 0
    try:
        while True:
            following = stream.take(_CHUNK_BYTES)
            for size, line, story in parser.feed(data, is_last=not following):
                count += 1
                yield size, (line, _record(story, source))
            if not following:
                break
            data = following
    except (expat.ExpatError, _Refused) as error:
        line = parser.line()
        why = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else str(error)
        if _is_undecodable(data):
            rejection = source.undecodable(line)
        elif why == "too deep":
            rejection = source.too_deep(line)
        else:
            rejection = source.reject(line, "invalid XML", why)
        if not is_one_story:
            message = f"{rejection.reason} ({rejection.detail}), so the rest cannot be read."
            raise source.error(line, f"{message} Repair the file or copy it again.") from None
        yield len(data), (line, rejection)
        return
    if not count:
        yield 1, (1, source.reject(1, "not NITF", "the document has no <nitf> element"))


def _is_undecodable(data: bytes) -> bool:
    try:
        data.lstrip(bytes(range(0x80, 0xC0))).decode()  # a chunk may start inside a character
    except UnicodeDecodeError as error:
        return error.reason != "unexpected end of data"
    return False


class _StoryParser:
    """Builds a tree for one story at a time, with namespace prefixes dropped."""

    def __init__(self, source: Source, lines_before: int) -> None:
        self._source = source
        self._lines_before = lines_before
        self._max_depth = source.settings.max_nesting
        self._builder = TreeBuilder()
        self._depth = self._start_byte = self._start_line = self._fed = 0
        self._stories: list[tuple[int, int, Element]] = []
        self._expat = expat.ParserCreate("utf-8")
        self._expat.buffer_text = True
        self._expat.UseForeignDTD(True)  # makes &eacute; a skipped entity instead of an error
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.SkippedEntityHandler = self._named_character
        self._expat.EntityDeclHandler = self._refuse_entity

    def line(self) -> int:
        return self._expat.CurrentLineNumber + self._lines_before

    def feed(self, data: bytes, *, is_last: bool) -> list[tuple[int, int, Element]]:
        """The stories that ``data`` completes, as (size, line, tree)."""
        self._expat.Parse(data, is_last)
        self._fed += len(data)
        if not is_last:
            self._check_size(self._fed)
        stories, self._stories = self._stories, []
        return stories

    def _check_size(self, position: int) -> None:
        if position - self._start_byte > self._source.settings.max_record_bytes:
            raise self._source.too_large(self._start_line or 1)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if not self._depth:
            if tag not in _STORIES:
                return
            self._builder = TreeBuilder()
            self._expat.CharacterDataHandler = self._builder.data
            self._start_byte, self._start_line = self._expat.CurrentByteIndex, self.line()
        self._depth += 1
        if self._depth > self._max_depth:
            raise _Refused("too deep")
        self._builder.start(tag, attributes)

    def _end(self, tag: str) -> None:
        if not self._depth:
            return
        element = self._builder.end(tag)
        self._depth -= 1
        if not self._depth:
            end = self._expat.CurrentByteIndex
            self._check_size(end)
            self._stories.append((end - self._start_byte, self._start_line, element))
            self._expat.CharacterDataHandler = None
            self._start_byte = end

    def _named_character(self, name: str, is_parameter: bool) -> None:
        if self._depth:
            self._builder.data(html5.get(f"{name};", f"&{name};"))

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise _Refused(f"it declares the entity {name!r}, and entities are never expanded")


def _record(story: Element, source: Source) -> Record:
    first: dict[str, Element] = {}
    record: Record = {}
    for element in story.iter():
        first.setdefault(element.tag, element)
        if element.tag == "meta" and (name := element.get("name")):
            record[name] = element.get("content")
        elif element.tag == "classifier" and (label := _line_of(element)):
            labels = record.setdefault(element.get("type", "classifier"), [])
            if isinstance(labels, list):
                labels.append(label)
    for name, places in _PLACES.items():
        values = (
            first[tag].get(attribute) if attribute else _line_of(first[tag])
            for tag, attribute in places
            if tag in first
        )
        if value := next(filter(None, values), None):
            record[name] = value
    record["text"] = _body(story)
    # Options meant for the tables in the same build must not hide a story's own parts.
    for role in ("text", "date", "id", "title"):
        name = getattr(source.settings, f"{role}_field")
        if name and name not in record and role in record:
            record[name] = record.pop(role)
    return record


def _body(story: Element) -> str:
    parts = [block for block in story.iter("block") if block.get("class") == "full_text"]
    pieces: list[str] = []
    for part in parts or story.iter("body.content"):
        _collect(part, pieces)
    paragraphs = list(filter(None, (" ".join(p.split()) for p in "".join(pieces).split("\0"))))
    if paragraphs and paragraphs[0].startswith("LEAD:"):
        lead = paragraphs[0].removeprefix("LEAD:").strip()
        is_repeated = lead[:60] in " ".join(paragraphs[1:])[: len(lead) + 300]
        paragraphs[:1] = [] if is_repeated else [lead]
    return "\n".join(paragraphs)


def _collect(element: Element, pieces: list[str]) -> None:
    """Gather text, with NUL (which XML cannot hold) between paragraphs."""
    if element.tag == "media" or element.get("class") in _NOT_BODY:
        pieces.append("\0")
        return
    gap = (
        " " if element.tag in ("td", "th", "br") else "\0" if _BLOCKS.fullmatch(element.tag) else ""
    )
    pieces += gap, element.text or ""
    for child in element:
        _collect(child, pieces)
        pieces.append(child.tail or "")
    pieces.append(gap)


def _line_of(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())
