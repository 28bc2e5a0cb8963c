"""A term's path from the root of the cluster tree, with what each level's anchors weigh."""

from __future__ import annotations

import numpy as np
import pandas as pd

from xdomain_dask.display.plots.picture import (
    BLUE,
    FAINT,
    ORANGE,
    PALE,
    SMALL,
    Picture,
    Sheet,
    shorten,
)

# Single linkage makes paths of thousands of clusters. Those nearest the term weigh most.
SHOWN_TOP, SHOWN_BOTTOM = 6, 20
LEVEL_HEIGHT, INDENT, COLUMN_GAP = 0.27, 0.08, 0.25
WEIGHT_BAR = 1.3
LONGEST_EXAMPLES = 56


def draw_cluster_path(path: pd.DataFrame, base: str, target: str) -> Picture:
    """``path`` is what :meth:`Bridge.cluster_path` returns."""
    hidden = len(path) - SHOWN_TOP - SHOWN_BOTTOM
    is_cut = hidden > 1
    shown = pd.concat([path[:SHOWN_TOP], path[-SHOWN_BOTTOM:]]) if is_cut else path
    steps = np.arange(len(shown))
    steps[SHOWN_TOP:] += is_cut
    xs, ys = 0.06 + INDENT * steps, LEVEL_HEIGHT * (steps + 1.3)

    sheet = Sheet()
    x = _draw_branch(sheet, shown, xs, ys)
    if is_cut:
        gap = f"{hidden:,} more clusters"
        sheet.write(
            xs[SHOWN_TOP] + 0.15, ys[SHOWN_TOP] - LEVEL_HEIGHT, gap, style="italic", color=FAINT
        )
    for column in ("terms", "anchors"):
        x = _draw_counts(sheet, x + COLUMN_GAP, ys, column, shown[column])
    x = _draw_weights(sheet, x + COLUMN_GAP, ys, shown)

    title = f"The path to {shorten(path['examples'].iloc[-1])} in {shorten(base)}"
    caption = f"A filled cluster has its own map into {shorten(target)}; a hollow one inherits it."
    return sheet.finish(x, ys[-1] + 0.05, title, caption)


def _draw_branch(sheet: Sheet, shown: pd.DataFrame, xs: np.ndarray, ys: np.ndarray) -> float:
    header = "Terms that leave the path here"
    sheet.write(0, 0.05, header, **SMALL)
    sheet.line(xs, ys, FAINT, drawstyle="steps-pre", linewidth=0.8, zorder=1)
    right = xs[-1] + 1.8
    for x, y, examples, own_map in zip(xs, ys, shown["examples"], shown["own_map"], strict=True):
        label = shorten(examples, LONGEST_EXAMPLES)
        style = {"weight": "bold", "color": ORANGE} if y == ys[-1] else {}
        fill = BLUE if own_map else "white"
        sheet.line([x], [y], BLUE, marker="o", markersize=6, markerfacecolor=fill)
        sheet.write(x + 0.15, y, label, **style)
        right = max(right, x + 0.15 + sheet.width_of([label], **style))
    return max(right, sheet.width_of([header], **SMALL))


def _draw_counts(sheet: Sheet, x: float, ys: np.ndarray, name: str, counts: pd.Series) -> float:
    labels = [f"{count:,}" for count in counts]
    right = x + sheet.width_of([name.title(), *labels])
    sheet.write(right, 0.05, name.title(), ha="right", **SMALL)
    for y, label in zip(ys, labels, strict=True):
        sheet.write(right, y, label, ha="right")
    return right


def _draw_weights(sheet: Sheet, x: float, ys: np.ndarray, shown: pd.DataFrame) -> float:
    header = "An anchor's weight (mean 1)"
    sheet.write(x, 0.05, header, **SMALL)
    weights = shown["weight"].to_numpy()
    labels = [f"{weight:,.2f}" for weight in weights]
    lengths = WEIGHT_BAR * weights / weights.max()
    for y, length, label, anchors in zip(ys, lengths, labels, shown["anchors"], strict=True):
        if anchors:
            sheet.bar(x, y, WEIGHT_BAR, PALE, 0.13)
            sheet.bar(x, y, length, BLUE, 0.13)
            sheet.write(x + WEIGHT_BAR + 0.08, y, label)
    return x + max(WEIGHT_BAR + 0.08 + sheet.width_of(labels), sheet.width_of([header], **SMALL))
