"""Copies of the small objects that a first question reads of a domain, in one object.

On a bucket, each of them would cost a request.
"""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa

from xdomain_dask.store.artifact import Artifact, bundled
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part

# The checksum of the object that it comes from, its first byte there, and the bytes.
Copy = tuple[str, int, bytes]
_SCHEMA = pa.schema({"checksum": pa.string(), "start": pa.int64(), "data": pa.binary()})


def write_bundle(part: Part, copies: Iterable[Copy]) -> None:
    rows = [dict(zip(_SCHEMA.names, copy, strict=True)) for copy in copies]
    part.table("bundle", pa.Table.from_pylist(rows, _SCHEMA), compression_level=9)


def prefetch(contents: Contents, domain: str) -> None:
    """From now on, reads of those objects make no request. A folder on a disk needs none."""
    if not contents.objects.is_local and contents.has("bundles", domain):
        _unpack(contents.get("bundles", domain))


def _unpack(bundle: Artifact) -> None:
    url = bundle.objects.url
    if bundled.get((url, bundle.folder)) is None:
        for checksum, start, data in zip(*bundle.table("bundle").to_pydict().values(), strict=True):
            bundled.put((url, checksum, start), data)
        bundled.put((url, bundle.folder), True)
