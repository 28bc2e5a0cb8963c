"""Stored article vectors, a domain's learned metric, and a bridge's translation of articles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from xdomain_dask.methods.documents import MetricSpace
from xdomain_dask.store.arrays import StoredSparse
from xdomain_dask.store.artifact import Artifact


def metric_name(domain: str) -> str:
    """The name under which a domain's metric is listed among the documents."""
    return f"{domain} (metric)"


def _overlaps(bounds: Sequence[int], start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """The segments that hold positions ``start:stop``, each with its own rows of them."""
    for number, (first, last) in enumerate(pairwise(bounds)):
        if first < stop and start < last:
            yield number, max(start, first) - first, min(stop, last) - first


def _rows(stored: StoredSparse, rows: NDArray[np.integer], columns: int) -> csr_array:
    sizes, indices, values = stored.take(rows)
    indptr = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    return csr_array((values, indices, indptr), shape=(len(rows), columns))


@dataclass(frozen=True)
class ArticleVectors:
    """A domain's articles over its own terms, in segments. Each is kept by article and by term."""

    artifact: Artifact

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
        return sparse.vstack(pieces, format="csr")

    def take(self, positions: NDArray[np.integer]) -> csr_array:
        """The articles at ``positions``, in that order."""
        segments = np.searchsorted(self.bounds, positions, side="right") - 1
        pieces = [
            _rows(self._by_article[n], positions[segments == n] - self.bounds[n], self._terms)
            for n in np.unique(segments)
        ]
        return sparse.vstack(pieces, format="csr")[np.argsort(segments.argsort(kind="stable"))]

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


@dataclass(frozen=True)
class Translation:
    """What a bridge needs to carry articles across."""

    artifact: Artifact

    @cached_property
    def table(self) -> csr_array:
        """(base terms, target terms): the weight of each term in each term's translation."""
        return self.artifact.sparse("table").read(self.artifact.info["target_terms"])

    @cached_property
    def sample(self) -> csr_array:
        """The translated base articles against which hubs are measured."""
        return self.artifact.sparse("sample").read(self.artifact.info["target_terms"])

    @cached_property
    def discounts(self) -> NDArray[np.float32]:
        """For each target article, the factor that holds a hub back."""
        names = [f"discounts-{number}" for number in range(self.artifact.info["segments"])]
        read = self.artifact.objects.each(lambda name: self.artifact.array(name).read(), names)
        return np.concatenate(read)
