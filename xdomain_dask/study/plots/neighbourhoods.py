"""A term's neighbours and its counterpart's, in one aligned map."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.study.domain import Domain
from xdomain_dask.study.plots.labels import place_labels
from xdomain_dask.study.plots.picture import BLUE, ORANGE, PALE, Picture, Sheet, shorten

if TYPE_CHECKING:
    from xdomain_dask.study.bridge import Bridge

SMALLEST_MAP = np.array([6.5, 4.2])
# The share of the map that labels may cover, before it grows.
CROWDING = 0.16
LABEL_HEIGHT = 0.21
LEADER_FROM = 0.13
KEY_ROW = 0.35


def draw_neighbourhoods(bridge: Bridge, term: int, counterpart: int, k: int) -> Picture:
    base, target = bridge.source, bridge.destination
    ours, theirs = _neighbourhood(base, term, k), _neighbourhood(target, counterpart, k)
    sides = unit_rows(bridge.mapping.mapped.take(ours)), target.space[theirs]
    # No map is exact, and its one error for the whole group would hide which term lies by which.
    flat, kept = _flatten(np.vstack([side - side.mean(axis=0) for side in sides]))
    labels = [*map(shorten, [*base.vocabulary.written[ours], *target.vocabulary.written[theirs]])]
    pair = [0, len(ours)]
    marks = [(ORANGE, "o")] * len(ours) + [(BLUE, "s")] * len(theirs)
    styles = [{"size": 11, "weight": "bold"} if i in pair else {} for i in range(len(labels))]

    sheet = Sheet()
    widths = [sheet.width_of([label], **own) for label, own in zip(labels, styles, strict=True)]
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

    key_width = _draw_key(sheet, {bridge.base: marks[0], bridge.target: marks[-1]})
    width, height = np.vstack([points, centres + sizes / 2]).max(axis=0)
    title = f"Around {labels[0]} and {labels[len(ours)]}"
    caption = f"Aligned, each group centred, then flattened. {kept:.0%} of the variance is kept."
    return sheet.finish(max(width, key_width), height, title, caption)


def _neighbourhood(domain: Domain, term: int, k: int) -> NDArray[np.intp]:
    """The term, then its ``k`` nearest."""
    closeness = domain.space @ domain.space[term]
    closeness[term] = np.inf
    return np.argsort(-closeness, kind="stable")[: k + 1]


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
