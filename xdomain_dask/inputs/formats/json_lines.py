"""JSON Lines: the fast path, and the one format that can be cut at any byte."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import orjson

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.decoding import as_utf8
from xdomain_dask.inputs.formats.wrapped import records_in
from xdomain_dask.inputs.records import Rejection
from xdomain_dask.inputs.sources import Piece, Record, Row, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream
from xdomain_dask.inputs.values import TooDeep, plain

_OBJECT_LINE = re.compile(rb"(?:^|[\r\n])\{[^\r\n]*\}[ \t,]*(?=[\r\n])")


def is_json_lines(head: bytes, *, promised: bool) -> bool:
    """Whether a file that starts with ``head`` has a record a line, whatever its name says."""
    start = head.lstrip()
    if promised:
        return not re.match(rb"\[\s*[{\]]|\{[ \t]*[\r\n]+\s*\"", start)
    first = _OBJECT_LINE.match(start)
    return first is not None and bool(start[first.end() :].strip())


def newline_of(head: bytes) -> bytes:
    return b"\r" if b"\n" not in head and b"\r" in head[:-1] else b"\n"


def read_json_lines(stream: Stream, source: Source) -> Iterator[Piece]:
    """Every line of ``stream``."""
    return _pieces(stream, source, newline_of(stream.peek(HEAD_BYTES)))


def read_json_range(stream: Stream, source: Source, start: int, stop: int) -> Iterator[Piece]:
    """The lines that start in [start, stop), from a stream placed one byte before ``start``."""
    left = stop - start
    if start:
        left += 1
        while left > 0 and (ahead := stream.peek(HEAD_BYTES)):
            end = ahead.find(b"\n") + 1
            left -= len(stream.take(end or len(ahead)))
            if end:
                break
    at_line_start = True

    def read(size: int) -> bytes:
        nonlocal left, at_line_start
        if left > 0:
            data = stream.read(min(size, left))
            left -= len(data)
        elif at_line_start:
            return b""
        else:
            ahead = stream.peek(size)
            data = stream.take(ahead.find(b"\n") + 1 or len(ahead))
        at_line_start = data.endswith(b"\n")
        return data

    return _pieces(as_utf8(Stream(read), source), source, b"\n")


def _pieces(stream: Stream, source: Source, newline: bytes) -> Iterator[Piece]:
    line = 1
    unfinished: list[bytes] = []
    unfinished_size = 0
    # take, not read: all stripes must cut at the same places, however the bytes arrive.
    while data := stream.take(source.request.piece_bytes):
        *lines, rest = data.split(newline)
        if lines:
            lines[0] = b"".join([*unfinished, lines[0]])
            size = unfinished_size + len(data) - len(rest)
            yield Piece(source, size, partial(_rows, lines, line, source), len(lines))
            line += len(lines)
            unfinished, unfinished_size = [], 0
        unfinished.append(rest)
        unfinished_size += len(rest)
        if unfinished_size > source.settings.max_record_bytes:
            raise source.too_large(line)
    if unfinished_size:
        yield Piece(
            source, unfinished_size, partial(_rows, [b"".join(unfinished)], line, source), 1
        )


def _rows(lines: list[bytes], first: int, source: Source) -> Iterator[Row]:
    limit = source.settings.max_record_bytes
    for number, line in enumerate(lines, first):
        if not line:
            continue
        if len(line) > limit:
            raise source.too_large(number)
        try:
            value = orjson.loads(line)
        except orjson.JSONDecodeError:
            value = _parse_leniently(line, number, source)
            if value is None or isinstance(value, Rejection):
                yield from [(number, value)] if value else ()
                continue
        if type(value) is dict and type(value.get("text")) is str:
            yield number, value
        else:
            yield from ((number, record) for record in as_records(value, number, source))


def as_records(value: Any, line: int, source: Source) -> Iterator[Record | Rejection]:
    """The records that a parsed value is or holds."""
    for each in records_in(value, source) if type(value) is dict else [value]:
        yield each if type(each) is dict else as_record(each, line, source)


def _parse_leniently(line: bytes, number: int, source: Source) -> Record | Rejection | None:
    """Accept what Python writes and orjson refuses (NaN, half an emoji), and joined files' BOMs."""
    try:
        text = line.decode().strip().strip("\ufeff\x1a")
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data":
            return source.reject(number, "invalid JSON", "the line ends inside a character")
        return source.undecodable(number)
    if not text:
        return None
    try:
        return as_record(json.loads(text.removesuffix(","), strict=False), number, source)
    except RecursionError:
        return source.too_deep(number)
    except ValueError as error:
        why = (
            f"{error.msg}: column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else error
        )
        return source.reject(number, "invalid JSON", f"{why} of {quoted(text)}")


def as_record(value: Any, line: int, source: Source) -> Record | Rejection:
    """A parsed value as a record whose strings are valid Unicode."""
    try:
        value = plain(value, source.settings.max_nesting)
    except TooDeep:
        return source.too_deep(line)
    if isinstance(value, dict):
        return value
    return source.reject(line, "not a record", f"expected named fields, found {quoted(value)}")
