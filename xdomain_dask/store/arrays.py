"""Zarr arrays, in pages of rows, and sparse matrices as three such arrays.

A large array is a Zarr shard, so that writing it is one request and a few rows are a byte range.
Pages are not compressed, and so their places need no index. Zarr itself is not used: it takes a
missing chunk for zeros, and importing it would add a third to a cold query.
"""

from __future__ import annotations

import json
import math
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import google_crc32c
import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.store.checksums import to_json

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from xdomain_dask.store.artifact import Artifact

PAGE_BYTES = 1 << 14
# Up to this size, an array is one page.
SMALL_BYTES = 1 << 18
SHARD_BYTES = 1 << 25
CRC_BYTES = 4
METADATA = "zarr.json"
# Reading so many unwanted bytes between two pages is quicker than another read.
GAP_ON_DISK, GAP_REMOTE = 1 << 15, 1 << 20
# A few requests go side by side, and so are worth making for less.
FEW_REQUESTS, GAP_FOR_A_FEW = 10, 96_000
# What one request to a bucket costs, in bytes that could have been read instead.
REQUEST_BYTES = 1 << 19
_TEXT = "string"


class Layout(NamedTuple):
    """An object holds ``object_rows`` rows. If that is several pages, it is a shard."""

    shape: Sequence[int]
    dtype: str
    page_rows: int
    object_rows: int

    @classmethod
    def of(cls, values: NDArray[Any]) -> Layout:
        rows = max(len(values), 1)
        if values.dtype.kind == "T" or values.nbytes <= SMALL_BYTES:
            return cls.in_chunks(values, len(values), rows)
        page_rows = max(1, PAGE_BYTES * rows // values.nbytes)
        pages = math.ceil(rows / page_rows / math.ceil(values.nbytes / SHARD_BYTES))
        return cls(values.shape, values.dtype.name, page_rows, pages * page_rows)

    @classmethod
    def in_chunks(cls, values: NDArray[Any], total: int, chunk_rows: int) -> Layout:
        dtype = _TEXT if values.dtype.kind == "T" else values.dtype.name
        return cls((total, *values.shape[1:]), dtype, chunk_rows, chunk_rows)

    @classmethod
    def parse(cls, metadata: bytes) -> Layout:
        found = json.loads(metadata)
        outer, first_codec = found["chunk_grid"]["configuration"], found["codecs"][0]
        inner = first_codec["configuration"] if first_codec["name"] == "sharding_indexed" else outer
        rows = inner["chunk_shape"][0], outer["chunk_shape"][0]
        return cls(found["shape"], found["data_type"], *rows)

    @property
    def pages_an_object(self) -> int:
        return self.object_rows // self.page_rows

    def key(self, number: int) -> str:
        return f"c.{number}" + ".0" * (len(self.shape) - 1)

    def metadata(self) -> bytes:
        rest = list(self.shape[1:])
        little = {"name": "bytes", "configuration": {"endian": "little"}}
        text = {"name": "vlen-utf8", "configuration": {}}
        codecs: list[Any] = [text if self.dtype == _TEXT else little, {"name": "crc32c"}]
        if self.pages_an_object > 1:
            inner = {"chunk_shape": [self.page_rows, *rest], "codecs": codecs}
            inner |= {"index_codecs": codecs, "index_location": "end"}  # type: ignore[dict-item]
            codecs = [{"name": "sharding_indexed", "configuration": inner}]
        fill_values = {"f": "NaN", "i": -1, "u": 0, "b": False, "s": ""}
        grid = {"chunk_shape": [self.object_rows, *rest]}
        return to_json(
            {
                "zarr_format": 3,
                "node_type": "array",
                "shape": self.shape,
                "data_type": self.dtype,
                "chunk_grid": {"name": "regular", "configuration": grid},
                "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
                "fill_value": fill_values[self.dtype[0]],
                "codecs": codecs,
                "attributes": {},
                "dimension_names": ["row", "column", "depth"][: len(self.shape)],
            }
        )

    def objects(self, values: NDArray[Any], start: int = 0) -> Iterator[tuple[str, bytes]]:
        """The key and bytes of the objects for rows ``start`` onwards.

        The rows must fill whole objects, so that none has two writers.
        """
        stop, step = start + len(values), self.object_rows
        if start % step or (stop % step and stop != self.shape[0]):
            raise ValueError(f"rows {start}:{stop} do not fill chunks of {step}")
        for first in range(0, len(values), step):
            yield self.key((start + first) // step), self._object(values[first : first + step])

    def _object(self, values: NDArray[Any]) -> bytes:
        starts = range(0, len(values), self.page_rows)
        pages = [_with_crc(self._page(values[i : i + self.page_rows])) for i in starts]
        if self.pages_an_object > 1:
            index = np.full((self.pages_an_object, 2), -1, "<i8")  # -1 marks an absent page.
            index[: len(pages), 0] = np.arange(len(pages)) * len(pages[0])
            index[: len(pages), 1] = len(pages[0])
            pages.append(_with_crc(index.tobytes()))
        return b"".join(pages)

    def _page(self, values: NDArray[Any]) -> bytes:
        if missing := self.page_rows - len(values):
            values = np.concatenate([values, np.zeros((missing, *values.shape[1:]), values.dtype)])
        if self.dtype == _TEXT:
            from numcodecs import VLenUTF8

            return bytes(VLenUTF8().encode(values.astype(object).ravel()))
        return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()


def _with_crc(content: bytes) -> bytes:
    return content + google_crc32c.value(content).to_bytes(CRC_BYTES, "little")


def without_crc(artifact: Artifact, path: str, page: bytes) -> bytes:
    """The content of a page that was read by its range, unless it is damaged."""
    content = page[:-CRC_BYTES]
    if google_crc32c.value(content) != int.from_bytes(page[-CRC_BYTES:], "little"):
        raise artifact.damage(path, "fails its checksum")
    return content


def encode(values: NDArray[Any], *, start: int, total: int, chunk_rows: int) -> dict[str, bytes]:
    """Whole chunks of an array with ``total`` rows. The metadata comes with the first row."""
    layout = Layout.in_chunks(values, total, chunk_rows)
    return dict(layout.objects(values, start)) | ({} if start else {METADATA: layout.metadata()})


def is_time_to_read_all(artifact: Artifact, requests: int, size: int) -> bool:
    """Once an array's requests have cost as much as its ``size``, more are likely to come."""
    return not artifact.objects.is_local and requests * REQUEST_BYTES >= size


class StoredArray:
    """An array that fetches only the pages it is asked for, and keeps them."""

    def __init__(self, artifact: Artifact, name: str, layout: Layout) -> None:
        self.shape = tuple(layout.shape)
        self.dtype = np.dtype(object if layout.dtype == _TEXT else layout.dtype)
        self._artifact, self._name, self._layout = artifact, name, layout
        self._page_shape = (layout.page_rows, *self.shape[1:])
        self._page_bytes = math.prod(self._page_shape) * self.dtype.itemsize + CRC_BYTES
        self._missing = np.ones(math.ceil(len(self) / layout.page_rows), bool)
        self._kept: NDArray[Any] | None = None
        self._requests = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return int(self.shape[0])

    def read(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """A fresh copy of consecutive rows. Their pages are not kept."""
        stop, size = len(self) if stop is None else min(stop, len(self)), self._layout.page_rows
        pages = np.arange(start // size, math.ceil(stop / size) if stop > start else 0)
        room = np.empty((len(pages), *self._page_shape), self.dtype)
        self._fetch(pages, room, start // size)
        return self._as_rows(room)[start % size :][: max(stop - start, 0)]

    def take(self, rows: ArrayLike) -> NDArray[Any]:
        """The given rows, in the given order."""
        rows = np.asarray(rows, np.int64)
        return self._with_pages(rows // self._layout.page_rows)[rows]

    def runs(self, starts: Sequence[int], stops: Sequence[int]) -> NDArray[Any]:
        """Several runs of consecutive rows, joined end to end."""
        size, bounds = self._layout.page_rows, np.array([starts, stops], np.int64)
        first, end = bounds[:, bounds[0] < bounds[1]]
        pages = len(self._missing) + 1
        opened = np.bincount(first // size, minlength=pages)
        closed = np.bincount((end - 1) // size + 1, minlength=pages)
        kept = self._with_pages(np.flatnonzero(np.cumsum(opened - closed)))
        return np.concatenate([kept[:0], *(kept[a:b] for a, b in zip(starts, stops, strict=True))])

    def _with_pages(self, pages: NDArray[np.integer]) -> NDArray[Any]:
        """All the rows, of which those in ``pages`` are there. The others take no memory."""
        with self._lock:
            if self._kept is None:
                self._kept = np.empty((len(self._missing), *self._page_shape), self.dtype)
            if len(wanted := pages[self._missing[pages]]):
                if is_time_to_read_all(self._artifact, self._requests, self._kept.nbytes):
                    wanted = np.flatnonzero(self._missing)
                for first, end in self._fetch(np.unique(wanted), self._kept, 0):
                    self._missing[first:end] = False
                    self._requests += 1
        return self._as_rows(self._kept)[: len(self)]

    def _as_rows(self, pages: NDArray[Any]) -> NDArray[Any]:
        return pages.reshape(len(pages) * self._layout.page_rows, *self.shape[1:])

    def _fetch(
        self, pages: NDArray[np.integer], room: NDArray[Any], offset: int
    ) -> list[tuple[int, int]]:
        """Put the ascending ``pages`` in ``room``. Returns the runs of pages that were read."""
        if not len(pages):
            return []
        objects = self._artifact.objects
        gaps = (np.diff(pages) - 1) * self._page_bytes
        far = gaps > (GAP_ON_DISK if objects.is_local else GAP_REMOTE)
        widest = np.argsort(-gaps, kind="stable")[: FEW_REQUESTS - 1]
        far[widest] |= gaps[widest] > GAP_FOR_A_FEW
        cuts = np.flatnonzero(far | (np.diff(pages // self._layout.pages_an_object) > 0))
        firsts, lasts = pages[np.append(0, cuts + 1)], pages[np.append(cuts, -1)]
        runs = list(zip(firsts.tolist(), (lasts + 1).tolist(), strict=True))

        def fetch(run: tuple[int, int]) -> None:
            room[run[0] - offset : run[1] - offset] = self._pages(*run)

        objects.each(fetch, runs)
        return runs

    def _pages(self, first: int, end: int) -> NDArray[Any]:
        """Consecutive pages of one object."""
        each, size, count = self._layout.pages_an_object, self._page_bytes, end - first
        path = f"{self._name}/{self._layout.key(first // each)}"
        if first % each == 0 and (count == each or end == len(self._missing)):
            data = self._artifact.whole(path)
        else:
            data = self._artifact.byte_range(
                path, first % each * size, (first % each + count) * size
            )
            for start in range(0, len(data), size):
                without_crc(self._artifact, path, data[start : start + size])
        if self._layout.dtype == _TEXT:
            from numcodecs import VLenUTF8

            return VLenUTF8().decode(memoryview(data)[:-CRC_BYTES]).reshape(1, *self._page_shape)
        content = np.frombuffer(data, np.uint8, count * size).reshape(count, size)[:, :-CRC_BYTES]
        return content.view(self.dtype.newbyteorder("<")).reshape(count, *self._page_shape)


class StoredSparse:
    """A matrix in compressed sparse rows, read a few rows at a time."""

    def __init__(self, artifact: Artifact, name: str) -> None:
        self._indptr, self._indices, self._data = (
            artifact.array(f"{name}/{part}") for part in ("indptr", "indices", "data")
        )

    def __len__(self) -> int:
        return len(self._indptr) - 1

    def take(self, rows: ArrayLike) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The given rows as (entries in each row, their columns, their values)."""
        rows = np.asarray(rows, np.int64)
        starts, stops = self._indptr.take([rows, rows + 1])
        bounds = starts.tolist(), stops.tolist()
        return stops - starts, self._indices.runs(*bounds), self._data.runs(*bounds)

    def read(self, columns: int, start: int = 0, stop: int | None = None) -> csr_array:
        """Consecutive rows as a SciPy matrix with ``columns`` columns."""
        from scipy.sparse import csr_array

        indptr = self._indptr.read(start, None if stop is None else stop + 1)
        first, last = int(indptr[0]), int(indptr[-1])
        # A 64-bit pointer would make SciPy widen the indices too.
        indptr = (indptr - first).astype(np.int32 if last - first < 2**31 else np.int64)
        entries = self._data.read(first, last), self._indices.read(first, last), indptr
        return csr_array(entries, shape=(len(indptr) - 1, columns))
