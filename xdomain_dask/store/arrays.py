"""Reading some rows of a stored array or sparse matrix.

Zarr's own reader is not used: it takes a missing chunk for zeros, and ``benchmarks/arrays.py``
shows how much slower it is.
"""

from __future__ import annotations

import math
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import google_crc32c
import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.store.array_layout import CRC_BYTES, TEXT, Layout
from xdomain_dask.store.objects import CheckedFolder

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Reading so many unwanted bytes between two pages is quicker than another read.
GAP_ON_DISK, GAP_REMOTE = 1 << 15, 1 << 20
# Some requests go side by side, and so are worth making for a smaller gap. The compressed arrays
# hold the text, whose reads are the most scattered.
FREE_REQUESTS, FREE_COMPRESSED_REQUESTS, GAP_FOR_A_FREE_REQUEST = 10, 64, 96_000
# What one request to a bucket costs, in bytes that could have been read instead.
REQUEST_BYTES = 1 << 19
# Compressed arrays grow with the text, so a process keeps only so many bytes of their pages.
KEPT_COMPRESSED_BYTES = 256 << 20
_compressed_arrays: weakref.WeakSet[StoredArray] = weakref.WeakSet()
_compressed_arrays_lock = threading.Lock()


@dataclass
class _KeptPages:
    """Room for all of an array's pages. Those that are ``missing`` take no memory."""

    rows: NDArray[Any]
    missing: NDArray[np.bool_]
    requests: int = 0
    nbytes: int = 0


class StoredArray:
    """An array that fetches only the pages it is asked for."""

    def __init__(self, folder: CheckedFolder, name: str, layout: Layout) -> None:
        self.shape = tuple(layout.shape)
        self.dtype = np.dtype(object if layout.dtype == TEXT else layout.dtype)
        self._folder, self._name, self._layout = folder, name, layout
        self._page_count = math.ceil(len(self) / layout.page_rows)
        self._kept = self._no_pages()
        self._index: NDArray[np.int64] | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return int(self.shape[0])

    def read(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """A fresh copy of consecutive rows. Their pages are not kept."""
        stop, size = len(self) if stop is None else min(stop, len(self)), self._layout.page_rows
        pages = np.arange(start // size, math.ceil(stop / size) if stop > start else 0)
        room = self._room_for(len(pages))
        self._fetch(pages, room, start // size)
        return room[start % size :][: max(stop - start, 0)]

    def take(self, rows: ArrayLike) -> NDArray[Any]:
        """The given rows, in the given order and shape. Their pages are kept."""
        if not isinstance(rows, np.ndarray) or rows.dtype.kind != "i":
            rows = np.asarray(rows, np.int64)
        kept, pages = self._kept, rows // self._layout.page_rows
        if (missing := kept.missing[pages]).any():
            self._load(kept, np.unique(pages[missing]))
        return kept.rows[: len(self)][rows]

    def run(self, start: int, stop: int) -> NDArray[Any]:
        """Consecutive rows, whose pages are kept. The caller must not change them."""
        kept, size, stop = self._kept, self._layout.page_rows, min(stop, self.shape[0])
        if stop > start and (missing := kept.missing[start // size : (stop - 1) // size + 1]).any():
            self._load(kept, start // size + np.flatnonzero(missing))
        return kept.rows[start:stop]

    def runs(self, starts: Sequence[int], stops: Sequence[int]) -> NDArray[Any]:
        """Several runs of consecutive rows, joined end to end."""
        kept, size, bounds = self._kept, self._layout.page_rows, np.array([starts, stops], np.int64)
        first, end = bounds[:, bounds[0] < bounds[1]]
        opened = np.bincount(first // size, minlength=self._page_count + 1)
        closed = np.bincount((end - 1) // size + 1, minlength=self._page_count + 1)
        self._load(kept, np.flatnonzero(np.cumsum(opened - closed)))
        rows = kept.rows[: len(self)]
        return np.concatenate([rows[:0], *(rows[a:b] for a, b in zip(starts, stops, strict=True))])

    @property
    def index_start(self) -> int:
        """Where a compressed array's object lists its pages. Any other has 0."""
        return self._size - 16 * self._page_count - CRC_BYTES if self._layout.compression else 0

    def _room_for(self, pages: int) -> NDArray[Any]:
        return np.empty((pages * self._layout.page_rows, *self.shape[1:]), self.dtype)

    def _no_pages(self) -> _KeptPages:
        return _KeptPages(self._room_for(self._page_count), np.ones(self._page_count, bool))

    def _load(self, kept: _KeptPages, pages: NDArray[np.integer]) -> None:
        """Fetch those of the ascending ``pages`` that ``kept`` lacks."""
        with self._lock:
            if not len(pages := pages[kept.missing[pages]]):
                return
            # Once the requests have cost as much as the whole array, more are likely to come.
            if not self._folder.objects.is_local and kept.requests * REQUEST_BYTES >= self._size:
                pages = np.flatnonzero(kept.missing)
            for first, end in self._fetch(pages, kept.rows, 0):
                kept.missing[first:end] = False
                kept.requests += 1
            kept.nbytes = int((~kept.missing).sum()) * kept.rows.nbytes // self._page_count
        if self._layout.compression:
            self._bound_memory()

    def _bound_memory(self) -> None:
        """Past the bound, the other arrays start anew. A read that is under way keeps its pages."""
        with _compressed_arrays_lock:
            _compressed_arrays.add(self)
            if sum(array._kept.nbytes for array in _compressed_arrays) > KEPT_COMPRESSED_BYTES:
                for array in set(_compressed_arrays) - {self}:
                    array._kept = array._no_pages()
                    _compressed_arrays.remove(array)

    def _fetch(
        self, pages: NDArray[np.integer], room: NDArray[Any], first_in_room: int
    ) -> list[tuple[int, int]]:
        """Put the ascending ``pages`` in ``room``. Returns the runs of pages that were read."""
        if not len(pages):
            return []
        objects, layout = self._folder.objects, self._layout
        gaps = (np.diff(pages) - 1) * (self._size // self._page_count)
        is_cut = gaps > (GAP_ON_DISK if objects.is_local else GAP_REMOTE)
        free = FREE_COMPRESSED_REQUESTS if layout.compression else FREE_REQUESTS
        widest = np.argsort(-gaps, kind="stable")[: free - 1]
        is_cut[widest] |= gaps[widest] > GAP_FOR_A_FREE_REQUEST
        cuts = np.flatnonzero(is_cut | (np.diff(pages // layout.pages_per_object) > 0))
        firsts, lasts = pages[np.hstack([0, cuts + 1])], pages[np.hstack([cuts, -1])]
        runs = list(zip(firsts.tolist(), (lasts + 1).tolist(), strict=True))
        if len(runs) > 1 and layout.compression:
            self._page_spans(0, 0)  # Or each thread would fetch the index.
        by_page = room.reshape(len(room) // layout.page_rows, layout.page_rows, *self.shape[1:])

        def fetch(run: tuple[int, int]) -> None:
            self._read_pages(*run, by_page[run[0] - first_in_room : run[1] - first_in_room])

        objects.each(fetch, runs)
        return runs

    def _read_pages(self, first: int, end: int, room: NDArray[Any]) -> None:
        """Put consecutive pages of one object in ``room``."""
        layout, per_object = self._layout, self._layout.pages_per_object
        path, stored = self._path(first // per_object), self.dtype.newbyteorder("<")
        is_whole = first % per_object == 0 and (end % per_object == 0 or end == self._page_count)
        if layout.dtype == TEXT:
            from numcodecs import VLenUTF8

            texts = VLenUTF8().decode(memoryview(self._folder.whole(path))[:-CRC_BYTES])
            room[:] = texts.reshape(room.shape)
        elif layout.compression:
            from numcodecs import blosc

            data = self._folder.whole(path) if is_whole else None
            spans = self._page_spans(first, end, data)
            start = 0 if data else int(spans.min())
            data = data or self._folder.byte_range(path, start, int(spans.max()))
            for page, (a, b) in zip(room, (spans - start).tolist(), strict=True):
                content = blosc.decompress(self._without_crc(path, data[a:b]))
                page[:] = np.frombuffer(content, stored).reshape(page.shape)
        else:
            size = room[0].nbytes + CRC_BYTES
            start, length = first % per_object * size, len(room) * size
            if is_whole:
                data = self._folder.whole(path)
            else:
                data = self._folder.byte_range(path, start, start + length)
                for offset in range(0, length, size):
                    self._without_crc(path, data[offset : offset + size])
            pages = np.frombuffer(data, np.uint8, length).reshape(len(room), size)
            room[:] = pages[:, :-CRC_BYTES].view(stored).reshape(room.shape)

    def _page_spans(self, first: int, end: int, whole: bytes | None = None) -> NDArray[np.int64]:
        """For each of these compressed pages, its first byte and the one after its last."""
        if self._index is None:
            path, start = self._path(0), self.index_start
            data = whole[start:] if whole else self._folder.byte_range(path, start, self._size)
            index = np.frombuffer(self._without_crc(path, data), "<i8")
            self._index = index.reshape(-1, 2).cumsum(axis=1)
        return self._index[first:end]

    @property
    def _size(self) -> int:
        """The bytes that are stored. A compressed array is always one object."""
        is_compressed = self._layout.compression
        return self._folder.listed[self._path(0)][0] if is_compressed else self._kept.rows.nbytes

    def _path(self, number: int) -> str:
        return f"{self._name}/{self._layout.key(number)}"

    def _without_crc(self, path: str, page: bytes) -> bytes:
        content = page[:-CRC_BYTES]
        if google_crc32c.value(content) != int.from_bytes(page[-CRC_BYTES:], "little"):
            raise self._folder.damage(path, "fails its checksum")
        return content


class StoredSparse:
    """A matrix in compressed sparse rows, read a few rows at a time."""

    def __init__(self, indptr: StoredArray, indices: StoredArray, data: StoredArray) -> None:
        self._indptr, self._indices, self._data = indptr, indices, data

    def __len__(self) -> int:
        return len(self._indptr) - 1

    def take(self, rows: ArrayLike) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The given rows as (entries in each row, their columns, their values)."""
        rows = np.asarray(rows, np.int64)
        starts, stops = self._indptr.take([rows, rows + 1])
        bounds = starts.tolist(), stops.tolist()
        return stops - starts, self._indices.runs(*bounds), self._data.runs(*bounds)

    def columns_of(self, row: int) -> NDArray[Any]:
        """Where one row has entries. The caller must not change them."""
        return self._indices.run(*self._indptr.run(row, row + 2).tolist())

    def read(self, columns: int, start: int = 0, stop: int | None = None) -> csr_array:
        """Consecutive rows as a SciPy matrix with ``columns`` columns."""
        from scipy.sparse import csr_array

        indptr = self._indptr.read(start, None if stop is None else stop + 1)
        first, last = int(indptr[0]), int(indptr[-1])
        # A 64-bit pointer would make SciPy widen the indices too.
        indptr = (indptr - first).astype(np.int32 if last - first < 2**31 else np.int64)
        entries = self._data.read(first, last), self._indices.read(first, last), indptr
        return csr_array(entries, shape=(len(indptr) - 1, columns))
