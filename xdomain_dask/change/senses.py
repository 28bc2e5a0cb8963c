"""Splitting a query's uses into senses, by the words that stand around them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.change.uses import Uses
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.corpus.resolver import uses_of_term
from xdomain_dask.methods import senses
from xdomain_dask.methods.alacarte import mean_contexts
from xdomain_dask.methods.contexts import NEAR_WORDS

# Fewer uses than this cannot show two large senses, and more than the second are not needed to.
FEWEST_USES_FOR_SENSES, JUDGED_USES = 100, 240
# So many of a term's strongest stored contexts tell whether its uses are worth reading.
SCREENED_CONTEXTS = 40
_TERMS_AT_ONCE, _USES_AT_ONCE = 1000, 50_000
_OFFSETS = np.r_[-NEAR_WORDS:0, 1 : NEAR_WORDS + 1]
_CLOSENESS = (1 / np.sqrt(np.abs(_OFFSETS))).astype(np.float32)


class Senses:
    """The senses of a ``sample`` of uses, in the vectors of the domain ``home``.

    A use is the sum of its neighbours' vectors, weighted by their PMI and their closeness.

    Attributes
    ----------
    neighbours : (uses, places)
        The terms around each use, or -1.
    labels, centres
        Each use's sense, and each sense's centre.
    """

    def __init__(self, sample: Uses, home: Domain) -> None:
        from scipy.sparse import csr_array

        self.home, self.neighbours = home, sample.terms_around(_OFFSETS, home)
        terms, columns, counts = np.unique(self.neighbours, return_inverse=True, return_counts=True)
        ratios = (counts - 1) / (home.vocabulary.frequencies[terms] * self.neighbours.size)
        pmi = np.where(terms >= 0, np.log(np.maximum(ratios, 1)), 0).astype(np.float32)
        weights = (pmi[columns.reshape(self.neighbours.shape)] * _CLOSENESS).ravel()
        entries = weights, columns.ravel(), np.arange(len(sample) + 1) * len(_OFFSETS)
        vectors = mean_contexts(csr_array(entries, (len(sample), len(terms))), home.space[terms])
        self.labels, self.centres = senses.cluster_uses(vectors)
        self._terms, self._pmi = terms, pmi

    def count(self, uses: Uses) -> NDArray[np.int64]:
        """How many of ``uses``, in the sample or not, lie nearest to each sense's centre."""
        # The last row serves -1, which is no term.
        votes = np.zeros((len(self.home.vocabulary) + 1, len(self.centres)), np.float32)
        votes[self._terms] = self._pmi[:, None] * (self.home.space[self._terms] @ self.centres.T)
        counts = np.zeros(len(self.centres), np.int64)
        for domain, part in uses.by_domain:
            for start in range(0, len(part), _USES_AT_ONCE):
                batch = Uses([domain], [part[start : start + _USES_AT_ONCE]])
                labels = (_CLOSENESS @ votes[batch.terms_around(_OFFSETS, self.home)]).argmax(1)
                counts += np.bincount(labels, minlength=len(counts))
        return counts


def count_large(domain: Domain, uses: Occurrences) -> int:
    """How many large and distinct senses these uses have."""
    if len(uses) < FEWEST_USES_FOR_SENSES:
        return 1
    split = Senses(Uses([domain], [uses.sample(JUDGED_USES)]), domain)
    return senses.count_large(split.labels, split.centres)


def frequent_terms(domain: Domain) -> NDArray[np.intp]:
    """Those that could have several large senses."""
    return np.flatnonzero(domain.vocabulary.counts >= FEWEST_USES_FOR_SENSES)


def count_for_terms(domain: Domain, frequent: NDArray[np.intp]) -> Iterator[tuple[int, int]]:
    """Each term that a look at its stored contexts does not rule out, with :func:`count_large`."""
    vocabulary, contexts = domain.vocabulary, domain.contexts("near").by_term
    for start in range(0, len(frequent), _TERMS_AT_ONCE):
        terms = frequent[start : start + _TERMS_AT_ONCE]
        rows = contexts.rows(terms, len(vocabulary))
        if not rows.nnz:
            continue
        order = np.lexsort((-rows.data, np.repeat(terms, np.diff(rows.indptr))))
        places = rows.indptr[:-1, None] + np.arange(SCREENED_CONTEXTS)
        strongest = order.take(places, mode="clip")
        weights = rows.data[strongest] * (places < rows.indptr[1:, None])
        for term in terms[senses.may_be_divided(domain.space[rows.indices[strongest]], weights)]:
            yield int(term), int(count_large(domain, uses_of_term(domain, term)))
