"""Counting a domain's terms in texts that its index does not hold: titles and queries."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.text.phrases import PHRASE_WORDS


def count_terms(domain: Domain, texts: Iterable[str | None]) -> csr_array:
    """Counts as (texts, terms). As in the index, a phrase counts beside its words."""
    ids = domain.vocabulary.ids
    term_ids: list[int] = []
    indptr = [0]
    for text in texts:
        words = domain.words(text) if text else []
        for length in range(1, PHRASE_WORDS + 1):
            runs = zip(*(words[start:] for start in range(length)), strict=False)
            term_ids += (ids[term] for term in map(" ".join, runs) if term in ids)
        indptr.append(len(term_ids))
    columns, starts = np.array(term_ids, np.int32), np.array(indptr, np.int32)
    entries = np.ones(len(columns), np.float32), columns, starts
    counts = csr_array(entries, shape=(len(indptr) - 1, len(ids)))
    counts.sum_duplicates()
    return counts
