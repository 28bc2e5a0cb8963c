"""NITF news XML: the New York Times Annotated Corpus, and agency files, bare or inside NewsML."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.text_builder import PARAGRAPH
from xdomain_dask.inputs.formats.xml_trees import (
    Element,
    elements,
    one_line,
    root_name,
    running_text,
    xml_reader,
)
from xdomain_dask.inputs.source import Document, Fields, Row, Source
from xdomain_dask.inputs.streams import Stream

_STORY = re.compile(rb"<(?:\w+:)?(?:nitf|[Nn]ewsItem)\b")
_PARAGRAPH_TAGS = frozenset((
    "p", "block", "hl1", "hl2", "li", "dt", "dd", "tr", "table", "pre", "bq", "note", "fn", "hr",
    "credit", "caption",
))  # fmt: skip
_NOT_BODY = frozenset(("lead_paragraph", "online_lead_paragraph", "correction_text"))
# (element, attribute or None for its text), in order of preference; NewsML's come last.
_FIELD_SOURCES = {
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


@xml_reader
def read_nitf(stream: Stream, source: Source) -> Iterator[Row]:
    line = 0
    for line, story in elements(stream, source, "nitf", "NewsItem", "newsItem", outermost=True):
        yield Document(line, _fields(story), use_path=False)
    if not line:
        yield source.reject(1, "unknown XML", "it holds no NITF story")


def _fields(story: Element) -> Fields:
    first: dict[str, Element] = {}
    fields: Fields = {}
    for element in story.iter("*"):
        first.setdefault(element.tag, element)
        if element.tag == "meta" and (name := element.get("name")):
            fields[name] = element.get("content")
        elif element.tag == "classifier" and (label := one_line(element)):
            labels = fields.setdefault(element.get("type", "classifier"), [])
            if isinstance(labels, list):
                labels.append(label)
    for name, places in _FIELD_SOURCES.items():
        values = (
            first[tag].get(attribute) if attribute else one_line(first[tag])
            for tag, attribute in places
            if tag in first
        )
        if value := next(filter(None, values), None):
            fields[name] = value
    fields["text"] = _body(story)
    return fields


def _body(story: Element) -> str:
    parts = story.xpath('.//block[@class="full_text"]') or list(story.iter("body.content"))
    for part in parts:
        for element in list(part.iter("*")):
            if element.tag == "media" or element.get("class") in _NOT_BODY:
                element.clear(keep_tail=True)
                element.tag = "p"
    paragraphs = [
        text
        for part in parts
        for text in running_text(part, _PARAGRAPH_TAGS).split(PARAGRAPH)
        if text
    ]
    if paragraphs and paragraphs[0].startswith("LEAD:"):
        lead = paragraphs[0].removeprefix("LEAD:").strip()
        is_repeated = lead[:60] in " ".join(paragraphs[1:])[: len(lead) + 300]
        paragraphs[:1] = [] if is_repeated else [lead]
    return PARAGRAPH.join(paragraphs)


NITF = Format("nitf", ("xml",), read_nitf, lambda head, _: root_name(head) and _STORY.search(head))
