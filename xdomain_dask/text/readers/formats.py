"""Find out what a stream holds, and hand it to that format's reader."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from xdomain_dask.text.readers import archives
from xdomain_dask.text.readers.json_documents import read_json
from xdomain_dask.text.readers.json_lines import is_json_lines, read_json_lines
from xdomain_dask.text.readers.kinds import format_of, is_compressed, why_skipped
from xdomain_dask.text.readers.nitf import declared_encoding, read_nitf
from xdomain_dask.text.readers.records import Skipped
from xdomain_dask.text.readers.sources import Piece, Row, Source, one_row
from xdomain_dask.text.readers.streams import (
    HEAD_BYTES,
    Allowance,
    Stream,
    as_utf8,
    compression_of,
    damaged,
    decompressed,
    encoding_of,
    from_bytes,
)
from xdomain_dask.text.readers.tables import header_delimiter, read_csv
from xdomain_dask.text.readers.text_files import read_text

MAX_ARCHIVE_DEPTH = 4
_CONTAINERS = ("tar", "zip", "xlsx", "parquet")


def read_pieces(
    stream: Stream, source: Source, allowance: Allowance, depth: int = 0
) -> Iterator[Piece]:
    """The records of a file in any format, inside any compression and archives."""
    stream = decompressed(stream, source, allowance)
    container = container_of(stream.peek(512), source)
    if container == "parquet":
        from xdomain_dask.text.readers.parquet import read_parquet

        return read_parquet(stream, source, allowance)
    if container == "xlsx":
        from xdomain_dask.text.readers.workbooks import read_workbook

        return read_workbook(stream, source, allowance)
    if container:
        return _read_archive(container, stream, source, allowance, depth)
    return _read_textual(stream, source)


def container_of(head: bytes, source: Source) -> str | None:
    """Which binary format the first 512 bytes show, if any."""
    named = format_of(source.path)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        is_workbook = (named or source.settings.format) == "xlsx"
        parts = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/")
        return "xlsx" if is_workbook or head.startswith(parts, 30) else "zip"
    if head.startswith(b"ustar", 257) and 0 in head[:257]:
        return "tar"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise source.error(
            None, "this is an old or password-protected Office file. Save it as .xlsx or .csv."
        )
    expected = named if named in ("tar", "zip") else source.settings.format or named
    return expected if expected in _CONTAINERS else None


def _read_archive(
    kind: str, stream: Stream, source: Source, allowance: Allowance, depth: int
) -> Iterator[Piece]:
    if depth >= MAX_ARCHIVE_DEPTH:
        raise source.error(
            None, f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep. Unpack the outer ones."
        )
    if kind == "tar":
        members = archives.tar_members(stream, source)
    else:
        members = archives.zip_members(stream, source, allowance)
    for name, size, content in members:
        member = source.member(name)
        if content is None:
            yield one_row(member, (1, Skipped(member.name, "a link or a special file")))
        elif reason := why_skipped(name):
            yield one_row(member, (1, Skipped(member.name, reason)))
        elif size <= HEAD_BYTES and _is_plain(data := content.peek(size + 1), member):
            yield Piece(member, size, partial(_small_member_rows, data, member))
        else:
            yield from read_pieces(content, member, allowance, depth + 1)


def _is_plain(data: bytes, source: Source) -> bool:
    return not compression_of(data) and not container_of(data, source)


def _small_member_rows(data: bytes, source: Source) -> Iterator[Row]:
    for piece in _read_textual(from_bytes(data), source):
        yield from piece.rows()


def _read_textual(stream: Stream, source: Source) -> Iterator[Piece]:
    kind = source.settings.format or format_of(source.path)
    head = stream.peek(HEAD_BYTES)
    if len(head) < 10 and stream.file and is_compressed(source.path):
        raise damaged(source, "compressed", "it ends before its header does")
    if kind is None and 0 in head and encoding_of(head, source.settings.encoding)[0] == "utf-8":
        return iter([one_row(source, (1, Skipped(source.name, "not text")))])
    stream = as_utf8(stream, source, declared_encoding(head, source))
    head = stream.peek(HEAD_BYTES)
    if kind is None or (kind == "text" and not source.settings.format):
        kind = _sniff(head, source)
    if kind == "text":
        return read_text(stream, source)
    if not head.strip() and len(head) < HEAD_BYTES:
        return iter([one_row(source, (1, Skipped(source.name, "empty")))])
    if kind == "nitf":
        return read_nitf(stream, source)
    if kind in ("csv", "tsv"):
        return read_csv(stream, source)
    if is_json_lines(head, promised=kind == "jsonl"):
        return read_json_lines(stream, source)
    return read_json(stream, source)


def _sniff(head: bytes, source: Source) -> str:
    """A .txt may be an export, which must not pass for one long article."""
    if re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', head):
        return "json"
    if head.lstrip().startswith(b"<") and re.search(rb"<(\?xml|nitf|NewsML)\b", head):
        return "nitf"
    return "csv" if header_delimiter(head, source) else "text"
