"""Placing the labels of scattered points so that none covers another, or a point."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

DOT = 0.11
STEP = 0.07
# Beside the point reads best, then above or below it, then at a corner.
DIRECTIONS = np.array(
    [(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1)], dtype=float
)


def place_labels(
    points: NDArray[np.floating], sizes: NDArray[np.floating], *, first: Sequence[int] = ()
) -> NDArray[np.float64]:
    """The centre of each label, as near its point as is free. All are (labels, 2), in inches.

    The labels ``first`` choose before the others. The plane has no edge, so there is always room.
    """
    taken, extents = np.array(points, dtype=float), np.full(points.shape, DOT)
    centres = np.empty(points.shape)
    for i in dict.fromkeys([*first, *range(len(points))]):
        for step in count(1):
            choices = points[i] + DIRECTIONS * (sizes[i] / 2 + STEP * step)
            apart = np.abs(choices[:, None] - taken) >= (sizes[i] + extents) / 2
            if (free := apart.any(axis=2).all(axis=1)).any():
                break
        centres[i] = choices[free.argmax()]
        taken, extents = np.vstack([taken, centres[i]]), np.vstack([extents, sizes[i]])
    return centres
