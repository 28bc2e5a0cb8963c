"""NITF news XML: the New York Times Annotated Corpus, and agency files, bare or inside NewsML."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdomain_dask.inputs.formats.text_files import with_given_names
from xdomain_dask.inputs.formats.trees import (
    PARAGRAPH,
    Element,
    drop,
    elements,
    line_of,
    running_text,
)
from xdomain_dask.inputs.sources import Record, Row, Source
from xdomain_dask.inputs.streams import Stream

STORY = re.compile(rb"<(?:\w+:)?(?:nitf|[Nn]ewsItem)\b")
_BLOCKS = frozenset((
    "p", "block", "hl1", "hl2", "li", "dt", "dd", "tr", "table", "pre", "bq", "note", "fn", "hr",
    "credit", "caption",
))  # fmt: skip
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


def stories(stream: Stream, source: Source) -> Iterator[tuple[int, Row]]:
    """Each story in a document, with its size."""
    for size, line, story in elements(
        stream, source, "nitf", "NewsItem", "newsItem", outermost=True
    ):
        yield size, (line, with_given_names(_record(story), source))


def _record(story: Element) -> Record:
    first: dict[str, Element] = {}
    record: Record = {}
    for element in story.iter("*"):
        first.setdefault(element.tag, element)
        if element.tag == "meta" and (name := element.get("name")):
            record[name] = element.get("content")
        elif element.tag == "classifier" and (label := line_of(element)):
            labels = record.setdefault(element.get("type", "classifier"), [])
            if isinstance(labels, list):
                labels.append(label)
    for name, places in _PLACES.items():
        values = (
            first[tag].get(attribute) if attribute else line_of(first[tag])
            for tag, attribute in places
            if tag in first
        )
        if value := next(filter(None, values), None):
            record[name] = value
    record["text"] = _body(story)
    return record


def _body(story: Element) -> str:
    parts = story.xpath('.//block[@class="full_text"]') or list(story.iter("body.content"))
    for part in parts:
        for element in list(part.iter("*")):
            if element.tag == "media" or element.get("class") in _NOT_BODY:
                drop(element)
                element.text = PARAGRAPH
    paragraphs = [line for part in parts for line in running_text(part, _BLOCKS).splitlines()]
    if paragraphs and paragraphs[0].startswith("LEAD:"):
        lead = paragraphs[0].removeprefix("LEAD:").strip()
        is_repeated = lead[:60] in " ".join(paragraphs[1:])[: len(lead) + 300]
        paragraphs[:1] = [] if is_repeated else [lead]
    return "\n".join(paragraphs)
