"""A term's neighbours and its counterpart's, in one aligned map."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.display.plots.labels import place_labels
from xdomain_dask.display.plots.picture import BLUE, ORANGE, PALE, Picture, Sheet, shorten

SMALLEST_MAP = np.array([6.5, 4.2])
# The share of the map that labels may cover, before it grows.
CROWDING = 0.16
LABEL_HEIGHT = 0.21
LEADER_FROM = 0.13
KEY_ROW = 0.35


class Neighbourhood(NamedTuple):
    """A term and then its nearest, with their vectors in the space that both sides share."""

    domain: str
    terms: list[str]
    vectors: NDArray[np.float32]


def draw_neighbourhoods(base: Neighbourhood, target: Neighbourhood) -> Picture:
    # No map is exact, and its one error for the whole group would hide which term lies by which.
    flat, kept = _flatten(np.vstack([s.vectors - s.vectors.mean(axis=0) for s in (base, target)]))
    labels = [*map(shorten, [*base.terms, *target.terms])]
    pair = [0, len(base.terms)]
    marks = [(BLUE, "o")] * len(base.terms) + [(ORANGE, "s")] * len(target.terms)
    styles = [{"size": 11, "weight": "bold"} if i in pair else {} for i in range(len(labels))]

    sheet = Sheet()
    widths = [sheet.width_of([label], **style) for label, style in zip(labels, styles, strict=True)]
    sizes = np.column_stack([np.add(widths, 0.06), np.full(len(labels), LABEL_HEIGHT)])
    room = SMALLEST_MAP * max(1, np.sqrt(sizes.prod(1).sum() / CROWDING / SMALLEST_MAP.prod()))
    # One scale for both directions, so that distances mean the same in each.
    points = flat * (room / np.maximum(np.ptp(flat, axis=0), 1e-9)).min()
    centres = place_labels(points, sizes, first=pair)
    corner = np.vstack([points, centres - sizes / 2]).min(axis=0) - [0, KEY_ROW]
    points, centres = points - corner, centres - corner

    for i, (colour, marker) in enumerate(marks):
        x, y = points[i]
        edge = np.clip(points[i], centres[i] - sizes[i] / 2, centres[i] + sizes[i] / 2)
        if np.hypot(*(edge - points[i])) > LEADER_FROM:
            sheet.line([x, edge[0]], [y, edge[1]], PALE, linewidth=1, zorder=1)
        sheet.line([x], [y], colour, marker=marker, markersize=8 if i in pair else 4.5)
        x, y = centres[i]
        sheet.write(x, y, labels[i], color=colour, ha="center", va="center", **styles[i])

    key_width = _draw_key(sheet, {base.domain: marks[0], target.domain: marks[-1]})
    width, height = np.vstack([points, centres + sizes / 2]).max(axis=0)
    title = f"Around {labels[0]} and {labels[len(base.terms)]}"
    caption = f"Aligned, each group centred, then flattened. {kept:.0%} of the variance is kept."
    return sheet.finish(max(width, key_width), height, title, caption)


def _flatten(vectors: NDArray[np.floating]) -> tuple[NDArray[np.floating], float]:
    """The first two principal components of centred vectors, and their share of the variance."""
    left, spread, _ = np.linalg.svd(vectors, full_matrices=False)
    variance = spread.astype(float) ** 2
    return left[:, :2] * spread[:2], variance[:2].sum() / max(variance.sum(), 1e-12)


def _draw_key(sheet: Sheet, marks: dict[str, tuple[str, str]]) -> float:
    x = 0.0
    for name, (colour, marker) in marks.items():
        sheet.line([x + 0.05], [-0.05], colour, marker=marker, markersize=6)
        sheet.write(x + 0.17, -0.05, shorten(name), color=colour)
        x += sheet.width_of([shorten(name)]) + 0.45
    return x
