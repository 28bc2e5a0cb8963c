"""Whatever Arrow, pandas or a spreadsheet calls a value, as a plain JSON value."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Mapping
from typing import Any

from xdomain_dask.inputs.sources import printable


class TooDeep(Exception):
    """A value has more levels than allowed."""


def plain(value: Any, levels: int) -> Any:
    """``value`` in JSON types, at most ``levels`` deep; None for NaN and its relatives.

    >>> plain({"on": dt.datetime(1987, 3, 4), "pages": (1.0, float("nan"))}, levels=2)
    {'on': '1987-03-04', 'pages': [1, None]}
    """
    if isinstance(value, str):
        return printable(str(value))
    if value is None or isinstance(value, int):
        return value if value is None or -(2**63) <= value < 2**64 else str(value)
    if isinstance(value, float):
        # One missing value turns a column of ids or years into floats.
        whole = value.is_integer() and abs(value) <= 2**53
        return int(value) if whole else float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        if levels <= 0:
            raise TooDeep
        if isinstance(value, Mapping):
            return {printable(str(key)): plain(item, levels - 1) for key, item in value.items()}
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [plain(item, levels - 1) for item in items]
    return _plain_object(value, levels)


def _plain_object(value: Any, levels: int) -> Any:
    kind = type(value).__name__  # spares importing pandas and NumPy
    if kind in ("NaTType", "NAType"):
        return None
    if kind == "datetime64":
        return None if str(value) == "NaT" else str(value)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"hex": value.hex()}
    if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
        return plain(listed, levels)
    return printable(str(value))
