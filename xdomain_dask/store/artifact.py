"""Reading an artifact: one stage's finished output for one domain, bridge or input unit."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from xdomain_dask.errors import DamagedStoreError, UnknownNameError, quoted
from xdomain_dask.store.array_layout import METADATA, Layout
from xdomain_dask.store.arrays import StoredArray, StoredSparse
from xdomain_dask.store.cache import SharedCache
from xdomain_dask.store.checksums import Json, checksum
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.tables import GroupedTable, decode_table

MANIFEST = "manifest.json"
PLAN = "plan.json"
# Remote objects that a worker has read or written, since its next task often wants the same.
# Until a task turns it on, it keeps nothing.
WORKER_CACHE_BYTES = 128 << 20
worker_cache = SharedCache(WORKER_CACHE_BYTES, enabled=False)
# Objects from a server that ignores ranges, so that it sends each only once.
_sent_whole = SharedCache(256 << 20)
# Objects and their ends that came in a bundle, by store, checksum and first byte.
bundled = SharedCache(128 << 20)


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

    @classmethod
    def with_manifest(cls, objects: Objects, folder: str, data: bytes) -> Artifact:
        """The artifact whose manifest is ``data``, which then need not be fetched again."""
        artifact = cls(objects, folder, checksum(data))
        vars(artifact)["manifest"] = json.loads(data)
        return artifact

    def __reduce__(self) -> tuple[Any, ...]:
        return Artifact, (self.objects, self.folder, self.checksum, self.receipts)

    @cached_property
    def manifest(self) -> Json:
        if self.receipts is not None:
            return {"info": {}, "parts": self.receipts}
        return json.loads(self.manifest_bytes())

    def manifest_bytes(self) -> bytes:
        return self._checked(MANIFEST, None, self.checksum)

    @cached_property
    def listed(self) -> dict[str, list[Any]]:
        return objects_in(self.manifest["parts"])

    @property
    def info(self) -> Json:
        """The figures that the stage recorded."""
        return self.manifest["info"]

    @property
    def plan(self) -> Json:
        """All that the artifact was built from."""
        return json.loads(self.whole(PLAN))

    def part_info(self, name: str) -> Json:
        """The figures that one part's task recorded."""
        return self.manifest["parts"][name]["info"]

    def array(self, name: str) -> StoredArray:
        noted = self._layouts.get(name)
        layout = Layout(*noted) if noted else Layout.parse(self.whole(f"{name}/{METADATA}"))
        return StoredArray(self, name, layout)

    def sparse(self, name: str) -> StoredSparse:
        return StoredSparse(*(self.array(f"{name}/{n}") for n in ("indptr", "indices", "data")))

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        return decode_table(self.whole(f"{name}.parquet"), columns)

    def grouped_table(self, name: str) -> GroupedTable:
        return GroupedTable(self, path := f"{name}.parquet", self._layouts.get(path))

    def url(self, name: str) -> str:
        """Where other tools find an array."""
        arrays = [path.removesuffix(f"/{METADATA}") for path in self.listed if METADATA in path]
        if name not in arrays:
            raise UnknownNameError(
                f"There is no array {quoted(name)}. Choose from {', '.join(arrays)}."
            )
        return f"{self.objects.url}/{self.folder}/{name}"

    def whole(self, path: str) -> bytes:
        return self._checked(path, *self.listed[path])

    def byte_range(self, path: str, start: int, stop: int) -> bytes:
        """Part of an object, which the caller checks."""
        size, expected = self.listed[path]
        key = self.objects.url, expected
        if stop == size and (end := bundled.get((*key, start))):
            return end
        data = worker_cache.get(key) or _sent_whole.get(key) or bundled.get((*key, 0))
        if data is None:
            data = self.objects.get_range(f"{self.folder}/{path}", start, stop)
            if data is not None and len(data) == stop - start:
                return data
            # The server ignores ranges, or the object is damaged and reading it all says how.
            if fault_in(data, size, expected):
                data = self.whole(path)
            assert data is not None
            _sent_whole.put(key, data)
        return data[start:stop]

    def damage(self, path: str, fault: str) -> DamagedStoreError:
        return DamagedStoreError(
            f"{self.objects.name(f'{self.folder}/{path}')} {fault}. Run the study's build command "
            "again to repair it. If the study was rebuilt since you opened it, open it again."
        )

    @cached_property
    def _layouts(self) -> Json:
        """Arrays' layouts and tables' row groups, noted here to save a request each."""
        parts = self.manifest["parts"].values()
        return {name: note for part in parts for name, note in part.get("layouts", {}).items()}

    def _checked(self, path: str, size: int | None, expected: str) -> bytes:
        key = self.objects.url, expected
        if (data := worker_cache.get(key) or bundled.get((*key, 0))) is None:
            data = self.objects.get(f"{self.folder}/{path}")
            if (fault := fault_in(data, size, expected)) or data is None:
                raise self.damage(path, str(fault))
            keep_for_next_task(self.objects, expected, data)
        return data


def keep_for_next_task(objects: Objects, data_checksum: str, data: bytes) -> None:
    if not objects.is_local:
        worker_cache.put((objects.url, data_checksum), data)
