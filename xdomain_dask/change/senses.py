"""A query's uses, split into senses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import NEAR_WORDS, Occurrences, codes_around
from xdomain_dask.corpus.resolver import uses_of_term
from xdomain_dask.methods import senses
from xdomain_dask.methods.alacarte import mean_contexts

# Fewer uses than this cannot show two large senses.
FEWEST_USES = 100
JUDGED_USES = 240
SCREENED_CONTEXTS = 40
_DISTANCES = np.r_[-NEAR_WORDS:0, 1 : NEAR_WORDS + 1]
_CLOSENESS = (1 / np.sqrt(np.abs(_DISTANCES))).astype(np.float32)


class Senses(NamedTuple):
    """For each use its sense and the terms near it (-1 is none); for each sense its centre."""

    labels: NDArray[np.intp]
    words: NDArray[np.int32]
    centres: NDArray[np.float32]


def split_uses(domain: Domain, uses: Occurrences) -> Senses:
    """A use is the sum of its neighbours' vectors, the more so the nearer and the more telling."""
    from scipy.sparse import csr_array

    codes, inside = codes_around(domain.positions, uses, _DISTANCES)
    words = domain.terms_of(codes, inside)
    own = domain.terms_of(domain.positions.codes_at(np.r_[uses.firsts, uses.lasts]))
    words[np.isin(words, own)] = -1
    terms, columns, counts = np.unique(words, return_inverse=True, return_counts=True)
    ratios = (counts - 1) / (domain.vocabulary.frequencies[terms] * words.size)
    telling = np.where(terms >= 0, np.log(np.maximum(ratios, 1)), 0).astype(np.float32)
    weights = (telling[columns.reshape(words.shape)] * _CLOSENESS).ravel()
    entries = weights, columns.ravel(), np.arange(len(uses) + 1) * len(_DISTANCES)
    vectors = mean_contexts(csr_array(entries, shape=(len(uses), len(terms))), domain.space[terms])
    labels, centres = senses.cluster_uses(vectors)
    return Senses(labels, words, centres)


def count_large(domain: Domain, uses: Occurrences) -> int:
    if len(uses) < FEWEST_USES:
        return 1
    found = split_uses(domain, uses.sample(JUDGED_USES))
    return senses.count_large(found.labels, found.centres)


def count_for_terms(domain: Domain) -> NDArray[np.int8]:
    """:func:`count_large` for each term that a look at its stored contexts does not rule out."""
    vocabulary = domain.vocabulary
    frequent = int(np.count_nonzero(vocabulary.counts >= FEWEST_USES))
    counts = np.ones(len(vocabulary), np.int8)
    for start in range(0, frequent, 1000):
        stop = min(start + 1000, frequent)
        rows = domain.contexts("near").by_term.read(len(vocabulary), start, stop)
        owners = np.repeat(np.arange(stop - start), np.diff(rows.indptr))
        order = np.lexsort((-rows.data, owners))
        places = rows.indptr[:-1, None] + np.arange(SCREENED_CONTEXTS)
        if not len(order):
            continue
        best = order.take(places, mode="clip")
        weights = rows.data[best] * (places < rows.indptr[1:, None])
        divided = senses.may_be_divided(domain.space[rows.indices[best]], weights)
        for term in (start + np.flatnonzero(divided)).tolist():
            counts[term] = count_large(domain, uses_of_term(domain, term))
    return counts
