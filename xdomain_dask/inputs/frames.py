"""The rows of a pandas DataFrame as records."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_A_TIME = 1024


def frame_records(frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """One record a row, for `read_records`, with None for every kind of missing value.

    A named index counts as a column, and an unnamed index of dates as the column ``date``.
    """
    import pandas as pd

    names = [str(name) for name in frame.columns]
    levels = {}
    for level, name in enumerate(frame.index.names):
        if name is None and isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
            name = "date"
        if name is not None and str(name) not in names and not str(name).startswith("__"):
            levels[str(name)] = level
    keys: list[str] = []
    for name in [*names, *levels]:
        keys.append(name if name not in keys else f"{name} ({len(keys) + 1})")
    for start in range(0, len(frame), _ROWS_AT_A_TIME):
        part = frame.iloc[start : start + _ROWS_AT_A_TIME]
        columns = [part.iloc[:, position] for position in range(len(names))]
        columns += [part.index.get_level_values(level) for level in levels.values()]
        for row in zip(*map(_values, columns), strict=True):
            yield dict(zip(keys, row, strict=True))


def _values(column: Any) -> list[Any]:
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return [None if missing else value for value, missing in pairs]
