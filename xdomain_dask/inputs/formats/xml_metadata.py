"""XML in no known vocabulary, which may be the metadata of a text file beside it."""

from __future__ import annotations

from collections.abc import Iterator

from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.xml_trees import (
    SMALL_XML_BYTES,
    elements,
    one_line,
    root_name,
    xml_reader,
)
from xdomain_dask.inputs.source import Fields, Piece, Source
from xdomain_dask.inputs.streams import Stream

_PUBLICATION_TAGS = ("publication", "newspaper", "journal", "source")
_UNKNOWN = "it is not NITF, TEI, ALTO or METS, and no text file of its name lies beside it"


@xml_reader
def read_metadata(stream: Stream, source: Source) -> Iterator[Piece]:
    """Each innermost element is a field. Of two with one name, the later is the article's own."""
    head = stream.peek(SMALL_XML_BYTES)
    fields: Fields = {}
    if len(head) < SMALL_XML_BYTES:
        for _, root in elements(stream, source, root_name(head) or "none", outermost=True):
            for element in root.iterdescendants("*"):
                name, parent = element.get("name") or element.tag, element.getparent().tag
                if len(element) or not (value := one_line(element) or element.get("content")):
                    continue
                if parent in _PUBLICATION_TAGS and name in ("title", "name", "id"):
                    fields.setdefault(parent, value)
                else:
                    fields[name] = value
    unknown = source.reject(1, "unknown XML", _UNKNOWN)
    yield Piece(source, len(head), lambda: [unknown], companion=fields or None)


XML = Format("xml", (), read_metadata, lambda head, _: root_name(head) and b"<?xml" in head)
