"""Reading an artifact: one stage's finished output for one domain, bridge or input unit."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from xdomain_dask.errors import DamagedStoreError, UnknownNameError
from xdomain_dask.store.arrays import METADATA, StoredArray, StoredSparse
from xdomain_dask.store.checksums import Json, checksum
from xdomain_dask.store.objects import Objects

MANIFEST = "manifest.json"


def fault_in(data: bytes | None, size: int | None, expected: str) -> str | None:
    """What is wrong with an object's bytes, if anything."""
    if data is None:
        return "is missing"
    if size is not None and len(data) != size:
        return f"has {len(data):,} bytes instead of {size:,}"
    return None if checksum(data) == expected else "fails its checksum"


def objects_in(parts: dict[str, Json]) -> dict[str, list[Any]]:
    """Path → [size, checksum] for all the objects in the parts' receipts."""
    return {path: entry for part in parts.values() for path, entry in part["objects"].items()}


@dataclass(frozen=True)
class Artifact:
    """A folder whose every read is checked against its manifest.

    ``checksum`` is the manifest's, so it stands for the whole content: whatever is built on an
    artifact records it, and goes stale when it changes. Only the reference is pickled.
    """

    objects: Objects
    folder: str
    checksum: str
    # Receipts that stand in for the manifest while the artifact is still being built.
    receipts: dict[str, Json] | None = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Artifact, (self.objects, self.folder, self.checksum, self.receipts)

    @cached_property
    def manifest(self) -> Json:
        if self.receipts is not None:
            return {"info": {}, "parts": self.receipts}
        return json.loads(self._checked(MANIFEST, None, self.checksum))

    @cached_property
    def listed(self) -> dict[str, list[Any]]:
        return objects_in(self.manifest["parts"])

    @property
    def info(self) -> Json:
        """The figures that the stage recorded."""
        return self.manifest["info"]

    def part_info(self, name: str) -> Json:
        """The figures that one part's task recorded."""
        return self.manifest["parts"][name]["info"]

    def array(self, name: str) -> StoredArray:
        return StoredArray(self._fetch, name)

    def sparse(self, name: str) -> StoredSparse:
        return StoredSparse(self._fetch, name)

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        (data,) = self._fetch([f"{name}.parquet"])
        return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)

    def url(self, name: str) -> str:
        """Where other tools find an array."""
        arrays = [path.removesuffix(f"/{METADATA}") for path in self.listed if METADATA in path]
        if name not in arrays:
            raise UnknownNameError(f"There is no array {name!r}. Choose from {', '.join(arrays)}.")
        return f"{self.objects.url}/{self.folder}/{name}"

    def _fetch(self, paths: Sequence[str]) -> list[bytes]:
        listed = self.listed
        return self.objects.each(lambda path: self._checked(path, *listed[path]), list(paths))

    def _checked(self, path: str, size: int | None, expected: str) -> bytes:
        path = f"{self.folder}/{path}"
        data = self.objects.get(path)
        fault = fault_in(data, size, expected)
        if data is None or fault:
            raise DamagedStoreError(
                f"{self.objects.name(path)} {fault}. Run the study's build command again to "
                "repair it. If the study was rebuilt since you opened it, open it again."
            )
        return data
