"""How often queries are used: lines over time, and bars for anything else."""

from __future__ import annotations

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from xdomain_dask.display.plots.picture import COLOURS, FAINT, INK, PALE, Picture, Sheet, shorten
from xdomain_dask.errors import InputError

WIDTH, HEIGHT = 7.0, 2.8
BAR, LONGEST_BAR = 0.2, 4.5
MOST_GROUPS = 30
SMALL = {"size": 9, "color": FAINT}
RATES = ["per_million", "per_million_low", "per_million_high"]
MARKERS = "osD^v"
# A longer line is drawn without a mark at each point.
MOST_MARKS = 150
# For each unit of time, NumPy's name for it.
TIME_UNITS = {"day": "D", "month": "M", "year": "Y", "decade": "10Y"}


def draw_frequency(table: pd.DataFrame, per: str) -> Picture:
    """``table`` is what :meth:`Study.frequency` returns."""
    if "note" in table and table["uses"].isna().all():
        raise InputError(
            f"No query could be counted, so there is nothing to draw. {table['note'][0]}"
        )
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
    if per.casefold() in TIME_UNITS and len(dated):
        width, height = _draw_times(sheet, dated, per.casefold(), colours, top + 0.15)
        left_out = f" Articles with no {per} are left out." * (len(dated) < len(table))
        caption = f"Uses per million words, with 95% intervals. A {per} with no text is a gap."
        caption += left_out
    else:
        groups = table.assign(group=table["group"].astype(object).fillna(f"(no {per})"))
        width, height, caption = _draw_bars(sheet, groups, colours, top + 0.1)
    subject = shorten(queries[0], 50) if len(queries) == 1 else "Uses"
    return sheet.finish(width, height, f"{subject} by {shorten(per)}", caption)


def _draw_times(
    sheet: Sheet, table: pd.DataFrame, per: str, colours: dict[str, str], top: float
) -> tuple[float, float]:
    unit = TIME_UNITS[per]
    dates = np.array([str(group).rstrip("s").zfill(4) for group in table["group"]], "datetime64")
    table = table.assign(step=dates.astype(f"datetime64[{unit}]").astype(int))
    steps = np.arange(table["step"].min(), table["step"].max() + 1)
    # One short article's interval must not flatten the line.
    highest = min(table["per_million_high"].max(), 2 * table["per_million"].max() or np.inf)
    ticks = MaxNLocator(5).tick_values(0, highest)
    labels = [f"{tick:,g}" for tick in ticks]
    left, bottom = sheet.width_of(labels, **SMALL) + 0.1, top + HEIGHT
    xs = left + WIDTH * (steps - steps[0] + 0.5) / len(steps)
    for tick, label in zip(ticks, labels, strict=True):
        y = bottom - HEIGHT * tick / ticks[-1]
        sheet.line([left, left + WIDTH], [y, y], PALE, linewidth=0.8, zorder=1)
        sheet.write(left - 0.08, y, label, ha="right", **SMALL)
    for place, label in _time_labels(steps.astype(f"datetime64[{unit}]"), per):
        sheet.write(xs[place], bottom + 0.16, label, ha="center", **SMALL)
    for (query, colour), marker in zip(colours.items(), cycle(MARKERS)):
        rates = table[table["query"] == query].groupby("step")[RATES].first().reindex(steps)
        ys, lows, highs = bottom - HEIGHT * np.minimum(rates.to_numpy(float).T / ticks[-1], 1)
        # A box for each step, so that a point between two gaps shows its interval too.
        edges = np.append(xs, xs[-1] + WIDTH / len(steps)) - WIDTH / len(steps) / 2
        sheet.axes.stairs(highs, edges, baseline=lows, fill=True, color=colour, alpha=0.18, lw=0)
        is_long = len(steps) > MOST_MARKS
        style = {"linewidth": 0.8 if is_long else 1.6, "markersize": 1 if is_long else 3}
        sheet.line(xs, ys, colour, marker=marker, **style)
    return left + WIDTH, bottom + 0.25


def _time_labels(times: np.ndarray, per: str) -> list[tuple[int, str]]:
    """The places on the axis that get a label: round years, or else every so many steps."""
    years = times.astype("datetime64[Y]").astype(int) + 1970
    if per == "decade" or years[-1] - years[0] < 3:
        labels = [str(time) + "s" * (per == "decade") for time in times]
        return list(enumerate(labels))[:: len(times) // 8 + 1]
    marked = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(years[0], years[-1] + 1)
    opens_year = times == times.astype("datetime64[Y]")
    return [(int(n), str(years[n])) for n in np.flatnonzero(opens_year & np.isin(years, marked))]


def _draw_bars(
    sheet: Sheet, table: pd.DataFrame, colours: dict[str, str], y: float
) -> tuple[float, float, str]:
    totals = table.groupby("group", sort=False)["uses"].sum()
    shown = table[table["group"].isin(totals.nlargest(MOST_GROUPS).index)]
    left = sheet.width_of(map(shorten, shown["group"])) + 0.12
    highest = min(shown["per_million_high"].max(), 2 * shown["per_million"].max() or np.inf)
    right, scale = left, LONGEST_BAR / highest if highest > 0 else 0
    for group, rows in shown.groupby("group", sort=False):
        sheet.write(left - 0.1, y + BAR * (len(rows) - 1) / 2, shorten(group), ha="right")
        for query, uses, rate, *interval in rows[["query", "uses", *RATES]].itertuples(index=False):
            ends = left + np.minimum(scale * np.nan_to_num(interval), LONGEST_BAR)
            label, end = f"{rate:,.1f} ({uses:,})", ends[1] + 0.06
            sheet.line(ends, [y, y], INK, linewidth=0.8)
            sheet.bar(left, y, scale * rate, colours[query], 0.75 * BAR)
            sheet.write(end, y, label, **SMALL)
            right = max(right, end + sheet.width_of([label], **SMALL))
            y += BAR
        y += 0.08
    caption = "Uses per million words with 95% intervals, and in brackets their number."
    if len(totals) > MOST_GROUPS:
        caption += f" The {MOST_GROUPS} of {len(totals):,} with most uses."
    return right, y - BAR, caption
