"""The target's articles that answer a short text, or that are like a whole article."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import InputError, SettingsError, XDomainWarning, quoted
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.retrieval.expansion import expand
from xdomain_dask.retrieval.matcher import Matcher
from xdomain_dask.retrieval.search import Expansion, Search, Word, words_of
from xdomain_dask.study.documents import given_articles, term_pairs
from xdomain_dask.study.documents.search import as_table, best_articles, warn_of_idle_words
from xdomain_dask.study.documents.snippets import SHOWN_MATCHES
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.query import LONGEST_QUERY, Filters, check_query, folded, has_operators

# A text of more words is taken for an article.
MOST_WORDS = 60
COLUMNS = ["word", "expansion", "weight", "articles"]


@dataclass(frozen=True)
class SearchOptions:
    """All of a search but its text. Making one checks the arguments."""

    without: list[str]
    adding: dict[str, list[str]]
    filters: Filters
    target: Filters

    @classmethod
    def of(
        cls,
        without: object = (),
        adding: object = None,
        target_years: object = None,
        target_where: object = None,
        **filters: object,
    ) -> SearchOptions:
        if not isinstance(adding, Mapping | None):
            raise SettingsError(f"adding must be like {{'phone': 'telex'}}, not {quoted(adding)}.")
        added = {check_query(word): _queries(more) for word, more in (adding or {}).items()}
        target = Filters.of(target_years, target_where, prefix="target_")
        return cls(_queries(without), added, Filters.from_arguments(filters), target)

    def as_arguments(self) -> dict[str, Any]:
        edits = {"without": self.without or None, "adding": self.adding or None}
        return edits | self.filters.as_arguments() | self.target.as_arguments()

    def added_to(self, words: Sequence[str]) -> list[tuple[int, str]]:
        """Each added query, after the place of its word."""
        places = {folded(word): place for place, word in enumerate(words)}
        for word in (word for word in self.adding if _key(word) not in places):
            raise SettingsError(
                f"Cannot add to {quoted(word)}, which is no word of the text. Choose from "
                f"{list_names([*map(quoted, words)], 20)}."
            )
        return [(places[_key(word)], query) for word, more in self.adding.items() for query in more]

    def kept(self, expansions: Sequence[Expansion]) -> list[bool]:
        """Any of an expansion's spellings strikes it out."""
        names = [{*map(folded, [each.name, *each.query.split("|")])} for each in expansions]
        if unknown := [name for name in self.without if not any(_key(name) in n for n in names)]:
            message = f"There is no expansion {list_names([*map(quoted, unknown)])} to strike out."
            warnings.warn(message, XDomainWarning, stacklevel=2)
        return [own.isdisjoint(map(_key, self.without)) for own in names]


def is_short(ranker: Ranker, text: str) -> bool:
    """Whether a text is searched word by word. Format 1 has no index for that."""
    given_articles.check_text(text)
    if len(text) > LONGEST_QUERY or sum(map(bool, ranker.base.tokenizer.forms(text))) > MOST_WORDS:
        return False
    if has_operators(text) and not ranker.target.has_positions:
        raise ranker.target.lack_of("positions")
    return ranker.target.has_positions


class ShortText:
    def __init__(self, ranker: Ranker, text: str, options: SearchOptions) -> None:
        self._base, self._target, self._text, self._wishes = (
            ranker.base,
            ranker.target,
            text,
            options,
        )
        _check_filters(ranker, options)
        words = words_of(text, [ranker.base, ranker.target])
        found = [expand(ranker, word, options.filters, options.target) for word in words]
        every = [each for own in found for each in own]
        kept = list(compress(every, options.kept(every)))
        for place, query in options.added_to([word.query for word in words]):
            word = words[place]
            kept = [each for each in kept if (each.word, folded(each.name)) != (word, _key(query))]
            kept.append(Expansion(ranker.target, word, query, query))
        self._expansions = sorted(kept, key=lambda each: (words.index(each.word), -each.weight))

    def expansions(self) -> pd.DataFrame:
        return _listed(self._target, self._expansions, self._wishes)

    def articles(self, matcher: Matcher, k: int, metric_weight: float) -> pd.DataFrame:
        search = Search(self._target, self._expansions)
        scores = search.scores()
        if metric_weight:
            query = matcher.queries(given_articles.of_text(self._base, self._text), 1)
            scores = (1 - metric_weight) * scores + metric_weight * matcher.scores(query, 1)
        if not scores.any():
            raise InputError(
                f"The text has no term that {self._target.name} uses, as itself or as a "
                f"counterpart{' that is not struck out' * bool(self._wishes.without)}. Check the "
                "spelling, or give more words."
            )
        best = _best(matcher, scores, k, self._wishes)
        warn_of_idle_words(self._target, self._expansions)
        return as_table(self._target, best, scores, search.matched(best))


class WholeArticle:
    """Its expansions are its terms' translations."""

    def __init__(self, matcher: Matcher, vector: csr_array, options: SearchOptions) -> None:
        if options.filters:
            raise SettingsError(
                f"The filter {next(iter(options.filters.as_arguments()))} chooses the uses of a "
                f"short text's words, and this is searched as a whole article. Give up to "
                f"{MOST_WORDS} words, or choose the results by target_years or target_where."
            )
        self._matcher, self._vector, self._wishes = matcher, vector, options
        self._expansion = cache(self._make_expansion)
        self._table = matcher.table_for(vector)
        if options.without or options.adding:
            self._table = self._edited()
        if not self._table[vector.indices].nnz:
            raise given_articles.nothing_carried(matcher.base, matcher.target, vector)

    def expansions(self) -> pd.DataFrame:
        terms = self._vector.indices[np.argsort(-self._vector.data, kind="stable")]
        links = self._table[terms].tocoo()
        order = np.lexsort((-links.data, links.row))
        found = zip(terms[links.row[order]], links.col[order], links.data[order], strict=True)
        expansions = [self._make_expansion(*link) for link in found]
        return _listed(self._matcher.target, expansions, self._wishes)

    def articles(self, matcher: Matcher, k: int, metric_weight: float) -> pd.DataFrame:
        query = matcher.queries(self._vector, metric_weight, self._table)
        scores = matcher.scores(query, metric_weight)
        best = _best(matcher, scores, k, self._wishes)
        pairs = term_pairs.matched(self._table, self._vector, matcher.target_vectors.take(best))
        matched = (
            [(self._expansion(a, b), gain) for a, b, gain in zip(*each, strict=True)][
                :SHOWN_MATCHES
            ]
            for each in pairs
        )
        return as_table(matcher.target, best, scores, matched)

    def _make_expansion(self, ours: int, theirs: int, weight: float = 1.0) -> Expansion:
        base, target = self._matcher.base.vocabulary, self._matcher.target.vocabulary
        spelt = target.written[theirs], target.terms[theirs]
        return Expansion(self._matcher.target, Word(base.written[ours]), *spelt, float(weight))

    def _edited(self) -> csr_array:
        base, target, terms = self._matcher.base, self._matcher.target, self._vector.indices
        links = self._table[terms].tocoo()
        weights = dict(zip(zip(terms[links.row], links.col, strict=True), links.data, strict=True))
        kept = self._wishes.kept([self._expansion(*link) for link in weights])
        weights = dict(compress(weights.items(), kept))
        for place, query in self._wishes.added_to(base.vocabulary.written[terms].tolist()):
            if (term := target.find(query)) is None:
                raise SettingsError(
                    f"Cannot add {quoted(query)}: only terms of {target.name} can be added to a "
                    f"whole article. A text of up to {MOST_WORDS} words takes any query."
                )
            weights[terms[place], term] = 1
        values = np.array([*weights.values()], np.float32)
        pairs = np.array([*weights], np.int32).reshape(-1, 2)
        return csr_array((values, tuple(pairs.T)), shape=self._table.shape)


def _check_filters(ranker: Ranker, options: SearchOptions) -> None:
    """A filter that leaves no article would otherwise only take the counterparts away."""
    if options.target:
        resolver.require_articles(ranker.target, options.target)
    try:
        resolver.require_articles(ranker.base, options.filters)
    except resolver.NoUsesError as error:
        hint = "target_years and target_where choose among the results."
        raise resolver.NoUsesError(f"{error} {hint}") from None


def _best(matcher: Matcher, scores: Any, k: int, options: SearchOptions) -> Any:
    best = best_articles(matcher.target, scores, k, options.target)
    if not len(best):
        chosen = " that the target's filters keep" * bool(options.target)
        raise InputError(
            f"No article of {matcher.target.name}{chosen} stands out for any of these terms or "
            "their counterparts. Give a longer text, or more telling words."
        )
    return best


def _listed(
    target: Domain, expansions: Sequence[Expansion], options: SearchOptions
) -> pd.DataFrame:
    chosen, rows = resolver.chosen_articles(target, options.target), []
    for each in expansions:
        articles = each.hits.articles
        count = len(articles) if chosen is None else int(chosen[articles].sum())
        rows.append((each.word.query, each.name, float(each.weight), count))
    return pd.DataFrame(rows, columns=COLUMNS)


def _queries(given: object) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(map(check_query, given))
    return [] if given is None else [check_query(given)]


def _key(query: str) -> str:
    return folded(query.strip('"“”„'))
