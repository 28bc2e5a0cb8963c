"""JSON that is not one record a line: an array, an API's answer around one, or single objects.

ijson is twice as fast, but it tells no record's line and refuses the NaN that Python writes.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from xdomain_dask.errors import InputError
from xdomain_dask.inputs.fields import find_layout, folded
from xdomain_dask.inputs.formats.json_lines import as_record, as_records
from xdomain_dask.inputs.formats.wrapped import WRAPPERS
from xdomain_dask.inputs.sources import Piece, Row, Source, in_pieces, is_unicode
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream

# A Twitter archive's files are scripts that assign the array to a name.
ASSIGNMENT = re.compile(rb"\s*(?:window\.YTD|Grailbird\.data)\.[\w.]+ *=")
_AS_LINES = " Save a large DataFrame with to_json(orient='records', lines=True)."
_SPACE = re.compile(r"(?:[\s\ufeff]+|//[^\n]*\n)*")
_DECODER = json.JSONDecoder(strict=False)


def read_json(stream: Stream, source: Source) -> Iterator[Piece]:
    """The records of a JSON document of any size, one in memory at a time."""
    if assignment := ASSIGNMENT.match(stream.peek(200)):
        stream.take(assignment.end())
    return in_pieces(source, _Parser(stream, source).document())


class _Parser:
    """Walks the outer arrays and objects itself, and leaves each record to ``json``."""

    def __init__(self, stream: Stream, source: Source) -> None:
        self._stream, self._source = stream, source
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._text = ""
        self._at = 0
        self._line = 1
        self._consumed = 0
        self._broken_line: int | None = None

    def document(self) -> Iterator[tuple[int, Row]]:
        while mark := self._next_mark():
            if mark == "[":
                yield from self._array()
            elif mark == "{":
                yield from self._object(depth=1)
            else:
                raise self._invalid("expected [ or {")
            _ = self._accept(",") or self._accept(";")

    def _array(self) -> Iterator[tuple[int, Row]]:
        self._accept("[")
        while not self._accept("]"):
            line, start = self._line, self._consumed
            yield from self._rows(self._value(), line, start)
            self._end_item("]")

    def _object(self, depth: int) -> Iterator[tuple[int, Row]]:
        """An object is a record, unless it has no text and wraps a list of records."""
        line, start = self._line, self._consumed
        members: dict[str, Any] = {}
        wraps = False
        self._accept("{")
        while not self._accept("}"):
            key = self._value()
            if not isinstance(key, str) or not self._accept(":"):
                raise self._invalid("expected a name and a colon")
            if depth < 4 and (inner := self._wrapped(key, members, depth)):
                wraps = True
                yield from inner
            else:
                members[key] = self._value()
            self._end_item("}")
        if not wraps or find_layout(list(members), self._source.request).text:
            yield from self._rows(members, line, start)

    def _wrapped(
        self, key: str, members: dict[str, Any], depth: int
    ) -> Iterator[tuple[int, Row]] | None:
        if (
            folded(key) not in WRAPPERS
            or "columns" in members
            or find_layout([*members, key], self._source.request).text
        ):
            return None
        mark = self._next_mark()
        if mark == "{" and folded(key) == "response":
            return self._object(depth + 1)
        return self._array() if mark == "[" else None

    def _rows(self, value: Any, line: int, start: int) -> list[tuple[int, Row]]:
        size, broken, self._broken_line = self._consumed - start, self._broken_line, None
        if size > self._source.settings.max_record_bytes:
            raise self._source.too_large(line, _AS_LINES)
        record = (
            self._source.undecodable(broken) if broken else as_record(value, line, self._source)
        )
        records = list(as_records(record, line, self._source)) if type(record) is dict else [record]
        return [(size // len(records), (line, each)) for each in records]

    def _value(self) -> Any:
        self._next_mark()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise self._source.error(
                    self._line, "a record is nested far too deeply. Repair the file."
                ) from None
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 16
                if cut_short and self._read_more():
                    continue
                self._advance(error.pos)
                raise self._invalid(error.msg.removesuffix(" at")) from None
            except ValueError as error:
                raise self._invalid(str(error)) from None
            if len(self._text) - end > 16 or not self._read_more():  # a number may go on
                if not is_unicode(self._text[self._at : end]):
                    self._broken_line = self._line
                self._advance(end)
                return value

    def _end_item(self, closing: str) -> None:
        if not self._accept(",") and self._next_mark() != closing:
            raise self._invalid(f"expected a comma or {closing}")

    def _accept(self, mark: str) -> bool:
        found = self._next_mark() == mark
        if found:
            self._advance(self._at + 1)
        return found

    def _next_mark(self) -> str:
        """The next character that is not space or a comment; empty at the end."""
        while True:
            self._advance(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            mark = self._text[self._at : self._at + 1]
            if mark not in ("", "/") or not self._read_more():
                return mark

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._consumed += to - self._at
        self._at = to

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held > self._source.settings.max_record_bytes + 16:
            raise self._source.too_large(self._line, _AS_LINES)
        # Doubling keeps the repeated attempts at a long record linear in its length.
        data = self._stream.take(max(HEAD_BYTES, held))
        if data:
            self._text = self._text[self._at :] + self._decoder.decode(data)
            self._at = 0
        return bool(data)

    def _invalid(self, why: str) -> InputError:
        if self._at >= len(self._text):
            why = "the file ends too early"
        return self._source.error(
            self._line,
            f"invalid JSON ({why}), so the rest cannot be read. Repair the file or copy it again.",
            "If it is not JSON, pass --format.",
        )
