"""A domain's weights of terms against their contexts, for each channel."""

from __future__ import annotations

import sys
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.methods.row_sums import RowSums
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A packed weight is the nearest of 255 levels, which are 3.5% apart.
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
    def write(part: Part, channel: str, by_context: csr_array) -> None:
        """The caller should keep no reference to the matrix, so that it can be freed on the way."""
        write_weights(part, f"{channel}/by_context", by_context)
        by_term = by_context.T.tocsr()
        del by_context
        write_weights(part, f"{channel}/by_term", by_term)

    @cached_property
    def by_term(self) -> Weights:
        return Weights(self.artifact, f"{self.channel}/by_term")

    @cached_property
    def by_context(self) -> Weights:
        return Weights(self.artifact, f"{self.channel}/by_context")


def in_levels(weights: csr_array) -> csr_array:
    """The same matrix at one byte a weight, which :func:`write_weights` then packs."""
    from scipy.sparse import csr_array

    levels = np.rint((np.log2(weights.data) - LOWEST_OCTAVE) * LEVELS_AN_OCTAVE).clip(1, 255)
    return csr_array((levels.astype(np.uint8), weights.indices, weights.indptr), weights.shape)


def write_weights(part: Part, name: str, matrix: csr_array) -> None:
    """A packed entry is its distance from the column before it in its row, and then its level."""
    if matrix.dtype != np.uint8:
        part.sparse(name, matrix)
        return
    entries = matrix.indices.astype(np.int32)
    entries[1:] -= matrix.indices[:-1]
    firsts = matrix.indptr[:-1][np.diff(matrix.indptr) > 0]
    entries[firsts] = matrix.indices[firsts]
    entries <<= 8
    entries |= matrix.data
    part.array(f"{name}/indptr", matrix.indptr)
    part.array(f"{name}/entries", entries, compression="shuffle")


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
        sizes = stops - starts
        if len(rows) == 1:  # Half the time, for what every query asks.
            return sizes, *_unpacked(sizes, *(a.run(starts[0], stops[0]) for a in self._arrays))
        bounds = starts.tolist(), stops.tolist()
        return sizes, *_unpacked(sizes, *(array.runs(*bounds) for array in self._arrays))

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
        stored = (array.read(indptr[0], indptr[-1]) for array in self._arrays)
        indices, values = _unpacked(np.diff(indptr), *stored)
        entries = values, indices, (indptr - indptr[0]).astype(np.int32)
        return csr_array(entries, shape=(len(indptr) - 1, columns))

    def add_rows(
        self, rows: NDArray[np.integer], weights: NDArray, out: NDArray[np.float32]
    ) -> None:
        """Add some different rows, each times its weight, to the dense vector ``out``."""
        order = np.argsort(rows)[::-1]
        rows, weights = rows[order], weights[order].astype(np.float32, copy=False)
        if "scipy.sparse" not in sys.modules and self._sizes(rows).sum() < _worth_importing_scipy:
            sizes, columns, values = self.take(rows)
            np.add.at(out, columns, values * np.repeat(weights, sizes))
            return
        RowSums.of(self._indptr, rows, weights).add(
            *self._holding(rows), [(0, len(rows))], out[None]
        )

    def read_all(self) -> None:
        """Before very many calls of :meth:`add_rows`, which would each read a little."""
        entries = _unpacked(np.diff(self._indptr), *(array.read() for array in self._arrays))
        with self._lock:
            self._held, self._is_held[:] = entries, True

    def _sizes(self, rows: NDArray[np.integer]) -> NDArray[np.integer]:
        return self._indptr[rows + 1] - self._indptr[rows]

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


def _unpacked(
    sizes: NDArray[np.integer], entries: NDArray[Any], values: NDArray[np.float32] | None = None
) -> Entries:
    """The columns and the values of whole rows of these ``sizes``."""
    if values is not None:
        return entries, values
    gaps, firsts = entries >> 8, (np.cumsum(sizes) - sizes)[sizes > 0]
    if len(firsts) > 1:  # So that one running sum starts anew in each row.
        gaps[firsts[1:]] -= np.add.reduceat(gaps, firsts, dtype=np.int32)[:-1]
    return np.cumsum(gaps, out=gaps), _levels[entries.astype(np.uint8)]
