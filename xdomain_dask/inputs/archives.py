"""The members of tar and zip archives, one after another."""

from __future__ import annotations

import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.fields import listed
from xdomain_dask.inputs.kinds import why_skipped
from xdomain_dask.inputs.sources import Source, printable
from xdomain_dask.inputs.streams import Allowance, Stream, damaged, random_access, unpacking

_READ_BYTES = 1 << 16
_LARGEST_HEADER = 1 << 20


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
    raise source.error(None, f"{quoted(names[0])} is only a link. Give the file itself.")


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


class _StrictHeader(tarfile.TarInfo):
    """``tarfile`` takes a cut or garbled header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Any:
        try:
            header = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                archive.has_ended = True
            elif str(error) != "empty header" or not archive.has_ended:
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


def tar_members(stream: Stream, source: Source) -> Iterator[Member]:
    """The files in a tar archive, as stored."""
    options: dict[str, Any] = {"bufsize": _READ_BYTES, "encoding": "utf-8", "errors": "replace"}
    try:
        # Reading past the end checks the compression's checksum, and finds archives joined by cat.
        archive: Any = _StrictTar.open(fileobj=stream, mode="r|", ignore_zeros=True, **options)
        while header := archive.next():
            archive.members.clear()
            if header.isfile() and not header.issparse():
                content = unpacking(archive.extractfile(header), "tar", source, None)
                yield Member(_member_name(header.name), header.size, content)
            elif not header.isdir():
                yield Member(_member_name(header.name), 0, None)
    except (tarfile.TarError, RecursionError) as error:
        raise damaged(source, "tar", error) from error


def _member_name(name: str) -> str:
    return printable(name.removeprefix("./").lstrip("/"))
