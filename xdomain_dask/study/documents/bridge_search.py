"""The target's articles that answer a short text, or that are like a whole article."""

from __future__ import annotations

from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.corpus import resolver
from xdomain_dask.display.exports import with_total
from xdomain_dask.errors import InputError, SettingsError, quoted
from xdomain_dask.methods.documents import linked_terms
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.retrieval.expansion import expand
from xdomain_dask.retrieval.matcher import Matcher
from xdomain_dask.retrieval.search import Expansion, Search, Word, words_of
from xdomain_dask.study.documents import document_vectors
from xdomain_dask.study.documents.search import as_table, warn_of_idle_words
from xdomain_dask.study.documents.search_request import SearchRequest, query_key
from xdomain_dask.study.documents.snippets import SHOWN_MATCHES, Matches
from xdomain_dask.text.grammar import LONGEST_QUERY, literal

# A text of up to this many words, a long sentence or two, is searched word by word.
SHORT_TEXT_WORDS = 60


def prepare_search(matcher: Matcher, request: SearchRequest) -> BridgeSearch:
    base, text = matcher.base, request.text
    if request.id is not None:
        return ArticleSearch(matcher, request, document_vectors.vector_of_id(base, request.id))
    if request.file is not None:
        return ArticleSearch(matcher, request, document_vectors.vector_of_file(base, request.file))
    document_vectors.check_text(text)
    assert text is not None
    if len(text) > LONGEST_QUERY or sum(map(bool, base.tokenizer.forms(text))) > SHORT_TEXT_WORDS:
        return ArticleSearch(matcher, request, document_vectors.vector_of_text(base, text))
    return TextSearch(matcher, request, text)


class BridgeSearch:
    """What both kinds of search share. ``expansions`` is what a search looks for."""

    expansions: list[Expansion]

    def __init__(self, matcher: Matcher, request: SearchRequest) -> None:
        self._matcher, self._request, self._target = matcher, request, matcher.target
        self._chosen = resolver.require_articles(matcher.target, request.target)
        self._searched = self._target.name + f" ({request.target.describe()})" * bool(
            request.target
        )

    def expansion_table(self) -> pd.DataFrame:
        rows = [
            (e.word.query, e.name, float(e.weight), int(self._chosen[e.hits.articles].sum()))
            for e in self.expansions
        ]
        return pd.DataFrame(rows, columns=["word", "expansion", "weight", "articles"])

    def articles(self, k: int, metric_weight: float) -> pd.DataFrame:
        scores = np.where(self._chosen, self._scores(metric_weight), 0)
        if not (total := np.count_nonzero(scores > 0)):
            raise InputError(
                f"The text has no term that {self._searched} uses, as itself or as a counterpart"
                f"{' that is not struck out' * bool(self._request.without)}. Check the spelling, "
                "or give more words."
            )
        best = top_k(scores, min(k, total))
        return with_total(as_table(self._target, best, scores, self._matches(best)), total)

    def _scores(self, metric_weight: float) -> NDArray[np.floating]:
        raise NotImplementedError

    def _matches(self, articles: NDArray[np.intp]) -> list[Matches]:
        raise NotImplementedError


class TextSearch(BridgeSearch):
    """BM25, in which each word counts as itself or as its counterparts."""

    def __init__(self, matcher: Matcher, request: SearchRequest, text: str) -> None:
        super().__init__(matcher, request)
        self._text = text
        try:  # A filter that leaves no article would otherwise only take the counterparts away.
            resolver.require_articles(matcher.base, request.filters)
        except resolver.NoUsesError as error:
            hint = "That filter is on the base. To choose among the results, filter the target."
            raise resolver.NoUsesError(f"{error} {hint}") from None
        words = words_of(text, [matcher.base, matcher.target])
        expansions = {
            (word, query_key(expansion.name)): expansion
            for word in words
            for expansion in expand(matcher.ranker, word, request.filters, request.target)
        }
        for place, query in request.added_to([word.query for word in words]):
            added = Expansion(matcher.target, words[place], query, query)
            expansions[added.word, query_key(query)] = added
        ordered = sorted(expansions.values(), key=lambda e: (words.index(e.word), -e.weight))
        self.expansions = list(compress(ordered, request.keeps(ordered)))
        self._search = Search(matcher.target, self.expansions)

    def _scores(self, metric_weight: float) -> NDArray[np.floating]:
        scores, matcher = self._search.scores(), self._matcher
        if metric_weight:
            query = matcher.queries(document_vectors.vector_of_text(matcher.base, self._text), 1)
            scores = (1 - metric_weight) * scores + metric_weight * matcher.scores(query, 1)
        return scores

    def _matches(self, articles: NDArray[np.intp]) -> list[Matches]:
        warn_of_idle_words(self._target, self.expansions)
        return list(self._search.matched(articles))


class ArticleSearch(BridgeSearch):
    """The cosine with a whole article, whose expansions are its terms' translations."""

    def __init__(self, matcher: Matcher, request: SearchRequest, vector: csr_array) -> None:
        if request.filters:
            raise SettingsError(
                "Filters on the base choose the uses of a short text's words, and this is searched "
                f"as a whole article. Give up to {SHORT_TEXT_WORDS} words, or filter the target."
            )
        super().__init__(matcher, request)
        self._vector, table = vector, matcher.table_for(vector)
        terms = vector.indices[np.argsort(-vector.data, kind="stable")]
        links = table[terms].tocoo()
        weights = dict(zip(zip(links.row, links.col, strict=True), links.data, strict=True))
        for place, query in request.added_to(matcher.base.vocabulary.written[terms].tolist()):
            weights[place, self._term_to_add(query)] = 1
        ordered = sorted(weights, key=lambda link: (link[0], -weights[link]))
        every = {(terms[row], column): weights[row, column] for row, column in ordered}
        expansions = {link: self._expansion(*link, weight) for link, weight in every.items()}
        self._links = dict(compress(expansions.items(), request.keeps([*expansions.values()])))
        self.expansions = list(self._links.values())
        values = np.array([expansion.weight for expansion in self.expansions], np.float32)
        pairs = np.array([*self._links], np.int32).reshape(-1, 2)
        self._table = csr_array((values, tuple(pairs.T)), shape=table.shape)
        document_vectors.check_translatable(matcher.base, matcher.target, vector, self._table)

    def _scores(self, metric_weight: float) -> NDArray[np.floating]:
        query = self._matcher.queries(self._vector, metric_weight, self._table)
        return self._matcher.scores(query, metric_weight)

    def _matches(self, articles: NDArray[np.intp]) -> list[Matches]:
        vectors, matches = self._matcher.target_vectors.take(articles), list[Matches]()
        for row in range(len(articles)):
            base, target, gains = linked_terms(self._vector, vectors[[row]], self._table)
            largest = top_k(gains, SHOWN_MATCHES)
            matches.append([(self._links[base[n], target[n]], gains[n]) for n in largest])
        return matches

    def _expansion(self, base_term: int, target_term: int, weight: float) -> Expansion:
        word, target = Word(self._matcher.base.vocabulary.written[base_term]), self._target
        name, spelling = (
            target.vocabulary.written[target_term],
            target.vocabulary.terms[target_term],
        )
        return Expansion(target, word, name, literal(spelling), float(weight))

    def _term_to_add(self, query: str) -> int:
        if (term := self._target.find(query)) is None:
            raise SettingsError(
                f"Cannot add {quoted(query)}: only terms of {self._target.name} can be added to a "
                f"whole article. A text of up to {SHORT_TEXT_WORDS} words takes any query."
            )
        return term
