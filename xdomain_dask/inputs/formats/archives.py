"""The members of tar and zip archives, one after another."""

from __future__ import annotations

import stat
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from xdomain_dask.inputs.formats.base import Format, Member
from xdomain_dask.inputs.source import Source
from xdomain_dask.inputs.streams import (
    HEAD_BYTES,
    Stream,
    random_access,
    reporting_damage,
    unpacked,
)
from xdomain_dask.inputs.values import printable

# The first member of a zip archive that is an Office file starts with one of these.
OFFICE_PARTS = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/", b"word/")
# tarfile reads a long name's header into memory, whatever size a damaged archive states for it.
_LARGEST_HEADER = 1 << 20


def read_zip(stream: Stream, source: Source) -> Iterator[Member]:
    """The files in a zip archive, in the order of their names."""
    with random_access(stream) as file, open_zip(file, source, "zip") as archive:
        for info in sorted(archive.infolist(), key=lambda info: info.filename):
            name = _member_name(info.filename.replace("\\", "/"))
            member = source.member(name)
            if info.flag_bits & 1:
                raise member.error(None, "cannot unpack it: it has a password. Unzip it first.")
            if stat.S_ISLNK(info.external_attr >> 16):
                yield Member(name, 0, None)
            elif name and not name.endswith("/"):
                with reporting_damage(source, "zip"):
                    try:
                        content = archive.open(info)
                    except NotImplementedError as error:
                        raise member.error(None, f"cannot unpack it: {error}. Unzip it.") from None
                with content:
                    yield Member(
                        name, info.file_size, unpacked(content, "zip", member, is_counted=False)
                    )


def open_zip(file: IO[bytes], source: Source, kind: str) -> zipfile.ZipFile:
    """A zip archive or an Office file, which is whole and within the limit on unpacking."""
    with reporting_damage(source, kind):
        archive = zipfile.ZipFile(file)
    # zipfile never compares the two, so a garbled length in its directory would hide members.
    file.seek(max(0, file.seek(0, 2) - 22 - len(archive.comment)))
    end, listed = file.read(22), len(archive.infolist())
    promised = int.from_bytes(end[10:12], "little")
    if end.startswith(b"PK\x05\x06") and promised not in (0xFFFF, listed % 0x10000):
        raise source.damaged(kind, f"it lists {listed:,} of its {promised:,} members")
    source.count_unpacked(sum(info.file_size for info in archive.infolist()), is_declared=True)
    return archive


class _StrictHeader(tarfile.TarInfo):
    """``tarfile`` takes a cut or garbled header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Any:
        try:
            header = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                archive.has_ended = True
            elif not (archive.has_ended and isinstance(error, tarfile.EmptyHeaderError)):  # type: ignore[attr-defined]
                raise tarfile.ReadError(error) from None
            raise
        archive.has_ended = False
        return header

    def _proc_member(self, archive: Any) -> Any:
        if self.type in b"LKxXg" and not 0 <= self.size <= _LARGEST_HEADER:
            raise tarfile.ReadError("a member's header is far too large")
        return super()._proc_member(archive)  # type: ignore[misc]


class _StrictTar(tarfile.TarFile):
    tarinfo = _StrictHeader
    has_ended = False


def read_tar(stream: Stream, source: Source) -> Iterator[Member]:
    """The files in a tar archive, as stored."""
    options: dict[str, Any] = {"bufsize": HEAD_BYTES, "encoding": "utf-8", "errors": "replace"}
    try:
        # Reading past the end checks the compression's checksum, and finds archives joined by cat.
        archive: Any = _StrictTar.open(fileobj=stream, mode="r|", ignore_zeros=True, **options)
        while header := archive.next():
            archive.members.clear()
            if header.isfile() and not header.issparse():
                content = unpacked(archive.extractfile(header), "tar", source, is_counted=False)
                yield Member(_member_name(header.name), header.size, content)
            elif not header.isdir():
                yield Member(_member_name(header.name), 0, None)
    except (tarfile.TarError, RecursionError) as error:
        raise source.damaged("tar", error) from error


def _member_name(name: str) -> str:
    return printable(name.removeprefix("./").lstrip("/"))


def is_zip(head: bytes, source: Source) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_tar(head: bytes, source: Source) -> bool:
    return head.startswith(b"ustar", 257) and 0 in head[:257]


ZIP = Format("zip", ("zip",), read_zip, is_zip, is_binary=True, is_packed=True)
TAR = Format("tar", ("tar",), read_tar, _is_tar, is_binary=True)
PACKED_TAR = replace(TAR, name="tgz", endings=("tbz", "tbz2", "txz", "tzst"), is_packed=True)
ENDINGS = ("zip", "tar", "tgz", *PACKED_TAR.endings)
