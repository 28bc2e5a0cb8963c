"""A domain's inverted index, in segments that each cover a run of articles."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.store.arrays import StoredSparse
from xdomain_dask.store.artifact import Artifact

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Index:
    """How often each article uses each term. A phrase counts beside its words."""

    artifact: Artifact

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
                [at + first for (_, at, _), first in zip(found, self.bounds, strict=False)]
            ),
            np.concatenate([counts for _, _, counts in found]),
        )

    def segment(self, number: int) -> csr_array:
        """One whole segment, as terms × its articles."""
        return self._segments[number].read(self.bounds[number + 1] - self.bounds[number])
