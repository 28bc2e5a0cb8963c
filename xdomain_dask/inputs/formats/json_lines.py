"""JSON Lines: the fast path, and the one format that can be cut at any byte."""

from __future__ import annotations

import codecs
import io
import json
import re
from collections.abc import Iterator
from functools import partial

import msgspec

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.decoding import as_utf8
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.json_values import as_record, unwrapped
from xdomain_dask.inputs.source import PIECE_BYTES, Piece, Record, Row, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream, from_chunks

_OWN_ENDINGS = ("jsonl", "ndjson", "jsonlines", "jl", "ldjson")
_OBJECT_LINE = re.compile(rb'\{\s*"[^"\r\n]*"\s*:[^\r\n]*\}[ \t,]*[\r\n]\s*\S')
_ARRAY_OR_INDENTED_OBJECT = re.compile(rb'\[\s*[{\]]|\{[ \t]*[\r\n]+\s*"')


def _is_json_lines(head: bytes, source: Source) -> bool:
    if source.ending in _OWN_ENDINGS:
        return not _ARRAY_OR_INDENTED_OBJECT.match(head.lstrip())
    return bool(_OBJECT_LINE.match(head.lstrip()))


def _has_mac_line_ends(head: bytes) -> bool:
    return b"\n" not in head and b"\r" in head[:-1]


def can_be_cut(head: bytes, source: Source) -> bool:
    """Whether `read_range` can read the parts of a file that is stored with these first bytes."""
    head = head.removeprefix(codecs.BOM_UTF8)
    return (
        codecs.lookup(source.settings.encoding or "utf-8").name.startswith("utf-8")
        and head.lstrip().startswith(b'{"')
        and not _has_mac_line_ends(head)
        and _is_json_lines(head, source)
    )


def read_json_lines(stream: Stream, source: Source) -> Iterator[Piece]:
    if _has_mac_line_ends(stream.peek(HEAD_BYTES)):
        stream = from_chunks(chunk.replace(b"\r", b"\n") for chunk in stream.chunks())
    file, line = io.BufferedReader(stream, HEAD_BYTES), 1
    while data := file.read(source.options.piece_bytes):
        data += file.readline(source.settings.max_record_bytes + 1)
        lines = data.removesuffix(b"\n").split(b"\n")
        yield Piece(source, len(data), partial(_rows, lines, line, source), len(lines))
        line += len(lines)


def read_range(stream: Stream, source: Source, start: int, stop: int) -> Iterator[Piece]:
    """The lines that start in [start, stop), from a stream placed one byte before ``start``."""

    def chunks(left: int) -> Iterator[bytes]:
        file, data = io.BufferedReader(stream, HEAD_BYTES), b"\n"
        if start:
            left -= len(file.readline(left + 1)) - 1
        while left > 0 and (data := file.read(min(left, PIECE_BYTES))):
            left -= len(data)
            yield data
        if not data.endswith(b"\n"):
            yield file.readline(source.settings.max_record_bytes + 1)

    return read_json_lines(as_utf8(from_chunks(chunks(stop - start)), source), source)


def _rows(lines: list[bytes], first: int, source: Source) -> Iterator[Row]:
    for number, line in enumerate(lines, first):
        source.check_size(len(line), number)
        try:
            value = msgspec.json.decode(line)
        except (ValueError, RecursionError):
            if row := _parse_leniently(line, number, source):
                yield from unwrapped(row, source)
            continue
        if type(value) is not dict:
            yield as_record(value, number, source)
        elif type(value.get("text")) is str:
            yield Record(number, value)
        else:
            yield from unwrapped(Record(number, value), source)


def _parse_leniently(line: bytes, number: int, source: Source) -> Row | None:
    """Accept what Python writes and strict JSON refuses (NaN, half an emoji), and stray BOMs."""
    try:
        text = line.decode().strip().strip("\ufeff\x1a").removesuffix(",")
        return as_record(json.loads(text, strict=False), number, source) if text else None
    except UnicodeDecodeError as error:
        if error.end == len(line) and line[error.start] >= 0xC2:
            return source.reject(number, "invalid JSON", "the line ends inside a character")
        return source.undecodable(number)
    except RecursionError:
        return source.too_deep(number)
    except json.JSONDecodeError as error:
        detail = f"{error.msg}: column {error.colno} of {quoted(text)}"
        return source.reject(number, "invalid JSON", detail)
    except ValueError as error:
        return source.reject(number, "invalid JSON", str(error))


JSON_LINES = Format("jsonl", (*_OWN_ENDINGS, "json"), read_json_lines, _is_json_lines)
