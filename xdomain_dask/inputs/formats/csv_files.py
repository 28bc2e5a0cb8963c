"""CSV and TSV as people save them: any separator, a title above the header, stray quotes."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.tables import MAX_TITLE_ROWS, Cells, header_score, table_rows
from xdomain_dask.inputs.records import Rejection
from xdomain_dask.inputs.source import Row, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream
from xdomain_dask.inputs.values import is_unicode

_DELIMITERS = ",\t;|"
_EXCEL_HINT = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def read_csv(stream: Stream, source: Source) -> Iterator[Row]:
    return table_rows(_split(stream, source), source, ragged=False)


def raw_rows(stream: Stream, source: Source) -> Iterator[tuple[int, list[str]]]:
    """Every row that is not empty. Nothing can be set aside here, so a broken one is an error."""
    for line, cells in _split(stream, source):
        if isinstance(cells, Rejection):
            raise source.error(line, f"{cells.reason} ({cells.detail}). Repair the row.")
        yield line, [cell.strip() for cell in cells]


def _has_header(head: bytes, source: Source) -> bool:
    """Whether the first line names a text column and another that has a role."""
    line = re.split(rb"[\r\n]", head.lstrip()[:2000])[0].decode(errors="replace").replace('"', "")
    rows = map(line.split, source.settings.delimiter or _DELIMITERS)
    names = (cells for cells in rows if len(cells) > 1 and max(map(len, cells)) < 60)
    return any(header_score(cells, source)[0] > 1 for cells in names)


def _delimiter(head: bytes, source: Source) -> str:
    """The separator that reveals the best header, or else gives the most rows one width.

    Counting the separators would be misled by prose, and by cells such as ``a|b``.
    """

    def score(delimiter: str) -> tuple[tuple[int, int], int]:
        lines = io.StringIO(head.decode(errors="replace"), newline="")
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        top = list(islice((row for row in rows if "".join(row).strip()), MAX_TITLE_ROWS))
        header = max((header_score(row, source) for row in top), default=(0, 0))
        widths = Counter(len(row) for row in top if len(row) > 1)
        return header, 0 if header[0] else max(widths.values(), default=0)

    return max("\t" + _DELIMITERS if source.ending in ("tsv", "tab") else _DELIMITERS, key=score)


class _Lines:
    """Physical lines for ``csv``, which can be put back after a stray quote has swallowed them."""

    def __init__(self, stream: Stream, source: Source) -> None:
        buffered = io.BufferedReader(stream, HEAD_BYTES)
        self._file = io.TextIOWrapper(buffered, "utf-8", "surrogateescape", newline="")
        self._source = source
        self._limit = source.settings.max_record_bytes
        self._returned: deque[str] = deque()
        self._size = 0
        self.first, self.has_ended = 1, False
        self.taken: list[str] = []

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else self._file.readline(self._limit + 1)
        self.has_ended = not line
        if not line:
            raise StopIteration
        self.taken.append(line)
        self._size += len(line)
        self._source.check_size(self._size, self.first)
        return line

    def start_row(self) -> None:
        self.first += len(self.taken)
        self.taken, self._size = [], 0

    def put_back(self, *, keep: int) -> None:
        self._returned.extendleft(reversed(self.taken[keep:]))
        del self.taken[keep:]
        self._size = 0


def _split(stream: Stream, source: Source) -> Iterator[tuple[int, Cells]]:
    hint = _EXCEL_HINT.match(head := stream.peek(HEAD_BYTES))
    delimiter = source.settings.delimiter or (
        hint[1].decode() if hint else _delimiter(head, source)
    )
    # The limit is one for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), source.settings.max_record_bytes))
    lines = _Lines(stream, source)
    if hint:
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
        except csv.Error:
            cells = _recover(lines, delimiter, source)
        if broken := [n for n, line in enumerate(lines.taken) if not is_unicode(line)]:
            yield lines.first, source.undecodable(lines.first + broken[0])
        elif isinstance(cells, Rejection) or any(cell.strip() for cell in cells):
            yield lines.first, cells


def _reader(lines: _Lines, delimiter: str, escape: str | None = None) -> Iterator[list[str]]:
    skip = delimiter != " "
    return csv.reader(
        lines, delimiter=delimiter, escapechar=escape, skipinitialspace=skip, strict=True
    )


def _are_whole_rows(lines: list[str], width: int) -> bool:
    return len(lines) > 1 and width > 1 and all(line.count("\t") == width - 1 for line in lines)


def _recover(lines: _Lines, delimiter: str, source: Source) -> Cells:
    """Deal with a row whose quotes do not pair up, and go on from its second line."""
    never_closes = lines.has_ended
    if any('\\"' in line for line in lines.taken):  # as Spark and MySQL write a quote
        lines.put_back(keep=0)
        with suppress(csv.Error):
            return next(_reader(lines, delimiter, escape="\\"))
    lines.put_back(keep=1)
    if delimiter == "\t":  # most programs write TSV with no quoting at all
        return lines.taken[0].rstrip("\r\n").split("\t")
    if never_closes:
        raise source.error(
            lines.first,
            "a quote opens here and never closes, so the file is truncated or the quote is stray. "
            "Copy the file again, or repair the row.",
        )
    return source.reject(lines.first, "broken quotes", 'a quote inside quotes must be written ""')


CSV = Format("csv", ("tsv", "tab"), read_csv, _has_header)
