"""Articles as sparse vectors of their most telling terms.

Names and rare words carry an article, and a mean of word vectors loses them. So the terms stay
apart, and the mean is only an optional second view, in a metric learned from clusters.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.methods.matching import Articles, best_matches

# On these grids every product is a multiple of 2⁻²³, and every partial sum of two unit vectors'
# products is below 2, so float32 adds them exactly. A score then has the same bits whichever
# kernel, block size or machine computed it.
ARTICLE_STEP = 2.0**-12
QUERY_STEP = 2.0**-11

# The values below were chosen on the sets of benchmarks/documents.py.
COUNT_POWER = 0.75  # Each further use of a term in an article counts for a little less.
BURST_POWER = 0.25  # How much a term gains for recurring within articles.
TITLE_SHARE = 0.1  # A title weighs this share of its body.
LEAST_TERMS = 32  # An article keeps this many terms, however weak.
KEPT_ENERGY = 0.95  # Beyond those, the terms that make up this share of its squared length.
HUB_NEIGHBOURS = 10  # An article's crowding is its mean cosine to this many of the sample.
HUB_STRENGTH = 10  # A crowding of 0.1, which is that of a good match, halves the score.
_HUB_BLOCK = 16_384  # Bounds the memory.


def term_weights(
    uses: NDArray[Any], articles_with_term: NDArray[Any], articles: int
) -> NDArray[Any]:
    """Idf, raised for terms that recur within an article, as subjects do and stray words do not.

    >>> term_weights(np.array([900, 9, 90]), np.array([99, 9, 9]), 99).round(1).tolist()
    [0.0, 2.4, 4.1]
    """
    idf = np.log((articles + 1) / (articles_with_term + 0.5))
    return idf * np.maximum((uses + 1) / (articles_with_term + 1), 1) ** BURST_POWER


def with_titles(bodies: csr_array, titles: csr_array, *, most: float) -> csr_array:
    """Add (articles, terms) counts, each title weighted up to a tenth of its body's length.

    A title's term counts at least once and at ``most`` so many times.
    """
    repeats = TITLE_SHARE * bodies.sum(axis=1) / np.maximum(titles.sum(axis=1), 1)
    return bodies + scale_rows(titles, np.minimum(np.maximum(repeats, 1), most))


def article_vectors(counts: csr_array, weights: NDArray[Any], *, terms: int) -> csr_array:
    """Unit vectors of each article's strongest ``terms``, from (articles, terms) counts.

    >>> article_vectors(csr_array([[1, 1, 1]]), np.array([3, 1, 4]), terms=2).toarray().round(2)
    array([[0.6, 0. , 0.8]], dtype=float32)
    """
    values = counts.data.astype(np.float64) ** COUNT_POWER * weights[counts.indices]
    weighted = csr_array((values, counts.indices, counts.indptr), shape=counts.shape)
    return rounded(unit_rows(strongest(weighted, terms)), ARTICLE_STEP)


def translated(vectors: csr_array, table: csr_array) -> csr_array:
    """Base articles as unit vectors over the target's terms; empty if nothing carries over."""
    return unit_rows(vectors.astype(np.float64) @ table)


def linked_terms(base: csr_array, target: csr_array, table: csr_array) -> tuple[NDArray[Any], ...]:
    """The base and target terms that link two articles, and what each pair adds to their cosine."""
    links = table[base.indices].tocoo()
    offered = base.data[links.row] * links.data / np.linalg.norm(base.data @ links)
    gains = offered * target[:, links.col].toarray()[0]
    return base.indices[links.row[gains > 0]], links.col[gains > 0], gains[gains > 0]


def hub_discounts(articles: csr_array, sample: csr_array) -> NDArray[np.float32]:
    """A factor up to 1 for each target article, lower the nearer it is to a sample of the base.

    Some articles are near everything, and would fill every list of results.
    """
    others, undiscounted = Articles.of_terms(sample), np.ones(sample.shape[0], np.float32)
    crowding = []
    for start in range(0, articles.shape[0], _HUB_BLOCK):
        block = Articles.of_terms(articles[start : start + _HUB_BLOCK])
        _, nearest = best_matches(block, others, HUB_NEIGHBOURS, discounts=undiscounted)
        crowding.append(nearest.sum(axis=1, dtype=np.float64) / HUB_NEIGHBOURS)
    return (1 / (1 + HUB_STRENGTH * np.concatenate(crowding))).astype(np.float32)


def mean_vectors(vectors: csr_array, term_vectors: NDArray[Any]) -> NDArray[np.float64]:
    """Each article's weighted mean of its terms' (terms, dimensions) vectors."""
    totals = vectors.astype(np.float64).sum(axis=1)
    return scale_rows(vectors, 1 / np.where(totals > 0, totals, 1)) @ term_vectors


@dataclass(frozen=True)
class MetricSpace:
    """Where mean vectors are compared: centred, mapped by the learned metric, of unit length."""

    centre: NDArray[np.float64]
    components: NDArray[np.float64]

    def place(self, means: NDArray[np.float64]) -> NDArray[np.float64]:
        """An empty article's mean is zero, and stays so."""
        mapped = (means - self.centre) @ self.components.T * means.any(axis=1, keepdims=True)
        lengths = np.linalg.norm(mapped, axis=1, keepdims=True)
        return mapped / np.where(lengths > 0, lengths, 1)


def strongest(matrix: csr_array, most: int) -> csr_array:
    """At ``most`` so many of each row's largest entries; of equal ones, the later columns.

    A long row also loses a tail that adds little to its length. That tail is made of common
    words, which hardly change a ranking but cause most of the work.
    """
    kept = matrix.sorted_indices()
    for row in np.flatnonzero(np.diff(kept.indptr) > min(most, LEAST_TERMS)):
        values = kept.data[kept.indptr[row] : kept.indptr[row + 1]]
        best = np.sort(values)[::-1][:most]
        energy = (best * best).cumsum()
        count = min(max(energy.searchsorted(KEPT_ENERGY * energy[-1]) + 1, LEAST_TERMS), len(best))
        values[values < best[count - 1]] = 0
        values[np.flatnonzero(values == best[count - 1])[: np.count_nonzero(values) - count]] = 0
    kept.eliminate_zeros()
    return kept


def scale_rows(matrix: csr_array, factors: NDArray[Any]) -> csr_array:
    values = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return scale_rows(matrix, 1 / np.where(lengths > 0, lengths, 1))


def rounded(values: Any, step: float) -> Any:
    """A dense or sparse matrix as float32 multiples of ``step``."""
    if not isinstance(values, csr_array):
        return (np.rint(values / step) * step).astype(np.float32)
    entries = rounded(values.data, step), values.indices.copy(), values.indptr.copy()
    matrix = csr_array(entries, shape=values.shape)
    matrix.eliminate_zeros()
    return matrix
