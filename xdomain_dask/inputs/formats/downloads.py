"""What the downloads of news databases share: many articles in a file, between marks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from xdomain_dask.inputs.dates import readings
from xdomain_dask.inputs.decoding import Lines
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import Document, Fields, Row, Source

Parser = Callable[[list[str], Source], Fields | None]

WORD_COUNT = re.compile(r"(?m)^[\d,.]+ (?:words|mots|Wörter|palabras|parole|palavras|woorden)$")
# A line that opens or closes an article is short, which spares most lines the patterns.
_LONGEST_MARK = 120


def tidy_head(head: bytes) -> str:
    """The first bytes of a file as text, with plain line ends and spaces."""
    text = head.decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def read_download(
    lines: Lines, source: Source, parse: Parser, end: re.Pattern[str], start: re.Pattern[str] | None
) -> Iterator[Row]:
    """``parse`` gets the lines of each article, with its ``end`` mark but not its ``start``."""
    number = 0
    for first, text, is_marked in _between_marks(lines, source, end, start):
        if fields := is_marked and parse(text, source):
            number += 1
            yield Document(first, fields, number)
        elif is_marked or WORD_COUNT.search("\n".join(text)) or "Body" in text:
            detail = "the article lacks its heading or its last line"
            yield source.reject(first, "incomplete article", detail)
        else:
            yield Skipped(f"{source.name}, line {first}", "notes about the download")


def _between_marks(
    lines: Lines, source: Source, end: re.Pattern[str], start: re.Pattern[str] | None
) -> Iterator[tuple[int, list[str], bool]]:
    """Runs of lines between the marks, and whether a mark opened or closed each."""
    first, size, is_open = 1, 0, False
    article: list[str] = []
    for number, line in lines:
        line = line.replace("\xa0", " ").replace("\f", "").rstrip()
        opens = len(line) < _LONGEST_MARK and start and start.match(line)
        closes = len(line) < _LONGEST_MARK and end.match(line)
        if not (opens or closes):
            if article or line:
                first = first if article else number
                article.append(line)
            source.check_size(size := size + len(line) + 1, first)
            continue
        if article:
            yield first, article + [line] * bool(closes), is_open or bool(closes)
        article, size, is_open = [], 0, bool(opens)
    if article:
        yield first, article, is_open


def date_in(lines: Iterable[str]) -> str | None:
    """The first date that starts a line. An edition or a time of day may follow it."""
    starts = (re.match(r".{0,40}?\b\d{4}\b", line.strip()) for line in lines)
    # "Copyright 2019" is a date too, and a magazine's may be only a month.
    dates = (match[0] for match in starts if match)
    return next((date for date in dates if any(len(d) > 4 for d in readings(date).values())), None)
