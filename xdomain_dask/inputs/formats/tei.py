"""TEI: each ``text`` with a ``body`` is an article, alone in its file or one of a ``group``."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from xdomain_dask.inputs.dates import first_year
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.text_builder import LINE, PARAGRAPH, SPACE, TextBuilder
from xdomain_dask.inputs.formats.xml_trees import (
    Element,
    elements,
    first_text,
    one_line,
    root_name,
    write_tree,
    xml_reader,
)
from xdomain_dask.inputs.source import Fields, Piece, Row, Source
from xdomain_dask.inputs.streams import Stream

_XML = "{http://www.w3.org/XML/1998/namespace}"
_GAPS = {"s": SPACE, "lb": LINE, "l": LINE} | dict.fromkeys((
    "p", "ab", "div", "head", "lg", "item", "label", "row", "cell", "sp", "speaker", "stage", "u",
    "opener", "closer", "dateline", "salute", "signed", "byline", "trailer", "argument", "epigraph",
    "figure", "titlePart",
), PARAGRAPH)  # fmt: skip
_NOT_THE_SOURCES_WORDS = ("note", "fw", "figDesc", "desc", "del", "formula", "index", "surplus")
_HEADER_FIELDS = {
    "title": ("fileDesc/titleStmt/title[@type='main']", "fileDesc/titleStmt/title"),
    "author": ("fileDesc/titleStmt/author", "fileDesc/sourceDesc//author"),
    "publication": ("fileDesc/sourceDesc//title",),
    "city": ("fileDesc/sourceDesc//pubPlace",),
    "language": ("profileDesc/langUsage/language/@ident",),
}
_DATES_OF_MAKING = (
    "profileDesc/creation//date",
    "profileDesc/correspDesc/correspAction[@type='sent']/date",
    "profileDesc/settingDesc//date",
    "fileDesc/sourceDesc//origDate",
)
_SOURCE_DATES = (
    "fileDesc/sourceDesc//date[not(ancestor::author or ancestor::editor or ancestor::title"
    " or ancestor::note or ancestor::person or ancestor::seriesStmt)]"
)
# The ``type`` of a source or a date that belongs to a digital copy, and of an event of the text.
_DIGITAL = re.compile(r"(?i)digit|electronic|scan|online|access|download|retriev")
_MAKING = re.compile(r"(?i)writ|compos|creat|premi|perform|print|publi")


@xml_reader
def read_tei(stream: Stream, source: Source) -> Iterator[Row | Piece]:
    header: Fields = {}
    names: dict[str, str] = {}
    count = 0
    for line, element in elements(stream, source, "teiHeader", "standOff", "text"):
        if element.tag != "text":
            header = _header(element) if element.tag == "teiHeader" else header
            header["date"] = header.get("date") or _event_date(element)
            names |= _person_names(element)
        elif (body := element.find("body")) is not None:
            count += 1
            parent = element if element.getparent() is None else element.getparent()
            fields = {"type": element.get("type"), "language": element.get(f"{_XML}lang")}
            if is_grouped := parent.tag.endswith("group"):
                fields["title"] = first_text(
                    element, "front//titlePart[@type='main']", "body//head"
                )
            if not header.get("date"):
                fields["date"] = _date(element, "front//docDate", "body//dateline//date")
            elif is_grouped:
                fields["date"] = _date(element, "front//docDate")
            fields["id"] = (element if is_grouped else parent).get(f"{_XML}id")
            fields = header | {key: value for key, value in fields.items() if value}
            yield _text(body, names).document(line, fields, count if is_grouped or count > 1 else 0)
    if not count:  # A file that is only a header may describe a text file beside it.
        rejection = source.reject(1, "no text", "the document has no <body>")
        yield Piece(source, 1, lambda: [rejection], companion=header)


def _header(header: Element) -> Fields:
    fields = {name: first_text(header, *paths) for name, paths in _HEADER_FIELDS.items()}
    fields["edition_date"] = edition = _date(header, "fileDesc/publicationStmt/date")
    of_source = _earliest(date for date in header.xpath(_SOURCE_DATES) if not _is_digital(date))
    # Some projects give the day on which they fetched the source. No edition precedes its source.
    source_year, edition_year = first_year(of_source or ""), first_year(edition or "")
    if source_year and edition_year and edition_year < source_year:
        of_source = edition
    return fields | {"date": _date(header, *_DATES_OF_MAKING) or of_source}


def _is_digital(date: Element) -> bool:
    """Whether the innermost ``type`` says so: a digital source may enclose its printed one."""
    types = date.xpath("ancestor-or-self::*/@type")
    return bool(types and _DIGITAL.search(types[-1]))


def _event_date(root: Element) -> str | None:
    """The earliest of a play's writing, first night and printing."""
    events = root.xpath(".//listEvent/event[not(ancestor::person or ancestor::org)]")
    return _earliest(event for event in events if _MAKING.search(event.get("type", "")))


def _earliest(dates: Iterable[Element]) -> str | None:
    values = list(filter(None, map(_date_value, dates)))
    return min(values, key=lambda value: first_year(value) or 9999, default=None)


def _date(root: Element, *paths: str) -> str | None:
    dates = (date for path in paths for date in root.xpath(path))
    return next(filter(None, map(_date_value, dates)), None)


def _date_value(date: Element) -> str | None:
    if when := first_text(date, "@when", "@when-iso", "@value"):
        return when
    start = first_text(date, "@from", "@from-iso", "@notBefore", "@notBefore-iso")
    end = first_text(date, "@to", "@to-iso", "@notAfter", "@notAfter-iso")
    if start and end:
        return f"{start}/{end}"
    written = one_line(date) if date.tag != "event" else first_text(date, "date/@when", "date")
    if not written or not first_year(written):
        # A date that is bounded on one side lies in no period, and is set aside as unreadable.
        bounds = (
            f"{name} {date.get(name)}" for name in ("notBefore", "notAfter") if date.get(name)
        )
        return next(bounds, start or end or written)
    return written


def _person_names(root: Element) -> dict[str, str]:
    """The name of each person or group that ``who`` may point to."""
    return {
        f"#{person.get(f'{_XML}id')}": " ".join(" ".join(name.itertext()).split())
        for person in root.iter("person", "personGrp")
        for name in person.xpath("(persName|name)[1]")
    }


def _speaker(speech: Element, names: dict[str, str]) -> str:
    """``who`` comes first, since the printed labels of one speaker vary."""
    who = " ".join(speech.get("who", "").split())
    if who.startswith("#"):
        return ", ".join(names.get(pointer) or pointer.lstrip("#") for pointer in who.split())
    return names.get(f"#{who}") or who or (first_text(speech, "speaker") or "").rstrip(" .:,")


def _text(body: Element, names: dict[str, str]) -> TextBuilder:
    _remove_editorial_matter(body)
    text, speakers, is_joined = TextBuilder(), [""], False
    for event, element in write_tree(body, text, _GAPS):
        tag, is_start = element.tag, event == "start"
        if tag == "w" and element.getparent().tag != "w":
            if is_start:
                form = "".join(element.itertext()).strip()
                continues = element.get("part") in ("M", "F")
                is_joined = is_joined or continues or element.get("join") in ("left", "both")
                text.start_token(form, is_joined=is_joined)
            else:
                parts = [element] if element.get("lemma") else element.iter("w")
                text.end_token(filter(None, (part.get("lemma") for part in parts)))
                is_joined = element.get("join") in ("right", "both")
        elif tag == "pc":
            is_joined = element.get("join") in ("right", "both") or element.text == "("
        elif tag in ("sp", "u", "stage"):
            if is_start:
                speakers.append("" if tag == "stage" else _speaker(element, names))
            else:
                speakers.pop()
            text.start_turn(speakers[-1])
        elif tag == "speaker" and not is_start and speakers[-1]:
            text.end_label()
        elif tag == "join" and is_start:
            text.join()
    return text


def _remove_editorial_matter(body: Element) -> None:
    for element in list(body.iter(*_NOT_THE_SOURCES_WORDS)):
        element.clear(keep_tail=True)
    for choice in list(body.iter("choice", "app")):
        kept = (choice.xpath("corr|reg|expan|lem") or choice.xpath("*"))[:1]
        choice.text, choice[:] = None, kept
        for element in kept:
            element.tail = None
    for mark in body.iter("lb", "pb", "cb", "g"):
        if mark.get("break") == "no" or mark.get("ref", "").startswith("char:EOL"):
            mark.tag, mark.text = "join", None


def _is_tei(head: bytes, source: Source) -> bool:
    return root_name(head).lower() in ("tei", "tei.2", "teicorpus")


TEI = Format("tei", ("xml",), read_tei, _is_tei)
