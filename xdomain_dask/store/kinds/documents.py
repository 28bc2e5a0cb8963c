"""A domain's article vectors, and the metric that is learned for them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from xdomain_dask.methods.documents import ARTICLE_STEP, MetricSpace
from xdomain_dask.store.arrays import StoredSparse
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.index import write_narrow
from xdomain_dask.store.writer import Part


def _overlaps(bounds: Sequence[int], start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """The segments that hold positions ``start:stop``, each with the range of its rows."""
    for number, (first, last) in enumerate(pairwise(bounds)):
        if first < stop and start < last:
            yield number, max(start, first) - first, min(stop, last) - first


def _rows(stored: StoredSparse, rows: NDArray[np.integer], columns: int) -> csr_array:
    sizes, indices, values = stored.take(rows)
    indptr = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    entries = values, indices.astype(np.int32), indptr
    return _in_units(csr_array(entries, shape=(len(rows), columns)))


def _in_steps(matrix: csr_array) -> csr_array:
    return (matrix / ARTICLE_STEP).astype(np.uint16)


def _in_units(matrix: csr_array) -> csr_array:
    """Weights are stored as whole steps."""
    matrix.data = matrix.data * np.float32(ARTICLE_STEP)
    return matrix


@dataclass(frozen=True)
class ArticleVectors:
    """A domain's articles over its own terms, in segments. Each is kept by article and by term."""

    artifact: Artifact

    @staticmethod
    def write_weights(part: Part, weights: NDArray[np.float64]) -> None:
        part.array("weights", weights)

    @staticmethod
    def write_segment(part: Part, number: int, vectors: csr_array) -> None:
        steps = _in_steps(vectors)
        write_narrow(part, f"segment-{number}/by_article", steps)
        write_narrow(part, f"segment-{number}/by_term", steps.T.tocsr())

    @property
    def bounds(self) -> list[int]:
        """The position of each segment's first article, then the number of articles."""
        return self.artifact.info["bounds"]

    def __len__(self) -> int:
        return self.bounds[-1]

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each term's weight."""
        return self.artifact.array("weights").read()

    def read(self, start: int, stop: int) -> csr_array:
        """Consecutive articles, as (articles, terms)."""
        pieces = [
            self.artifact.sparse(f"segment-{number}/by_article").read(self._terms, first, last)
            for number, first, last in _overlaps(self.bounds, start, stop)
        ]
        return _in_units(sparse.vstack(pieces, format="csr"))

    def take(self, positions: NDArray[np.integer]) -> csr_array:
        """The articles at ``positions``, in that order."""
        segments = np.searchsorted(self.bounds, positions, side="right") - 1
        pieces = [
            _rows(self._by_article[n], positions[segments == n] - self.bounds[n], self._terms)
            for n in np.unique(segments)
        ]
        return sparse.vstack(pieces, format="csr")[np.argsort(segments.argsort(kind="stable"))]

    def sample(self, size: int) -> csr_array:
        """Up to ``size`` evenly spaced articles."""
        return self.take(np.unique(np.linspace(0, len(self) - 1, size).astype(int)))

    def inner(self, query: csr_array) -> NDArray[np.float32]:
        """One (1, terms) row times every article. Only the lists of its terms are read."""

        def in_segment(number: int) -> NDArray[np.float32]:
            articles = self.bounds[number + 1] - self.bounds[number]
            return query.data @ _rows(self._by_term[number], query.indices, articles)

        numbers = list(range(len(self._by_term)))
        return np.concatenate(self.artifact.objects.each(in_segment, numbers))

    @property
    def _terms(self) -> int:
        return self.artifact.info["terms"]

    @cached_property
    def _by_article(self) -> list[StoredSparse]:
        return self._open("by_article")

    @cached_property
    def _by_term(self) -> list[StoredSparse]:
        return self._open("by_term")

    def _open(self, layout: str) -> list[StoredSparse]:
        names = [f"segment-{number}/{layout}" for number in range(len(self.bounds) - 1)]
        return self.artifact.objects.each(self.artifact.sparse, names)


@dataclass(frozen=True)
class ArticleMetric:
    """The metric learned for a domain's mean vectors, and its articles' places in that space."""

    artifact: Artifact

    @staticmethod
    def write_space(part: Part, centre: NDArray, components: NDArray) -> None:
        part.array("centre", centre)
        part.array("components", components)

    @staticmethod
    def write_segment(part: Part, number: int, placed: NDArray[np.float32]) -> None:
        part.array(f"segment-{number}", placed)

    @cached_property
    def space(self) -> MetricSpace:
        return MetricSpace(*(self.artifact.array(name).read() for name in ("centre", "components")))

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        """Consecutive articles, as (articles, dimensions)."""
        pieces = _overlaps(self.artifact.info["bounds"], start, stop)
        return np.vstack([self.artifact.array(f"segment-{n}").read(a, b) for n, a, b in pieces])

    @cached_property
    def placed(self) -> NDArray[np.float32]:
        """All the articles."""
        return self.read(0, self.artifact.info["bounds"][-1])
