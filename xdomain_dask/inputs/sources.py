"""What every format's reader is given (a Source) and gives back (Pieces)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from xdomain_dask.errors import InputError
from xdomain_dask.inputs.records import Rejection, Skipped
from xdomain_dask.inputs.settings import InputSettings

Record = dict[str, Any]
Row = tuple[int, Record | Rejection | Skipped]


@dataclass(frozen=True, slots=True)
class Request:
    """What the caller asked for. ``piece_bytes`` is about how much a reader takes at a time.

    Only a build has the flags of ``settings``, so only its errors may advise them.
    """

    settings: InputSettings
    by: str | None = None
    need_date: bool = False
    piece_bytes: int = 1 << 18
    has_flags: bool = True


@dataclass(frozen=True, slots=True)
class Source:
    """One file or archive member: its ``name`` in messages, and its whole ``path``.

    Where reading starts in mid-file, ``lines_before`` counts what came earlier. That takes a pass
    over the file, so only an error calls it. ``guessed`` gathers the names of the files that were
    taken to be in Windows-1252, and ``file`` is the listed file that this is or lies in.
    """

    name: str
    path: str
    request: Request
    lines_before: Callable[[], int] = int
    guessed: set[str] = field(default_factory=set)
    file: Any = None

    @property
    def settings(self) -> InputSettings:
        return self.request.settings

    def member(self, name: str) -> Source:
        return replace(self, name=f"{self.name}/{name}", path=f"{self.path}/{name}")

    def error(self, line: int | None, message: str, flag: str = "", other: str = "") -> InputError:
        """The remedy is ``flag`` where the command has flags for its input, and else ``other``."""
        where = self.name if line is None else f"{self.name}, line {line + self.lines_before()}"
        return InputError(f"{where}: {message} {flag if self.request.has_flags else other}".strip())

    def reject(self, line: int, reason: str, detail: str = "") -> Rejection:
        return Rejection(self.name, line, reason, printable(detail[:300]))

    def too_large(self, line: int, hint: str = "") -> InputError:
        return self.error(
            line,
            f"a record is larger than {self.settings.max_record_bytes:,} bytes.{hint}",
            "If it really is one article, raise --max-record-bytes; if not, check --format.",
            "Check that this is the right file.",
        )

    def too_deep(self, line: int) -> Rejection:
        detail = f"more than {self.settings.max_nesting} levels; see --max-nesting"
        return self.reject(line, "nested too deeply", detail)

    def undecodable(self, line: int) -> Rejection:
        """Set a record aside if the user vouched for the encoding, and stop otherwise."""
        if self.settings.encoding:
            return self.reject(line, "broken bytes", f"not valid {self.settings.encoding}")
        raise self.not_text(line, ", or pass --encoding utf-8 to set the broken records aside")

    def not_text(self, line: int, alternative: str = "") -> InputError:
        return self.error(
            line,
            "some bytes do not fit the file's encoding.",
            f"Name the right one, such as --encoding cp1250{alternative}.",
            "Save the file as UTF-8.",
        )


class Piece(NamedTuple):
    """A run of records. ``rows`` parses them, so a stripe that passes over them pays little.

    ``companion`` is what a file holds for another: see `companions`.
    """

    source: Source
    size: int
    rows: Callable[[], Iterable[Row]]
    lines: int = 0
    companion: Any = None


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
