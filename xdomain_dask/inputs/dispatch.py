"""Find out what a stream holds, and hand it to that format's reader."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from zipfile import BadZipFile

from xdomain_dask.errors import InputError
from xdomain_dask.inputs import archives
from xdomain_dask.inputs.decoding import as_utf8, encoding_of, numbered_lines
from xdomain_dask.inputs.formats import downloads, factiva, nexis, nitf, tagged, trees, web
from xdomain_dask.inputs.formats.json_documents import ASSIGNMENT, read_json
from xdomain_dask.inputs.formats.json_lines import is_json_lines, read_json_lines
from xdomain_dask.inputs.formats.tables import header_delimiter, read_csv
from xdomain_dask.inputs.formats.text_files import read_text
from xdomain_dask.inputs.formats.xml import read_xml
from xdomain_dask.inputs.kinds import format_of, is_compressed, why_refused, why_skipped
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.sources import Piece, Row, Source, one_row
from xdomain_dask.inputs.streams import (
    HEAD_BYTES,
    Allowance,
    Stream,
    compression_of,
    damaged,
    decompressed,
    from_bytes,
    random_access,
    unpacking,
)

MAX_ARCHIVE_DEPTH = 4
_CONTAINERS = ("tar", "zip", "xlsx", "docx", "parquet", "warc")
_READERS = {
    **dict.fromkeys(("xml", "nitf", "tei", "alto"), read_xml),
    **dict.fromkeys(("csv", "tsv"), read_csv),
    "html": web.read_html,
}
_LINE_READERS = {
    "nexis": nexis.read_nexis,
    "factiva": factiva.read_factiva,
    "conllu": tagged.read_conllu,
    "vertical": tagged.read_vertical,
}
_XML_ROOTS = ("tei", "tei.2", "teicorpus", "alto", "mets")


def read_pieces(
    stream: Stream, source: Source, allowance: Allowance, depth: int = 0
) -> Iterator[Piece]:
    """The records of a file in any format, inside any compression and archives."""
    stream = decompressed(stream, source, allowance)
    container = container_of(stream.peek(512), source)
    if container == "parquet":
        from xdomain_dask.inputs.formats.parquet import read_parquet

        return read_parquet(stream, source, allowance)
    if container == "xlsx":
        from xdomain_dask.inputs.formats.workbooks import read_workbook

        return read_workbook(stream, source, allowance)
    if container == "warc":
        return web.read_warc(stream, source, allowance)
    if container == "docx":
        return _read_word_file(stream, source, allowance)
    if container:
        return _read_archive(container, stream, source, allowance, depth)
    return _read_textual(stream, source)


def container_of(head: bytes, source: Source) -> str | None:
    """Which binary format the first 512 bytes show, if any."""
    named = format_of(source.path)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        if named == "docx":
            return named
        is_workbook = (named or source.settings.format) == "xlsx"
        parts = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/")
        return "xlsx" if is_workbook or head.startswith(parts, 30) else "zip"
    if head.startswith(b"ustar", 257) and 0 in head[:257]:
        return "tar"
    if re.match(rb"WARC/\d\.\d+\r?\n", head):
        return "warc"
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
        if refusal := why_refused(name):
            raise member.error(None, refusal)
        if content is None:
            yield one_row(member, (1, Skipped(member.name, "a link or a special file")))
        elif reason := why_skipped(name):
            yield one_row(member, (1, Skipped(member.name, reason)))
        elif size <= HEAD_BYTES and _is_plain(data := content.peek(size + 1), member):
            yield Piece(member, size, partial(_small_member_rows, data, member))
        else:
            yield from read_pieces(content, member, allowance, depth + 1)


def _read_word_file(stream: Stream, source: Source, allowance: Allowance) -> Iterator[Piece]:
    """Nexis Uni hands out Word files. Any other is passed over."""
    with random_access(stream) as file, archives.open_zip(file, source, "Word") as archive:
        try:
            part = unpacking(archive.open("word/document.xml"), "Word", source, allowance)
            lines = (
                (number, "".join(paragraph.xpath(".//t/text()")))
                for number, (_, _, paragraph) in enumerate(trees.elements(part, source, "p"), 1)
            )
            top = list(islice(lines, 5000))
            if downloads.database_of("\n".join(line for _, line in top)) == "nexis":
                yield from nexis.read_nexis(chain(top, lines), source)
            else:
                skipped = Skipped(source.name, "a document: save its text as .txt")
                yield one_row(source, (1, skipped))
        except InputError:
            raise
        except (KeyError, OSError, RuntimeError, ValueError, BadZipFile, trees.Malformed) as error:
            raise damaged(source, "Word", error) from error


def _is_plain(data: bytes, source: Source) -> bool:
    """Whether a member can wait to be parsed. Other XML than NITF may be another's companion."""
    if format_of(source.path) == "xml" and not nitf.STORY.search(data):
        return False
    return not compression_of(data) and not container_of(data, source)


def _small_member_rows(data: bytes, source: Source) -> Iterator[Row]:
    for piece in _read_textual(from_bytes(data), source):
        yield from piece.rows()


def _read_textual(stream: Stream, source: Source) -> Iterator[Piece]:
    kind = source.settings.format or format_of(source.path)
    head = stream.peek(HEAD_BYTES)
    if len(head) < 10 and stream.file and is_compressed(source.path):
        raise damaged(source, "compressed", "it ends before its header does")
    if kind is None and 0 in head and not (source.settings.encoding or encoding_of(head)):
        return iter([one_row(source, (1, Skipped(source.name, "not text")))])
    stream = as_utf8(stream, source)
    head = stream.peek(HEAD_BYTES)
    if kind is None or (kind == "text" and not source.settings.format):
        kind = _sniff(head, source)
    elif kind == "xml" and not source.settings.format and not nitf.STORY.search(head):
        kind = _sniff_markup(head) or kind
    if kind == "proquest":
        raise source.error(
            None,
            "this is a ProQuest download of several articles, which is not read. "
            "Export them as a table with a column for the full text.",
            "If it is one article of prose, pass --format text.",
        )
    if kind == "text":
        return read_text(stream, source)
    if not head.strip() and len(head) < HEAD_BYTES:
        return iter([one_row(source, (1, Skipped(source.name, "empty")))])
    if kind in _READERS:
        return _READERS[kind](stream, source)
    if kind in _LINE_READERS:
        return _LINE_READERS[kind](numbered_lines(stream, source), source)
    if is_json_lines(head, promised=kind == "jsonl"):
        return read_json_lines(stream, source)
    return read_json(stream, source)


def _sniff(head: bytes, source: Source) -> str:
    """A .txt may be an export, which must not pass for one long article."""
    if re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', head) or ASSIGNMENT.match(head):
        return "json"
    if header_delimiter(head, source):
        return "csv"
    return _sniff_markup(head) or downloads.database_of(head.decode(errors="replace")) or "text"


def _sniff_markup(head: bytes) -> str | None:
    root = trees.root_name(head)
    if root == "html" or root in _XML_ROOTS:
        return "html" if root == "html" else "xml"
    is_xml = root and re.search(rb"<(\?xml|nitf|NewsML)\b", head)
    return tagged.tagging_of(head.decode(errors="replace")) or ("xml" if is_xml else None)
