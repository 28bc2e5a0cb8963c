"""Citations of articles and lines, as text, RIS and BibTeX."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from xdomain_dask.explorer import formatting
from xdomain_dask.explorer.notes import Excerpt, Notes

# The usual names of the fields that a citation needs, with the best name first.
SPEAKER_FIELDS = ("speaker", "author", "authors", "creator", "byline", "from")
ARCHIVE_FIELDS = ("archive", "repository", "collection", "publication", "newspaper")
ADDRESS_FIELDS = ("url", "permalink", "uri", "link")
GENRE_FIELDS = ("type", "genre")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # BibTeX counts braces even after a backslash.
    | {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"}
)


@dataclass(frozen=True)
class Citation:
    """
    >>> fields = {"speaker": "Hawke, Robert", "type": "Speech"}
    >>> excerpt = Excerpt("pmt-7", "1990", title="UNKNOWN", date="1990-01-12", fields=fields)
    >>> Citation.of(excerpt, Notes(archive="PM Transcripts"), "pm.study").text
    'Hawke, Robert, Speech, 12 January 1990, PM Transcripts, pmt-7.'
    """

    excerpt: Excerpt
    study: str
    speakers: list[str]
    title: str
    genre: str
    archive: str
    address: str

    @classmethod
    def of(cls, excerpt: Excerpt, notes: Notes, study: str) -> Citation:
        def first(names: Sequence[str]) -> str:
            return next(iter(_field_values(excerpt, names)), "")

        address = notes.article_address.replace("{id}", quote(excerpt.id, safe="/:"))
        return cls(
            excerpt,
            study,
            speakers=_field_values(excerpt, SPEAKER_FIELDS),
            title=formatting.real_value(excerpt.title),
            genre=first(GENRE_FIELDS),
            archive=notes.archive or first(ARCHIVE_FIELDS) or study,
            address=first(ADDRESS_FIELDS) or address,
        )

    @property
    def text(self) -> str:
        date = formatting.long_date(self.excerpt.date)
        title = self.title and f"“{self.title}”"
        facts = "; ".join(self.speakers), title, self.genre, date, self.archive, self.excerpt.id
        # A transcript that is filed under one speaker also holds the words of others.
        spoken = self.excerpt.turn_speaker and f" Spoken by {self.excerpt.turn_speaker}."
        return ", ".join(filter(None, dict.fromkeys([*facts, self.address]))) + f".{spoken}"

    @property
    def quotation(self) -> str:
        speaker = self.excerpt.turn_speaker and f"{self.excerpt.turn_speaker}: "
        return self.excerpt.quote and f"{speaker}“{self.excerpt.quote}”"

    @property
    def provenance(self) -> str:
        excerpt = self.excerpt
        return f"Found in {self.study} (fingerprint {excerpt.fingerprint}) by {excerpt.python}"

    @property
    def remarks(self) -> list[str]:
        return list(filter(None, [self.quotation, self.excerpt.note, self.provenance]))

    @property
    def date_parts(self) -> list[str]:
        """The year, month and day, as far as they are known."""
        match = re.fullmatch(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ].*)?)?)?", self.excerpt.date)
        return list(filter(None, match.groups())) if match else []


def as_text(citations: Iterable[Citation]) -> str:
    return "\n".join("\n    ".join([each.text, *each.remarks]) + "\n" for each in citations)


def as_ris(citations: Iterable[Citation]) -> str:
    lines = []
    for citation in citations:
        date = citation.date_parts
        tags = [
            ("TY", "GEN"),
            *(("AU", speaker) for speaker in citation.speakers),
            ("TI", citation.title),
            ("M3", citation.genre),
            ("PY", "".join(date[:1])),
            ("DA", "/".join([*date, "", "", ""][:4]) if date else citation.excerpt.date),
            ("DB", citation.archive),
            ("AN", citation.excerpt.id),
            ("UR", citation.address),
            *(("N1", remark) for remark in citation.remarks),
        ]
        lines += [f"{tag}  - {' '.join(value.split())}" for tag, value in tags if value]
        lines += ["ER  - ", ""]
    return "\r\n".join(lines)


def as_bibtex(citations: Iterable[Citation]) -> str:
    entries, used_keys = [], Counter[str]()
    for citation in citations:
        key = re.sub(r"[^a-z0-9]+", "-", citation.excerpt.id.lower()).strip("-") or "article"
        used_keys[key] += 1
        key += f":{used_keys[key]}" if used_keys[key] > 1 else ""
        date = citation.date_parts
        fields = {
            "author": " and ".join(map(_bibtex_name, citation.speakers)),
            # The inner braces keep the title's capitals.
            "title": citation.title and f"{{{_latex(citation.title)}}}",
            "type": _latex(citation.genre),
            "year": date[0] if date else _latex(citation.excerpt.date),
            "date": "-".join(date),
            "howpublished": _latex(f"{citation.archive}, {citation.excerpt.id}"),
            "url": quote(citation.address, safe="/:?=&#%+,;@~"),
            "annote": _latex(" / ".join(citation.remarks)),
        }
        body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        entries.append(f"@misc{{{key},\n{body}}}\n")
    return "\n".join(entries)


FORMATS = {"txt": as_text, "ris": as_ris, "bib": as_bibtex}


def _field_values(excerpt: Excerpt, names: Sequence[str]) -> list[str]:
    """The values of the first of these fields that the article has."""
    fields = {name.casefold(): value for name, value in excerpt.fields.items()}
    for value in map(fields.get, names):
        items = value if isinstance(value, list) else [value]
        if values := list(filter(None, map(formatting.real_value, items))):
            return values
    return []


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _bibtex_name(name: str) -> str:
    """Braces keep a name such as "Department of Health and Ageing" from being split."""
    is_divisible = " and " in name.lower() or name.count(",") > 1
    return f"{{{_latex(name)}}}" if is_divisible else _latex(name)
