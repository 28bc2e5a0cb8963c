"""The file that a format's reader is given, and the rows that the reader yields."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from xdomain_dask.errors import InputError
from xdomain_dask.inputs.names import ending_of
from xdomain_dask.inputs.records import Rejection, Skipped
from xdomain_dask.inputs.settings import InputSettings
from xdomain_dask.inputs.values import character_count, printable

# A reader takes about this much at a time: enough to hide the cost of a call, and little memory.
PIECE_BYTES = 1 << 18
# Small files may unpack by any ratio, since a tar is mostly padding.
_ALWAYS_UNPACKED_BYTES = 32_000_000

Fields = dict[str, Any]


@dataclass(slots=True)
class Record:
    """The named values of one table row or JSON object, which starts at ``line``."""

    line: int
    fields: Fields


@dataclass(slots=True)
class Document(Record):
    """A record whose fields the format names: ``text``, and perhaps ``date``, ``id``, ``title``.

    With ``use_path``, the file's path supplies an id, a date and a place that are missing.
    ``number`` tells apart the ids of several documents in one file. ``turns`` and ``lemmas`` are
    those of `Article`, and need a text that is stripped and has no carriage return.
    """

    number: int = 0
    use_path: bool = True
    turns: list[tuple[int, int, str]] | None = None
    lemmas: list[tuple[int, int, str]] | None = None


Row = Record | Rejection | Skipped


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """What the caller asks of every file.

    Errors advise flags only if the command ``has_flags`` for its input, as a build does. Without
    ``need_text``, the file is a table about articles, such as a catalogue.
    """

    settings: InputSettings
    by: str | None = None
    need_date: bool = False
    piece_bytes: int = PIECE_BYTES
    has_flags: bool = True
    need_text: bool = True


@dataclass
class ByteCounts:
    """The size of a stored file, how much of it was read, and how much all its layers unpacked."""

    stored: int = 0
    read: int = 0
    unpacked: int = 0


@dataclass(frozen=True, slots=True)
class Source:
    """One file or archive member, with its ``name`` for messages and its whole ``path``.

    ``own_path`` is the end of the path, from the input's own folder on. ``serials`` finds the
    numbers in it that only count files: see `paths.serial_slots`.

    Where reading starts in mid-file, ``lines_before`` counts the earlier lines. That takes a pass
    over the file, so only an error calls it. ``file`` is the listed file that this is or lies in.
    """

    name: str
    path: str
    options: ReadOptions
    lines_before: Callable[[], int] = int
    file: Any = None
    own_path: str = ""
    serials: Callable[[], Collection[tuple[str, int]]] = frozenset
    byte_counts: ByteCounts = field(default_factory=ByteCounts)

    @property
    def settings(self) -> InputSettings:
        return self.options.settings

    @property
    def ending(self) -> str:
        """The format that the user named, or else the ending of the file's name."""
        return self.settings.format or ending_of(self.path)

    def member(self, name: str) -> Source:
        # An archive that is the input is its own folder, so the folder that holds it says nothing.
        is_input = self.file and self.file.is_input and self.name == self.file.name
        own_path = self.own_path.rpartition("/")[2] if is_input else self.own_path
        paths = {"name": self.name, "path": self.path, "own_path": own_path}
        return replace(self, **{key: f"{path}/{name}" for key, path in paths.items()})  # type: ignore[arg-type]

    def error(self, line: int | None, message: str, flag: str = "", other: str = "") -> InputError:
        """The remedy is ``flag`` where the command has flags for its input, and else ``other``."""
        where = self.name if line is None else f"{self.name}, line {line + self.lines_before()}"
        return InputError(f"{where}: {message} {flag if self.options.has_flags else other}".strip())

    def damaged(self, kind: str, why: object) -> InputError:
        problem = f"this {kind} file is truncated or damaged ({why})."
        return self.error(None, f"{problem} Copy or download it again.")

    def reject(self, line: int, reason: str, detail: str = "") -> Rejection:
        return Rejection(self.name, line, reason, printable(detail[:300]))

    def check_size(self, size: int, line: int, hint: str = "") -> None:
        """Refuse a record that is larger than the limit."""
        if size > self.settings.max_record_bytes:
            raise self.error(
                line,
                f"a record is larger than {self.settings.max_record_bytes:,} bytes.{hint}",
                "If it really is one article, raise --max-record-bytes; if not, check --format.",
                "Check that this is the right file.",
            )

    def count_unpacked(self, size: int, *, is_declared: bool = False) -> None:
        """Refuse a decompression bomb early, by comparing its output with the bytes read so far.

        A size that the file's index declares is compared with the whole file instead.
        """
        counts, ratio = self.byte_counts, self.settings.max_decompression_ratio
        counts.unpacked += size
        counts.read = max(counts.read, counts.stored if is_declared else 0)
        if counts.unpacked > max(_ALWAYS_UNPACKED_BYTES, ratio * counts.read):
            raise self.error(
                None,
                f"it unpacks to more than {ratio} times its size, which text does not.",
                "If you trust the file, raise --max-decompression-ratio.",
                "If you trust the file, unpack it first.",
            )

    def too_deep(self, line: int) -> Rejection:
        detail = f"more than {self.settings.max_nesting} levels; see --max-nesting"
        return self.reject(line, "nested too deeply", detail)

    def undecodable(self, line: int) -> Rejection:
        """Set a record aside if the user named the encoding, and stop otherwise."""
        if self.settings.encoding:
            return self.reject(line, "broken bytes", f"not valid {self.settings.encoding}")
        raise self.wrong_encoding(line, ", or pass --encoding utf-8 to set broken records aside")

    def wrong_encoding(self, line: int, alternative: str = "") -> InputError:
        return self.error(
            line,
            "some bytes do not fit the file's encoding.",
            f"Name the right one, such as --encoding cp1250{alternative}.",
            "Save the file as UTF-8.",
        )


class Piece(NamedTuple):
    """A run of rows, which are parsed only when ``rows`` is called.

    A task that shares a file with others thus pays little for the pieces that it passes over.
    ``companion`` is what this file holds for another file: see `companions`.
    """

    source: Source
    size: int
    rows: Callable[[], Iterable[Row]]
    lines: int = 0
    companion: Any = None


def in_pieces(source: Source, items: Iterable[Row | Piece]) -> Iterator[Piece]:
    """Group rows that are already parsed into pieces. Pieces among them pass unchanged."""
    rows: list[Row] = []
    total = 0
    for item in items:
        if rows and (isinstance(item, Piece) or total >= source.options.piece_bytes):
            yield Piece(source, total, rows.copy)
            rows, total = [], 0
        if isinstance(item, Piece):
            yield item
            continue
        if isinstance(item, Record):
            source.check_size(size := character_count(item.fields), item.line)
            total += size
        rows.append(item)
        total += 1
    if rows:
        yield Piece(source, total, rows.copy)
