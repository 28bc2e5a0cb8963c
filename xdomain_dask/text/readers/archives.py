"""The members of tar and zip archives, one after another."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from xdomain_dask.text.readers.fields import listed
from xdomain_dask.text.readers.kinds import why_skipped
from xdomain_dask.text.readers.sources import Source, printable
from xdomain_dask.text.readers.streams import Allowance, Stream, damaged, random_access, unpacking

_BLOCK = 512
_READ_BYTES = 1 << 18


class Member(NamedTuple):
    """``content`` lasts until the next member is asked for, and is None for a link."""

    name: str
    size: int
    content: Stream | None


def zip_members(stream: Stream, source: Source, allowance: Allowance) -> Iterator[Member]:
    """The files in a zip archive, by name."""
    with random_access(stream) as file, open_zip(file, source, "zip") as archive:
        allowance.spend_declared(sum(info.file_size for info in archive.infolist()))
        for info in sorted(archive.infolist(), key=lambda info: info.filename):
            name = _member_name(info.filename.replace("\\", "/"))
            if name.endswith("/") or not name:
                continue
            if info.external_attr >> 28 == 0o12:
                yield Member(name, 0, None)
                continue
            member = source.member(name)
            try:
                content = archive.open(info)
            except (RuntimeError, NotImplementedError) as error:
                why = "it has a password" if info.flag_bits & 1 else str(error)
                raise member.error(None, f"cannot unpack it: {why}. Unzip it first.") from None
            except (zipfile.BadZipFile, OSError, ValueError) as error:
                raise damaged(source, "zip", error) from error
            with content:
                yield Member(name, info.file_size, unpacking(content, "zip", member, None))


@contextmanager
def only_zip_member(stream: Stream, source: Source, allowance: Allowance) -> Iterator[Stream]:
    """The content of a zip archive that is merely one file's compression."""
    with random_access(stream) as file:
        with open_zip(file, source, "zip") as archive:
            names = [
                name for name in archive.namelist() if name[-1] != "/" and not why_skipped(name)
            ]
        if len(names) != 1:
            raise source.error(None, f"expected one file in it, found {listed(names)}. Unzip it.")
        for name, _, content in zip_members(Stream(file.read, file), source, allowance):
            if content and name == _member_name(names[0]):
                yield content
                return
    raise source.error(None, f"{names[0]} is only a link. Give the file itself.")


def open_zip(file: IO[bytes], source: Source, kind: str) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise damaged(source, kind, error) from error
    # zipfile never compares the two, so a garbled length in its directory would hide members.
    file.seek(max(0, file.seek(0, 2) - 22 - len(archive.comment)))
    end, found = file.read(22), len(archive.infolist())
    promised = int.from_bytes(end[10:12], "little")
    if end.startswith(b"PK\x05\x06") and promised not in (0xFFFF, found % 0x10000):
        raise damaged(source, kind, f"it lists {found:,} of its {promised:,} members")
    return archive


def tar_members(stream: Stream, source: Source) -> Iterator[Member]:
    """The files in a tar archive (ustar, GNU or pax), as stored.

    ``tarfile`` takes a cut or garbled header for the end of the archive, and spends several times
    as long on each member, which every stripe of a million-member archive would pay.
    """
    extended: dict[bytes, bytes] = {}
    while (header := _exactly(stream, _BLOCK, source)) != bytes(_BLOCK):
        name, size, kind = _parse_header(header, source)
        if kind in b"LxXgK":
            data = _exactly(stream, min(size, _READ_BYTES), source)
            _discard(stream, size - len(data) + -size % _BLOCK, source)
            if kind == b"L":
                extended[b"path"] = data.rstrip(b"\0")
            elif kind in b"xX":
                extended |= re.findall(rb"(?m)^\d+ (path(?==)|size(?==\d+$))=(.*)$", data)
            continue
        name, size = extended.get(b"path", name), int(extended.get(b"size", size))
        extended = {}
        content = _Slice(stream, 0 if kind in b"123456" else size, source)
        if kind != b"5" and not name.endswith(b"/"):
            shown = _member_name(name.decode(errors="replace"))
            yield Member(shown, size, Stream(content.read) if kind in b"07\0" else None)
        _discard(stream, content.left + -content.size % _BLOCK, source)
    # Reading to the end checks the compression's checksum, and finds archives joined by cat.
    while ahead := stream.peek(_READ_BYTES):
        padding = len(ahead) - len(ahead.lstrip(b"\0"))
        stream.take(padding)
        if padding < len(ahead):
            yield from tar_members(stream, source)


class _Slice:
    """The next ``size`` bytes of a stream."""

    def __init__(self, stream: Stream, size: int, source: Source) -> None:
        self._stream, self._source = stream, source
        self.size = self.left = size

    def read(self, size: int) -> bytes:
        data = _exactly(self._stream, min(size, self.left), self._source)
        self.left -= len(data)
        return data


def _parse_header(header: bytes, source: Source) -> tuple[bytes, int, bytes]:
    try:
        # The low half of Adler-32 is one more than the sum of the bytes, while that is small.
        total = sum((zlib.adler32(half) & 0xFFFF) - 1 for half in (header[:256], header[256:]))
        if _number(header[148:156]) != total - sum(header[148:156]) + 8 * ord(" "):
            raise ValueError
        size = _number(header[124:136])
    except ValueError:
        raise damaged(source, "tar", "a member's header is garbled") from None
    name = header[:100].partition(b"\0")[0]
    if header[257:263] == b"ustar\0" and header[345]:
        name = header[345:500].partition(b"\0")[0] + b"/" + name
    return name, size, header[156:157]


def _number(field: bytes) -> int:
    if field[0] == 0x80:  # GNU's form for members of 8 GiB and more
        return int.from_bytes(field[1:])
    return abs(int(field.partition(b"\0")[0].strip() or b"0", 8))


def _exactly(stream: Stream, size: int, source: Source) -> bytes:
    data = stream.take(size)
    if len(data) < size:
        raise damaged(source, "tar", "it ends too early")
    return data


def _discard(stream: Stream, size: int, source: Source) -> None:
    while size:
        size -= len(_exactly(stream, min(size, _READ_BYTES), source))


def _member_name(name: str) -> str:
    return printable(name.removeprefix("./").lstrip("/"))
