"""Choosing a domain's candidates beyond its terms, from a sample of its text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.case_variants import find_case_variants, usual_writing, written_in
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.phrase_candidates import choose_phrases, find_wholes
from xdomain_dask.corpus.text_sample import LONGEST_NAME, Places, TextSample
from xdomain_dask.methods.ngrams import Ids
from xdomain_dask.store.kinds.candidates import ANY_CASE
from xdomain_dask.text.codes import Case


class Added(NamedTuple):
    """A candidate that is no term, with its n-gram and its number of uses in the sample."""

    spelling: str
    written: str
    words: tuple[int, ...]
    ngram: int
    case: int
    capitals: float
    uses: int


class CandidateTable:
    """The terms, then the added candidates. Each array has a value for every one of them.

    Attributes
    ----------
    counts
        The uses in the whole text. For phrases and case variants they are estimates.
    ngrams
        Each one's words.
    in_case : (terms, cases)
        The candidate that a term is in each letter case.
    wholes
        For each fragment, the candidate that it is part of.
    """

    def __init__(self, domain: Domain) -> None:
        vocabulary, sample = domain.vocabulary, TextSample(domain)
        self.terms, self.sample = len(vocabulary), sample
        self._scale = (vocabulary.tokens or 0) / (len(sample.words) - 2)
        self.counts = vocabulary.counts.copy()
        self.cases = np.full(self.terms, ANY_CASE, np.int8)
        self.in_case = np.repeat(np.arange(self.terms, dtype=np.int32)[:, None], len(Case), 1)
        wholes = find_wholes(sample)
        added = [*self._case_variants(), *self._phrases(choose_phrases(sample, wholes))]

        def extended(of_terms: NDArray, field: str) -> NDArray:
            return np.append(of_terms, np.array([getattr(a, field) for a in added], of_terms.dtype))

        self.spellings = extended(vocabulary.terms, "spelling")
        self.written = extended(vocabulary.written, "written")
        self.cases = extended(self.cases, "case")
        self.capitals = extended(vocabulary.capitals, "capitals")
        self.counts = extended(self.counts, "uses")
        self.counts[self.terms :] = np.rint(self._scale * self.counts[self.terms :])
        self.ngrams = [*sample.term_words, *(each.words for each in added)]
        self._in_sample = extended(sample.of_terms, "ngram")
        self.ids = {each.spelling: n for n, each in enumerate(added, self.terms)} | vocabulary.ids
        self.wholes = self._whole_candidates(wholes)

    def __len__(self) -> int:
        return len(self.counts)

    def places(self, candidate: int) -> Places:
        """Where the candidate starts in the sample. A function word has no places."""
        places, case = self.sample.ngrams.places(self._in_sample[candidate]), self.cases[candidate]
        if case == ANY_CASE:
            return places
        return places[(self.sample.cases[places] == case) & ~self.sample.after_break[places]]

    def vectors(self, candidates: Sequence[int]) -> NDArray[np.float32]:
        """Unit vectors of their contexts in the sample."""
        uses = [self.sample.uses_at(self.places(c), len(self.ngrams[c])) for c in candidates]
        return self.sample.vectors(uses)

    def _case_variants(self) -> Iterator[Added]:
        """A term keeps the variant that has nearly all of its uses, and else gives way to them."""
        vocabulary, candidate = self.sample.vocabulary, self.terms
        for term, case, uses, is_term in find_case_variants(self.sample):
            if is_term:
                self.cases[term], self.counts[term] = case, round(self._scale * len(uses))
                continue
            if self.cases[term] == ANY_CASE:
                self.counts[term] = 0
            self.in_case[term, case], candidate = candidate, candidate + 1
            names = vocabulary.terms[term], written_in(vocabulary.written[term], case)
            ngram = self.sample.of_terms[term]
            yield Added(*names, (term,), ngram, case, case != Case.LOWER, len(uses))

    def _phrases(self, phrases: Ids) -> Iterator[Added]:
        sample, ngrams = self.sample, self.sample.ngrams
        places, counts = ngrams.all_places(phrases), ngrams.counts[phrases]
        cells = np.repeat(np.arange(len(phrases)) * len(Case), counts)
        usual_cases = np.empty((len(phrases), LONGEST_NAME), int)
        for slot in range(LONGEST_NAME):
            cases = sample.cases.take(places + slot, mode="clip")
            uses = np.bincount(cells + cases, minlength=len(phrases) * len(Case))
            usual_cases[:, slot] = uses.reshape(-1, len(Case)).argmax(axis=1)
        rows = phrases.tolist(), ngrams.words[phrases].tolist(), usual_cases.tolist()
        for ngram, row, usual in zip(*rows, strict=True):
            words = tuple(row[: ngrams.lengths[ngram]])
            spelling = " ".join(sample.vocabulary.terms[word] for word in words)
            names = spelling, usual_writing(sample.vocabulary, spelling, usual)
            figures = sample.capitals[ngram], ngrams.counts[ngram]
            yield Added(*names, words, ngram, ANY_CASE, *figures)

    def _whole_candidates(self, wholes: Ids) -> dict[int, int]:
        candidates = np.fromiter(self.ids.values(), int)
        candidates = candidates[self._in_sample[candidates] >= 0]
        of_ngram = np.full(len(wholes) + 1, -1)  # The last serves -1, which is no n-gram.
        of_ngram[self._in_sample[candidates]] = candidates
        whole = of_ngram[wholes[self._in_sample[candidates]]]
        is_part = (whole >= 0) & (self.counts[candidates] > 0)
        return dict(zip(candidates[is_part].tolist(), whole[is_part].tolist(), strict=True))
