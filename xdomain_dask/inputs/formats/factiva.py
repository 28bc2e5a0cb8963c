"""Downloads from Factiva, saved as text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from xdomain_dask.inputs.decoding import numbered_lines
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.downloads import WORD_COUNT, date_in, read_download, tidy_head
from xdomain_dask.inputs.source import Fields, Row, Source
from xdomain_dask.inputs.streams import Stream

_ACCESSION_NUMBER = re.compile(r"(?m)^[ \t]*+(?:AN\s+)?Do[ck]umento? ([A-Za-z0-9]{25})[ \t]*$")
_END_OF_HEADING = re.compile(r"(?i)$|\(c\)|©|copyright")


def _is_download(head: bytes, source: Source) -> bool:
    text = tidy_head(head)
    count = WORD_COUNT.search(text[:1000])
    if count and date_in(text[count.end() :].split("\n")[1:2]):
        return True
    return "ument" in text and bool(_ACCESSION_NUMBER.search(text))


def read_factiva(stream: Stream, source: Source) -> Iterator[Row]:
    return read_download(numbered_lines(stream, source), source, _parse, _ACCESSION_NUMBER, None)


def _parse(lines: list[str], source: Source) -> Fields | None:
    """The section and the title; a paragraph with the words, the date and the source; the text."""
    *lines, last = [line.strip() for line in lines]
    if last.startswith("AN"):
        raise source.error(
            None,
            "this Factiva download has field codes (HD, PD, LP), which are not read. "
            "Download it again without them.",
        )
    at = next((n for n, line in enumerate(lines) if WORD_COUNT.match(line)), None)
    if at is None or not (end := _ACCESSION_NUMBER.match(last)):
        return None
    above = [line for line in lines[:at] if line]
    has_byline = len(above) > 1 and lines[at - 1] and (not lines[at - 2] or above[-1][:3] == "By ")
    byline = above.pop() if has_byline else None
    below = list(takewhile(lambda line: not _END_OF_HEADING.match(line), lines[at + 1 :]))
    section, title = [None, None, *above][-2:]
    return {
        "id": end[1],
        "title": title,
        "section": section,
        "byline": byline,
        "date": date_in(below[:1]),
        "publication": next((line for line in below[1:] if not re.match(r"\d+:", line)), None),
        "text": "\n".join(lines[at + len(below) + 2 :]),
    }


FACTIVA = Format("factiva", (), read_factiva, _is_download)
