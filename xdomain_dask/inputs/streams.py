"""Bytes from anywhere: open a URL, and undo its compression."""

from __future__ import annotations

import bz2
import io
import lzma
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from isal import igzip

from xdomain_dask import urls
from xdomain_dask.errors import InputError, XDomainError
from xdomain_dask.inputs.sources import Source

HEAD_BYTES = 1 << 16
_READ_BYTES = 1 << 20
# Small files can have any ratio: a tar is mostly padding.
_ALWAYS_ALLOWED_BYTES = 32_000_000
# xopen's test takes pzstd's files for plain text, and a text that starts with BZh for bzip2.
_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


class Stream(io.RawIOBase):
    """Bytes read once from start to end, with a look ahead.

    ``file`` is the seekable file underneath, if the bytes are exactly its own.
    """

    def __init__(self, read: Callable[[int], bytes], file: IO[bytes] | None = None) -> None:
        self._read = read
        self._ahead = b""
        self.file = file

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        """The next ``size`` bytes, fewer only at the end, without consuming them."""
        while len(self._ahead) < size and (more := self._read(max(size - len(self._ahead), 512))):
            self._ahead += more
        return self._ahead[:size]

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(_READ_BYTES), b""))
        if not self._ahead:
            return self._read(size) if size else b""
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def take(self, size: int) -> bytes:
        """The next ``size`` bytes, fewer only at the end."""
        parts = []
        while size and (data := self.read(min(size, _READ_BYTES))):
            parts.append(data)
            size -= len(data)
        return b"".join(parts)


def from_bytes(data: bytes) -> Stream:
    file = io.BytesIO(data)
    return Stream(file.read, file)


def from_chunks(chunks: Iterator[bytes]) -> Stream:
    filled, pending = filter(None, chunks), b""

    def read(size: int) -> bytes:
        nonlocal pending
        pending = pending or next(filled, b"")
        data, pending = pending[:size], pending[size:]
        return data

    return Stream(read)


def is_packed_in_transit(info: Mapping[str, Any]) -> bool:
    """Cloud Storage serves such an object unpacked, whole, and lists only its packed size."""
    return bool(info.get("contentEncoding") == "gzip")


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


@contextmanager
def reporting_failures(name: str) -> Iterator[None]:
    """Name the file in whatever its filesystem raises; each has exceptions of its own."""
    try:
        yield
    except (XDomainError, MemoryError):
        raise
    except Exception as error:
        # fsspec reports every failed web request as a missing file.
        cause = (isinstance(error, FileNotFoundError) and error.__cause__) or error
        missing = isinstance(cause, FileNotFoundError)
        why = "there is no such file" if missing else urls.redact(str(cause) or repr(cause))
        # The original exception may quote a signed URL.
        raise InputError(
            f"Cannot read {name}: {why.rstrip('.')}. Check the path and your access."
        ) from None


@contextmanager
def open_stream(
    url: str, name: str, storage_options: Mapping[str, Any] | None, *, start: int = 0
) -> Iterator[Stream]:
    """The bytes at ``url`` from ``start`` on, as they are stored."""
    with ExitStack() as stack:
        with reporting_failures(name):
            file = stack.enter_context(_open(url, storage_options))
            if start:
                file.seek(start)

        def read(size: int) -> bytes:
            try:
                return file.read(size)
            except Exception:
                with reporting_failures(name):
                    raise

        yield Stream(read, None if is_http(url) else file)


@contextmanager
def _open(url: str, storage_options: Mapping[str, Any] | None) -> Iterator[IO[bytes]]:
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
    """A seekable file, for formats whose index is at the end; a temporary copy if need be."""
    if stream.file is not None:
        stream.file.seek(0)
        yield stream.file
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy, _READ_BYTES)
        copy.seek(0)
        yield copy


class Allowance:
    """How far one file may unpack, over all the layers inside it. Read it through ``stream``."""

    def __init__(self, source: Source, stored: Stream) -> None:
        self._source = source
        self._stored = stored
        self._fetched = self._unpacked = 0
        self.stream = Stream(self._fetch, stored.file)

    def spend(self, size: int) -> None:
        """Count unpacked bytes against the bytes read so far, so that a bomb is refused early."""
        self._unpacked += size
        ratio = self._source.settings.max_decompression_ratio
        if self._unpacked > max(_ALWAYS_ALLOWED_BYTES, ratio * self._fetched):
            raise self._source.error(
                None,
                f"it unpacks to more than {ratio} times its size, which text does not.",
                "If you trust the file, raise --max-decompression-ratio.",
                "If you trust the file, unpack it first.",
            )

    def spend_declared(self, size: int) -> None:
        """Count a size that the file's index declares, against the whole file."""
        if file := self._stored.file:
            position = file.tell()
            self._fetched = max(self._fetched, file.seek(0, io.SEEK_END))
            file.seek(position)
        self.spend(size)

    def _fetch(self, size: int) -> bytes:
        data = self._stored.read(size)
        self._fetched += len(data)
        return data


def damaged(source: Source, kind: str, why: object) -> InputError:
    return source.error(
        None, f"this {kind} file is truncated or damaged ({why}). Copy or download it again."
    )


def unpacking(file: Any, kind: str, source: Source, allowance: Allowance | None) -> Stream:
    """Read from a decompressor, within any allowance and with errors that name the file."""

    def read(size: int) -> bytes:
        try:
            data = file.read(size)
        except (XDomainError, MemoryError):
            raise
        except Exception as error:  # each codec has its own
            raise damaged(source, kind, error) from error
        if allowance:
            allowance.spend(len(data))
        return data

    return Stream(read)


def compression_of(head: bytes) -> str | None:
    """The compression that the first bytes show. Names lie: browsers unpack and keep ``.gz``."""
    found = _COMPRESSION.match(head)
    return found.lastgroup if found else None


def decompressed(stream: Stream, source: Source, allowance: Allowance) -> Stream:
    """``stream`` without its compression, of which a web server may have added a second layer."""
    for _ in range(2):
        if kind := compression_of(stream.peek(10)):
            stream = unpacking(_decompressor(kind, stream), kind, source, allowance)
    return stream


def _decompressor(kind: str, stream: Any) -> Any:
    if kind == "gzip":
        return igzip.IGzipFile(fileobj=stream, mode="rb")
    if kind == "bzip2":
        return bz2.BZ2File(stream)
    if kind == "xz":
        return lzma.LZMAFile(stream)
    from backports import zstd

    # Large public dumps are written with --long=31.
    return zstd.ZstdFile(stream, options={zstd.DecompressionParameter.window_log_max: 31})
