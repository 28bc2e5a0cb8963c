"""A term's counterparts, domain by domain."""

from __future__ import annotations

import math

import pandas as pd

from xdomain_dask.display.plots.picture import BLUE, FAINT, ORANGE, PALE, Picture, Sheet, shorten
from xdomain_dask.text.domains import Period

WIDEST = 10.0
NARROWEST_COLUMN = 1.25
GUTTER = 0.3
HEAD, ROW = 0.62, 0.42
FIRST = {"size": 12, "weight": "bold"}


def draw_timeline(timeline: pd.DataFrame, base: str) -> Picture:
    """``timeline`` is what :meth:`Study.timeline` returns. Many domains wrap onto more lines.

    Only the periods of one place are joined by an axis. Places stand side by side.
    """
    sheet = Sheet()
    timeline = timeline.fillna({"rank": 1, "term": "nothing to search", "confidence": 0})
    timeline = timeline.assign(label=timeline["term"].map(shorten))
    domains = list(timeline.groupby("domain", sort=False))
    first = timeline["rank"] == 1
    column = GUTTER + max(
        NARROWEST_COLUMN,
        sheet.width_of(shorten(name) for name, _ in domains),
        sheet.width_of(timeline["label"][first], **FIRST),
        sheet.width_of(timeline["label"][~first]),
    )
    bands = math.ceil(len(domains) / max(1, WIDEST // column))
    across = math.ceil(len(domains) / bands)
    band = HEAD + ROW * timeline["rank"].max() + 0.25

    series = [_series(str(name)) for name, _ in domains]
    for place, (name, found) in enumerate(domains):
        x, y = column * (place % across), band * (place // across) + 0.1
        colour = BLUE if name == base else ORANGE
        sheet.write(x, y, shorten(name))
        if series[place] is None or series.count(series[place]) < 2:
            sheet.bar(x, y + 0.2, column - GUTTER, colour, 0.03)
        else:
            goes_on = place % across < across - 1 and series[place] in series[place + 1 :][:1]
            reach = column - GUTTER * (not goes_on)
            sheet.line([x, x + reach], [y + 0.24] * 2, PALE, linewidth=2, zorder=1)
            sheet.line([x + 0.06], [y + 0.24], colour, marker="o", markersize=8)
        if name == base:
            sheet.write(x, y + HEAD - 0.07, found["label"].iloc[0], color=colour, **FIRST)
            sheet.write(x, y + HEAD + 0.15, "the query", size=8, color=FAINT)
        else:
            _draw_answers(sheet, x, y + HEAD - 0.07, found, column - GUTTER)

    term = timeline["label"][timeline["domain"] == base].iloc[0]
    caption = "Best first. Bars show confidence, from 0 to 1."
    if _doubted(timeline[timeline["domain"] != base]).any():
        caption += " A first answer in grey italics is doubtful."
    title = f"Counterparts of {term} ({shorten(base)})"
    return sheet.finish(column * across - GUTTER, band * bands - 0.3, title, caption)


def _series(domain: str) -> str | None:
    """The place whose period this is, which may be empty; None if it is no period."""
    place, _, period = domain.rpartition("/")
    return place if Period.find(period) else None


def _draw_answers(sheet: Sheet, x: float, y: float, found: pd.DataFrame, width: float) -> None:
    track = width - 0.35
    for label, rank, confidence, doubted in zip(
        found["label"], found["rank"], found["confidence"], _doubted(found), strict=True
    ):
        top = y + ROW * (rank - 1)
        style = {"color": ORANGE, **FIRST} if rank == 1 else {}
        sheet.write(x, top, label, **({"color": FAINT, "style": "italic"} if doubted else style))
        sheet.bar(x, top + 0.185, track, PALE, 0.05)
        sheet.bar(x, top + 0.185, track * confidence, ORANGE, 0.05)
        sheet.write(x + width, top + 0.185, f"{confidence:.2f}", size=8, color=FAINT, ha="right")


def _doubted(found: pd.DataFrame) -> pd.Series:
    return found["doubtful"].fillna(False).astype(bool) & (found["rank"] == 1)
