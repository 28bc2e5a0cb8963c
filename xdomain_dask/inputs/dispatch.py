"""Find out what a stream holds, and hand it to that format's reader."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from xdomain_dask.inputs.decoding import as_utf8, encoding_of
from xdomain_dask.inputs.formats import FORMATS, archives, formats_for, nitf, text_files
from xdomain_dask.inputs.formats.base import Format, Member
from xdomain_dask.inputs.formats.xml_trees import XML_ENDINGS
from xdomain_dask.inputs.names import ending_of, is_compressed, why_refused, why_skipped
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import Piece, Row, Source, in_pieces
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream, compression_of, decompressed, from_bytes

# The deepest real corpus known has two levels, and an archive that holds itself has no end.
MAX_ARCHIVE_DEPTH = 4


def read_pieces(stream: Stream, source: Source, depth: int = 0) -> Iterator[Piece]:
    """The records of a file in any format, inside any compression and archives."""
    return in_pieces(source, _read(decompressed(stream, source), source, depth))


def member_paths(stream: Stream, source: Source, depth: int = 0) -> Iterator[str]:
    """The own path of each file in an archive and in the archives inside it. None is parsed."""
    stream = decompressed(stream, source)
    format = binary_format(stream.peek(HEAD_BYTES), source)
    if format and format.name in archives.ENDINGS and depth < MAX_ARCHIVE_DEPTH:
        for member in format.read(stream, source):
            if isinstance(member, Member) and member.content and not why_skipped(member.name):
                inner = source.member(member.name)
                yield inner.own_path
                if ending_of(member.name) in archives.ENDINGS:
                    yield from member_paths(member.content, inner, depth + 1)


def binary_format(head: bytes, source: Source) -> Format | None:
    """The binary format that the first bytes show, or else that the name promises."""
    for format in FORMATS:
        if format.is_binary and format.sniff(head, source):
            return format
    # --format describes the members of an archive, and not the archive itself.
    is_archive = ending_of(source.path) in archives.ENDINGS
    promised = formats_for(ending_of(source.path) if is_archive else source.ending)
    return next((format for format in promised if format.is_binary), None)


def _text_format(head: bytes, source: Source) -> Format:
    candidates = formats_for(source.ending)
    # A .txt may be an export, which must not pass for one long article.
    if not source.settings.format and candidates in ([], [text_files.TEXT]):
        candidates = [format for format in FORMATS if not format.is_binary]
    return next((f for f in candidates[:-1] if f.sniff(head, source)), candidates[-1])


def _read(stream: Stream, source: Source, depth: int) -> Iterator[Row | Piece]:
    head = stream.peek(HEAD_BYTES)
    if not (format := binary_format(head, source)):
        if len(head) < 10 and stream.file and is_compressed(source.path):
            raise source.damaged("compressed", "it ends before its header does")
        is_promised = formats_for(source.ending) or source.settings.encoding
        if 0 in head and not is_promised and not encoding_of(head):
            yield Skipped(source.name, "not text")
            return
        stream = as_utf8(stream, source)
        format = _text_format(head := stream.peek(HEAD_BYTES), source)
        if not head.strip() and len(head) < HEAD_BYTES and format is not text_files.TEXT:
            yield Skipped(source.name, "empty")
            return
    for item in format.read(stream, source):
        if not isinstance(item, Member):
            yield item
        elif depth < MAX_ARCHIVE_DEPTH:
            yield from _read_member(item, source.member(item.name), depth + 1)
        else:
            problem = f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep."
            raise source.error(None, f"{problem} Unpack the outer ones.")


def _read_member(member: Member, source: Source, depth: int) -> Iterator[Row | Piece]:
    if refusal := why_refused(member.name):
        raise source.error(None, refusal)
    if member.content is None:
        yield Skipped(source.name, "a link or a special file")
    elif reason := why_skipped(member.name):
        yield Skipped(source.name, reason)
    elif member.size <= HEAD_BYTES and _can_wait(data := member.content.peek(HEAD_BYTES), source):
        yield Piece(source, member.size, partial(_member_rows, data, source))
    else:
        yield from read_pieces(member.content, source, depth)


def _can_wait(data: bytes, source: Source) -> bool:
    """Whether a member can be parsed later. XML other than NITF may be another's companion."""
    if ending_of(source.path) in XML_ENDINGS and not nitf.NITF.sniff(data, source):
        return False
    return not compression_of(data) and not binary_format(data, source)


def _member_rows(data: bytes, source: Source) -> Iterator[Row]:
    for piece in read_pieces(from_bytes(data), source):
        yield from piece.rows()
