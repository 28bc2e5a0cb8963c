"""A query in one domain: a stored term if it is one, and else whatever uses it has."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.case_variants import in_case
from xdomain_dask.corpus.cooccurrence import Contexts, contexts_of, stored_contexts
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.store.kinds.aliases import CaseVariant
from xdomain_dask.text.blocks import Case
from xdomain_dask.text.query import (
    Filters,
    check_query,
    has_operators,
    parse_query,
    warn_of_symbols,
)
from xdomain_dask.text.tokens import word_of

NO_FILTERS = Filters()


class ResolvedQuery:
    """Making one raises if the domain has no such use.

    Attributes
    ----------
    stored
        The term that the query spells, if the build stored one.
    reading, entry
        Where letter case makes two words of that term, the one typed or else the commoner.
    term
        The stored term, unless a reading or filters keep only some of its uses.
        It has a quick path.
    """

    def __init__(
        self,
        domain: Domain,
        query: object,
        filters: Filters = NO_FILTERS,
        method: str = "fused",
        *,
        reading: CaseVariant | None = None,
    ) -> None:
        self.domain, self.query, self.filters = domain, check_query(query), filters
        self.stored = domain.find(self.query)
        if self.stored is not None and domain.has_text and domain.has_tokenizer:
            warn_of_symbols(self.query, domain.tokenizer)
        self.reading = reading or (self._choose_reading() if method == "fused" else None)
        self.entry = self.reading.entry if self.reading else self.stored
        self.term = self.stored if self.entry == self.stored and not filters else None
        if self.term is not None:
            return
        is_plain = self.stored is None and not filters and not has_operators(self.query)
        is_plain = is_plain and not (domain.has_text and resolver.is_no_word(domain, self.query))
        if is_plain and not (domain.has_positions and domain.has_tokenizer and len(self.uses)):
            domain.id_of(self.query)
        if not len(self.uses):
            resolver.require(domain, self.query, filters)

    @property
    def written(self) -> str:
        """As the domain usually writes it, or as it was typed."""
        if self.stored is None or self.filters.match_case:
            return " ".join(self.query.split())
        if self.reading:
            return self.reading.written
        return self.domain.vocabulary.written[self.stored]

    @cached_property
    def support(self) -> tuple[int, int] | None:
        """Its numbers of uses and of articles; None for imported vectors."""
        if self.term is None:
            return len(self.uses), self.uses.article_count
        if not self.domain.has_text:
            return None
        if self.reading:
            return self.reading.uses, self.reading.articles
        articles = self.domain.index.articles_with_term[self.term]
        return int(self.domain.vocabulary.counts[self.term]), int(articles)

    @property
    def frequency(self) -> float:
        vocabulary = self.domain.vocabulary
        if self.term is not None:
            return float(vocabulary.frequencies[self.term])
        return len(self.uses) / (vocabulary.tokens or 1)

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
    def spellings(self) -> list[str]:
        """Each alternative as a vocabulary would spell it. A prefix keeps its ``*``."""
        if self.stored is not None:
            return [self.domain.vocabulary.terms[self.stored]]
        return [
            " ".join(word_of(word.form) + "*" * word.is_prefix for word in phrase)
            for phrase in parse_query(self.query, self.domain.tokenizer)
        ]

    @cached_property
    def capitals(self) -> float:
        """The share of its uses that end in a word with a capital."""
        if self.reading:
            return float(self.reading.case != Case.LOWER)
        if self.term is not None:
            return float(self.domain.vocabulary.capitals[self.term])
        codes: NDArray[np.int32] = self.domain.positions.codes_at(self.uses.sample(100).lasts)
        inside = codes[codes & 1 == 0]
        return float(np.mean((inside if len(inside) else codes) & 6 != 0))

    @cached_property
    def uses(self) -> Occurrences:
        if self.term is not None:
            uses = resolver.uses_of_term(self.domain, self.term)
        else:
            resolver.check_fields([self.domain], self.filters)
            uses = resolver.select(self.domain, self.query, self.filters)
        if self.reading is None or self.filters.match_case:
            return uses
        # A filter may leave only the other reading, which is then what was meant.
        if len(cased := in_case(self.domain, uses, self.reading.case)):
            return cased
        self.reading = None
        return uses

    def _choose_reading(self) -> CaseVariant | None:
        """People type names in lower case too, so only a capital settles which is meant."""
        aliases = self.domain.aliases
        if not aliases or self.stored is None or not (own := aliases.readings.get(self.stored)):
            return None
        typed = Case.of("".join(filter(str.isalpha, self.query)))
        fitting = (each for each in own if each.case == typed)
        if self.filters.match_case:
            return next(fitting, None)
        return own[0] if typed == Case.LOWER else next(fitting, own[0])
