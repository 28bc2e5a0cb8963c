"""A query with its words looked up in one domain, and how its uses are then found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xdomain_dask.corpus.chunks import Chunk
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.lemmas import lemma_places
from xdomain_dask.corpus.occurrences import (
    ALL_CASES,
    NEAR_WORDS,
    NO_PLACES,
    Occurrences,
    TokenSet,
    find_phrase,
)
from xdomain_dask.errors import InputError, quoted
from xdomain_dask.store.kinds.positions import Positions
from xdomain_dask.text import grammar
from xdomain_dask.text.codes import Case, case_of
from xdomain_dask.text.encoding import distinct
from xdomain_dask.text.filters import Filters
from xdomain_dask.text.grammar import check_query
from xdomain_dask.text.query_tree import (
    Both,
    Either,
    Kind,
    Near,
    Phrase,
    Query,
    Slot,
    Word,
    phrases_in,
)
from xdomain_dask.text.tokens import fold, word_of

# A pattern that stands for more words than this is almost surely not what was meant.
MOST_EXPANSIONS = 10_000
# Finding a word's list in the index takes as long as reading this many entries of it.
LOOKUP_COST = 2000


@dataclass(frozen=True)
class QueryPlan:
    """All that is needed to find a query's uses in any chunk of one domain."""

    tree: Query
    tokens: dict[tuple[Word, ...], TokenSet]

    @classmethod
    def of(cls, domain: Domain, query: str, filters: Filters | None = None) -> QueryPlan:
        """Of the ``filters``, only ``near`` and ``match_case`` are applied."""
        filters = filters or Filters()
        tree = _parse(domain, query, filters.match_case)
        if filters.near is not None:
            tree = Near(tree, _parse(domain, filters.near, False), NEAR_WORDS)
        phrases = phrases_in(tree, with_conditions=True)
        choices = {slot.words for phrase in phrases for slot in phrase.slots}
        return cls(tree, {words: _look_up(domain, words) for words in choices})

    @property
    def cost(self) -> float:
        """About how many entries of the index must be read to answer it without a scan."""
        phrases = phrases_in(self.tree, with_conditions=True)
        return sum(min(self.tokens[slot.words].cost for slot in p.slots) for p in phrases)

    def find(self, chunk: Chunk) -> Occurrences:
        """The uses in all of the chunk's articles."""
        return self._find(self.tree, chunk)

    def _find(self, query: Query, chunk: Chunk) -> Occurrences:
        if isinstance(query, Phrase):
            sets = [self.tokens[slot.words] for slot in query.slots]
            return find_phrase(chunk, sets, [slot.after_break for slot in query.slots])
        if isinstance(query, Either):
            return Occurrences.union([self._find(part, chunk) for part in query.parts])
        left = self._find(query.left, chunk)
        if not len(left):
            return left
        right = self._find(query.right, chunk)
        if isinstance(query, Near):
            return left.near(right, query.distance)
        has_right = np.isin(left.articles, right.articles)
        if isinstance(query, Both):
            has_left = np.isin(right.articles, left.articles)
            return Occurrences.union([left[has_right], right[has_left]])
        return left[~has_right]


def _parse(domain: Domain, query: str, match_case: bool) -> Query:
    """A study that was opened without its own tokenizer can still be asked its stored terms."""
    if not domain.has_tokenizer and domain.has_terms and not match_case:
        term = domain.find(check_query(query))
        if term is not None:
            return Phrase(tuple(Slot((Word(w),)) for w in domain.vocabulary.terms[term].split(" ")))
    return grammar.parse(query, domain.tokenizer, match_case=match_case)


def _look_up(domain: Domain, words: Sequence[Word]) -> TokenSet:
    if any(word.is_any for word in words):
        return TokenSet(cost=np.inf, is_any=True)
    index, ranges, lemmas = domain.positions, [], [NO_PLACES]
    for word in words:
        if word.kind is Kind.LEMMA:
            places = lemma_places(domain, word.text)
            if word.match_case and len(places):
                places = places[np.isin(case_of(index.codes_at(places)), _cases(word))]
            lemmas.append(places)
            continue
        matches = _matches(index, word)
        if (count := sum(len(numbers) for numbers, _ in matches)) > MOST_EXPANSIONS:
            raise InputError(
                f"{quoted(str(word))} stands for {count:,} words of {domain.name}, and the limit "
                f"is {MOST_EXPANSIONS:,}. Give the pattern more letters."
            )
        ranges += matches
    places = distinct(np.concatenate(lemmas)) if len(lemmas) > 2 else lemmas[-1]
    cost = len(places) + LOOKUP_COST * len(ranges) + _count(index, [r for r, _ in ranges])
    return TokenSet(ranges, places, cost)


def _count(index: Positions, ranges: Sequence[range]) -> int:
    """For many words, one read of all the counts is quicker than a look-up of each."""
    if len(ranges) < 20:
        return sum(map(index.count, ranges))
    return int(sum(index.word_counts[0][r.start : r.stop].sum() for r in ranges))


def _matches(index: Positions, word: Word) -> list[tuple[range, tuple[Case, ...]]]:
    """The runs of word numbers that one word of a query stands for, with their cases."""
    stem = word.text.removesuffix("*") if word.kind is Kind.WILDCARD else word.text
    if word.kind is Kind.TEXT or (word.kind is Kind.WILDCARD and not grammar.has_operators(stem)):
        spelling = word_of(stem, lambda candidate: index.count(index.numbers(candidate)))
        numbers = index.numbers(spelling, is_prefix=stem != word.text)
        return [(numbers, _cases(word))] if numbers else []
    import pyarrow.compute as pc

    written: dict[tuple[Case, ...], Any]
    if word.kind is Kind.REGEX and word.match_case:
        writers = {Case.LOWER: pc.utf8_lower, Case.TITLE: pc.utf8_capitalize}
        written = {(case,): write(index.words) for case, write in writers.items()}
        written[Case.UPPER,] = pc.utf8_upper(index.words)
        pattern = f"^(?:{word.pattern()})$"
    else:
        written = {_cases(word): index.words}
        # Words are stored as they are folded, with ss for ß.
        pattern = "".join(c if c.isascii() else fold(c) for c in word.pattern())
        pattern = f"(?i)^(?:{pattern})$"
    matches = []
    for cases, spellings in written.items():
        fits = np.asarray(pc.match_substring_regex(spellings, pattern))
        edges = np.flatnonzero(np.diff(fits, prepend=False, append=False)).reshape(-1, 2)
        matches += [(range(start, stop), cases) for start, stop in edges.tolist()]
    return matches


def _cases(word: Word) -> tuple[Case, ...]:
    if not word.match_case:
        return ALL_CASES
    case = Case.of(word.text)
    if word.kind is Kind.WILDCARD and word.text.isupper() and case != Case.UPPER:
        return Case.TITLE, Case.UPPER, Case.MIXED  # One capital starts all three.
    return (case,)
