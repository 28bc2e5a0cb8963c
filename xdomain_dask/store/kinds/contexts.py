"""A domain's weights of terms against their contexts, for each channel."""

from __future__ import annotations

import sys
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A packed weight is the nearest of 256 levels, which are 3.5% apart.
LEVELS_AN_OCTAVE = 20
LOWEST_OCTAVE = -5
_levels = np.exp2(np.arange(256) / LEVELS_AN_OCTAVE + LOWEST_OCTAVE).astype(np.float32)
# SciPy sums several times faster, but importing it would slow a cold query to a small study.
_worth_importing_scipy = 500_000

Entries = tuple[NDArray[np.int32], NDArray[np.float32]]


@dataclass(frozen=True)
class Contexts:
    """One channel. Contexts are terms of the same domain, so both matrices are square."""

    artifact: Artifact
    channel: str

    @staticmethod
    def write(part: Part, channel: str, by_context: csr_array, *, full_precision: bool) -> None:
        for name, matrix in (("by_context", by_context), ("by_term", by_context.T.tocsr())):
            write_weights(part, f"{channel}/{name}", matrix, full_precision=full_precision)

    @cached_property
    def by_term(self) -> Weights:
        return Weights(self.artifact, f"{self.channel}/by_term")

    @cached_property
    def by_context(self) -> Weights:
        return Weights(self.artifact, f"{self.channel}/by_context")


def write_weights(
    part: Part, name: str, matrix: csr_array, *, full_precision: bool = False
) -> None:
    if full_precision:
        part.sparse(name, matrix)
    else:
        part.array(f"{name}/indptr", matrix.indptr)
        part.array(f"{name}/entries", _packed(matrix))


class Weights:
    """A matrix in compressed sparse rows, packed or not, read a few rows at a time."""

    def __init__(self, artifact: Artifact, name: str) -> None:
        is_packed = f"{name}/entries/zarr.json" in artifact.listed
        self._pointers = artifact.array(f"{name}/indptr")
        names = ["entries"] if is_packed else ["indices", "data"]
        self._arrays = [artifact.array(f"{name}/{each}") for each in names]
        self._is_held = np.zeros(len(self), bool)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._pointers) - 1

    def take(self, rows: ArrayLike) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.float32]]:
        """The given rows as (entries in each row, their columns, their values)."""
        rows = np.asarray(rows, np.int64)
        starts, stops = self._pointers.take([rows, rows + 1])
        if len(rows) == 1:  # Half the time, for what every query asks.
            places = np.arange(starts[0], stops[0])
            return stops - starts, *_unpacked(*(array.take(places) for array in self._arrays))
        bounds = starts.tolist(), stops.tolist()
        return stops - starts, *_unpacked(*(array.runs(*bounds) for array in self._arrays))

    def rows(self, rows: ArrayLike, columns: int) -> csr_array:
        """The given rows as a SciPy matrix with ``columns`` columns."""
        from scipy.sparse import csr_array

        sizes, indices, values = self.take(rows)
        indptr = np.hstack([0, np.cumsum(sizes)]).astype(np.int32)
        return csr_array((values, indices, indptr), shape=(len(sizes), columns))

    def read(self, columns: int, start: int = 0, stop: int | None = None) -> csr_array:
        """Consecutive rows as a SciPy matrix with ``columns`` columns."""
        from scipy.sparse import csr_array

        indptr = self._pointers.read(start, None if stop is None else stop + 1)
        indices, values = _unpacked(*(a.read(indptr[0], indptr[-1]) for a in self._arrays))
        entries = values, indices, (indptr - indptr[0]).astype(np.int32)
        return csr_array(entries, shape=(len(indptr) - 1, columns))

    def add_rows(
        self, rows: NDArray[np.integer], weights: NDArray, out: NDArray[np.float32]
    ) -> None:
        """Add some different rows, each times its weight, to the dense vector ``out``."""
        order = np.argsort(rows)[::-1]
        rows, weights = rows[order], weights[order].astype(np.float32, copy=False)
        starts, stops = self._indptr[rows], self._indptr[rows + 1]
        if "scipy.sparse" not in sys.modules and (stops - starts).sum() < _worth_importing_scipy:
            sizes, columns, values = self.take(rows)
            np.add.at(out, columns, values * np.repeat(weights, sizes))
            return
        from scipy.sparse._sparsetools import csc_matvec

        # Gathering the rows into a matrix would take longer than the sum. The kernel reads them
        # where they lie: going backwards, the span from one row's end to the next's start is empty.
        bounds, spaced = np.empty(2 * len(rows), np.int32), np.zeros(2 * len(rows), np.float32)
        bounds[0::2], bounds[1::2], spaced[0::2] = starts, stops, weights
        csc_matvec(len(out), max(len(bounds) - 1, 0), bounds, *self._holding(rows), spaced, out)

    def read_all(self) -> None:
        """Before very many calls of :meth:`add_rows`, which would each read a little."""
        entries = _unpacked(*(array.read() for array in self._arrays))
        with self._lock:
            self._held, self._is_held[:] = entries, True

    @cached_property
    def _indptr(self) -> NDArray[np.integer]:
        return self._pointers.runs([0], [len(self._pointers)])  # Keeps the pages for `take`.

    @cached_property
    def _held(self) -> Entries:
        return np.empty(self._indptr[-1], np.int32), np.empty(self._indptr[-1], np.float32)

    def _holding(self, rows: NDArray[np.integer]) -> Entries:
        """All the entries, of which those of ``rows`` are there. The others take no memory."""
        with self._lock:
            if len(missing := rows[~self._is_held[rows]]):
                sizes, *entries = self.take(missing)
                places, ends = self._indptr[missing].tolist(), np.cumsum(sizes).tolist()
                for held, new in zip(self._held, entries, strict=True):
                    for place, size, end in zip(places, sizes.tolist(), ends, strict=True):
                        held[place : place + size] = new[end - size : end]
                self._is_held[missing] = True
            return self._held


def _packed(matrix: csr_array) -> NDArray[np.uint8]:
    """For each entry its weight's level, then its column in two or three bytes, lowest first."""
    levels = np.rint((np.log2(matrix.data) - LOWEST_OCTAVE) * LEVELS_AN_OCTAVE).clip(0, 255)
    entries = (matrix.indices.astype("<u4") << 8 | levels.astype(np.uint8)).astype("<u4")
    return entries.view(np.uint8).reshape(-1, 4)[:, : 3 if matrix.shape[1] <= 1 << 16 else 4]


def _unpacked(entries: NDArray[Any], values: NDArray[np.float32] | None = None) -> Entries:
    if values is not None:
        return entries, values
    columns = entries[:, 1:3].view("<u2")[:, 0].astype(np.int32)
    if entries.shape[1] == 4:
        columns |= entries[:, 3].astype(np.int32) << 16
    return columns, _levels.take(entries[:, 0])
