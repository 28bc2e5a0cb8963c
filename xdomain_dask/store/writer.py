"""Writing an artifact: its plan, then its parts, each followed by a receipt, then its manifest."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.array_layout import METADATA, Compression, Layout
from xdomain_dask.store.artifact import MANIFEST, PLAN, Artifact, keep_for_next_task, objects_in
from xdomain_dask.store.checksums import Json, checksum, seal, to_json, unseal
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.tables import encode_groups, encode_table
from xdomain_dask.store.verify import faults_among

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RECEIPTS = "receipts"
BYTES_PER_BATCH = 64 << 20

# From a folder and its listed objects to the paths of those that are missing or altered.
Check = Callable[[str, dict[str, list[Any]]], Collection[str]]


@dataclass
class Part:
    """What one task writes with. It notes every object, for the receipt."""

    objects: Objects
    folder: str
    name: str
    # Other tools never see a scratch part, so its arrays need no Zarr metadata.
    is_scratch: bool = False
    written: dict[str, list[Any]] = field(default_factory=dict, repr=False)
    layouts: Json = field(default_factory=dict, repr=False)

    def table(self, name: str, table: pa.Table, **parquet_options: Any) -> None:
        """Write a table as Parquet."""
        self.put({f"{name}.parquet": encode_table(table, **parquet_options)})

    def grouped_table(self, name: str, table: pa.Table, row_bytes: NDArray[np.integer]) -> None:
        """Write a table whose rows are read a few at a time."""
        data, self.layouts[f"{name}.parquet"] = encode_groups(table, row_bytes)
        self.put({f"{name}.parquet": data})

    def array(self, name: str, values: NDArray[Any], *, compression: Compression = None) -> None:
        """Write a whole Zarr array. ``compression`` is for numbers only."""
        self._array(name, values, Layout.of(values, compression), 0)

    def strings(self, name: str, values: Iterable[str]) -> None:
        """Write a Zarr array of text."""
        self.array(name, np.array(list(values), np.dtypes.StringDType()))

    def rows(
        self, name: str, values: NDArray[Any], *, start: int, total: int, chunk_rows: int
    ) -> None:
        """Write whole chunks of a Zarr array whose other rows come from other tasks."""
        self._array(name, values, Layout.in_chunks(values, total, chunk_rows), start)

    def _array(self, name: str, values: NDArray[Any], layout: Layout, start: int) -> None:
        self.layouts[name] = [list(layout.shape), *layout[1:]]
        batch = {} if start or self.is_scratch else {f"{name}/{METADATA}": layout.metadata()}
        for key, data in layout.objects(values, start):
            batch[f"{name}/{key}"] = data
            if sum(map(len, batch.values())) > BYTES_PER_BATCH:  # Encoding copies.
                self.put(batch)
                batch = {}
        self.put(batch)

    def sparse(self, name: str, matrix: csr_array) -> None:
        """Write a sparse matrix as the Zarr arrays indptr, indices and data."""
        self.array(f"{name}/indptr", matrix.indptr.astype(np.int64, copy=False))
        self.array(f"{name}/indices", matrix.indices.astype(np.int32, copy=False))
        self.array(f"{name}/data", matrix.data)

    def put(self, contents: dict[str, bytes]) -> None:
        self.objects.each(
            lambda path: self.objects.put(f"{self.folder}/{path}", contents[path]), list(contents)
        )
        for path, data in contents.items():
            self.written[path] = [len(data), digest := checksum(data)]
            keep_for_next_task(self.objects, digest, data)

    def finish(self, info: Json) -> Json:
        """Write the receipt that says this part is whole."""
        receipt = {"part": self.name, "objects": self.written, "info": info}
        receipt |= {"layouts": self.layouts} if self.layouts else {}
        self.objects.put(f"{self.folder}/{RECEIPTS}/{self.name}.json", seal(receipt))
        return receipt


def folder_for(kind: str, plan: Json) -> str:
    return f"{kind}/{checksum(to_json(plan))}"


class ArtifactWriter:
    """An artifact on its way. The plan names its folder, so an equal plan resumes or reuses it.

    Opening one checks what is already there, unless it ``is_new``. A damaged part is not done.
    """

    def __init__(
        self,
        objects: Objects,
        kind: str,
        plan: Json,
        *,
        is_new: bool = False,
        check: Check | None = None,
    ) -> None:
        self.objects = objects
        self.kind = kind
        self.folder = folder_for(kind, plan)
        self.finished: Artifact | None = None
        self.receipts: dict[str, Json] = {}
        self._plan = seal({"kind": kind, **plan})
        self._check = check or partial(faults_among, objects)
        if is_new:
            return

        data = objects.get(f"{self.folder}/{MANIFEST}")
        manifest = unseal(data)
        listed = manifest["parts"] if manifest else {}
        self.receipts = self._intact(listed)
        if data and manifest and len(self.receipts) == len(listed):
            self.finished = Artifact.with_manifest(objects, self.folder, data)
        else:
            self.receipts |= self._intact(self._stored_receipts())

    def start(self) -> None:
        """Write the plan, before any part."""
        part = self.part("plan")
        part.put({PLAN: self._plan})
        self.add({"part": part.name, "objects": part.written, "info": {}})

    def part(self, name: str, *, is_scratch: bool = False) -> Part:
        return Part(self.objects, self.folder, name, is_scratch)

    def add(self, receipt: Json) -> None:
        self.receipts[receipt["part"]] = receipt

    def so_far(self, names: Iterable[str]) -> Artifact:
        """Finished parts, for later tasks of the same artifact to read."""
        parts = {name: self.receipts[name] for name in names}
        return Artifact(self.objects, self.folder, checksum(to_json(parts)), parts)

    def discard(self, name: str) -> None:
        """Free the space of a part that no later task needs."""
        paths = [f"{RECEIPTS}/{name}.json", *self.receipts.pop(name)["objects"]]
        self.objects.delete_each([f"{self.folder}/{path}" for path in paths])

    def finish(self, info: Json, *, scratch: Iterable[str] = ()) -> Artifact:
        """Write the manifest. The ``scratch`` parts stay out of it, and are deleted."""
        left_out = set(scratch)
        parts = {name: part for name, part in self.receipts.items() if name not in left_out}
        data = seal({"info": info, "parts": parts})
        self.objects.put(f"{self.folder}/{MANIFEST}", data)
        self.finished = Artifact.with_manifest(self.objects, self.folder, data)
        self._sweep({MANIFEST, *objects_in(parts)})
        return self.finished

    def _sweep(self, wanted: set[str]) -> None:
        paths = self.objects.find(self.folder)
        inside = len(self.folder) + 1
        self.objects.delete_each([path for path in paths if path[inside:] not in wanted], tidy=True)

    def _stored_receipts(self) -> dict[str, Json]:
        paths = [p for p in self.objects.find(f"{self.folder}/{RECEIPTS}") if p.endswith(".json")]
        receipts = map(unseal, self.objects.each(self.objects.get, paths))
        return {receipt["part"]: receipt for receipt in receipts if receipt}

    def _intact(self, parts: dict[str, Json]) -> dict[str, Json]:
        faulty = set(self._check(self.folder, objects_in(parts))) if parts else set()
        return {name: part for name, part in parts.items() if faulty.isdisjoint(part["objects"])}
