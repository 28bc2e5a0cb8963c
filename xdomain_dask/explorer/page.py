"""What a view is made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from xdomain_dask.explorer.calls import Call


@dataclass(frozen=True)
class Paging:
    """Which rows of a long list are shown.

    Attributes
    ----------
    field
        The field of the `ViewState` that holds the page's ``number``.
    all_rows
        Given the list's total, the call for all of it, which is what a saved file holds.
    """

    field: str
    number: int
    size: int
    all_rows: Callable[[int], Call]
    has_earlier_rows: bool = True  # Whether the part's result starts at the list's first row.

    @property
    def offset(self) -> int:
        return self.number * self.size

    def shown(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[self.offset :] if self.has_earlier_rows else table


@dataclass(frozen=True)
class Part:
    """A section, which loads and fails by itself. Its template shows the result of ``call``.

    Attributes
    ----------
    picture
        The call that draws the same as a figure to save.
    is_table
        Whether the result is a table of the API, to save and to repeat in Python.
    saved
        The call for the table to save, where the page shows more than was asked.
    """

    template: str
    title: str
    call: Call
    values: dict[str, Any] = field(default_factory=dict)
    picture: Call | None = None
    is_table: bool = True
    paging: Paging | None = None
    saved: Call | None = None


@dataclass(frozen=True)
class Page:
    """``parts`` load in their order. ``values`` are for its template and for theirs.

    ``files`` are downloads that no part gives, by file name. A ``live`` page redraws itself.
    """

    template: str
    title: str
    parts: dict[str, Part] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Callable[[], bytes]] = field(default_factory=dict)
    live: bool = False
