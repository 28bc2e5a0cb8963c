"""CSV and TSV as people save them: any separator, a title above the header, stray quotes."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from xdomain_dask.inputs.formats.headers import (
    MAX_TITLE_ROWS,
    Cells,
    find_header,
    header_score,
    table_rows,
)
from xdomain_dask.inputs.kinds import format_of
from xdomain_dask.inputs.records import Rejection
from xdomain_dask.inputs.sources import Piece, Source, in_pieces, is_unicode
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream

_DELIMITERS = ",\t;|"
_EXCEL_HINT = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def read_csv(stream: Stream, source: Source) -> Iterator[Piece]:
    """The records below the header."""
    rows = _split(stream, source, _delimiter(stream.peek(HEAD_BYTES), source))
    return in_pieces(source, table_rows(find_header(rows, source), rows, source, ragged=False))


def raw_rows(stream: Stream, source: Source) -> Iterator[tuple[int, list[str]]]:
    """Every row that is not empty. Nothing can be set aside here, so a broken one is an error."""
    head = stream.peek(HEAD_BYTES)
    for line, cells in _split(stream, source, _stated(head, source) or _steadiest(head, source)):
        if isinstance(cells, Rejection):
            raise source.error(line, f"{cells.reason} ({cells.detail}). Repair the row.")
        yield line, [cell.strip() for cell in cells]


def header_delimiter(head: bytes, source: Source) -> str | None:
    """The separator, if the first line names a text column and another that has a role."""
    first = re.match(rb"[^\r\n]{0,2000}", head.lstrip()).group()  # type: ignore[union-attr]
    line = first.decode(errors="replace").replace('"', "")
    for delimiter in source.settings.delimiter or _DELIMITERS:
        cells = line.split(delimiter)
        is_names = len(cells) > 1 and max(map(len, cells)) < 60
        if is_names and header_score(cells, source)[0] > 1:
            return delimiter
    return None


def _stated(head: bytes, source: Source) -> str | None:
    hint = _EXCEL_HINT.match(head)
    return source.settings.delimiter or (hint.group(1).decode() if hint else None)


def _candidates(source: Source) -> str:
    is_tsv = (source.settings.format or format_of(source.path)) == "tsv"
    return "\t" + _DELIMITERS if is_tsv else _DELIMITERS


def _sample(head: bytes, delimiter: str) -> list[list[str]]:
    lines = io.StringIO(head.decode(errors="replace"), newline="")
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return list(islice((row for row in rows if "".join(row).strip()), MAX_TITLE_ROWS))


def _delimiter(head: bytes, source: Source) -> str:
    """The separator that reveals the best header; counting them is misled by prose."""
    if stated := _stated(head, source):
        return stated
    scores = {
        delimiter: max(
            (header_score(row, source) for row in _sample(head, delimiter)), default=(0,)
        )
        for delimiter in _candidates(source)
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] else _steadiest(head, source)


def _steadiest(head: bytes, source: Source) -> str:
    """The separator that gives the most rows one width. A pipe often parts values in one cell."""

    def steadiness(delimiter: str) -> int:
        widths = Counter(len(row) for row in _sample(head, delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    return max(_candidates(source), key=steadiness)


class _Lines:
    """Physical lines for ``csv``, which can be put back after a stray quote has swallowed them."""

    def __init__(self, stream: Stream, source: Source) -> None:
        buffered = io.BufferedReader(stream, HEAD_BYTES)
        self._file = io.TextIOWrapper(buffered, "utf-8", "surrogateescape", newline="")
        self._source = source
        self._limit = source.settings.max_record_bytes
        self._returned: deque[str] = deque()
        self._size = 0
        self.first = 1
        self.taken: list[str] = []

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else self._file.readline(self._limit + 1)
        if not line:
            raise StopIteration
        self.taken.append(line)
        self._size += len(line)
        if self._size > self._limit:
            raise self._source.too_large(self.first)
        return line

    def start_row(self) -> None:
        self.first += len(self.taken)
        self.taken, self._size = [], 0

    def put_back(self, *, keep: int) -> None:
        self._returned.extendleft(reversed(self.taken[keep:]))
        del self.taken[keep:]
        self._size = 0


def _split(stream: Stream, source: Source, delimiter: str) -> Iterator[tuple[int, Cells]]:
    has_hint = bool(_EXCEL_HINT.match(stream.peek(64)))
    # The limit is one for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), source.settings.max_record_bytes))
    lines = _Lines(stream, source)
    if has_hint:
        next(lines)
    reader = _reader(lines, delimiter)
    while True:
        lines.start_row()
        cells: Cells
        try:
            cells = next(reader)
            if delimiter == "\t" and _are_whole_rows(lines.taken, len(cells)):
                raise csv.Error("two stray quotes have paired up")
        except StopIteration:
            return
        except csv.Error as error:
            cells = _recover(lines, delimiter, str(error), source)
        if broken := [n for n, line in enumerate(lines.taken) if not is_unicode(line)]:
            yield lines.first, source.undecodable(lines.first + broken[0])
        elif isinstance(cells, Rejection) or any(cell.strip() for cell in cells):
            yield lines.first, cells


def _reader(lines: _Lines, delimiter: str, escape: str | None = None) -> Iterator[list[str]]:
    return csv.reader(
        lines,
        delimiter=delimiter,
        escapechar=escape,
        skipinitialspace=delimiter != " ",
        strict=True,
    )


def _are_whole_rows(lines: list[str], width: int) -> bool:
    return len(lines) > 1 and width > 1 and all(line.count("\t") == width - 1 for line in lines)


def _recover(lines: _Lines, delimiter: str, problem: str, source: Source) -> Cells:
    """Deal with a row whose quotes do not pair up, and go on from its second line."""
    if any('\\"' in line for line in lines.taken):  # as Spark and MySQL write a quote
        lines.put_back(keep=0)
        with suppress(csv.Error):
            return next(_reader(lines, delimiter, escape="\\"))
    lines.put_back(keep=1)
    if delimiter == "\t":  # most programs write TSV with no quoting at all
        return lines.taken[0].rstrip("\r\n").split("\t")
    if "end of data" in problem:
        raise source.error(
            lines.first,
            "a quote opens here and never closes, so the file is truncated or the quote is stray. "
            "Copy the file again, or repair the row.",
        )
    return source.reject(lines.first, "broken quotes", 'a quote inside quotes must be written ""')
