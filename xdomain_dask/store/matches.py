"""The output of ``compare``: a Parquet dataset or a Zarr group, written a block at a time."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.errors import StoreError
from xdomain_dask.store import array_layout
from xdomain_dask.store.artifact import fault_in
from xdomain_dask.store.checksums import Json, checksum, seal, to_json, unseal
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.tables import encode_table

# Most Parquet readers pass over names that start with an underscore. Polars does not, so each
# note that stays is a Parquet file with the result's columns, no rows, and the note as metadata.
NOTES = "_compare"
PLAN = f"{NOTES}/plan.parquet"
PREPARED = f"{NOTES}/translation.npz"
SCHEMA = pa.schema(
    {"base_id": pa.string(), "rank": pa.int64(), "target_id": pa.string(), "score": pa.float64()}
)
SUCCESS = "_SUCCESS"
_WRITTEN_BY_COMPARE = re.compile(
    rf"(part-\d+\.parquet|(base_id|target_id|score)/(c\.[\d.]+|zarr\.json)|zarr\.json|{SUCCESS}"
    rf"|{NOTES}/(plan|block-\d+|translation)\.\w+)(?P<partial>\.\w+\.partial)?"
)


@dataclass(frozen=True)
class Matches:
    """``plan`` holds all that the result depends on, with ``articles`` and ``block_size``."""

    objects: Objects
    plan: Json

    @property
    def is_zarr(self) -> bool:
        return self.objects.url.lower().endswith(".zarr")

    @property
    def notes(self) -> Objects:
        return Objects(f"{self.objects.url}/{NOTES}", self.objects.storage_options)

    def check_place(self) -> None:
        """Refuse a place that holds anything but an earlier comparison."""
        names = self.objects.find()
        if names and not any(name.startswith(f"{NOTES}/") for name in names):
            raise StoreError(
                f"{self.objects} already exists, and `compare` did not write it. "
                "Nothing was changed. Give --out a new name."
            )

    def resume(self) -> dict[int, Json]:
        """The receipts of the intact blocks. What another plan wrote is deleted."""
        same_plan = self._read_note(PLAN) == self.plan
        earlier = filter(None, map(_WRITTEN_BY_COMPARE.fullmatch, self.objects.find()))
        stale = [match[0] for match in earlier if match["partial"] or not same_plan]
        self._delete(stale)
        self._write_note(PLAN, self.plan)
        starts = list(range(0, self.plan["articles"], self.plan["block_size"]))
        receipts = self.objects.each(self._intact_receipt, starts)
        if None in receipts and self.objects.get(self._marker) is not None:
            self._delete([self._marker])
        return {start: receipt for start, receipt in zip(starts, receipts, strict=True) if receipt}

    def write_prepared(self, table: csr_array) -> None:
        """The translation table, which every block needs, so that it is worked out once."""
        sink = io.BytesIO()
        np.savez(sink, table.data, table.indices, table.indptr, table.shape)
        self.objects.put(PREPARED, sink.getvalue())

    def read_prepared(self) -> csr_array | None:
        """None if it is missing or damaged."""
        try:
            *entries, shape = np.load(io.BytesIO(self.objects.get(PREPARED) or b"")).values()
        except (BadZipFile, EOFError, ValueError):
            return None
        return csr_array(tuple(entries), shape=tuple(shape))

    def write_block(
        self, start: int, base_ids: pa.Array, target_ids: pa.Array, scores: NDArray[np.float32]
    ) -> Json:
        """Write (articles, k) ``scores``, whose ids come row after row. Those above 0 count."""
        is_match = scores > 0
        contents = (
            self._as_zarr(start, base_ids, target_ids, scores)
            if self.is_zarr
            else self._as_parquet(start, base_ids, target_ids, scores)
        )
        self.objects.each(lambda path: self.objects.put(path, contents[path]), list(contents))
        receipt = {
            "objects": {path: [len(data), checksum(data)] for path, data in contents.items()},
            "matches": int(is_match.sum()),
            "unmatched": base_ids.filter(~is_match.any(axis=1)).to_pylist(),
        }
        self._write_note(f"{NOTES}/block-{start}.parquet", receipt)
        return receipt

    def finish(self) -> None:
        self.objects.delete(PREPARED)
        group = {"zarr_format": 3, "node_type": "group", "attributes": self.plan}
        self.objects.put(self._marker, to_json(group) if self.is_zarr else b"")

    def _write_note(self, path: str, note: Json) -> None:
        empty = SCHEMA.with_metadata({"note": seal(note)}).empty_table()
        self.objects.put(path, encode_table(empty))

    def _read_note(self, path: str) -> Json | None:
        """None if it is missing or damaged."""
        try:
            metadata = pq.read_metadata(pa.BufferReader(self.objects.get(path) or b"")).metadata
        except (pa.ArrowException, OSError):
            return None
        return unseal((metadata or {}).get(b"note"))

    def _delete(self, paths: list[str]) -> None:
        """A bucket that forbids deleting may not say so, and old blocks would pass for new."""
        self.objects.each(self.objects.delete, paths)
        if paths and (left := sorted({*paths} & {*self.objects.find()})):
            raise StoreError(
                f"Cannot delete {self.objects.name(left[0])}, which an earlier comparison wrote. "
                "Give --out a new name, or allow deleting there."
            )

    @property
    def _marker(self) -> str:
        """The object that says all blocks are there."""
        return array_layout.METADATA if self.is_zarr else SUCCESS

    def _intact_receipt(self, start: int) -> Json | None:
        receipt = self._read_note(f"{NOTES}/block-{start}.parquet")
        listed = receipt["objects"] if receipt else {}
        damaged = any(fault_in(self.objects.get(path), *entry) for path, entry in listed.items())
        return None if damaged else receipt

    def _as_parquet(
        self, start: int, base_ids: pa.Array, target_ids: pa.Array, scores: NDArray[np.float32]
    ) -> dict[str, bytes]:
        rows, places = np.nonzero(scores > 0)
        columns = {
            "base_id": base_ids.take(rows),
            "rank": places + 1,
            "target_id": target_ids.filter(scores.ravel() > 0),
            "score": scores[rows, places].astype(np.float64),
        }
        table = pa.table(columns, SCHEMA)
        data = encode_table(table, use_dictionary=True, write_statistics=True)
        return {f"part-{start:09d}.parquet": data}

    def _as_zarr(
        self, start: int, base_ids: pa.Array, target_ids: pa.Array, scores: NDArray[np.float32]
    ) -> dict[str, bytes]:
        text = np.dtypes.StringDType()
        targets = np.array(target_ids.to_pylist(), text).reshape(scores.shape)
        columns = {
            "base_id": np.array(base_ids.to_pylist(), text),
            "target_id": np.where(scores > 0, targets, ""),
            "score": np.where(scores > 0, scores, np.nan),
        }
        layout = {"total": self.plan["articles"], "chunk_rows": self.plan["block_size"]}
        return {
            f"{name}/{key}": data
            for name, values in columns.items()
            for key, data in array_layout.encode(values, start=start, **layout).items()
        }
