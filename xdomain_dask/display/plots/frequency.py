"""How often queries are used: lines over years, and bars for anything else."""

from __future__ import annotations

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from xdomain_dask.display.plots.picture import COLOURS, FAINT, PALE, Picture, Sheet, shorten

WIDTH, HEIGHT = 7.0, 2.8
BAR, LONGEST_BAR = 0.2, 4.5
MOST_GROUPS = 30
SMALL = {"size": 9, "color": FAINT}
MARKERS = "osD^v"


def draw_frequency(table: pd.DataFrame, per: str) -> Picture:
    """``table`` is what :meth:`Study.frequency` returns."""
    table = table[table["per_million"].notna()]
    queries = list(dict.fromkeys(table["query"]))
    colours = dict(zip(queries, cycle(COLOURS)))
    sheet = Sheet()
    top = 0.0
    for query in queries if len(queries) > 1 else ():
        sheet.bar(0, top, 0.22, colours[query], 0.11)
        sheet.write(0.3, top, shorten(query, 70))
        top += 0.22
    dated = table[table["group"].notna()]
    if per == "year" and len(dated):
        width, height = _draw_years(sheet, dated, colours, top + 0.15)
        left_out = " Undated articles are left out." * (len(dated) < len(table))
        caption = f"Uses per million words. A year with no article breaks the line.{left_out}"
    else:
        groups = table.assign(group=table["group"].astype(object).fillna(f"(no {per})"))
        width, height, caption = _draw_bars(sheet, groups, colours, top + 0.1)
    subject = shorten(queries[0], 50) if len(queries) == 1 else "Uses"
    return sheet.finish(width, height, f"{subject} by {shorten(per)}", caption)


def _draw_years(
    sheet: Sheet, table: pd.DataFrame, colours: dict[str, str], top: float
) -> tuple[float, float]:
    years = np.arange(table["group"].min(), table["group"].max() + 1)
    ticks = MaxNLocator(5).tick_values(0, table["per_million"].max() or 1)
    labels = [f"{tick:,g}" for tick in ticks]
    left, bottom = sheet.width_of(labels, **SMALL) + 0.1, top + HEIGHT
    xs = left + WIDTH * (years - years[0] + 0.5) / len(years)
    for tick, label in zip(ticks, labels, strict=True):
        y = bottom - HEIGHT * tick / ticks[-1]
        sheet.line([left, left + WIDTH], [y, y], PALE, linewidth=0.8, zorder=1)
        sheet.write(left - 0.08, y, label, ha="right", **SMALL)
    marked = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(years[0], years[-1] + 1)
    for year, x in zip(years, xs, strict=True):
        if year in marked:
            sheet.write(x, bottom + 0.16, str(year), ha="center", **SMALL)
    for (query, colour), marker in zip(colours.items(), cycle(MARKERS)):
        rates = table[table["query"] == query].groupby("group")["per_million"].first()
        ys = bottom - HEIGHT * rates.reindex(years).to_numpy(float) / ticks[-1]
        sheet.line(xs, ys, colour, linewidth=1.6, marker=marker, markersize=3)
    return left + WIDTH, bottom + 0.25


def _draw_bars(
    sheet: Sheet, table: pd.DataFrame, colours: dict[str, str], y: float
) -> tuple[float, float, str]:
    totals = table.groupby("group", sort=False)["uses"].sum()
    shown = table[table["group"].isin(totals.nlargest(MOST_GROUPS).index)]
    left = sheet.width_of(map(shorten, shown["group"])) + 0.12
    right, scale = left, LONGEST_BAR / (shown["per_million"].max() or 1)
    for group, rows in shown.groupby("group", sort=False):
        sheet.write(left - 0.1, y + BAR * (len(rows) - 1) / 2, shorten(group), ha="right")
        for query, rate, uses in rows[["query", "per_million", "uses"]].itertuples(index=False):
            label, end = f"{rate:,.1f} ({uses:,})", left + scale * rate + 0.06
            sheet.bar(left, y, scale * rate, colours[query], 0.75 * BAR)
            sheet.write(end, y, label, **SMALL)
            right = max(right, end + sheet.width_of([label], **SMALL))
            y += BAR
        y += 0.08
    caption = "Uses per million words, and in brackets their number."
    if len(totals) > MOST_GROUPS:
        caption += f" The {MOST_GROUPS} of {len(totals):,} with most uses."
    return right, y - BAR, caption
