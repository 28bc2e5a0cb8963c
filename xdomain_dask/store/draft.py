"""Writing an artifact: its plan, then its parts, each followed by a receipt, then its manifest."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from xdomain_dask.store import arrays
from xdomain_dask.store.artifact import MANIFEST, Artifact, objects_in
from xdomain_dask.store.checksums import Json, checksum, seal, to_json, unseal
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.verify import faults_among

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PLAN = "plan.json"
RECEIPTS = "receipts"


@dataclass
class Part:
    """What one task writes with. It notes every object, for the receipt."""

    objects: Objects
    folder: str
    name: str
    written: dict[str, list[Any]] = field(default_factory=dict, repr=False)

    def table(self, name: str, table: pa.Table) -> None:
        """Write a table as Parquet."""
        sink = pa.BufferOutputStream()
        pq.write_table(
            table,
            sink,
            compression="zstd",
            compression_level=1,
            use_dictionary=False,
            write_statistics=False,
        )
        self.put({f"{name}.parquet": sink.getvalue().to_pybytes()})

    def array(self, name: str, values: NDArray[Any]) -> None:
        """Write a whole Zarr array."""
        chunk_rows = arrays.rows_per_chunk(values.shape, values.dtype)
        step = 64 * chunk_rows  # Encoding copies, so a large array goes in slabs.
        for start in range(0, max(len(values), 1), step):
            slab = values[start : start + step]
            self.rows(name, slab, start=start, total=len(values), chunk_rows=chunk_rows)

    def strings(self, name: str, values: Iterable[str]) -> None:
        """Write a Zarr array of text."""
        self.array(name, np.array(list(values), np.dtypes.StringDType()))

    def rows(
        self, name: str, values: NDArray[Any], *, start: int, total: int, chunk_rows: int
    ) -> None:
        """Write whole chunks of a Zarr array whose other rows come from other tasks."""
        encoded = arrays.encode(values, start=start, total=total, chunk_rows=chunk_rows)
        self.put({f"{name}/{key}": data for key, data in encoded.items()})

    def sparse(self, name: str, matrix: csr_array) -> None:
        """Write a sparse matrix as the Zarr arrays indptr, indices and data."""
        self.array(f"{name}/indptr", matrix.indptr.astype(np.int64, copy=False))
        self.array(f"{name}/indices", matrix.indices.astype(np.int32, copy=False))
        self.array(f"{name}/data", matrix.data)

    def put(self, contents: dict[str, bytes]) -> None:
        self.objects.each(
            lambda path: self.objects.put(f"{self.folder}/{path}", contents[path]), list(contents)
        )
        self.written |= {path: [len(data), checksum(data)] for path, data in contents.items()}

    def finish(self, info: Json) -> Json:
        """Write the receipt that says this part is whole."""
        receipt = {"part": self.name, "objects": self.written, "info": info}
        self.objects.put(f"{self.folder}/{RECEIPTS}/{self.name}.json", seal(receipt))
        return receipt


class Draft:
    """An artifact on its way. The plan names its folder, so an equal plan resumes or reuses it.

    Opening one checks what is already there; a damaged part counts as not done.
    """

    def __init__(self, objects: Objects, kind: str, plan: Json) -> None:
        self.objects = objects
        self.kind = kind
        self.folder = f"{kind}/{checksum(to_json(plan))}"
        self.finished: Artifact | None = None
        self._plan = seal({"kind": kind, **plan})

        data = objects.get(f"{self.folder}/{MANIFEST}")
        manifest = unseal(data)
        listed = manifest["parts"] if manifest else {}
        self.receipts = self._intact(listed)
        if data and manifest and len(self.receipts) == len(listed):
            self.finished = Artifact(objects, self.folder, checksum(data))
        else:
            self.receipts |= self._intact(self._stored_receipts())

    def start(self) -> None:
        """Write the plan, before any part."""
        part = self.part("plan")
        part.put({PLAN: self._plan})
        self.add({"part": part.name, "objects": part.written, "info": {}})

    def part(self, name: str) -> Part:
        return Part(self.objects, self.folder, name)

    def add(self, receipt: Json) -> None:
        self.receipts[receipt["part"]] = receipt

    def so_far(self, names: Iterable[str]) -> Artifact:
        """Finished parts, for later tasks of the same artifact to read."""
        parts = {name: self.receipts[name] for name in names}
        return Artifact(self.objects, self.folder, checksum(to_json(parts)), parts)

    def discard(self, name: str) -> None:
        """Free the space of a part that no later task needs."""
        paths = [f"{RECEIPTS}/{name}.json", *self.receipts.pop(name)["objects"]]
        self.objects.each(lambda path: self.objects.delete(f"{self.folder}/{path}"), paths)

    def finish(self, info: Json, *, scratch: Iterable[str] = ()) -> Artifact:
        """Write the manifest. The ``scratch`` parts stay out of it, and are deleted."""
        left_out = set(scratch)
        parts = {name: part for name, part in self.receipts.items() if name not in left_out}
        data = seal({"info": info, "parts": parts})
        self.objects.put(f"{self.folder}/{MANIFEST}", data)
        self.finished = Artifact(self.objects, self.folder, checksum(data))
        self._sweep({MANIFEST, *objects_in(parts)})
        return self.finished

    def _sweep(self, wanted: set[str]) -> None:
        found = [path.removeprefix(f"{self.folder}/") for path in self.objects.find(self.folder)]
        kept_tops = {path.split("/")[0] for path in wanted}
        unwanted = {
            path if path.split("/")[0] in kept_tops else path.split("/")[0]
            for path in found
            if path not in wanted
        }
        self.objects.each(lambda path: self.objects.delete(f"{self.folder}/{path}"), [*unwanted])

    def _stored_receipts(self) -> dict[str, Json]:
        paths = [p for p in self.objects.find(f"{self.folder}/{RECEIPTS}") if p.endswith(".json")]
        receipts = map(unseal, self.objects.each(self.objects.get, paths))
        return {receipt["part"]: receipt for receipt in receipts if receipt}

    def _intact(self, parts: dict[str, Json]) -> dict[str, Json]:
        faulty = faults_among(self.objects, self.folder, objects_in(parts)).keys()
        return {name: part for name, part in parts.items() if faulty.isdisjoint(part["objects"])}
