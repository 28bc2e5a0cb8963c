"""What each word of a short text counts as in the target: itself, and its counterparts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.errors import UnknownNameError
from xdomain_dask.methods.bm25 import Hits, idf
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import rank
from xdomain_dask.retrieval.search import Expansion, Word
from xdomain_dask.text.filters import Filters
from xdomain_dask.text.grammar import literal

# The weights were chosen on benchmarks/titles.py.
MOST_COUNTERPARTS = 8
CONFIDENCE_POWER = 0.25  # Even a doubtful counterpart is worth more than a word that finds nothing.
LEAST_CONFIDENCE = 0.03  # Below this, most answers are unrelated to the word.
WEIGHT_BESIDE_WORD = 0.5  # What counterparts count for while the word itself is still in use.
COMMON_SHARE = 0.3  # A word that this share of the target's articles use needs no counterparts.
FALL_FACTOR = 4  # A word has gone out of use if its share of the articles fell by this factor.
# Such a word's answers that are spelt nearly as it is are likely to be its other spellings.
RESPELT_AMONG = 50
RESPELT_SIMILARITY = 0.75
RESPELT_RISE = 2
RESPELT_WEIGHT = 0.9
# A word is bound to a phrase that has this share of its uses, as "seekers" is to "asylum seekers".
BOUND_SHARE = 0.5


@dataclass
class Counterpart(Expansion):
    """An expansion that the ranking proposed. The word itself is a plain :class:`Expansion`."""

    confidence: float = 1.0


@dataclass
class TranslatedTerm(Expansion):
    """The target's stored ``term`` in a whole article's search. It is not parsed as a query."""

    term: int = 0

    @cached_property
    def uses(self) -> Occurrences:
        return resolver.uses_of_term(self.domain, self.term)

    @cached_property
    def hits(self) -> Hits:
        _, articles, counts = self.domain.index.postings([self.term])
        return Hits(articles, counts.astype(float), self.weight)


class Expander:
    """``filters`` choose the words' uses in the base, and ``target`` the articles to judge by."""

    def __init__(self, pair: DomainPair, filters: Filters, target: Filters) -> None:
        self._pair, self._filters, self._target = pair, filters, target
        self._base_articles = int(resolver.require_articles(pair.base, filters).sum())
        self._chosen = resolver.selection_of(pair.target, target)
        # Where only some speakers' turns are chosen, the others' words must not match.
        self._in_turns = Filters() if self._chosen.turns is None else target

    def expand(self, words: Sequence[Word]) -> list[Expansion]:
        """Each word, followed by its counterparts.

        A word or phrase that is bound to a longer one of the text gets no counterparts, since they
        would be those of a fragment. The longer one's counterparts count for it instead.
        """
        queries = {}
        for word in words:
            with suppress(UnknownNameError):  # Only the target has it, or the filters leave no use.
                queries[word] = ResolvedQuery(self._pair.base, word.query, self._filters)
        hosts = {word: _host_of(word, queries) for word in queries}
        expansions = []
        for word in words:
            itself = self.as_typed(word, word.query)
            share = self._chosen.articles[itself.hits.articles].sum() / self._chosen.articles.sum()
            if word not in queries or share >= COMMON_SHARE:
                expansions.append(itself)
                continue
            query, is_bound = queries[word], hosts[word] != word
            has_gone = FALL_FACTOR * share < _articles(query) / self._base_articles
            bound_words = sum(host == word and other.share == 1 for other, host in hosts.items())
            if has_gone and bound_words > 1:
                itself = self.as_typed(Word(word.query, bound_words), word.query)
            counterparts = self._counterparts(itself.word, query, has_gone, is_bound)
            expansions += _without_repeats(itself, counterparts)
        return expansions

    def as_typed(self, word: Word, query: str) -> Expansion:
        filters = self._in_turns & Filters(match_case=self._filters.match_case)
        return Expansion(self._pair.target, word, query, query, filters=filters)

    def _counterparts(
        self, word: Word, query: ResolvedQuery, has_gone: bool, is_bound: bool
    ) -> Iterator[Counterpart]:
        if is_bound and not has_gone:
            return
        max_idf, typed = idf(_articles(query), self._base_articles), word.query.casefold()
        depth = RESPELT_AMONG if has_gone else MOST_COUNTERPARTS
        ranking = rank(self._pair, query, depth, target=self._target)
        forms = self._pair.target.tokenizer.forms  # A lone sign has none, and is no query.
        for row, confidence in enumerate(ranking.confidence.tolist()):
            names = [n for n in ranking.spellings(row) if n.casefold() != typed and any(forms(n))]
            if not names or (ranking.is_query(row) and not has_gone):
                continue
            weight = confidence**CONFIDENCE_POWER * (1 if has_gone else WEIGHT_BESIDE_WORD)
            alike = (name for name in names if has_gone and _is_respelt(typed, name.casefold()))
            if respelt := list(filter(self._has_risen, alike)):
                weight, confidence, names = max(weight, RESPELT_WEIGHT), 1, respelt + names
            elif is_bound or row >= MOST_COUNTERPARTS or confidence < LEAST_CONFIDENCE:
                continue
            either = "|".join(map(literal, dict.fromkeys(names[:MOST_COUNTERPARTS])))
            filters = self._in_turns & Filters(match_case=ranking.is_case_variant(row))
            yield Counterpart(
                self._pair.target, word, names[0], either, weight, filters, max_idf, confidence
            )

    def _has_risen(self, name: str) -> bool:
        """A word that the base uses nearly as often is another word, however alike it is spelt."""
        in_base, in_target = (
            0 if (term := domain.find(name)) is None else domain.vocabulary.frequencies[term]
            for domain in (self._pair.base, self._pair.target)
        )
        return bool(in_target >= RESPELT_RISE * in_base)


def holds(phrase: str, part: str) -> bool:
    """Whether ``part`` is some of the consecutive words of ``phrase``, or all of them."""
    return f" {part.casefold()} " in f" {phrase.casefold()} "


def _articles(query: ResolvedQuery) -> int:
    assert query.support
    return query.support[1]


def _host_of(word: Word, queries: dict[Word, ResolvedQuery]) -> Word:
    """The longest phrase of the text that the word is bound to, or else the word itself."""
    least_uses = BOUND_SHARE * queries[word].count
    hosts = (w for w in queries if holds(w.query, word.query) and queries[w].count >= least_uses)
    return max(hosts, key=lambda host: len(host.query), default=word)


def _without_repeats(itself: Expansion, counterparts: Iterator[Counterpart]) -> list[Expansion]:
    """After "drug abuse", "abuse" is a fragment. After "drug", "drug abuse" finds nothing new."""
    kept: list[Expansion] = []
    for new in sorted(counterparts, key=lambda counterpart: -counterpart.weight):
        overlaps = any(holds(new.name, old.name) or holds(old.name, new.name) for old in kept)
        if not overlaps and not holds(new.name, itself.name):
            kept.append(new)
    return [itself, *kept]


def _is_respelt(word: str, other: str) -> bool:
    """Whether at most two letters, or a quarter of a long word's, differ. Digits must not.

    >>> _is_respelt("theory", "theorie"), _is_respelt("barack", "mubarak"), _is_respelt("12", "13")
    (True, False, False)
    """
    matcher = SequenceMatcher(None, word, other)
    if any(map(str.isdigit, word)) or matcher.ratio() <= RESPELT_SIMILARITY:
        return False
    edits = sum(max(b - a, d - c) for kind, a, b, c, d in matcher.get_opcodes() if kind != "equal")
    return edits <= max(2, len(other) // 4)
