"""Whole objects under one URL: retries, atomic writes and errors that name the remedy."""

from __future__ import annotations

import errno
import os
import socket
import ssl
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Protocol, TypeVar

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from xdomain_dask.errors import StoreError, XDomainError
from xdomain_dask.urls import EXTRAS, absolute, filesystem, protocol_of, redact

T = TypeVar("T")
R = TypeVar("R")

RETRY_PAUSES = (0.2, 1.0, 3.0, 8.0)
PARALLEL_REQUESTS = 16
_ABSENT = FileNotFoundError, NotADirectoryError, IsADirectoryError
_NO_SERVER = ConnectionRefusedError, socket.gaierror, ssl.SSLCertVerificationError
# By name, since the libraries of the three clouds are optional.
_NO_CREDENTIALS = {
    "PermissionError",
    "NoCredentialsError",
    "PartialCredentialsError",
    "CredentialRetrievalError",
    "DefaultCredentialsError",
    "RefreshError",
    "ClientAuthenticationError",
}
_DISK = LocalFileSystem()
# The stores that have answered this process. Only these are waited for when they stop.
_reached: set[str] = set()


@dataclass(frozen=True)
class Objects:
    """The objects below ``url``. Cheap to pickle, and its ``repr`` shows no credential."""

    url: str
    storage_options: Mapping[str, Any] | None = field(default=None, compare=False)

    @classmethod
    def at(
        cls, url: str | os.PathLike[str], storage_options: Mapping[str, Any] | None = None
    ) -> Objects:
        return cls(absolute(url).rstrip("/"), storage_options)

    def __repr__(self) -> str:
        return redact(self.url)

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @property
    def is_on_web(self) -> bool:
        return protocol_of(self.url) in ("http", "https")

    def name(self, path: str) -> str:
        """How a message refers to an object."""
        return f"{self}/{path}".rstrip("/")

    def get(self, path: str) -> bytes | None:
        """An object's bytes, or None if it is absent."""
        try:
            return self._call("read", path, lambda fs, full: fs.cat_file(full))
        except _ABSENT:
            return None

    def get_range(self, path: str, start: int, stop: int) -> bytes | None:
        """Bytes ``start:stop`` of an object, or None if it is absent.

        A server that ignores ranges sends the whole object, which shows in the length.
        """
        try:
            return self._call(
                "read", path, lambda fs, full: fs.cat_file(full, start=start, end=stop)
            )
        except _ABSENT:
            return None

    def create(self, path: str, data: bytes) -> bool:
        """Write an object unless it exists. Of several who try at once, one gets True.

        A store without conditional writes only looks first, or not at all.
        """
        write = _create_file if self.is_local else _create_object
        try:
            self._write(path, data, write)
        except FileExistsError:
            return self.get(path) == data  # A retry may have met its own first attempt.
        return True

    def put(self, path: str, data: bytes) -> None:
        """Write an object, so that a reader sees all of it or none."""
        self._write(path, data, _put_file if self.is_local else _put_object)

    def _write(self, path: str, data: bytes, write: Callable[[Any, str, bytes], None]) -> None:
        if self.is_on_web:
            raise StoreError(
                f"Cannot write to {self}: a web server is read-only. "
                "Build in a folder or a bucket, then copy the study to the server."
            )
        try:
            self._call("write", path, lambda fs, full: write(fs, full, data))
        except _ABSENT as error:
            raise StoreError(
                f"Cannot write {self.name(path)}: {redact(str(error), self.url)}. "
                "Check that the bucket exists and that the path is a folder."
            ) from None

    def find(self, folder: str = "") -> list[str]:
        """Every object below ``folder``, by its path from the root. Only builds list objects."""
        _, root = self._filesystem()
        names = self._listing(folder, lambda fs, full: fs.find(full))
        return [name.removeprefix(root).lstrip("/") for name in names]

    def children(self, folder: str = "") -> list[str]:
        """The names directly inside ``folder``."""
        names = self._listing(folder, lambda fs, full: fs.ls(full, detail=False))
        return sorted(name.rstrip("/").rsplit("/", 1)[-1] for name in names)

    def delete(self, path: str) -> None:
        """Remove an object, or a folder with all that it holds."""
        with suppress(FileNotFoundError):
            self._call("delete", path, lambda fs, full: fs.rm(full, recursive=True))

    def delete_each(self, paths: list[str], *, tidy: bool = False) -> None:
        """Remove objects, in one request if the store can.

        ``tidy`` also removes the folders that this empties, so no task may be writing to them.
        """

        def remove(fs: AbstractFileSystem, root: str) -> None:
            if self.is_local:
                _remove_files(root, paths, tidy)
            else:
                fs.rm([f"{root}/{path}" for path in paths])

        if paths:
            with suppress(FileNotFoundError):
                self._call("delete from", "", remove)

    def each(self, action: Callable[[T], R], items: list[T]) -> list[R]:
        """Apply ``action`` to every item, overlapping the round trips to a remote store."""
        if self.is_local or len(items) < 2:
            return [action(item) for item in items]
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return list(pool.map(action, items))

    def _listing(self, folder: str, action: Callable[[Any, str], list[str]]) -> list[str]:
        try:
            return self._call("list", folder, action)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _call(self, verb: str, path: str, action: Callable[[AbstractFileSystem, str], T]) -> T:
        pauses = iter(() if self.is_local else RETRY_PAUSES)
        while True:
            try:
                fs, root = self._filesystem()
                result = action(fs, f"{root}/{path}".rstrip("/"))
                _reached.add(self.url)
                return result
            except (XDomainError, FileExistsError, *_ABSENT):
                raise
            except Exception as error:  # Each backend has exception types of its own.
                remedy = self._remedy_if_lasting(error)
                pause = None if remedy else next(pauses, None)
                if pause is None:
                    said = redact(str(error), self.url).replace(":\n", ": ").partition("\n")[0]
                    cause = said.rstrip(".") or type(error).__name__
                    remedy = remedy or "Check that the store is reachable, then try again."
                    raise StoreError(
                        f"Cannot {verb} {self.name(path)}: {cause}. {remedy}"
                    ) from None
                time.sleep(pause)

    def _filesystem(self) -> tuple[AbstractFileSystem, str]:
        if self.is_local:  # Parsing the path anew would cost more than most reads.
            return _DISK, self.url
        options = dict(self.storage_options or {})
        if EXTRAS.get(protocol_of(self.url)) == "s3":
            # We retry ourselves, and botocore's five attempts would multiply ours.
            config = options.get("config_kwargs", {})
            options["config_kwargs"] = {"retries": {"total_max_attempts": 1}, **config}
        return filesystem(self.url, options)

    def _remedy_if_lasting(self, error: Exception) -> str | None:
        """What the user can do about an error that another attempt would not cure."""
        causes = list(_causes(error))
        if self.url not in _reached and any(isinstance(each, _NO_SERVER) for each in causes):
            return "Check the address or the endpoint, and that its server is running."
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return "Free some space, then run the same command again: finished parts are kept."
        if isinstance(error, NotImplementedError):
            return f"{protocol_of(self.url)}:// stores are read-only: build elsewhere and copy."
        if getattr(error, "status", None) in (401, 403):
            return "Check the address, and that the server lets you read it."
        if isinstance(error, TypeError) or type(error) is ValueError:
            return "Check the storage options."
        if isinstance(error, PermissionError) and self.is_local:
            return "Check the folder's permissions."
        names = {kind.__name__ for each in causes for kind in type(each).__mro__}
        if names & _NO_CREDENTIALS or getattr(error, "code", None) in (401, 403):
            return "Check the credentials, or pass the storage option anon=true if it is public."
        return None


class CheckedFolder(Protocol):
    """What the readers of arrays and tables need of an artifact."""

    @property
    def objects(self) -> Objects: ...
    @property
    def listed(self) -> dict[str, list[Any]]: ...
    def whole(self, path: str) -> bytes: ...
    def byte_range(self, path: str, start: int, stop: int) -> bytes: ...
    def damage(self, path: str, fault: str) -> StoreError: ...


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _put_file(_: AbstractFileSystem, path: str, data: bytes) -> None:
    # An object store's PUT is atomic by itself; a folder needs this to behave alike.
    _make_folder_for(path)
    partial = f"{path}.{uuid.uuid4().hex[:8]}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(data)
        for pause in RETRY_PAUSES if os.name == "nt" else ():
            # Windows refuses to replace a file while another process is reading it.
            with suppress(PermissionError):
                return os.replace(partial, path)
            time.sleep(pause)
        return os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)


def _put_object(fs: AbstractFileSystem, path: str, data: bytes) -> None:
    fs.pipe_file(path, data)


def _create_file(_: AbstractFileSystem, path: str, data: bytes) -> None:
    _make_folder_for(path)
    with open(path, "xb") as file:
        file.write(data)


def _create_object(fs: AbstractFileSystem, path: str, data: bytes) -> None:
    try:
        fs.pipe_file(path, data, mode="create")
    except OSError as error:
        if fs.exists(path):  # Servers word a failed condition in many ways.
            raise FileExistsError(path) from None
        if error.errno != errno.ENOSYS:
            raise
        fs.pipe_file(path, data)


def _make_folder_for(path: str) -> None:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    except FileExistsError as error:
        raise NotADirectoryError(f"{error.filename} is a file") from None


def _remove_files(root: str, paths: list[str], tidy: bool) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(f"{root}/{path}")
    folders = {folder for path in paths for folder in PurePosixPath(path).parents[:-1] if tidy}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            os.rmdir(f"{root}/{folder}")
