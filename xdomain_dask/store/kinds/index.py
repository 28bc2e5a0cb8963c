"""A domain's inverted index, in segments that each cover a run of articles."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.store.arrays import StoredSparse
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def write_narrow(part: Part, name: str, matrix: csr_array) -> None:
    """As ``Part.sparse``, but compressed, and with the columns in two bytes where they fit."""
    fitting = np.uint16 if matrix.shape[1] <= 1 << 16 else np.int32
    part.array(f"{name}/indptr", matrix.indptr)
    part.array(f"{name}/indices", matrix.indices.astype(fitting, copy=False), compression="shuffle")
    part.array(f"{name}/data", matrix.data, compression="shuffle")


@dataclass(frozen=True)
class Index:
    """How often each article uses each term. A phrase counts beside its words."""

    artifact: Artifact

    @staticmethod
    def write_segment(part: Part, number: int, counts: csr_array) -> None:
        """``counts`` is terms × the segment's articles."""
        write_narrow(part, f"segment-{number}", counts)

    @staticmethod
    def write_totals(part: Part, segments: Artifact) -> None:
        numbers = range(len(segments.manifest["parts"]))
        totals = [np.diff(segments.array(f"segment-{n}/indptr").read()) for n in numbers]
        part.array("articles_with_term", np.sum(totals, axis=0))

    @property
    def bounds(self) -> list[int]:
        """The position of each segment's first article, then the number of articles."""
        return self.artifact.info["bounds"]

    @cached_property
    def articles_with_term(self) -> NDArray[np.int64]:
        return self.artifact.array("articles_with_term").read()

    @cached_property
    def _segments(self) -> list[StoredSparse]:
        numbers = list(range(len(self.bounds) - 1))
        return self.artifact.objects.each(lambda n: self.artifact.sparse(f"segment-{n}"), numbers)

    def postings(
        self, terms: ArrayLike
    ) -> tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.uint16]]:
        """For each article that has one of ``terms``: which one, its position, and the count."""
        found = self.artifact.objects.each(lambda segment: segment.take(terms), self._segments)
        return (
            np.concatenate([np.repeat(np.arange(len(sizes)), sizes) for sizes, _, _ in found]),
            np.concatenate(
                [
                    at + np.int32(first)
                    for (_, at, _), first in zip(found, self.bounds, strict=False)
                ]
            ),
            np.concatenate([counts for _, _, counts in found]),
        )

    def articles_with(self, term: int) -> NDArray[np.int32]:
        found = self.artifact.objects.each(lambda segment: segment.columns_of(term), self._segments)
        return np.concatenate([at + np.int32(n) for at, n in zip(found, self.bounds, strict=False)])

    def segment(self, number: int) -> csr_array:
        """One whole segment, as terms × its articles."""
        return self._segments[number].read(self.bounds[number + 1] - self.bounds[number])
