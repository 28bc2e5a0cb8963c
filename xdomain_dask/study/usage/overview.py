"""What can be asked of a study: its fields, and the terms that complete what is being typed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.store.kinds.fields import count_values
from xdomain_dask.text.encoding import distinct
from xdomain_dask.text.filters import TURN_SPEAKER, folded

LISTED_VALUES = 12


def list_fields(selections: Sequence[Selection]) -> pd.DataFrame:
    rows = []
    names = {name for selection in selections for name in selection.domain.fields.names}
    for name in sorted(names | {TURN_SPEAKER}):
        columns = [selection.column(name) for selection in selections]
        counts = count_values(columns)
        if articles := sum(len(distinct(column.articles)) for column in columns):
            commonest = [value for value, _ in counts.most_common(LISTED_VALUES)]
            rows.append((name, articles, len(counts), commonest))
    return pd.DataFrame(rows, columns=["field", "articles", "values", "commonest"])


def complete(domains: Sequence[Domain], start: str, k: int) -> list[str]:
    """The most frequent terms that start so, as they are usually written."""
    frequencies, spellings = Counter[str](), {}
    for domain in domains:
        for written, frequency in islice(_completions(domain, folded(start)), k):
            frequencies[folded(written)] += frequency  # type: ignore[assignment]
            spellings[folded(written)] = written
    return [spellings[term] for term, _ in frequencies.most_common(k)]


def _completions(domain: Domain, start: str) -> Iterator[tuple[str, float]]:
    """Each one as it is written, with its share of the text; the commonest first."""
    if domain.has_terms:
        vocabulary = domain.vocabulary
        terms = (term for spelling, term in vocabulary.ids.items() if spelling.startswith(start))
        return ((vocabulary.written[term], vocabulary.frequencies[term]) for term in terms)
    index = domain.positions
    numbers = np.array(index.numbers(start, is_prefix=True), int)
    shares = index.word_counts[0][numbers] / index.starts[-1]
    rows = np.argsort(-shares, kind="stable").tolist()
    return ((domain.written(index.spelling(numbers[row])) or "", shares[row]) for row in rows)
