"""What a view is made of."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from xdomain_dask.explorer.calls import Call


@dataclass(frozen=True)
class Part:
    """A section, which loads and fails by itself. Its template shows the result of ``call``.

    Attributes
    ----------
    picture
        The call that draws the same as a figure to save.
    is_table
        Whether the result is a table of the API, to save and to repeat in Python.
    """

    template: str
    title: str
    call: Call
    values: dict[str, Any] = field(default_factory=dict)
    picture: Call | None = None
    is_table: bool = True


@dataclass(frozen=True)
class Page:
    """``parts`` load in their order. ``values`` are for its template and for in_target."""

    template: str
    title: str
    parts: dict[str, Part] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
