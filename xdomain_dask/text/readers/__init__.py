"""Archives in, articles out: find the files, cut them into units of work, and read each unit."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xdomain_dask.text.readers.records import Article, Batch, Rejection, Skipped
from xdomain_dask.text.readers.settings import InputSettings

if TYPE_CHECKING:
    from xdomain_dask.text.readers.frames import frame_records
    from xdomain_dask.text.readers.listing import InputFile, Listing, find_files
    from xdomain_dask.text.readers.reading import read_records, read_table, read_unit
    from xdomain_dask.text.readers.units import Unit, plan_units

__all__ = [
    "Article",
    "Batch",
    "InputFile",
    "InputSettings",
    "Listing",
    "Rejection",
    "Skipped",
    "Unit",
    "find_files",
    "frame_records",
    "plan_units",
    "read_records",
    "read_table",
    "read_unit",
]

# Every command imports the settings, and most of them never read an archive.
_LAZY = {
    "InputFile": "listing",
    "Listing": "listing",
    "Unit": "units",
    "find_files": "listing",
    "frame_records": "frames",
    "plan_units": "units",
    "read_records": "reading",
    "read_table": "reading",
    "read_unit": "reading",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
