"""Web pages: saved as HTML, or crawled into WARC and WET files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from email.message import Message
from typing import Any

from lxml import etree

from xdomain_dask.errors import XDomainError
from xdomain_dask.inputs.decoding import as_utf8, whole_text
from xdomain_dask.inputs.formats.downloads import database_of
from xdomain_dask.inputs.formats.nexis import read_nexis
from xdomain_dask.inputs.formats.text_files import with_given_names, with_path
from xdomain_dask.inputs.formats.trees import drop, first_text, line_of, running_text
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.sources import Piece, Record, Row, Source, in_pieces, is_unicode, one_row
from xdomain_dask.inputs.streams import HEAD_BYTES, Allowance, Stream, damaged, from_bytes

_BLOCKS = frozenset((
    "p", "div", "section", "article", "header", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "li",
    "dt", "dd", "tr", "blockquote", "pre", "hr", "figcaption", "caption", "address", "center",
))  # fmt: skip
_FURNITURE = etree.XPath(
    "//script | //style | //noscript | //template | //svg | //iframe | //select | //button | //nav"
    " | //aside | //footer | //header[not(ancestor::article or ancestor::main)] | //*[@hidden]"
    " | //*[@role='navigation' or @role='banner' or @role='contentinfo']"
)
_DATE_NAMES = (
    "article:published_time", "datepublished", "dcterms.issued", "dc.date.issued",
    "citation_publication_date", "citation_date", "pubdate", "publishdate", "publish-date",
    "dc.date", "dcterms.date", "dcterms.created", "date",
)  # fmt: skip
_DATE_IN_JSON = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')
_TEXT_TYPES = ("text/html", "application/xhtml+xml", "text/plain")


def read_html(stream: Stream, source: Source) -> Iterator[Piece]:
    """One page as one record, unless it is a download from Nexis."""
    text = whole_text(stream, source)
    if re.search(r'class="article \w\wArticle"', text):
        raise source.error(None, "this is a Factiva download as a web page. Save it as plain text.")
    if not is_unicode(text):
        yield one_row(source, (1, source.undecodable(1)))
    elif database_of((page := _page(text))["text"][:HEAD_BYTES]) == "nexis":
        yield from read_nexis(enumerate(page["text"].replace("\n", "\n\n").split("\n"), 1), source)
    else:
        yield one_row(source, (1, with_path(page, source)), len(text))


def _page(html: str) -> Record:
    """The article of a page, without the site's furniture."""
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root = etree.fromstring(html.encode() or b" ", parser)
    if root is None:
        return {"text": ""}
    meta = {
        (tag.get("property") or tag.get("name") or tag.get("itemprop", "")).lower(): content
        for tag in root.iter("meta")
        if (content := tag.get("content"))
    }
    dates = [*map(meta.get, _DATE_NAMES), *_DATE_IN_JSON.findall(html)]
    for element in _FURNITURE(root):
        drop(element)
    # A page may also list other articles, each in a few words.
    sizes = {
        article: len(line_of(article))
        for article in root.xpath("//article[not(ancestor::article)]")
    }
    leading = [article for article, size in sizes.items() if 2 * size > sum(sizes.values())]
    content = [*leading, *root.xpath("//main | //*[@role='main']"), *root.iter("body"), root][0]
    return {
        "date": next(filter(None, dates), None) or first_text(content, ".//time/@datetime"),
        "title": meta.get("og:title") or first_text(content, ".//h1", "//title"),
        "author": meta.get("author"),
        "language": root.get("lang"),
        "text": running_text(content, _BLOCKS, ("br",)),
    }


def read_warc(stream: Stream, source: Source, allowance: Allowance) -> Iterator[Piece]:
    """Each page or text of a crawl, dated by its capture. Its line is its number in the file."""
    return in_pieces(source, _crawled(stream, source, allowance))


def _crawled(stream: Stream, source: Source, allowance: Allowance) -> Iterator[tuple[int, Row]]:
    others = 0
    for line, (head, kind, data) in enumerate(_captures(stream, source), 1):
        if data is None:
            others += head["WARC-Type"] in ("response", "resource")
            continue
        if len(data) > source.settings.max_record_bytes:
            raise source.too_large(line)
        # The server may have compressed the page, which the record's length then does not show.
        allowance.spend(max(len(data) - int(head["Content-Length"]), 0))
        text = (
            as_utf8(from_bytes(data), source, kind.get_content_charset())
            .read()
            .decode(errors="replace")
        )
        record = {"text": text} if kind.get_content_type() == "text/plain" else _page(text)
        record |= {
            "page_date": record.get("date"),
            "date": head["WARC-Date"],
            "id": (head["WARC-Record-ID"] or "").strip("<>"),
            "url": (head["WARC-Target-URI"] or "").strip("<>"),
        }
        yield len(data), (line, with_given_names(record, source))
    if others:
        yield 1, (1, Skipped(source.name, f"{others:,} captures of errors, redirects or no text"))


def _captures(stream: Stream, source: Source) -> Iterator[tuple[Any, Message, bytes | None]]:
    from warcio.archiveiterator import WARCIterator

    try:
        for record in (records := WARCIterator(stream)):
            head, http, kind, data = record.rec_headers, record.http_headers, Message(), None
            kind["Content-Type"] = (http or head)["Content-Type"] or "unknown/unknown"
            is_page = record.rec_type in ("response", "resource", "conversion")
            is_found = not http or http.get_statuscode() == "200"
            if is_page and is_found and kind.get_content_type() in _TEXT_TYPES:
                data = record.content_stream().read(source.settings.max_record_bytes + 1)
            while record.raw_stream.read(1 << 20):
                pass
            if (
                int(head["Content-Length"] or -1) < 0 or record.raw_stream.limit
            ):  # warcio lets it pass.
                raise EOFError("a record ends too early")
            yield head, kind, data
        if records.err_count:
            raise ValueError("a record is longer than it says")
        if records.offset < records.fh.tell():
            raise EOFError("a record's header ends too early")
    except (XDomainError, MemoryError):
        raise
    except Exception as error:  # warcio passes on whatever its parsing raised
        raise damaged(source, "WARC", str(error)[:100]) from error
