"""Downloads from Nexis, under "1 of 3 DOCUMENTS", and from Nexis Uni."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from xdomain_dask.inputs.decoding import Lines, numbered_lines
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.downloads import date_in, read_download, tidy_head
from xdomain_dask.inputs.source import Fields, Row, Source
from xdomain_dask.inputs.streams import Stream

_DOCUMENT_COUNTER = re.compile(
    r"(?im)^[ \t]*+(?:(?:focus - )?\d+ (?:of|van|de|di|von) \d+ do[ck]ument\w{0,2}"
    r"|do[ck]umento? \d+ (?:von|de|sur|di|van) \d+)[ \t]*$"
)
_END_OF_DOCUMENT = re.compile(
    r"(?im)^[ \t]*+(?:End of Document|Ende des Dokuments|Fin du document)[ \t]*$"
)
# Only these are labels, since a transcript's speakers look just the same.
_LABELS_ABOVE = (
    "byline|section|length|dateline|highlight|source|edition|name|series|anchors|guests|reporters"
    "|autor|rubrik|länge|auteur|rubrique|longueur|encart|origine-depeche"
)
_LABELS_BELOW = (
    "load-date|language|publication-type|document-type|journal-code|graphic|url|type|subject"
    "|organization|person|company|ticker|industry|geographic|country|state|city|correction(?:-date)?"
    "|notes|distribution|update|sprache|grafik|publicationtype|date-chargement|langue|graphique"
    "|type-publication"
)
_LABELLED = re.compile(rf"(?is)({_LABELS_ABOVE}|{_LABELS_BELOW}):\s*(.*)")
_BELOW_THE_TEXT = re.compile(
    r"(?i:load-date|date-chargement):|(?:LANGUAGE|GRAPHIC|SPRACHE):|UPDATE: \d+\. \w+ \d{4}$"
    r"|Classification$|Graphic$"
)


def is_download(head: str) -> bool:
    """Whether a download starts with this text. Its first article may be longer than ``head``."""
    if re.search(r"\nBody *\n", head) and ("\nLength: " in head or _END_OF_DOCUMENT.search(head)):
        return True
    # The first test spares most prose the slow pattern.
    return ("ument" in head or "UMENT" in head) and bool(_DOCUMENT_COUNTER.search(head))


def read_nexis(stream: Stream, source: Source) -> Iterator[Row]:
    return read_lines(numbered_lines(stream, source), source)


def read_lines(lines: Lines, source: Source) -> Iterator[Row]:
    """The articles of a download, which may have been saved as text, HTML or a Word file."""
    return read_download(lines, source, _parse, _END_OF_DOCUMENT, _DOCUMENT_COUNTER)


def _parse(lines: list[str], source: Source) -> Fields | None:
    if _END_OF_DOCUMENT.match(lines[-1]):
        return _parse_nexis_uni([line.strip() for line in lines[:-1]])
    paragraphs = re.split(r"\n{2,}", "\n".join(lines).strip("\n"))
    # The source, the date and the edition are centred above, and the copyright below.
    top = 1 + next(
        (n for n, paragraph in enumerate(paragraphs[:3]) if date_in(paragraph.split("\n"))), 0
    )
    heading, rest = "\n".join(paragraphs[:top]).split("\n"), paragraphs[top:]
    while rest and re.match(r"\s+(Copyright|©|All Rights)", rest[-1]):
        rest.pop()
    titles = next(
        (n for n, paragraph in enumerate(rest[:4]) if _label(paragraph)), int(len(rest) > 1)
    )
    labels = list(
        takewhile(lambda paragraph: _label(paragraph) and _is_text(paragraph), rest[titles:])
    )
    return _labelled_text(labels, rest[titles + len(labels) :], "\n\n") | {
        "title": " ".join(" ".join(rest[:titles]).split()),
        "publication": heading[0].strip(),
        "date": date_in(heading),
    }


def _parse_nexis_uni(lines: list[str]) -> Fields | None:
    """The title, the source, the date and labelled lines; then "Body", and labels again."""
    if "Body" not in lines:
        return None
    heading = list(filter(None, lines[: lines.index("Body")]))
    body = lines[lines.index("Body") + 1 :]
    # The first article follows the list of all, so its heading is counted from the end.
    dated = max((n for n, line in enumerate(heading) if date_in([line])), default=2)
    title, publication = ["", "", *heading[:dated]][-2:]
    fields = {"title": title, "publication": publication, "date": date_in(heading[dated:])}
    return _labelled_text(heading[dated:], body, "\n") | fields


def _labelled_text(above: list[str], paragraphs: list[str], gap: str) -> Fields:
    text = list(takewhile(_is_text, paragraphs))
    labels = filter(None, map(_label, above + paragraphs[len(text) :]))
    return dict(labels) | {"text": gap.join(text)}


def _is_text(paragraph: str) -> bool:
    return not _BELOW_THE_TEXT.match(paragraph)


def _label(paragraph: str) -> tuple[str, str] | None:
    match = _LABELLED.fullmatch(paragraph)
    return match and (match[1].lower(), " ".join(match[2].split()))


NEXIS = Format("nexis", (), read_nexis, lambda head, _: is_download(tidy_head(head)))
