"""Pictures of quality: methods with their intervals, and precision against recall."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from xdomain_dask.display.plots.picture import (
    COLOURS,
    MARKERS,
    PALE,
    SMALL,
    Picture,
    Sheet,
    shorten,
)
from xdomain_dask.errors import InputError
from xdomain_dask.methods.precision_recall import RECALL_LEVELS, cluster_hits, eleven_point_curve

METHOD_HEIGHT = 0.28
SCALE = 4.2  # Inches from 0 to 1.
CURVE_HEIGHT = 3.2
TICKS = np.arange(6) / 5


def draw_methods(summary: pd.DataFrame) -> Picture:
    """``summary`` is an :class:`Evaluation`'s."""
    sheet = Sheet()
    colours = dict(zip(summary["method"].unique(), cycle(COLOURS)))
    headings = [f"{row.subset}, n = {row.queries:,}" for row in summary.itertuples()]
    left = 0.2 + sheet.width_of(headings, weight="bold")
    left = max(left, 0.35 + sheet.width_of(map(shorten, colours)))
    y = right = 0.0
    for heading, rows in summary.groupby(np.array(headings), sort=False):
        sheet.write(0, y + 0.05, str(heading), weight="bold")
        for row in rows.itertuples():
            y += METHOD_HEIGHT
            low, mean, high = left + SCALE * np.array([row.mrr_low, row.mrr, row.mrr_high])
            figures = f"{row.mrr:.2f}  ({row.mrr_low:.2f}–{row.mrr_high:.2f})"
            sheet.write(0.15, y, shorten(row.method))
            sheet.line([low, high], [y, y], colours[row.method], linewidth=2)
            sheet.line([mean], [y], colours[row.method], marker="o", markersize=7)
            sheet.write(left + SCALE + 0.2, y, figures)
            right = left + SCALE + 0.2 + sheet.width_of([figures])
        y += 1.2 * METHOD_HEIGHT
    _draw_scale(sheet, left, y - METHOD_HEIGHT / 2)
    caption = "Mean reciprocal rank with its 95% bootstrap interval."
    return sheet.finish(right, y + 0.05, "Methods compared", caption)


def plot_precision_recall(
    methods: Mapping[str, ArrayLike], labels: ArrayLike | None = None
) -> Figure:
    """The 11-point precision-recall curve of each method, averaged over its queries.

    Parameters
    ----------
    methods
        Name → vectors (items, dimensions). Each item ranks the others by Euclidean distance, and
        those with its label are relevant. Without ``labels``, name → booleans (queries, ranks)
        that say which results of each complete ranking are relevant.
    labels
        The cluster of each item.

    Examples
    --------
    >>> figure = plot_precision_recall({"Euclid": [[0], [1], [5], [6]]}, ["a", "a", "b", "b"])
    """
    if not isinstance(methods, Mapping) or not methods:
        raise InputError('Give each method a name, as in {"Euclid": X, "learned": Y}.')
    curves = {name: _mean_curve(name, values, labels) for name, values in methods.items()}
    sheet, left = Sheet(), 0.6
    _draw_scale(sheet, left, CURVE_HEIGHT)
    for tick, y in zip(TICKS, CURVE_HEIGHT * (1 - TICKS), strict=True):
        sheet.line([left, left + SCALE], [y, y], PALE, linewidth=0.8, zorder=1)
        sheet.write(left - 0.1, y, f"{tick:.1f}", ha="right", **SMALL)
    sheet.write(left + SCALE / 2, CURVE_HEIGHT + 0.42, "Recall", ha="center")
    sheet.write(0, CURVE_HEIGHT / 2, "Precision", rotation=90, va="center")

    key = left + SCALE + 0.25
    names = [f"{shorten(name)} ({curve.mean():.2f})" for name, curve in curves.items()]
    looks = zip(names, curves.values(), cycle(COLOURS), cycle(MARKERS))
    for row, (name, curve, colour, marker) in enumerate(looks):
        style = {"marker": marker, "markersize": 4.5, "linewidth": 1.6}
        xs, ys = left + SCALE * RECALL_LEVELS, CURVE_HEIGHT * (1 - curve)
        sheet.line(xs, ys, colour, label=name, **style)
        sheet.line(
            key + np.array([0, 0.15, 0.3]),
            [METHOD_HEIGHT * row] * 3,
            colour,
            markevery=[1],
            **style,
        )
        sheet.write(key + 0.4, METHOD_HEIGHT * row, name)
    width, height = (
        key + 0.4 + sheet.width_of(names),
        max(CURVE_HEIGHT + 0.45, METHOD_HEIGHT * len(names)),
    )
    caption = "Averaged over the queries. In brackets, the 11-point average precision."
    return sheet.finish(width, height, "Precision against recall", caption)


def _mean_curve(name: str, values: ArrayLike, labels: ArrayLike | None) -> np.ndarray:
    if labels is None and not np.isin(values, (0, 1)).all():
        raise InputError(f"{name!r} is not a table of hits. If these are vectors, give labels too.")
    hits = values if labels is None else cluster_hits(values, labels)
    return eleven_point_curve(hits).mean(axis=0)


def _draw_scale(sheet: Sheet, left: float, bottom: float) -> None:
    for tick, x in zip(TICKS, left + SCALE * TICKS, strict=True):
        sheet.line([x, x], [0, bottom], PALE, linewidth=0.8, zorder=1)
        sheet.write(x, bottom + 0.17, f"{tick:.1f}", ha="center", **SMALL)
