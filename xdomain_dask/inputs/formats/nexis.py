"""Downloads from Nexis, under "1 of 3 DOCUMENTS", and from Nexis Uni."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from xdomain_dask.inputs.formats.downloads import NEXIS_END, Lines, date_in, read_download
from xdomain_dask.inputs.sources import Piece, Record, Source

# Only these are labels, since a transcript's speakers look just the same.
_ABOVE = (
    "byline|section|length|dateline|highlight|source|edition|name|series|anchors|guests|reporters"
    "|autor|rubrik|länge|auteur|rubrique|longueur|encart|origine-depeche"
)
_BELOW = (
    "load-date|language|publication-type|document-type|journal-code|graphic|url|type|subject"
    "|organization|person|company|ticker|industry|geographic|country|state|city|correction(?:-date)?"
    "|notes|distribution|update|sprache|grafik|publicationtype|date-chargement|langue|graphique"
    "|type-publication"
)
_LABELLED = re.compile(rf"(?is)({_ABOVE}|{_BELOW}):\s*(.*)")
_BELOW_THE_TEXT = re.compile(
    r"(?i:load-date|date-chargement):|(?:LANGUAGE|GRAPHIC|SPRACHE):|UPDATE: \d+\. \w+ \d{4}$"
    r"|Classification$|Graphic$"
)


def read_nexis(lines: Lines, source: Source) -> Iterator[Piece]:
    return read_download(_record, lines, source)


def _record(lines: list[str], source: Source) -> Record | None:
    if NEXIS_END.match(lines[-1]):
        return _of_nexis_uni([line.strip() for line in lines[:-1] if line])
    paragraphs = re.split(r"\n{2,}", "\n".join(lines).strip("\n"))
    # The source, the date and the edition are centred above, and the copyright below.
    top = 1 + next((n for n, each in enumerate(paragraphs[:3]) if date_in(each.split("\n"))), 0)
    heading, rest = "\n".join(paragraphs[:top]).split("\n"), paragraphs[top:]
    while rest and re.match(r"\s+(Copyright|©|All Rights)", rest[-1]):
        rest.pop()
    titles = next((n for n, each in enumerate(rest[:4]) if _label(each)), int(len(rest) > 1))
    labels = list(takewhile(lambda each: _label(each) and _is_text(each), rest[titles:]))
    return _labelled_text(labels, rest[titles + len(labels) :], "\n\n") | {
        "title": " ".join(" ".join(rest[:titles]).split()),
        "publication": heading[0].strip(),
        "date": date_in(heading),
    }


def _of_nexis_uni(lines: list[str]) -> Record | None:
    """The title, the source, the date and labelled lines; then "Body", and labels again."""
    if "Body" not in lines:
        return None
    heading, body = lines[: lines.index("Body")], lines[lines.index("Body") + 1 :]
    # The first article follows the list of all, so its heading is counted from the end.
    dated = max((n for n, line in enumerate(heading) if date_in([line])), default=2)
    title, publication = ["", "", *heading[:dated]][-2:]
    own = {"title": title, "publication": publication, "date": date_in(heading[dated:])}
    return _labelled_text(heading[dated:], body, "\n") | own


def _labelled_text(above: list[str], paragraphs: list[str], gap: str) -> Record:
    text = list(takewhile(_is_text, paragraphs))
    labels = filter(None, map(_label, above + paragraphs[len(text) :]))
    return dict(labels) | {"text": gap.join(text)}


def _is_text(paragraph: str) -> bool:
    return not _BELOW_THE_TEXT.match(paragraph)


def _label(paragraph: str) -> tuple[str, str] | None:
    found = _LABELLED.fullmatch(paragraph)
    return found and (found[1].lower(), " ".join(found[2].split()))
