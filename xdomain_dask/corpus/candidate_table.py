"""Finding a domain's candidates beyond its terms, for the aliases stage to store."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.case_variants import find_case_variants, usual_writing, written_in
from xdomain_dask.corpus.cooccurrence import Contexts, contexts_of, stored_contexts
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, find_spelling
from xdomain_dask.corpus.phrase_candidates import choose_phrases, find_wholes
from xdomain_dask.corpus.text_sample import Places, TextSample
from xdomain_dask.store.kinds.aliases import ANY_CASE
from xdomain_dask.text.codes import Case

# Contexts are counted for so many candidates at a time, to bound the memory.
_BATCH = 500
_NOWHERE = np.empty(0, np.int32)


class Added(NamedTuple):
    """A candidate that is no term."""

    spelling: str
    written: str
    case: int
    capitals: float
    uses: Occurrences


class CandidateTable:
    """The terms, then the added candidates. Each array has a value for every one of them.

    Attributes
    ----------
    in_case : (terms, cases)
        The candidate that a term is in each letter case.
    wholes
        For each fragment, the candidate that it is part of.
    """

    def __init__(self, domain: Domain) -> None:
        vocabulary = domain.vocabulary
        self.domain, self.terms, self.sample = domain, len(vocabulary), TextSample(domain)
        self.counts, self.articles = (
            vocabulary.counts.copy(),
            domain.index.articles_with_term.copy(),
        )
        self.cases = np.full(self.terms, ANY_CASE, np.int8)
        self.in_case = np.repeat(np.arange(self.terms, dtype=np.int32)[:, None], len(Case), 1)
        wholes = find_wholes(self.sample)
        phrases = (vocabulary.terms[list(ngram)] for ngram in choose_phrases(self.sample, wholes))
        self._added = added = [*self._case_variants(), *map(self._phrase, map(" ".join, phrases))]

        self.spellings = np.append(vocabulary.terms, np.array([a.spelling for a in added], object))
        self.written = np.append(vocabulary.written, np.array([a.written for a in added], object))
        self.cases = np.append(self.cases, np.array([a.case for a in added], np.int8))
        self.capitals = np.append(
            vocabulary.capitals, np.array([a.capitals for a in added], np.float32)
        )
        self.counts = np.append(self.counts, np.array([len(a.uses) for a in added], np.int64))
        self.articles = np.append(
            self.articles, np.array([a.uses.article_count for a in added], np.int64)
        )
        self.ids = {added[n].spelling: self.terms + n for n in range(len(added))} | vocabulary.ids
        self.ngrams = list(map(self.sample.ngram, self.spellings.tolist()))
        by_ngram = {self.ngrams[candidate]: candidate for candidate in self.ids.values()}
        self.wholes = {
            by_ngram[part]: by_ngram[whole]
            for part, whole in wholes.items()
            if part in by_ngram and whole in by_ngram and self.counts[by_ngram[part]]
        }

    def __len__(self) -> int:
        return len(self.counts)

    def places(self, candidate: int) -> Places:
        """Where the candidate starts in the sample. A function word has no places."""
        places, case = (
            self.sample.places.get(self.ngrams[candidate], _NOWHERE),
            self.cases[candidate],
        )
        if case == ANY_CASE:
            return places
        return places[(self.sample.cases[places] == case) & ~self.sample.after_break[places]]

    @cached_property
    def added_contexts(self) -> Contexts:
        samples = [added.uses.sample() for added in self._added]
        batches = [stored_contexts(self.domain, _NOWHERE)] + [
            contexts_of(self.domain, samples[start : start + _BATCH])
            for start in range(0, len(samples), _BATCH)
        ]
        return {name: sparse.vstack([b[name] for b in batches], "csr") for name in batches[0]}

    @cached_property
    def induced_vectors(self) -> NDArray[np.float32]:
        """Every candidate's vector, as induced from its contexts."""
        of_terms = self.domain.contexts("near").by_term.read(self.terms)
        return induced(self.domain, sparse.vstack([of_terms, self.added_contexts["near"]], "csr"))

    def similarity(self, a: int, b: int) -> float:
        """The cosine of their trained vectors, or of their induced ones if either has no other."""
        vectors = self.domain.space if max(a, b) < self.terms else self.induced_vectors
        return float(vectors[a] @ vectors[b])

    @property
    def added_postings(self) -> sparse.csr_array:
        """(added candidates, articles): the numbers of uses."""
        rows = np.repeat(np.arange(len(self._added)), self.counts[self.terms :])
        columns = np.concatenate([rows[:0], *(added.uses.articles for added in self._added)])
        entries = np.ones(len(rows), np.int32), (rows, columns)
        return sparse.csr_array(entries, shape=(len(self._added), len(self.domain.catalog)))

    def _case_variants(self) -> Iterator[Added]:
        """A term keeps the variant that has nearly all of its uses, and else gives way to them."""
        vocabulary, candidate = self.domain.vocabulary, self.terms
        for term, case, uses, is_term in find_case_variants(self.domain):
            if is_term:
                self.cases[term], self.counts[term] = case, len(uses)
                self.articles[term] = uses.article_count
                continue
            if self.cases[term] == ANY_CASE:
                self.counts[term] = 0
            self.in_case[term, case], candidate = candidate, candidate + 1
            written = written_in(vocabulary.written[term], case)
            yield Added(vocabulary.terms[term], written, case, case != Case.LOWER, uses)

    def _phrase(self, spelling: str) -> Added:
        uses, ngram = find_spelling(self.domain.positions, spelling), self.sample.ngram(spelling)
        cases = self.sample.cases[self.sample.places[ngram][:, None] + np.arange(len(ngram))]
        written = usual_writing(self.domain, spelling, cases)
        return Added(spelling, written, ANY_CASE, self.sample.capitals(ngram), uses)
