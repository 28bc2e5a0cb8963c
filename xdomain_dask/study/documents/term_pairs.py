"""The pairs of terms behind the likeness of two articles."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.transport import align
from xdomain_dask.retrieval.matcher import Matcher
from xdomain_dask.store.kinds.mappings import Mapping


class Pairs(NamedTuple):
    """Term ids in the base and the target, and what each pair adds; the largest first."""

    ours: NDArray[np.integer]
    theirs: NDArray[np.integer]
    gains: NDArray[np.floating]


def matched(table: csr_array, ours: csr_array, theirs: csr_array) -> Iterator[Pairs]:
    """For each row of ``theirs``, the pairs that translation links. Gains sum to the cosine."""
    links = table[ours.indices]
    length = np.linalg.norm(ours.data @ links)
    rows = np.repeat(np.arange(ours.nnz), np.diff(links.indptr))
    offers = ours.data[rows] * links.data / length
    gains = theirs[:, links.indices]
    for start, stop in pairwise(gains.indptr):
        used = gains.indices[start:stop]
        yield _largest_first(
            ours.indices[rows[used]], links.indices[used], gains.data[start:stop] * offers[used]
        )


def transported(matcher: Matcher, mapping: Mapping, ours: csr_array, theirs: csr_array) -> Pairs:
    """The optimal-transport alignment, in which terms that are only alike can pair too."""
    cosines = unit_rows(mapping.mapped.take(ours.indices)) @ matcher.target.space[theirs.indices].T
    links = matcher.table_for(ours)[ours.indices][:, theirs.indices].toarray()
    # Squared, since any term has some neighbour at a middling cosine.
    likeness = np.maximum(np.clip(cosines, 0, 1) ** 2, links)
    rows, columns, gains = align(ours.data**2, theirs.data**2, likeness)
    return _largest_first(ours.indices[rows], theirs.indices[columns], gains)


def _largest_first(ours: NDArray, theirs: NDArray, gains: NDArray) -> Pairs:
    order = np.argsort(-gains, kind="stable")
    return Pairs(ours[order], theirs[order], gains[order])
