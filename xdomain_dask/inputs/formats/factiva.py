"""Downloads from Factiva, saved as text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from xdomain_dask.inputs.formats.downloads import (
    FACTIVA_END,
    WORD_COUNT,
    Lines,
    date_in,
    read_download,
)
from xdomain_dask.inputs.sources import Piece, Record, Source

_END_OF_HEADING = re.compile(r"(?i)$|\(c\)|©|copyright")


def read_factiva(lines: Lines, source: Source) -> Iterator[Piece]:
    return read_download(_record, lines, source)


def _record(lines: list[str], source: Source) -> Record | None:
    """The section and the title; a paragraph with the words, the date and the source; the text."""
    *lines, last = [line.strip() for line in lines]
    if last.startswith("AN"):
        raise source.error(
            None,
            "this Factiva download has field codes (HD, PD, LP), which are not read. "
            "Download it again without them.",
        )
    at = next((n for n, line in enumerate(lines) if WORD_COUNT.match(line)), None)
    if at is None or not (end := FACTIVA_END.match(last)):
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
