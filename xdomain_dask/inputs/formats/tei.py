"""TEI: each ``text`` with a ``body`` is an article, alone in its file or one of a ``group``."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdomain_dask.inputs.dates import first_year
from xdomain_dask.inputs.formats.text_files import with_path
from xdomain_dask.inputs.formats.trees import Element, drop, elements, first_text, running_text
from xdomain_dask.inputs.sources import Piece, Record, Row, Source, in_pieces, one_row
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


def read_tei(stream: Stream, source: Source) -> Iterator[Piece]:
    """A file that is only a header may describe a text file beside it."""
    header: Record = {}
    pieces = in_pieces(source, _rows(stream, source, header))
    empty = one_row(source, (1, source.reject(1, "no text", "the document has no <body>")))
    yield next(pieces, None) or empty._replace(companion=header)
    yield from pieces


def _rows(stream: Stream, source: Source, header: Record) -> Iterator[tuple[int, Row]]:
    count = 0
    for size, line, element in elements(stream, source, "teiHeader", "text"):
        if element.tag == "teiHeader":
            header.clear()
            header |= _header(element)
        elif (body := element.find("body")) is not None:
            count += 1
            parent = element if element.getparent() is None else element.getparent()
            own = {"type": element.get("type"), "language": element.get(f"{_XML}lang")}
            if is_grouped := parent.tag.endswith("group"):
                own["title"] = first_text(element, "front//titlePart[@type='main']", "body//head")
            if is_grouped or "date" not in header:
                own["date"] = _date(
                    element, "front//docDate", *["body//dateline//date"] * ("date" not in header)
                )
            own["id"] = (element if is_grouped else parent).get(f"{_XML}id")
            record = header | {key: value for key, value in own.items() if value}
            number = count if is_grouped or count > 1 else 0
            yield size, (line, with_path(record | {"text": _text(body)}, source, number=number))


def _header(header: Element) -> Record:
    record = {name: first_text(header, *paths) for name, paths in _HEADER.items()}
    record["edition_date"] = edition = _date(header, "fileDesc/publicationStmt/date")
    of_source = _date(header, f"fileDesc/sourceDesc//{_OWN_DATE}")
    # Some projects give the day on which they fetched the source. No edition precedes its source.
    if of_source and edition and first_year(edition) < first_year(of_source):
        of_source = edition
    made = ("creation//date", "correspDesc/correspAction[@type='sent']/date", "settingDesc//date")
    record["date"] = (
        _date(header, *(f"profileDesc/{path}" for path in made), "fileDesc/sourceDesc//origDate")
        or of_source
    )
    return {name: value for name, value in record.items() if value}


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
        drop(element)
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
