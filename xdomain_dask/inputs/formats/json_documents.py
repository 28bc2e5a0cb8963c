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
from xdomain_dask.inputs.fields import find_layout, fold_name
from xdomain_dask.inputs.formats import json_lines
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.json_values import MAX_WRAPPERS, WRAPPER_KEYS, as_record, unwrapped
from xdomain_dask.inputs.source import Fields, Row, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream
from xdomain_dask.inputs.values import is_unicode

# A Twitter archive's files are scripts that assign the array to a name.
_ASSIGNMENT = re.compile(rb"\s*(?:window\.YTD|Grailbird\.data)\.[\w.]+ *=")
_AS_LINES = " Save a large DataFrame with to_json(orient='records', lines=True)."
_SPACE = re.compile(r"(?:[\s\ufeff]+|//[^\n]*\n)*")
# No number, keyword or escape that a read has cut in two is longer than this.
_LOOKAHEAD = 16
_OBJECT_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_OPEN_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+\\?\Z', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


def read_json(stream: Stream, source: Source) -> Iterator[Row]:
    """The records of a JSON document of any size, one in memory at a time."""
    if assignment := _ASSIGNMENT.match(stream.peek(200)):
        stream.read(assignment.end())
    return _Parser(stream, source).document()


class _Parser:
    """Walks the outer arrays and objects itself, and leaves each record to ``json``."""

    def __init__(self, stream: Stream, source: Source) -> None:
        self._stream, self._source = stream, source
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._text = ""
        self._at = 0
        self._line = 1
        self._record_size = 0
        self._broken_line: int | None = None

    def document(self) -> Iterator[Row]:
        while mark := self._next_mark():
            if mark == "[":
                yield from self._array()
            elif mark == "{":
                yield from self._object(depth=0)
            else:
                raise self._invalid("expected [ or {")
            _ = self._accept(",") or self._accept(";")

    def _array(self) -> Iterator[Row]:
        self._accept("[")
        while not self._accept("]"):
            line = self._line
            yield from self._rows(self._value(), line)
            self._end_item("]")

    def _object(self, depth: int) -> Iterator[Row]:
        """An object is a record, unless it has no text and wraps a list of records."""
        line, is_wrapper = self._line, False
        members: Fields = {}
        self._accept("{")
        while not self._accept("}"):
            key = self._value()
            if not isinstance(key, str) or not self._accept(":"):
                raise self._invalid("expected a name and a colon")
            mark = self._next_mark()
            may_wrap = mark == "[" or (mark == "{" and fold_name(key) == "response")
            if may_wrap and depth < MAX_WRAPPERS and self._is_wrapper_key(key, members):
                is_wrapper = True
                yield from self._array() if mark == "[" else self._object(depth + 1)
            else:
                members[key] = self._value()
                self._source.check_size(self._record_size, line, _AS_LINES)
            self._end_item("}")
        if not is_wrapper or find_layout(members, self._source.options).text:
            yield from self._rows(members, line)

    def _is_wrapper_key(self, key: str, members: Fields) -> bool:
        if fold_name(key) not in WRAPPER_KEYS or "columns" in members:
            return False
        return not find_layout([*members, key], self._source.options).text

    def _rows(self, value: Any, line: int) -> Iterator[Row]:
        source, broken_line = self._source, self._broken_line
        source.check_size(self._record_size, line, _AS_LINES)
        self._broken_line, self._record_size = None, 0
        row = source.undecodable(broken_line) if broken_line else as_record(value, line, source)
        return unwrapped(row, source)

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
                # An unfinished string is reported at its opening quote, and all else near the end.
                is_open = _OPEN_STRING.match(self._text, error.pos)
                if (is_open or len(self._text) - error.pos < _LOOKAHEAD) and self._read_more():
                    continue
                self._advance(error.pos)
                raise self._invalid(error.msg.removesuffix(" at")) from None
            except ValueError as error:
                raise self._invalid(str(error)) from None
            if len(self._text) - end > _LOOKAHEAD or not self._read_more():  # a number may go on
                if not is_unicode(self._text[self._at : end]):
                    self._broken_line = self._line
                self._advance(end)
                return value

    def _end_item(self, closing: str) -> None:
        if not self._accept(",") and self._next_mark() != closing:
            raise self._invalid(f"expected a comma or {closing}")

    def _accept(self, mark: str) -> bool:
        is_next = self._next_mark() == mark
        if is_next:
            self._advance(self._at + 1)
        return is_next

    def _next_mark(self) -> str:
        """The next character that is not space or a comment; empty at the end."""
        while True:
            self._advance(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            mark = self._text[self._at : self._at + 1]
            if mark not in ("", "/") or not self._read_more():
                return mark

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._record_size += to - self._at
        self._at = to

    def _read_more(self) -> bool:
        unparsed = len(self._text) - self._at
        self._source.check_size(unparsed - _LOOKAHEAD, self._line, _AS_LINES)
        # Doubling keeps the repeated attempts at a long record linear in its length.
        data = self._stream.read(max(HEAD_BYTES, unparsed))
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


def _is_json(head: bytes, source: Source) -> bool:
    return bool(_OBJECT_START.match(head) or _ASSIGNMENT.match(head))


JSON = Format("json", json_lines.JSON_LINES.endings, read_json, _is_json)
