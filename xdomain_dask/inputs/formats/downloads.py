"""What the downloads of news databases share: many articles in a file, between marks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from xdomain_dask.inputs.dates import readings
from xdomain_dask.inputs.formats.text_files import with_path
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.sources import Piece, Record, Row, Source, in_pieces

Lines = Iterable[tuple[int, str]]
Parse = Callable[[list[str], Source], Record | None]

_NEXIS_START = re.compile(
    r"(?im)^[ \t]*+(?:(?:focus - )?\d+ (?:of|van|de|di|von) \d+ do[ck]ument\w{0,2}"
    r"|do[ck]umento? \d+ (?:von|de|sur|di|van) \d+)[ \t]*$"
)
NEXIS_END = re.compile(
    r"(?im)^[ \t]*+(?:End of Document|Ende des Dokuments|Fin du document)[ \t]*$"
)
FACTIVA_END = re.compile(r"(?m)^[ \t]*+(?:AN\s+)?Do[ck]umento? ([A-Za-z0-9]{25})[ \t]*$")
WORD_COUNT = re.compile(r"(?m)^[\d,.]+ (?:words|mots|Wörter|palabras|parole|palavras|woorden)$")
_NEXIS_BODY = re.compile(r"\nBody *\n")
_PROQUEST = re.compile(r"\n(?:ProQuest document ID|Document \d+ of \d+\n)")


def database_of(head: str) -> str | None:
    """Whose download starts like this. The first article may be longer than ``head``."""
    head = head.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    count = WORD_COUNT.search(head[:1000])
    if count and date_in(head[count.end() :].split("\n")[1:2]):
        return "factiva"
    if _NEXIS_BODY.search(head) and ("\nLength: " in head or NEXIS_END.search(head)):
        return "nexis"
    if "ument" not in head and "UMENT" not in head:  # Spares most prose the slow patterns.
        return None
    marks = {"nexis": _NEXIS_START, "factiva": FACTIVA_END, "proquest": _PROQUEST}
    return next((name for name, mark in marks.items() if mark.search(head)), None)


def read_download(parse: Parse, lines: Lines, source: Source) -> Iterator[Piece]:
    """``parse`` makes a record of an article's lines, the mark that closes it among them."""
    return in_pieces(source, _rows(lines, source, parse))


def _rows(lines: Lines, source: Source, parse: Parse) -> Iterator[tuple[int, Row]]:
    number = 0
    for first, text, is_marked in _documents(lines, source):
        if record := is_marked and parse(text, source):
            number += 1
            yield sum(map(len, text)), (first, with_path(record, source, number=number))
        elif is_marked or WORD_COUNT.search("\n".join(text)) or "Body" in text:
            detail = "the article lacks its heading or its last line"
            yield 1, (first, source.reject(first, "incomplete article", detail))
        else:
            yield 1, (first, Skipped(f"{source.name}, line {first}", "notes about the download"))


def _documents(lines: Lines, source: Source) -> Iterator[tuple[int, list[str], bool]]:
    """Runs of lines between the marks, and whether a mark opened or closed each."""
    first, size, is_open = 1, 0, False
    held: list[str] = []
    for number, line in lines:
        line = line.replace("\xa0", " ").replace("\f", "").rstrip()
        opens = len(line) < 120 and _NEXIS_START.match(line)
        closes = len(line) < 120 and (NEXIS_END.match(line) or FACTIVA_END.match(line))
        if not (opens or closes):
            if held or line:
                first = first if held else number
                held.append(line)
            if (size := size + len(line) + 1) > source.settings.max_record_bytes:
                raise source.too_large(first)
            continue
        if held:
            yield first, held + [line] * bool(closes), is_open or bool(closes)
        held, size, is_open = [], 0, bool(opens)
    if held:
        yield first, held, is_open


def date_in(lines: Iterable[str]) -> str | None:
    """The first date that starts a line. An edition or a time of day may follow it."""
    starts = (re.match(r".{0,40}?\b\d{4}\b", line.strip()) for line in lines)
    # "Copyright 2019" is a date too, and a magazine's may be only a month.
    dates = (found[0] for found in starts if found)
    return next((each for each in dates if any(len(d) > 4 for d in readings(each).values())), None)
