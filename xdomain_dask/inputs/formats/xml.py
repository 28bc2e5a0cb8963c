"""XML: which vocabulary a document is in, and what a fault in it costs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdomain_dask.inputs.formats import alto, nitf, tei
from xdomain_dask.inputs.formats.trees import Element, Malformed, elements, line_of, root_name
from xdomain_dask.inputs.sources import Piece, Record, Source, in_pieces, one_row
from xdomain_dask.inputs.streams import Stream

_SMALL_BYTES = 1 << 20
_ARTICLE = re.compile(rb"<(?:\w+:)?(?:nitf|text)[\s>]")
_CONTAINERS = ("publication", "newspaper", "journal", "source")
_UNKNOWN = "it is not NITF, TEI, ALTO or METS, and no text file of its name lies beside it"


def read_xml(stream: Stream, source: Source) -> Iterator[Piece]:
    """A fault sets a small document of one article aside. In others it would lose many."""
    head = stream.peek(_SMALL_BYTES)
    is_small = len(head) < _SMALL_BYTES
    try:
        pieces = _pieces(stream, source, head)
        yield from list(pieces) if is_small else pieces
    except Malformed as fault:
        if not is_small or len(_ARTICLE.findall(head)) > 1:
            raise source.error(
                fault.line,
                f"{fault.reason} ({fault.detail}), so the rest cannot be read. "
                "Repair the file or copy it again.",
            ) from None
        yield one_row(source, (fault.line, source.reject(fault.line, fault.reason, fault.detail)))


def _pieces(stream: Stream, source: Source, head: bytes) -> Iterator[Piece]:
    root = root_name(head)
    unknown = one_row(source, (1, source.reject(1, "unknown XML", _UNKNOWN)))
    if root in ("tei", "tei.2", "teicorpus"):
        yield from tei.read_tei(stream, source)
    elif root == "alto":
        page = alto.read_page(stream, source)
        yield Piece(source, page.size, list, companion=page)
    elif root == "mets":
        yield Piece(source, len(head), list, companion=alto.read_issue(stream, source))
    elif len(head) == _SMALL_BYTES or nitf.STORY.search(head):
        pieces = in_pieces(source, nitf.stories(stream, source))
        yield next(pieces, unknown)
        yield from pieces
    else:
        for _, _, element in elements(stream, source, _spelling(root, head), outermost=True):
            unknown = unknown._replace(size=len(head), companion=_metadata(element))
        yield unknown


def _spelling(root: str, head: bytes) -> str:
    found = re.search(rb"(?i)<(?:[\w.-]+:)?(%b)[\s/>]" % re.escape(root.encode()), head)
    return found[1].decode() if found and root else "none"


def _metadata(root: Element) -> Record:
    """Each innermost element as a field. Of two with one name, the later is the article's own."""
    record: Record = {}
    for element in root.iterdescendants("*"):
        name, parent = element.get("name") or element.tag, element.getparent().tag
        if not len(element) and (value := line_of(element) or element.get("content")):
            if parent in _CONTAINERS and name in ("title", "name", "id"):
                record.setdefault(parent, value)
            else:
                record[name] = value
    return record
