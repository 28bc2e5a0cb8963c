"""What can be asked of a study: its fields, and the terms that complete what is being typed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.store.kinds.fields import count_values
from xdomain_dask.text.query import folded

SHOWN_VALUES = 12


def list_fields(domains: Sequence[Domain]) -> pd.DataFrame:
    rows = []
    for name in sorted({name for domain in domains for name in domain.fields.names}):
        columns = [domain.fields.column(name) for domain in domains]
        counts = count_values(columns)
        articles = sum(len(np.unique(column.articles)) for column in columns)
        rows.append((name, articles, len(counts), [v for v, _ in counts.most_common(SHOWN_VALUES)]))
    return pd.DataFrame(rows, columns=["field", "articles", "values", "commonest"])


def complete(domains: Sequence[Domain], start: str, k: int) -> list[str]:
    """The most frequent terms that start so, as they are usually written."""
    wanted, frequencies, written = folded(start), Counter[str](), {}
    for vocabulary in (domain.vocabulary for domain in domains):
        found = (term for spelling, term in vocabulary.ids.items() if spelling.startswith(wanted))
        for term, _ in zip(found, range(k), strict=False):
            frequencies[vocabulary.terms[term]] += vocabulary.frequencies[term]
            written[vocabulary.terms[term]] = vocabulary.written[term]
    return [written[spelling] for spelling, _ in frequencies.most_common(k)]
