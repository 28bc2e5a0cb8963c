"""A pair of domains' statistics, such as each candidate's hubness: named arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from xdomain_dask.store.checksums import Json
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part


def write_statistics(part: Part, statistics: Mapping[str, NDArray[Any]]) -> Json:
    """Returns the figures for the manifest."""
    for name, values in statistics.items():
        part.array(name, values)
    return {"statistics": sorted(statistics)}


def read_statistic(contents: Contents, bridge: str, name: str) -> NDArray[Any] | None:
    """None if the bridge was not built, or did not store it."""
    if not contents.has("rankings", bridge):
        return None
    artifact = contents.get("rankings", bridge)
    return artifact.array(name).read() if name in artifact.info["statistics"] else None
