"""How an array is cut into Zarr objects, and the bytes of each.

A large array is a Zarr shard whose inner chunks are pages of rows, so that writing it is one
request and a few rows are a byte range. Each page ends in a CRC-32C.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.checksums import to_json

# Blosc's names. Shuffling the bytes suits numbers, but would hide a text's recurring phrases.
Compression = Literal["shuffle", "noshuffle"] | None

METADATA = "zarr.json"
# A page is the least that is read. A compressed one comes to about the size of a plain one.
PAGE_BYTES, COMPRESSED_PAGE_BYTES = 1 << 14, 1 << 15
# Up to this size an array is one page, since a second request would cost more than the bytes.
SMALL_BYTES = 1 << 18
# A writer holds one shard's copy at a time.
SHARD_BYTES = 1 << 25
CRC_BYTES = 4
TEXT = "string"
_ZSTD_LEVEL = 2  # Level 3 takes twice as long, to save under 1%.


class Layout(NamedTuple):
    """An object holds ``object_rows`` rows. It is a shard if it needs an index of its pages."""

    shape: Sequence[int]
    dtype: str
    page_rows: int
    object_rows: int
    compression: Compression = None

    @classmethod
    def of(cls, values: NDArray[Any], compression: Compression = None) -> Layout:
        rows = max(len(values), 1)
        if values.dtype.kind == "T" or values.nbytes <= SMALL_BYTES:
            return cls.in_chunks(values, len(values), rows)._replace(compression=compression)
        page_bytes = COMPRESSED_PAGE_BYTES if compression else PAGE_BYTES
        page_rows = max(1, page_bytes * rows // values.nbytes)
        shards = 1 if compression else math.ceil(values.nbytes / SHARD_BYTES)
        pages = math.ceil(rows / page_rows / shards)
        return cls(values.shape, values.dtype.name, page_rows, pages * page_rows, compression)

    @classmethod
    def in_chunks(cls, values: NDArray[Any], total: int, chunk_rows: int) -> Layout:
        dtype = TEXT if values.dtype.kind == "T" else values.dtype.name
        return cls((total, *values.shape[1:]), dtype, chunk_rows, chunk_rows)

    @classmethod
    def parse(cls, metadata: bytes) -> Layout:
        array = json.loads(metadata)
        outer = array["chunk_grid"]["configuration"] | {"codecs": array["codecs"]}
        inner = _configuration(outer, "sharding_indexed") or outer
        rows = inner["chunk_shape"][0], outer["chunk_shape"][0]
        compression = _configuration(inner, "blosc").get("shuffle")
        return cls(array["shape"], array["data_type"], *rows, compression)

    @property
    def pages_per_object(self) -> int:
        return self.object_rows // self.page_rows

    @property
    def _is_shard(self) -> bool:
        return self.pages_per_object > 1 or self.compression is not None

    def key(self, number: int) -> str:
        return f"c.{number}" + ".0" * (len(self.shape) - 1)

    def metadata(self) -> bytes:
        rest = list(self.shape[1:])
        little = {"name": "bytes", "configuration": {"endian": "little"}}
        text = {"name": "vlen-utf8", "configuration": {}}
        crc = {"name": "crc32c"}
        codecs: list[Any] = [text if self.dtype == TEXT else little, crc]
        if self.compression:
            blosc = {"cname": "zstd", "clevel": _ZSTD_LEVEL, "shuffle": self.compression}
            sizes = {"typesize": np.dtype(self.dtype).itemsize, "blocksize": 0}
            codecs.insert(1, {"name": "blosc", "configuration": blosc | sizes})
        if self._is_shard:
            index = {"index_codecs": [little, crc], "index_location": "end"}
            inner = {"chunk_shape": [self.page_rows, *rest], "codecs": codecs, **index}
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
        if self._is_shard:
            index = np.full((self.pages_per_object, 2), -1, "<i8")  # -1 marks an absent page.
            sizes = np.array([len(page) for page in pages])
            index[: len(pages)] = np.column_stack([sizes.cumsum() - sizes, sizes])
            pages.append(_with_crc(index.tobytes()))
        return b"".join(pages)

    def _page(self, values: NDArray[Any]) -> bytes:
        if missing := self.page_rows - len(values):
            values = np.concatenate([values, np.zeros((missing, *values.shape[1:]), values.dtype)])
        if self.dtype == TEXT:
            from numcodecs import VLenUTF8

            return bytes(VLenUTF8().encode(values.astype(object).ravel()))
        content = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
        if not self.compression:
            return content
        from numcodecs import blosc

        shuffle = blosc.SHUFFLE if self.compression == "shuffle" else blosc.NOSHUFFLE
        return blosc.compress(content, b"zstd", _ZSTD_LEVEL, shuffle, typesize=values.itemsize)


def _configuration(chunks: dict[str, Any], codec: str) -> dict[str, Any]:
    return next((each["configuration"] for each in chunks["codecs"] if each["name"] == codec), {})


def _with_crc(content: bytes) -> bytes:
    return content + google_crc32c.value(content).to_bytes(CRC_BYTES, "little")


def encode(values: NDArray[Any], *, start: int, total: int, chunk_rows: int) -> dict[str, bytes]:
    """Whole chunks of an array with ``total`` rows. The metadata comes with the first row."""
    layout = Layout.in_chunks(values, total, chunk_rows)
    return dict(layout.objects(values, start)) | ({} if start else {METADATA: layout.metadata()})
