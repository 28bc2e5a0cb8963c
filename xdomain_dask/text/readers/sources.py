"""What every format's reader is given (a Source) and gives back (Pieces)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdomain_dask.errors import InputError
from xdomain_dask.text.readers.records import Rejection, Skipped
from xdomain_dask.text.readers.settings import InputSettings

Record = dict[str, Any]
Row = tuple[int, Record | Rejection | Skipped]


@dataclass(frozen=True, slots=True)
class Request:
    """What the caller asked for. ``piece_bytes`` is about how much a reader takes at a time."""

    settings: InputSettings
    by: str | None = None
    need_date: bool = False
    piece_bytes: int = 1 << 18


@dataclass(frozen=True, slots=True)
class Source:
    """One file or archive member: its ``name`` in messages, and its whole ``path``.

    Where reading starts in mid-file, ``lines_before`` counts what came earlier. That takes a pass
    over the file, so only an error calls it.
    """

    name: str
    path: str
    request: Request
    lines_before: Callable[[], int] = int

    @property
    def settings(self) -> InputSettings:
        return self.request.settings

    def member(self, name: str) -> Source:
        return Source(f"{self.name}/{name}", f"{self.path}/{name}", self.request)

    def error(self, line: int | None, message: str) -> InputError:
        where = self.name if line is None else f"{self.name}, line {line + self.lines_before()}"
        return InputError(f"{where}: {message}")

    def reject(self, line: int, reason: str, detail: str = "") -> Rejection:
        return Rejection(self.name, line, reason, printable(detail[:300]))

    def too_large(self, line: int) -> InputError:
        limit = self.settings.max_record_bytes
        return self.error(
            line,
            f"a record is larger than {limit:,} bytes. "
            "If it really is one article, raise --max-record-bytes; if not, check --format.",
        )

    def too_deep(self, line: int) -> Rejection:
        detail = f"more than {self.settings.max_nesting} levels; see --max-nesting"
        return self.reject(line, "nested too deeply", detail)

    def undecodable(self, line: int) -> Rejection:
        """Set a record aside if the user vouched for the encoding, and stop otherwise."""
        if self.settings.encoding:
            return self.reject(line, "broken bytes", f"not valid {self.settings.encoding}")
        raise self.error(
            line,
            "the text is not valid UTF-8. Name its encoding, such as --encoding cp1252 for a file "
            "from Windows, or pass --encoding utf-8 to set the broken records aside.",
        )


class Piece(NamedTuple):
    """A run of records. ``rows`` parses them, so a stripe that passes over them pays little."""

    source: Source
    size: int
    rows: Callable[[], Iterable[Row]]
    lines: int = 0


def in_pieces(source: Source, rows: Iterable[tuple[int, Row]]) -> Iterator[Piece]:
    """Group (size, row) pairs, for formats where finding a record's end means parsing it."""
    group: list[Row] = []
    total = 0
    for size, row in rows:
        group.append(row)
        total += size
        if total >= source.request.piece_bytes:
            yield Piece(source, total, group.copy)
            group, total = [], 0
    if group:
        yield Piece(source, total, group.copy)


def one_row(source: Source, row: Row, size: int = 1) -> Piece:
    return Piece(source, size, [row].copy)


def is_unicode(text: str) -> bool:
    """Whether ``text`` is free of lone surrogates, which stand for bytes that did not decode."""
    if text.isascii():
        return True
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def printable(text: str) -> str:
    """``text`` with U+FFFD for each lone surrogate, which Arrow and terminals refuse."""
    if is_unicode(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
