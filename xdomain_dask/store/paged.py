"""Long vectors that are compressed, and read a few pages at a time, by byte ranges.

Each is a Zarr array of one shard, whose inner chunks are the pages. A page and the shard's index
each carry a CRC-32C, which stands in for the manifest's checksum of the whole object.
"""

from __future__ import annotations

import json
import math
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.arrays import CRC_BYTES, METADATA, is_time_to_read_all, without_crc
from xdomain_dask.store.artifact import Artifact

PAGE_BYTES = 1 << 15
_SHARD = "c.0"
# Reading so many unwanted bytes between two pages is quicker than another request.
_WORTH_A_REQUEST = 1 << 16
_MOST_REQUESTS = 64


def encode_paged(name: str, values: NDArray[Any], *, is_text: bool = False) -> dict[str, bytes]:
    """The objects of a vector, for :meth:`Part.put`."""
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    # Shuffling the bytes would hide a text's recurring phrases, which save a quarter of its size.
    codec = BloscCodec(cname="zstd", clevel=3, shuffle="noshuffle" if is_text else "shuffle")
    page = PAGE_BYTES // values.itemsize
    buffers: dict[str, Any] = {}
    array = zarr.create_array(
        buffers,
        shape=values.shape,
        chunks=(page,),
        shards=(page * max(1, math.ceil(len(values) / page)),),
        dtype=values.dtype,
        compressors=[codec, Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=[name.rpartition("/")[2]],
        config={"write_empty_chunks": True},
    )
    array[:] = values
    return {f"{name}/{key}": data.to_bytes() for key, data in buffers.items()}


class PagedArray:
    """Keeps the pages that it has read. The others take no memory."""

    def __init__(self, artifact: Artifact, name: str) -> None:
        self._artifact, self._path = artifact, f"{name}/{_SHARD}"
        metadata = json.loads(artifact.whole(f"{name}/{METADATA}"))
        (length,) = metadata["shape"]
        self._values = np.empty(length, np.dtype(metadata["data_type"]).newbyteorder("<"))
        (self._page,) = metadata["codecs"][0]["configuration"]["chunk_shape"]
        self._missing = np.ones(math.ceil(length / self._page), bool)
        self._places: NDArray[np.int64] | None = None
        self._requests = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._values)

    def run(self, start: int, stop: int) -> NDArray[Any]:
        """Consecutive values. Do not change them."""
        first, last = start // self._page, (stop - 1) // self._page + 1
        if stop > start and self._missing[first:last].any():
            self._load(np.arange(first, last))
        return self._values[start:stop]

    def take(self, places: NDArray[np.integer]) -> NDArray[Any]:
        """The values at ``places``, in their shape."""
        pages = places // self._page
        if (missing := self._missing[pages]).any():
            self._load(np.unique(pages[missing]))
        return self._values[places]

    def _load(self, pages: NDArray[np.integer]) -> None:
        from numcodecs import blosc

        with self._lock:
            size = self._artifact.listed[self._path][0]
            is_all = is_time_to_read_all(self._artifact, self._requests, size)
            pages = np.flatnonzero(self._missing) if is_all else pages[self._missing[pages]]
            places = self._page_places()
            pages = pages[np.argsort(places[pages, 0])]
            starts, stops = places[pages].T
            gaps = starts[1:] - stops[:-1]
            cuts = np.flatnonzero(gaps > _WORTH_A_REQUEST)
            cuts = np.sort(cuts[np.argsort(-gaps[cuts], kind="stable")[: _MOST_REQUESTS - 1]])

            def fetch(group: NDArray[np.integer]) -> None:
                first = int(places[group[0], 0])
                data = self._artifact.byte_range(self._path, first, int(places[group[-1], 1]))
                for page, (start, stop) in zip(group, places[group] - first, strict=True):
                    room = self._values[page * self._page :][: self._page]
                    content = blosc.decompress(self._checked(data[start:stop]))
                    room[:] = np.frombuffer(content, room.dtype, len(room))

            self._artifact.objects.each(fetch, np.split(pages, cuts + 1) if len(pages) else [])
            self._missing[pages] = False
            self._requests += len(cuts) + 1

    def _page_places(self) -> NDArray[np.int64]:
        """Each page's first byte, and the one after its last."""
        if self._places is None:
            size = self._artifact.listed[self._path][0]
            index = self._checked(
                self._artifact.byte_range(
                    self._path, size - 16 * len(self._missing) - CRC_BYTES, size
                )
            )
            self._places = np.frombuffer(index, "<i8").reshape(-1, 2).cumsum(axis=1)
        return self._places

    def _checked(self, data: bytes) -> bytes:
        return without_crc(self._artifact, self._path, data)
