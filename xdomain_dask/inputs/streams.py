"""Bytes from anywhere: open a URL, and undo its compression."""

from __future__ import annotations

import bz2
import io
import lzma
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from backports import zstd
from isal import igzip

from xdomain_dask import urls
from xdomain_dask.errors import InputError, XDomainError
from xdomain_dask.inputs.source import Source
from xdomain_dask.redaction import redact

StorageOptions = Mapping[str, Any] | None

# A file's format and encoding are judged by this many of its first bytes.
HEAD_BYTES = 1 << 16
_LARGEST_READ = 1 << 20
# xopen's test takes pzstd's files for plain text, and a text that starts with BZh for bzip2.
_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
# Large public dumps are written with zstd --long=31.
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gzip": lambda file: igzip.IGzipFile(fileobj=file, mode="rb"),
    "bzip2": bz2.BZ2File,
    "xz": lzma.LZMAFile,
    "zstd": lambda file: zstd.ZstdFile(file, options=_LONG_WINDOW),
}


class Stream(io.RawIOBase):
    """Bytes that are read once from start to end. A read is short only at the end.

    ``file`` is the seekable file underneath, if the bytes are exactly its own.
    """

    def __init__(self, read_some: Callable[[int], bytes], file: IO[bytes] | None = None) -> None:
        self._read_some = read_some
        self._buffer = bytearray()
        self.file = file

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        """The next ``size`` bytes, without consuming them."""
        while (missing := size - len(self._buffer)) > 0:
            if not (data := self._read_some(min(missing, _LARGEST_READ))):
                break
            self._buffer += data
        return bytes(memoryview(self._buffer)[:size])

    def read(self, size: int = -1) -> bytes:
        data = self.peek(sys.maxsize if size < 0 else size)
        del self._buffer[: len(data)]
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def chunks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(4 * HEAD_BYTES), b"")


def from_bytes(data: bytes) -> Stream:
    file = io.BytesIO(data)
    return Stream(file.read, file)


def from_chunks(chunks: Iterable[bytes]) -> Stream:
    filled = filter(None, chunks)
    return Stream(lambda _: next(filled, b""))


def is_packed_in_transit(info: Mapping[str, Any]) -> bool:
    """Cloud Storage serves such an object unpacked and whole, but lists its packed size."""
    return bool(info.get("contentEncoding") == "gzip")


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


@contextmanager
def reporting_failures(name: str, url: str) -> Iterator[None]:
    """Name the file in whatever its filesystem raises, since each has exceptions of its own."""
    try:
        yield
    except (XDomainError, MemoryError):
        raise
    except Exception as error:
        # fsspec reports every failed web request as a missing file.
        cause = (isinstance(error, FileNotFoundError) and error.__cause__) or error
        is_missing = isinstance(cause, FileNotFoundError)
        why = "there is no such file" if is_missing else redact(str(cause) or repr(cause), url)
        message = f"Cannot read {name}: {why.rstrip('.')}. Check the path and your access."
        raise InputError(message) from None  # The original may quote a signed URL.


@contextmanager
def reporting_damage(source: Source, kind: str) -> Iterator[None]:
    """Name the file in whatever a library raises when it cannot parse or unpack it."""
    try:
        yield
    except (XDomainError, MemoryError):
        raise
    except Exception as error:
        why = redact(str(error), source.file.url if source.file else "")
        raise source.damaged(kind, why.strip()[:100]) from None  # The original may quote a URL.


@contextmanager
def open_stream(
    url: str, source: Source, storage_options: StorageOptions, *, start: int = 0
) -> Iterator[Stream]:
    """The bytes at ``url`` from ``start`` on, as they are stored."""
    with ExitStack() as stack:
        with reporting_failures(source.name, url):
            file = stack.enter_context(_open(url, storage_options))
            if not is_http(url):
                source.byte_counts.stored = file.seek(0, io.SEEK_END)
                file.seek(start)

        def read(size: int) -> bytes:
            with reporting_failures(source.name, url):
                data = file.read(size)
            source.byte_counts.read += len(data)
            return data

        yield Stream(read, None if is_http(url) else file)


@contextmanager
def _open(url: str, storage_options: StorageOptions) -> Iterator[IO[bytes]]:
    if "://" not in url:  # fsspec would take longer than reading a short article does
        with open(url, "rb") as file:
            yield file
        return
    fs, path = urls.filesystem(url, storage_options)  # a zip:// file closes with its filesystem
    if url.startswith("memory://"):  # its readers would share one position
        yield io.BytesIO(fs.cat_file(path))
        return
    # Many web servers cannot serve a part of a file.
    with fs.open(path, "rb", block_size=0 if is_http(url) else None) as file:
        if is_http(url) or not is_packed_in_transit(getattr(file, "details", {})):
            yield file
            return
    with tempfile.TemporaryDirectory() as folder:
        # Given headers, gcsfs makes one request. Else it asks for ranges of the packed size.
        fs.get_file(path, f"{folder}/copy", headers={"Accept-Encoding": "gzip"})
        with open(f"{folder}/copy", "rb") as file:
            yield file


@contextmanager
def random_access(stream: Stream) -> Iterator[IO[bytes]]:
    """A seekable file, for formats whose index is at the end. It may be a temporary copy."""
    if stream.file is not None:
        stream.file.seek(0)
        yield stream.file
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy, _LARGEST_READ)
        copy.seek(0)
        yield copy


def unpacked(file: Any, kind: str, source: Source, *, is_counted: bool = True) -> Stream:
    """Read from a decompressor, within the limit on unpacking unless it was counted beforehand."""

    def read(size: int) -> bytes:
        with reporting_damage(source, kind):
            data = file.read(size)
        source.count_unpacked(len(data) if is_counted else 0)
        return data

    return Stream(read)


def compression_of(head: bytes) -> str | None:
    """The compression that the first bytes show. Browsers unpack a file and keep its ``.gz``."""
    match = _COMPRESSION.match(head)
    return match.lastgroup if match else None


def decompressed(stream: Stream, source: Source) -> Stream:
    """``stream`` without its compression, to which a web server may have added a second layer."""
    for _ in range(2):
        if kind := compression_of(stream.peek(10)):
            stream = unpacked(DECOMPRESSORS[kind](stream), kind, source)
    return stream
