"""Web pages: the article of each, without the site's menus and footers."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lxml import etree

from xdomain_dask.inputs.decoding import whole_text
from xdomain_dask.inputs.formats import nexis
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.xml_trees import (
    Element,
    first_text,
    one_line,
    root_name,
    running_text,
)
from xdomain_dask.inputs.source import Document, Fields, Row, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream
from xdomain_dask.inputs.values import is_unicode

_PARAGRAPH_TAGS = frozenset((
    "p", "div", "section", "article", "header", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "li",
    "dt", "dd", "tr", "blockquote", "pre", "hr", "figcaption", "caption", "address", "center",
))  # fmt: skip
_BOILERPLATE = etree.XPath(
    "//script | //style | //noscript | //template | //svg | //iframe | //select | //button | //nav"
    " | //aside | //footer | //header[not(ancestor::article or ancestor::main)] | //*[@hidden]"
    " | //*[@role='navigation' or @role='banner' or @role='contentinfo']"
)
_HEADINGS = "*[self::h1 or self::h2 or self::h3 or self::h4 or self::h5 or self::h6]"
_TO_ANOTHER_PAGE = "a[@href and not(starts-with(@href, '#'))]"
_LINKED_HEADING = etree.XPath(
    f"(.//{_HEADINGS})[1][.//{_TO_ANOTHER_PAGE} or ancestor::{_TO_ANOTHER_PAGE}]"
    " | self::*[contains(@class, 'teaser')]"
)
_HEADLINE = etree.XPath(".//h1")
_DATE_NAMES = (
    "article:published_time", "datepublished", "dcterms.issued", "dc.date.issued",
    "citation_publication_date", "citation_date", "pubdate", "publishdate", "publish-date",
    "dc.date", "dcterms.date", "dcterms.created", "date",
)  # fmt: skip
_DATE_IN_JSON = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')


def read_html(stream: Stream, source: Source) -> Iterator[Row]:
    """One page as one record, unless it is a download from Nexis."""
    text = whole_text(stream, source)
    if re.search(r'class="article \w\wArticle"', text):
        raise source.error(None, "this is a Factiva download as a web page. Save it as plain text.")
    if not is_unicode(text):
        yield source.undecodable(1)
    elif nexis.is_download((page := page_fields(text))["text"][:HEAD_BYTES]):
        yield from nexis.read_lines(enumerate(page["text"].split("\n"), 1), source)
    else:
        yield Document(1, page)


def page_fields(html: str) -> Fields:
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
    for element in _BOILERPLATE(root):
        element.clear(keep_tail=True)
    content = _story(root)
    return {
        "date": next(filter(None, dates), None) or first_text(content, ".//time/@datetime"),
        "title": meta.get("og:title") or first_text(content, ".//h1", "//title"),
        "author": meta.get("author"),
        "language": root.get("lang"),
        "text": running_text(content, _PARAGRAPH_TAGS),
    }


def _story(root: Element) -> Element:
    """The element that holds the page's own story, with the teasers for other pages taken out."""
    page = [*root.xpath("//main | //*[@role='main']"), *root.iter("body"), root][0]
    articles = list(root.iter("article"))
    sizes = {article: len(one_line(article)) for article in articles}
    teasers = [article for article in articles if _LINKED_HEADING(article)]
    stories = [article for article in articles if not _LINKED_HEADING(article)]
    # A blog links even its own story's heading, so a linked article may be the story after all.
    headlined = [article for article in stories if _HEADLINE(article)]
    if not headlined and len(root.xpath("//h1")) == 1:
        headlined = [article for article in teasers if _HEADLINE(article)]
    if headlined:
        story = max(headlined, key=sizes.__getitem__)
    else:
        rest = len(one_line(page)) - sum(sizes[teaser] for teaser in teasers)
        outermost = [a for a in stories if next(a.iterancestors("article"), None) is None]
        total = sum(sizes[article] for article in outermost)
        leading = [a for a in outermost if 2 * sizes[a] > total]
        leading += [a for a in teasers if sizes[a] > rest and 2 * sizes[a] > sum(sizes.values())]
        story = [*leading, page][0]
    for teaser in teasers:
        if teaser is not story and teaser not in story.iterancestors():
            teaser.clear(keep_tail=True)
    return story


HTML = Format(
    "html",
    ("htm", "xhtml", "xml"),
    read_html,
    lambda head, _: root_name(head).lower() == "html",
    is_divisible=False,
)
