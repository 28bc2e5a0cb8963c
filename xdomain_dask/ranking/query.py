"""Resolving a query in one domain: to a stored term if it is one, and else to its uses."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.candidate_pool import pool_of
from xdomain_dask.corpus.case_variants import in_case
from xdomain_dask.corpus.cooccurrence import contexts_of, stored_contexts
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.methods.contexts import Contexts
from xdomain_dask.store.kinds.candidates import ANY_CASE
from xdomain_dask.text.codes import Case, after_break, case_of
from xdomain_dask.text.filters import Filters
from xdomain_dask.text.grammar import check_query, has_operators
from xdomain_dask.text.tokens import BREAK

NO_FILTERS = Filters()
# Enough uses to tell whether a query is a name.
USES_FOR_CAPITALS = 100
# The contexts of one or two articles are those articles' subjects, and say little of a word.
ARTICLES_FOR_HALF_EVIDENCE = 3


class ResolvedQuery:
    """Making one raises an error if the domain has no use of the query.

    Attributes
    ----------
    candidate
        The domain's own candidate that the query spells, if there is one.
    term
        The same, if that is a stored term and no filter chooses among its uses. Its stored
        vector and contexts then serve, and the text need not be read.
    """

    def __init__(
        self, domain: Domain, query: object, filters: Filters = NO_FILTERS, method: str = "fused"
    ) -> None:
        self.domain, self.text, self.filters = domain, check_query(query), filters
        self.pool = pool_of(domain, method)
        self.candidate = self._find_candidate()
        self.case = ANY_CASE if self.candidate is None else int(self.pool.cases[self.candidate])
        is_term = self.candidate is not None and self.candidate < self.pool.terms
        self.term = self.candidate if is_term and not filters else None
        if self.term is None and not (domain.has_text and domain.has_tokenizer and len(self.uses)):
            if self.candidate is None and not filters and not has_operators(self.text):
                domain.id_of(self.text)
            resolver.require(domain, self.text, filters)

    @classmethod
    def of_term(cls, domain: Domain, term: int, method: str = "fused") -> ResolvedQuery:
        """A stored term, in all its letter cases."""
        query = cls.__new__(cls)
        query.domain, query.text, query.filters = domain, domain.vocabulary.terms[term], NO_FILTERS
        query.pool, query.case = pool_of(domain, method), ANY_CASE
        query.candidate = query.term = term
        query.spelling = query.text
        return query

    @property
    def written(self) -> str:
        """As the domain usually writes it, or else as it was typed."""
        if self.candidate is None or self.filters.match_case:
            return " ".join(self.text.split())
        return self.pool.written[self.candidate]

    @cached_property
    def count(self) -> int:
        if self.term is None:
            return len(self.uses)
        return int(
            (self.domain.vocabulary if self.case == ANY_CASE else self.pool).counts[self.term]
        )

    @property
    def frequency(self) -> float:
        """Its share of the domain's words."""
        tokens = self.domain.vocabulary.tokens
        return (
            max(self.count, 1) / tokens
            if tokens
            else float(self.domain.vocabulary.frequencies[self.term])
        )

    @property
    def support(self) -> tuple[int, int] | None:
        """Its numbers of uses and of articles. Imported vectors have neither."""
        if self.term is None:
            return self.count, self.uses.article_count
        return (self.count, int(self.pool.articles[self.term])) if self.domain.has_text else None

    @property
    def evidence(self) -> float:
        """From 0 to 1: how well so many articles can tell what the query means."""
        support = self.support
        return support[1] / (support[1] + ARTICLES_FOR_HALF_EVIDENCE) if support else 1.0

    @cached_property
    def capitals(self) -> float:
        """The share of its uses that end in a word with a capital."""
        if self.case != ANY_CASE:
            return float(self.case != Case.LOWER)
        if self.term is not None:
            return float(self.domain.has_text and self.domain.vocabulary.capitals[self.term])
        codes = self.domain.positions.codes_at(self.uses.sample(USES_FOR_CAPITALS).lasts)
        inside = codes[~after_break(codes)]
        return float(np.mean(case_of(inside if len(inside) else codes) != Case.LOWER))

    @cached_property
    def contexts(self) -> Contexts:
        """A stored term's, or those around a sample of the uses."""
        if self.term is None:
            return contexts_of(self.domain, [self.uses.sample()])
        return stored_contexts(self.domain, np.array([self.term]))

    @property
    def vector(self) -> NDArray[np.float32]:
        """In its own domain's space."""
        if self.term is None:
            return induced(self.domain, self.contexts["near"])[0]
        return self.domain.space[self.term]

    @cached_property
    def uses(self) -> Occurrences:
        if self.candidate is not None and not self.filters:
            return self.pool.occurrences(self.candidate)
        resolver.check_fields([self.domain], self.filters)
        uses = resolver.select(self.domain, self.text, self.filters)
        if self.case == ANY_CASE or self.filters.match_case:
            return uses
        if len(cased := in_case(self.domain, uses, self.case)):
            return cased
        # The filters leave only the other case variant, which must be the one that was meant.
        self.candidate, self.case = self.domain.find(self.text), ANY_CASE
        return uses

    @cached_property
    def spelling(self) -> str:
        """As a vocabulary would spell it. It is empty unless the query is plain words."""
        domain = self.domain
        if (term := domain.find(self.text)) is not None:
            return domain.vocabulary.terms[term]
        if domain.has_text and domain.has_tokenizer and not has_operators(self.text):
            return " ".join(word for word in domain.words(self.text) if word != BREAK)
        return ""

    def _find_candidate(self) -> int | None:
        variants = self.pool.find(self.spelling)
        if len(variants) < 2:
            return variants[0] if variants else None
        typed = Case.of("".join(filter(str.isalpha, self.text)))
        as_typed = next((each for each in variants if self.pool.cases[each] == typed), None)
        if self.filters.match_case:
            return self.domain.find(self.text) if as_typed is None else as_typed
        # People type names in lower case too, so only a capital settles which one is meant.
        if as_typed is None or typed == Case.LOWER:
            return max(variants, key=self.pool.counts.__getitem__)
        return as_typed
