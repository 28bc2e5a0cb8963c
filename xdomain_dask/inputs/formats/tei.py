"""TEI: each ``text`` with a ``body`` is an article, alone in its file or one of a ``group``."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdomain_dask.inputs.dates import first_year
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.xml_trees import (
    Element,
    elements,
    first_text,
    root_name,
    running_text,
    xml_reader,
)
from xdomain_dask.inputs.source import Document, Fields, Piece, Row, Source
from xdomain_dask.inputs.streams import Stream

_XML = "{http://www.w3.org/XML/1998/namespace}"
_BLOCKS = frozenset((
    "p", "ab", "div", "head", "l", "lg", "item", "label", "row", "sp", "speaker", "stage", "u",
    "opener", "closer", "dateline", "salute", "signed", "byline", "trailer", "argument", "epigraph",
    "figure", "titlePart",
))  # fmt: skip
_NOT_THE_SOURCES_WORDS = ("note", "fw", "figDesc", "desc", "del", "formula", "index", "surplus")
_JOIN = "\ufdd0"  # Unicode keeps it for a program's own use.
_AROUND_A_JOIN = re.compile(rf"[-¬⸗\u00ad]?\s?{_JOIN}\s*")
_OWN_DATE = "date[not(ancestor::author or ancestor::editor or ancestor::title or ancestor::note)]"
_HEADER = {
    "title": ("fileDesc/titleStmt/title[@type='main']", "fileDesc/titleStmt/title"),
    "author": ("fileDesc/titleStmt/author", "fileDesc/sourceDesc//author"),
    "publication": ("fileDesc/sourceDesc//title",),
    "city": ("fileDesc/sourceDesc//pubPlace",),
    "language": ("profileDesc/langUsage/language/@ident",),
}


@xml_reader
def read_tei(stream: Stream, source: Source) -> Iterator[Row | Piece]:
    header: Fields = {}
    count = 0
    for line, element in elements(stream, source, "teiHeader", "text"):
        if element.tag == "teiHeader":
            header = _header(element)
        elif (body := element.find("body")) is not None:
            count += 1
            parent = element if element.getparent() is None else element.getparent()
            fields = {"type": element.get("type"), "language": element.get(f"{_XML}lang")}
            if is_grouped := parent.tag.endswith("group"):
                fields["title"] = first_text(
                    element, "front//titlePart[@type='main']", "body//head"
                )
            if "date" not in header:
                fields["date"] = _date(element, "front//docDate", "body//dateline//date")
            elif is_grouped:
                fields["date"] = _date(element, "front//docDate")
            fields["id"] = (element if is_grouped else parent).get(f"{_XML}id")
            fields = header | {key: value for key, value in fields.items() if value}
            number = count if is_grouped or count > 1 else 0
            yield Document(line, fields | {"text": _text(body)}, number)
    if not count:  # A file that is only a header may describe a text file beside it.
        rejection = source.reject(1, "no text", "the document has no <body>")
        yield Piece(source, 1, lambda: [rejection], companion=header)


def _header(header: Element) -> Fields:
    fields = {name: first_text(header, *paths) for name, paths in _HEADER.items()}
    fields["edition_date"] = edition = _date(header, "fileDesc/publicationStmt/date")
    of_source = _date(header, f"fileDesc/sourceDesc//{_OWN_DATE}")
    # Some projects give the day on which they fetched the source. No edition precedes its source.
    if of_source and edition and first_year(edition) < first_year(of_source):
        of_source = edition
    made = ("creation//date", "correspDesc/correspAction[@type='sent']/date", "settingDesc//date")
    fields["date"] = (
        _date(header, *(f"profileDesc/{path}" for path in made), "fileDesc/sourceDesc//origDate")
        or of_source
    )
    return {name: value for name, value in fields.items() if value}


def _date(root: Element, *paths: str) -> str | None:
    for date in (each for path in paths for each in root.xpath(path)):
        ends = [date.get(a) or date.get(b) for a, b in (("from", "notBefore"), ("to", "notAfter"))]
        span = "/".join(dict.fromkeys(filter(None, ends)))
        if (
            value := first_text(date, "@when", "@when-iso", "@value")
            or span
            or first_text(date, ".")
        ):
            return value
    return None


def _text(body: Element) -> str:
    for element in list(body.iter(*_NOT_THE_SOURCES_WORDS)):
        element.clear(keep_tail=True)
    for choice in list(body.iter("choice", "app")):
        kept = (choice.xpath("corr|reg|expan|lem") or choice.xpath("*"))[:1]
        choice.text, choice[:] = None, kept
        for element in kept:
            element.tail = None
    for mark in body.iter("lb", "pb", "cb", "g"):
        if mark.get("break") == "no" or mark.get("ref", "").startswith("char:EOL"):
            mark.tag, mark.text = "join", _JOIN
    for word in body.iter("w"):
        if not word.tail and word.getnext() is not None and word.getnext().tag == "w":
            word.tail = "" if word.get("join") in ("right", "both") else " "
    text = running_text(body, _BLOCKS, ("lb",))
    return _AROUND_A_JOIN.sub("", text) if _JOIN in text else text


def _is_tei(head: bytes, source: Source) -> bool:
    return root_name(head).lower() in ("tei", "tei.2", "teicorpus")


TEI = Format("tei", ("xml",), read_tei, _is_tei)
