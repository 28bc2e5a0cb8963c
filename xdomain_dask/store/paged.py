"""Superseded by ``Part.array(..., compression=)`` and ``Artifact.array``."""

from typing import Any

from xdomain_dask.store.array_layout import COMPRESSED_PAGE_BYTES as PAGE_BYTES  # noqa: F401
from xdomain_dask.store.array_layout import METADATA, Layout
from xdomain_dask.store.artifact import Artifact

PagedArray: Any = Artifact.array


def encode_paged(name: str, values: Any, *, is_text: bool = False) -> dict[str, bytes]:
    layout = Layout.of(values, "noshuffle" if is_text else "shuffle")
    objects = {METADATA: layout.metadata(), **dict(layout.objects(values))}
    return {f"{name}/{key}": data for key, data in objects.items()}
