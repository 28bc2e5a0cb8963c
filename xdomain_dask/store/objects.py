"""Whole objects under one URL: retries, atomic writes and errors that name the remedy."""

from __future__ import annotations

import errno
import os
import re
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fsspec import AbstractFileSystem

from xdomain_dask.errors import StoreError, XDomainError
from xdomain_dask.urls import absolute, filesystem, protocol_of, redact

T = TypeVar("T")
R = TypeVar("R")

RETRY_PAUSES = (0.2, 1.0, 3.0)
PARALLEL_REQUESTS = 16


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

    def name(self, path: str) -> str:
        """How a message refers to an object."""
        return f"{self}/{path}".rstrip("/")

    def get(self, path: str) -> bytes | None:
        """An object's bytes, or None if it is absent."""
        try:
            return self._call("read", path, lambda fs, full: fs.cat_file(full))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def put(self, path: str, data: bytes) -> None:
        """Write an object, so that a reader sees all of it or none."""
        if protocol_of(self.url) in ("http", "https"):
            raise StoreError(
                f"Cannot write to {self}: a web server is read-only. "
                "Build in a folder or a bucket, then copy the study to the server."
            )
        write = _put_file if self.is_local else lambda fs, full, data: fs.pipe_file(full, data)
        try:
            self._call("write", path, lambda fs, full: write(fs, full, data))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
            raise StoreError(
                f"Cannot write {self.name(path)}: {redact(str(error))}. "
                "Check that the bucket exists and that the path is a folder."
            ) from error

    def find(self, folder: str = "") -> list[str]:
        """Every object below ``folder``, by its path from the root. Only builds list objects."""
        _, root = filesystem(self.url, self.storage_options)
        found = self._listing(folder, lambda fs, full: fs.find(full))
        return [name.removeprefix(root).lstrip("/") for name in found]

    def children(self, folder: str = "") -> list[str]:
        """The names directly inside ``folder``."""
        found = self._listing(folder, lambda fs, full: fs.ls(full, detail=False))
        return sorted(name.rstrip("/").rsplit("/", 1)[-1] for name in found)

    def delete(self, path: str) -> None:
        """Remove an object, or a folder with all that it holds."""
        with suppress(FileNotFoundError):
            self._call("delete", path, _remove)

    def each(self, action: Callable[[T], R], items: list[T]) -> list[R]:
        """Apply ``action`` to every item, overlapping the round trips to a remote store."""
        if self.is_local or len(items) < 2:
            return [action(item) for item in items]
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return list(pool.map(action, items))

    def _listing(self, folder: str, action: Callable[[Any, str], list[str]]) -> list[str]:
        try:
            return self._call("list", folder, action)
        except FileNotFoundError:
            return []

    def _call(self, verb: str, path: str, action: Callable[[AbstractFileSystem, str], T]) -> T:
        pauses = iter(() if self.is_local else RETRY_PAUSES)
        while True:
            try:
                fs, root = filesystem(self.url, self.storage_options)
                return action(fs, f"{root}/{path}".rstrip("/"))
            except (XDomainError, FileNotFoundError, NotADirectoryError, IsADirectoryError):
                raise
            except Exception as error:  # Each backend has exception types of its own.
                remedy = self._remedy_if_lasting(error)
                pause = None if remedy else next(pauses, None)
                if pause is None:
                    cause = (
                        redact(str(error)).partition("\n")[0].rstrip(".") or type(error).__name__
                    )
                    remedy = remedy or "Check that the store is reachable, then try again."
                    raise StoreError(
                        f"Cannot {verb} {self.name(path)}: {cause}. {remedy}"
                    ) from None
                time.sleep(pause)

    def _remedy_if_lasting(self, error: Exception) -> str | None:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return "Free some space, then run the same command again: finished parts are kept."
        if isinstance(error, NotImplementedError):
            return f"{protocol_of(self.url)}:// stores are read-only: build elsewhere and copy."
        if getattr(error, "status", None) in (401, 403):
            return "Check the address, and that the server lets you read it."
        if isinstance(error, TypeError) or "Invalid endpoint" in str(error):
            return "Check the storage options."
        if isinstance(error, PermissionError) and self.is_local:
            return "Check the folder's permissions."
        if isinstance(error, PermissionError) or re.search(
            "(?i)credentials|authenticate", str(error)
        ):
            return "Check the credentials, or pass the storage option anon=true if it is public."
        return None


def _put_file(_: AbstractFileSystem, path: str, data: bytes) -> None:
    # An object store's PUT is atomic by itself; a folder needs this to behave alike.
    os.makedirs(os.path.dirname(path), exist_ok=True)
    partial = f"{path}.{uuid.uuid4().hex[:8]}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(data)
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)


def _remove(fs: AbstractFileSystem, path: str) -> None:
    fs.rm(path, recursive=True)
