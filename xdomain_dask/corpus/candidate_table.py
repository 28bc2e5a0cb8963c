"""Finding a domain's candidates beyond its terms, for the aliases stage to store."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.case_variants import find_case_variants, written_in
from xdomain_dask.corpus.cooccurrence import contexts_of, stored_contexts
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.store.kinds.aliases import ANY_CASE
from xdomain_dask.text.codes import Case


class Added(NamedTuple):
    spelling: str
    written: str
    case: int
    capitals: float
    uses: Occurrences


class CandidateTable:
    """The terms, then the added candidates. ``in_case`` gives each term's candidate by case."""

    def __init__(self, domain: Domain) -> None:
        vocabulary = domain.vocabulary
        self.domain, self.terms = domain, len(vocabulary)
        counts, articles = vocabulary.counts.copy(), domain.index.articles_with_term.copy()
        cases = np.full(self.terms, ANY_CASE, np.int8)
        self.in_case = np.repeat(np.arange(self.terms, dtype=np.int32)[:, None], len(Case), 1)
        added: list[Added] = []
        for term, case, uses, is_term in find_case_variants(domain):
            if is_term:
                cases[term], counts[term], articles[term] = case, len(uses), uses.article_count
                continue
            if cases[term] == ANY_CASE:
                counts[term] = 0
            self.in_case[term, case] = self.terms + len(added)
            written = written_in(vocabulary.written[term], case)
            added.append(Added(vocabulary.terms[term], written, case, case != Case.LOWER, uses))

        self.spellings = np.append(vocabulary.terms, np.array([a.spelling for a in added], object))
        self.written = np.append(vocabulary.written, np.array([a.written for a in added], object))
        self.cases = np.append(cases, np.array([a.case for a in added], np.int8))
        self.capitals = np.append(vocabulary.capitals, np.float32([a.capitals for a in added]))
        self.counts = np.append(counts, np.int64([len(a.uses) for a in added]))
        self.articles = np.append(articles, np.int64([a.uses.article_count for a in added]))
        samples = [each.uses.sample() for each in added]
        self.added_contexts = (
            contexts_of(domain, samples) if added else stored_contexts(domain, np.empty(0, int))
        )
        self.added_vectors = induced(domain, self.added_contexts["near"])
        rows = np.repeat(np.arange(len(added)), self.counts[self.terms :])
        columns = np.concatenate([rows[:0], *(each.uses.articles for each in added)])
        entries = np.ones(len(rows), np.int32), (rows, columns)
        self.added_postings = csr_array(entries, shape=(len(added), len(domain.catalog)))

    def __len__(self) -> int:
        return len(self.counts)
