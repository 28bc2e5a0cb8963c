"""Scanned print: the words of ALTO pages, and the METS file that makes articles of them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.xml_trees import (
    XML_ENDINGS,
    Element,
    elements,
    first_text,
    root_name,
    xml_reader,
)
from xdomain_dask.inputs.names import ending_of, why_unreadable, without_ending
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import Document, Fields, Piece, Row, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream

_HREF = "{http://www.w3.org/1999/xlink}href"
# An article may name a picture among its areas, which then adds no words.
_BLOCK_TAGS = ("TextBlock", "Illustration", "GraphicalElement", "ComposedBlock")
_ARTICLES = frozenset(("article", "advert", "advertisement", "chapter", "obituary"))
# A page's key in the METS file, and the ids of the first and the last element on it.
Area = tuple[str, str, str]


@dataclass
class Page:
    """``words`` each end in their space or line end. ``spans`` has the words under each id."""

    words: list[str] = field(default_factory=list)
    spans: dict[str | None, tuple[int, int]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return 20 * len(self.words)


@dataclass
class Issue:
    """``pages`` has each page's path, as `companions` names it, by its key."""

    fields: Fields = field(default_factory=dict)
    pages: dict[str, str] = field(default_factory=dict)
    images: set[str] = field(default_factory=set)
    articles: list[tuple[int, Fields, list[Area]]] = field(default_factory=list)


@xml_reader
def read_alto(stream: Stream, source: Source) -> Iterator[Piece]:
    """A METS file or a page, for `companions` to put together. A page alone is one article."""
    head = stream.peek(HEAD_BYTES)
    if root_name(head).lower() == "mets":
        yield Piece(source, len(head), list, companion=_read_issue(stream, source))
    else:
        page = _read_page(stream, source)
        text = "".join(page.words)
        yield Piece(source, page.size, lambda: [Document(1, {"text": text})], companion=page)


def _read_page(stream: Stream, source: Source) -> Page:
    page = Page()
    for line, block in elements(stream, source, *_BLOCK_TAGS):
        first = len(page.words)
        for row in block.iter("TextLine"):
            start = len(page.words)
            for part in row:
                before = len(page.words)
                if part.tag == "String":
                    page.words.append(_word(part))
                page.spans[part.get("ID")] = before, len(page.words)
            if len(page.words) > start:
                page.words[-1] = page.words[-1].rstrip() + "\n"
            page.spans[row.get("ID")] = start, len(page.words)
        for holder in (block, *block.iterancestors()):
            since, _ = page.spans.get(holder.get("ID"), (first, first))
            page.spans[holder.get("ID")] = since, len(page.words)
        source.check_size(page.size, line)
    return page


def _word(string: Element) -> str:
    if whole := string.get("SUBS_CONTENT"):
        if string.get("SUBS_TYPE") == "HypPart1":
            return whole + " "
        if string.get("SUBS_TYPE") == "HypPart2":
            return ""
    following = string.getnext()
    is_broken = following is not None and following.tag == "HYP"
    word = string.get("CONTENT", "")
    return word.rstrip("-") + "-" if is_broken else word + " "


def _read_issue(stream: Stream, source: Source) -> Issue:
    issue = Issue()
    for _, mets in elements(stream, source, "mets"):
        for location in mets.iter("FLocat"):
            href = unquote(location.get(_HREF, "")).replace("\\", "/")
            if ending_of(href) in XML_ENDINGS:
                relative = href.removeprefix("file:").lstrip("/#")
                path = posixpath.join(posixpath.dirname(source.path), posixpath.normpath(relative))
                issue.pages[location.getparent().get("ID")] = without_ending(path).lower()
            elif why_unreadable(href):
                issue.images.add(location.getparent().get("ID"))
        issue.fields = {
            "date": first_text(mets, "dmdSec//dateIssued", "dmdSec//date"),
            "publication": first_text(mets, "dmdSec//title", "@LABEL"),
            "city": first_text(mets, "dmdSec//placeTerm[@type='text']"),
        }
        articles = list(_articles(mets))
        # A book's chapters are often tied to whole pages, which neighbours share.
        issue.articles = articles if any(areas for _, _, areas in articles) else []
    return issue


def _articles(mets: Element) -> Iterator[tuple[int, Fields, list[Area]]]:
    """An article holds its areas, or is linked to the parts of the pages that do."""
    by_id = {element.get("ID"): element for element in mets.iter("div", "dmdSec")}
    links: dict[str, list[str]] = {}
    for group in mets.iter("smLinkGrp"):
        ids = [link.get(_HREF, "").lstrip("#") for link in group.iter("smLocatorLink")]
        links.setdefault(ids[0] if ids else "", []).extend(ids[1:])
    for div in mets.iter("div"):
        if _is_article(div) and not any(map(_is_article, div.iterancestors("div"))):
            parts = [div, *(by_id[key] for key in links.get(div.get("ID"), []) if key in by_id)]
            areas = [
                (area.get("FILEID"), area.get("BEGIN"), area.get("END") or area.get("BEGIN"))
                for part in parts
                for area in part.iterfind(".//area[@BEGIN]")
            ]
            described = by_id.get(div.get("DMDID"), div)
            title = first_text(described, ".//title") or div.get("LABEL")
            yield div.sourceline, {"title": title, "type": div.get("TYPE").lower()}, areas


def _is_article(div: Element) -> bool:
    return div.get("TYPE", "").lower() in _ARTICLES


def issue_rows(issue: Issue, pages: Mapping[str, Page], source: Source) -> Iterator[Row]:
    """The articles or, where the METS file marks none, the pages."""
    if not issue.pages:
        yield Skipped(source.name, "METS with no ALTO page")
    for key in issue.pages.keys() - pages.keys() if not issue.articles else ():
        yield source.reject(1, "missing page", _missing(issue, key))
    unused = {key: page.words.copy() for key, page in pages.items()}
    for number, (line, fields, areas) in enumerate(issue.articles, 1):
        words: list[str] = []
        for key, first, last in areas:
            if key in issue.images:
                continue
            spans = pages[key].spans if key in pages else {}
            if first not in spans or last not in spans:
                yield source.reject(line, "missing page", _missing(issue, key))
                break
            start, stop = spans[first][0], spans[last][1]
            words += pages[key].words[start:stop]
            unused[key][start:stop] = [""] * (stop - start)
        else:
            yield Document(line, issue.fields | fields | {"text": "".join(words)}, number)
    if not issue.articles:
        for number, words in enumerate(unused.values(), 1):
            yield Document(1, issue.fields | {"text": "".join(words)}, number)
    elif count := sum(len("".join(words).split()) for words in unused.values()):
        yield Skipped(source.name, f"{count:,} words of its pages that are in no article")


def _missing(issue: Issue, key: str) -> str:
    name = posixpath.basename(issue.pages.get(key, str(key)))
    return (
        f"the ALTO page {quoted(name)} is absent or lacks the words named. Give the issue's "
        "folder, with 'mets' in the METS file's name"
    )


ALTO = Format(
    "alto", ("xml",), read_alto, lambda head, _: root_name(head).lower() in ("alto", "mets")
)
