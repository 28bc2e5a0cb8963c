"""Eq. 5's running mean of ``unit(M_k q)``, for a range of terms in leaf order."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

_TERM_BLOCK = 256
_RUN_LENGTH = 16
_RUN_OVERLAP = 7 / 8


class PathMeans:
    """Collects each cluster's images of its terms.

    Down a chain, one cluster after another holds nearly the same terms. Such a run of maps is
    applied in one float32 product, and only its sum is added to the float64 total.

    Parameters
    ----------
    terms : (terms, base width)
    target_width
    solved_on_path : (terms,)
        The number of clusters on each term's path that have a map of their own.
    counted : (terms,)
        The number in the mean: the paper's ``K``. The last own map stands for the surplus.
    """

    def __init__(
        self, terms: NDArray, target_width: int, solved_on_path: NDArray, counted: NDArray
    ) -> None:
        self._terms = terms.astype(np.float32, copy=False)
        self._last_level = solved_on_path[:, None] - 1
        self._counted = counted[:, None]
        self._total = np.zeros((len(terms), target_width))
        self._run: list[tuple[int, int, int]] = []
        self._matrices: list[NDArray[np.float32]] = []

    def add_images(self, low: int, high: int, level: int, images: NDArray) -> None:
        """Count the images of the terms ``low:high`` under the map of a cluster at this depth."""
        self._accumulate(slice(low, high), images[:, None], np.array([level]), True)

    def add_map(self, low: int, high: int, level: int, matrix: NDArray[np.float32]) -> None:
        """Count the map of a cluster at this depth, which holds the terms ``low:high``."""
        if self._run:
            first, last, _ = self._run[0]
            alike = first <= low and high <= last and high - low >= _RUN_OVERLAP * (last - first)
            if not alike or len(self._run) == _RUN_LENGTH:
                self._apply_run()
        self._run.append((low, high, level))
        self._matrices.append(matrix)

    def result(self) -> NDArray[np.float32]:
        """The means, of shape (terms, target width)."""
        if self._run:
            self._apply_run()
        return (self._total / self._counted).astype(np.float32)

    def _apply_run(self) -> None:
        lows, highs, levels = np.array(self._run).T
        stacked = np.concatenate(self._matrices).T
        for first in range(lows[0], highs[0], _TERM_BLOCK):
            rows = slice(first, min(first + _TERM_BLOCK, highs[0]))
            places = np.arange(rows.start, rows.stop)[:, None]
            images = (self._terms[rows] @ stacked).reshape(len(places), len(levels), -1)
            self._accumulate(rows, images, levels, (lows <= places) & (places < highs))
        self._run, self._matrices = [], []

    def _accumulate(
        self, rows: slice, images: NDArray, levels: NDArray, member: NDArray | bool
    ) -> None:
        """Add ``images`` of shape (terms, clusters, target width), scaled to length 1."""
        times = member * np.where(self._last_level[rows] == levels, self._counted[rows] - levels, 1)
        lengths = np.sqrt(np.vecdot(images, images))
        scales = (times / np.where(lengths > 0, lengths, 1)).astype(images.dtype)
        self._total[rows] += (scales[:, None] @ images)[:, 0]
