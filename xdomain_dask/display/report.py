"""One self-contained page of counterparts, timelines and passages, to send to a colleague."""

from __future__ import annotations

import base64
import datetime
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from xdomain_dask.display.html import render
from xdomain_dask.display.plots.picture import Picture
from xdomain_dask.display.plots.timeline import draw_timeline
from xdomain_dask.redaction import public_name, redact
from xdomain_dask.version import __version__

# More answers for each domain would crowd the timeline.
PICTURED_RANKS = 3


@dataclass(frozen=True)
class Section:
    """One query's part of the page. Each of ``answers`` is a table and its first row's evidence."""

    term: str
    base: str
    timeline: pd.DataFrame
    passages: pd.DataFrame | None
    answers: list[tuple[pd.DataFrame, Any]]

    @cached_property
    def picture(self) -> Picture:
        shown = self.timeline["rank"].fillna(1) <= PICTURED_RANKS
        return draw_timeline(self.timeline[shown], self.base)

    @property
    def png(self) -> str:
        """In base 64."""
        return base64.b64encode(self.picture.png()).decode()


def render_report(
    sections: Sequence[Section], *, settings: Mapping[str, Mapping[str, Any]], **values: Any
) -> bytes:
    """``values`` are the template's: status, fingerprint, command, filters and left_out."""
    today, toml = datetime.date.today(), _as_toml(settings)
    values |= {"sections": sections, "settings": toml, "version": __version__, "today": today}
    return render("report", **values).encode(errors="replace")


def _as_toml(settings: Mapping[str, Mapping[str, Any]]) -> str:
    """Settings are flat, and JSON writes their values as TOML does. Unset ones are left out.

    >>> print(_as_toml({"domains": {"periods": ["1980-1989"], "by": None}}))
    [domains]
    periods = ["1980-1989"]
    """
    tables = []
    for group, values in settings.items():
        lines = [
            f"{name} = {json.dumps(_without_folders(name, value), ensure_ascii=False)}"
            for name, value in values.items()
            if value is not None
        ]
        tables.append("\n".join([f"[{group}]", *lines]))
    return "\n\n".join(tables)


def _without_folders(setting: str, value: Any) -> Any:
    """A setting that names a file, such as a catalogue, names it without this machine's folders."""
    if not isinstance(value, str) or setting.endswith("pattern"):
        return value
    return public_name(value) if os.path.isabs(value) else redact(value)
