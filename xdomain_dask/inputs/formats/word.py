"""Word files (.docx): the body of each is one article, unless it is a download from Nexis."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, islice

from xdomain_dask.inputs.formats import nexis
from xdomain_dask.inputs.formats.archives import OFFICE_PARTS, is_zip, open_zip
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.text_builder import PARAGRAPH
from xdomain_dask.inputs.formats.xml_trees import Element, elements
from xdomain_dask.inputs.names import ending_of
from xdomain_dask.inputs.source import Document, Row, Source
from xdomain_dask.inputs.streams import Stream, random_access, reporting_damage

_BODY_PART = re.compile(r"word/document\d?\.xml")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tracked deletions, a text box's copy for old programs, pronunciation guides, and tab stops.
_NOT_SHOWN = ("del", "moveFrom", "Fallback", "rt", "pPr")
# A download from Nexis lists up to 500 articles before the first one's text.
_SNIFFED_PARAGRAPHS = 5000


def read_word(stream: Stream, source: Source) -> Iterator[Row]:
    with random_access(stream) as file, reporting_damage(source, "Word"):
        archive = open_zip(file, source, "Word")
        name = next(filter(_BODY_PART.fullmatch, archive.namelist()), "word/document.xml")
        body = elements(Stream(archive.open(name).read), source, "p", outermost=True)
        paragraphs = (_paragraph_text(paragraph) for _, paragraph in body)
        top = list(islice(paragraphs, _SNIFFED_PARAGRAPHS))
        if nexis.is_download("\n".join(top)):
            yield from nexis.read_lines(enumerate(chain(top, paragraphs), 1), source)
        else:
            yield Document(1, {"text": PARAGRAPH.join(filter(None, chain(top, paragraphs)))})


def _paragraph_text(paragraph: Element) -> str:
    for element in list(paragraph.iter(*_NOT_SHOWN)):
        element.clear()
    for inner in paragraph.iterdescendants("p"):  # in a text box
        for position in (0, len(inner) + 1):
            inner.insert(position, inner.makeelement("br"))
    parts = paragraph.iter("t", *_CHARACTERS)
    return "".join(_CHARACTERS.get(part.tag, part.text or "") for part in parts).strip()


def _is_word(head: bytes, source: Source) -> bool:
    has_body = head.startswith(OFFICE_PARTS, 30) and b"word/document" in head
    is_named = ending_of(source.path) in ("docx", "docm")
    return is_zip(head, source) and (is_named or has_body)


WORD = Format("docx", ("docm",), read_word, _is_word, is_binary=True, is_divisible=False)
