"""Zarr arrays, chunked by rows, and sparse matrices as three such arrays.

Zarr writes them. They are read here directly, because Zarr takes a missing chunk for zeros and
importing it would add a third to a cold query.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CHUNK_BYTES = 1 << 20
CRC_BYTES = 4
METADATA = "zarr.json"
# SciPy sums several times faster, but importing it would slow a cold query to a small study.
WORTH_IMPORTING_SCIPY = 500_000

Fetch = Callable[[Sequence[str]], list[bytes]]


def rows_per_chunk(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """Chunks of about a megabyte and of even length, since Zarr pads the last one."""
    chunks = max(1, math.ceil(math.prod(shape) * dtype.itemsize / CHUNK_BYTES))
    return max(1, math.ceil(shape[0] / chunks))


def encode(values: NDArray[Any], *, start: int, total: int, chunk_rows: int) -> dict[str, bytes]:
    """The Zarr objects for rows ``start`` onwards of an array with ``total`` rows.

    The rows must fill whole chunks, so that no chunk has two writers. The metadata comes with
    the first row.
    """
    import zarr
    from zarr.codecs import Crc32cCodec

    stop = start + len(values)
    if start % chunk_rows or (stop % chunk_rows and stop != total):
        raise ValueError(f"rows {start}:{stop} do not fill chunks of {chunk_rows}")
    buffers: dict[str, Any] = {}
    fill_values = {"f": np.nan, "i": -1, "T": ""}
    array = zarr.create_array(
        buffers,
        shape=(total, *values.shape[1:]),
        chunks=(chunk_rows, *values.shape[1:]),
        dtype=values.dtype,
        fill_value=fill_values.get(values.dtype.kind, 0),
        compressors=[Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
    )
    if len(values):
        array[start:stop] = values
    return {key: data.to_bytes() for key, data in buffers.items() if key != METADATA or not start}


class StoredArray:
    """An array that fetches only the chunks it is asked for, and keeps them."""

    def __init__(self, fetch: Fetch, name: str) -> None:
        metadata = json.loads(fetch([f"{name}/{METADATA}"])[0])
        self.shape = tuple(metadata["shape"])
        self._holds_text = metadata["data_type"] == "string"
        self.dtype = np.dtype(object if self._holds_text else metadata["data_type"])
        self._chunk_rows: int = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
        self._fetch = fetch
        self._name = name
        self._chunks: dict[int, NDArray[Any]] = {}

    def __len__(self) -> int:
        return int(self.shape[0])

    def read(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """A fresh copy of consecutive rows. Their chunks are not kept."""
        stop = len(self) if stop is None else min(stop, len(self))
        rows = np.empty((max(stop - start, 0), *self.shape[1:]), self.dtype)
        numbers = self._covering(start, stop)
        for batch in range(0, len(numbers), 64):
            for number, chunk in self._load(numbers[batch : batch + 64]).items():
                offset = number * self._chunk_rows - start
                piece = chunk[max(-offset, 0) : len(rows) - offset]
                rows[max(offset, 0) :][: len(piece)] = piece
        return rows

    def take(self, rows: ArrayLike) -> NDArray[Any]:
        """The given rows, in the given order."""
        numbers, inside = np.divmod(np.asarray(rows, np.int64), self._chunk_rows)
        needed = np.unique(numbers).tolist()
        self._keep(needed)
        taken = np.empty((len(numbers), *self.shape[1:]), self.dtype)
        for number in needed:
            chosen = numbers == number
            taken[chosen] = self._chunks[number][inside[chosen]]
        return taken

    def runs(self, starts: Sequence[int], stops: Sequence[int]) -> NDArray[Any]:
        """Several runs of consecutive rows, joined end to end."""
        size = self._chunk_rows
        pieces = [
            (number, max(start - number * size, 0), stop - number * size)
            for start, stop in zip(starts, stops, strict=True)
            for number in self._covering(start, stop)
        ]
        self._keep(sorted({number for number, _, _ in pieces}))
        nothing = np.empty((0, *self.shape[1:]), self.dtype)
        return np.concatenate([nothing, *(self._chunks[n][a:b] for n, a, b in pieces)])

    def _covering(self, start: int, stop: int) -> range:
        if stop <= start:
            return range(0)
        return range(start // self._chunk_rows, (stop - 1) // self._chunk_rows + 1)

    def _keep(self, numbers: Sequence[int]) -> None:
        self._chunks.update(self._load([n for n in numbers if n not in self._chunks]))

    def _load(self, numbers: Sequence[int]) -> dict[int, NDArray[Any]]:
        other_axes = ".0" * (len(self.shape) - 1)
        fetched = self._fetch([f"{self._name}/c.{number}{other_axes}" for number in numbers])
        return dict(zip(numbers, map(self._decode, fetched), strict=True))

    def _decode(self, data: bytes) -> NDArray[Any]:
        content = memoryview(data)[:-CRC_BYTES]
        if self._holds_text:
            from numcodecs import VLenUTF8

            return VLenUTF8().decode(content)
        values = np.frombuffer(content, self.dtype.newbyteorder("<"))
        return values.reshape(self._chunk_rows, *self.shape[1:])


class StoredSparse:
    """A matrix in compressed sparse rows, read a few rows at a time."""

    def __init__(self, fetch: Fetch, name: str) -> None:
        self._indptr, self._indices, self._data = (
            StoredArray(fetch, f"{name}/{part}") for part in ("indptr", "indices", "data")
        )

    def __len__(self) -> int:
        return len(self._indptr) - 1

    def take(self, rows: ArrayLike) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The given rows as (entries in each row, their columns, their values)."""
        rows = np.asarray(rows, np.int64)
        starts, stops = self._indptr.take(rows), self._indptr.take(rows + 1)
        bounds = starts.tolist(), stops.tolist()
        return stops - starts, self._indices.runs(*bounds), self._data.runs(*bounds)

    def weighted_sum(self, rows: ArrayLike, weights: NDArray[Any], columns: int) -> NDArray[Any]:
        """The sum of the given rows, each times its weight, as a dense float32 vector."""
        sizes, indices, values = self.take(rows)
        if len(values) > WORTH_IMPORTING_SCIPY:
            from scipy.sparse import csc_array

            indptr = np.append(0, np.cumsum(sizes)).astype(np.int32)
            return csc_array((values, indices, indptr), shape=(columns, len(sizes))) @ weights
        values *= np.repeat(weights, sizes)
        return np.bincount(indices, values, columns).astype(np.float32)

    def read(self, columns: int, start: int = 0, stop: int | None = None) -> csr_array:
        """Consecutive rows as a SciPy matrix with ``columns`` columns."""
        from scipy.sparse import csr_array

        indptr = self._indptr.read(start, None if stop is None else stop + 1)
        first, last = int(indptr[0]), int(indptr[-1])
        # A 64-bit pointer would make SciPy widen the indices too.
        indptr = (indptr - first).astype(np.int32 if last - first < 2**31 else np.int64)
        entries = self._data.read(first, last), self._indices.read(first, last), indptr
        return csr_array(entries, shape=(len(indptr) - 1, columns))
