"""Scoring the target's articles by a short text, or by a whole article."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import find_spelling
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.methods.documents import linked_terms
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.retrieval.coverage import FITTING_COVERAGE, LEAST_COVERAGE, coverage
from xdomain_dask.retrieval.expansion import Expander, TranslatedTerm, holds
from xdomain_dask.retrieval.matcher import Matcher
from xdomain_dask.retrieval.passages import FITTING_SIMILARITY, LEAST_SIMILARITY, PassageScores
from xdomain_dask.retrieval.search import Expansion, Search, Word, score_ceiling, words_of
from xdomain_dask.study.documents import document_vectors
from xdomain_dask.study.documents.search_request import SearchRequest, query_key
from xdomain_dask.study.documents.snippets import SHOWN_MATCHES, Matches
from xdomain_dask.text.grammar import LONGEST_QUERY

# A text of up to this many words, a long sentence or two, is searched word by word.
MOST_TEXT_WORDS = 60


def choose_base(selections: Sequence[Selection], request: SearchRequest) -> Domain:
    """The first of a subcorpus's domains that has the article, or the most of the text's words."""

    def known(selection: Selection) -> int:
        domain = selection.domain
        if request.id is not None:
            return domain.catalog.position_of(request.id) is not None
        words = list(filter(None, domain.words(str(request.text or ""))))[:MOST_TEXT_WORDS]
        return sum(bool(len(selection.keep(find_spelling(domain.positions, w)))) for w in words)

    return (max(selections, key=known) if len(selections) > 1 else selections[0]).domain


def prepare_search(matcher: Matcher, request: SearchRequest) -> BridgeSearch:
    base, text = matcher.base, request.text
    if request.id is not None:
        return ArticleSearch(matcher, request, document_vectors.vector_of_id(base, request.id))
    if request.file is not None:
        return ArticleSearch(matcher, request, document_vectors.vector_of_file(base, request.file))
    document_vectors.check_text(text)
    assert text is not None
    if len(text) > LONGEST_QUERY or sum(map(bool, base.tokenizer.forms(text))) > MOST_TEXT_WORDS:
        return ArticleSearch(matcher, request, document_vectors.vector_of_text(base, text))
    return TextSearch(matcher, request, text)


class Scored(NamedTuple):
    """For each of the target's articles, its score and whether it answers the search.

    An article ``is_guess`` if nothing but doubtful counterparts speaks for it.
    """

    scores: NDArray[np.floating]
    fits: NDArray[np.bool_]
    is_guess: NDArray[np.bool_]
    passages: PassageScores | None = None


class BridgeSearch(ABC):
    """A search of one domain. Its ``expansions`` are the ``proposed`` ones, less those struck out.

    ``ceiling`` is the most that they could give an article.
    """

    proposed: list[Expansion]
    expansions: list[Expansion]
    ceiling = 1.0

    def __init__(self, matcher: Matcher, request: SearchRequest) -> None:
        self._matcher, self.request, self.target = matcher, request, matcher.target
        self.pair = matcher.pair
        self.chosen = resolver.require_articles(matcher.target, request.target)

    @abstractmethod
    def score(self, ceiling: float, metric_weight: float, encoder_weight: float | None) -> Scored:
        """``ceiling`` is the highest of the domains that are searched together."""

    @abstractmethod
    def matches(self, articles: NDArray[np.intp]) -> list[Matches]: ...


class TextSearch(BridgeSearch):
    """BM25, in which each word counts as itself or as its counterparts."""

    def __init__(self, matcher: Matcher, request: SearchRequest, text: str) -> None:
        super().__init__(matcher, request)
        self._text = text
        try:
            expander = Expander(matcher.pair, request.subcorpus & request.filters, request.target)
        except resolver.NoUsesError as error:
            hint = "That filter is on the base. To choose among the results, filter the target."
            raise resolver.NoUsesError(f"{error} {hint}") from None
        expanded = expander.expand(words_of(text, [matcher.base, matcher.target]))
        by_name = {(expansion.word, query_key(expansion.name)): expansion for expansion in expanded}
        words = list(dict.fromkeys(word for word, _ in by_name))
        for place, query in request.added_to([word.query for word in words]):
            by_name[words[place], query_key(query)] = expander.as_typed(words[place], query)
        self.proposed = sorted(by_name.values(), key=lambda e: (words.index(e.word), -e.weight))
        self.expansions = list(filter(request.keeps, self.proposed))
        self._search = Search(matcher.target, self.expansions)
        self.ceiling = score_ceiling(
            [e.hits for e in self.expansions if e.word == w] for w in words
        )

    def score(self, ceiling: float, metric_weight: float, encoder_weight: float | None) -> Scored:
        matcher = self._matcher
        scores: NDArray[np.floating] = self._search.scores(ceiling)
        if metric_weight:
            query = matcher.queries(document_vectors.vector_of_text(matcher.base, self._text), 1)
            scores = (1 - metric_weight) * scores + metric_weight * matcher.scores(query, 1)
        covered = coverage(self.target, self.expansions)
        fits, is_guess = covered >= FITTING_COVERAGE, covered < LEAST_COVERAGE
        if passages := PassageScores.of(self.target, self._text, encoder_weight):
            scores = passages.mixed_with(scores)
            fits |= passages.similarity >= FITTING_SIMILARITY
            is_guess &= passages.similarity < LEAST_SIMILARITY
        return Scored(scores, fits, is_guess, passages)

    def matches(self, articles: NDArray[np.intp]) -> list[Matches]:
        return list(self._search.matched(articles))


class ArticleSearch(BridgeSearch):
    """The cosine with a whole article, whose expansions are its terms' translations."""

    def __init__(self, matcher: Matcher, request: SearchRequest, vector: csr_array) -> None:
        if request.filters:
            raise SettingsError(
                "Filters on the base choose the uses of a short text's words, and this is searched "
                f"as a whole article. Give up to {MOST_TEXT_WORDS} words, or filter the target."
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
        self._links = {link: e for link, e in expansions.items() if request.keeps(e)}
        self.proposed, self.expansions = list(expansions.values()), list(self._links.values())
        values = np.array([expansion.weight for expansion in self.expansions], np.float32)
        pairs = np.array([*self._links], np.int32).reshape(-1, 2)
        self._table = csr_array((values, tuple(pairs.T)), shape=table.shape)
        document_vectors.check_translatable(matcher.base, matcher.target, vector, self._table)

    def score(self, ceiling: float, metric_weight: float, encoder_weight: float | None) -> Scored:
        if encoder_weight:
            raise SettingsError(
                f"The encoder reads texts of up to {MOST_TEXT_WORDS} words, and this is searched "
                "as a whole article. Give a shorter text, or no weight for the encoder."
            )
        query = self._matcher.queries(self._vector, metric_weight, self._table)
        scores, base = self._matcher.scores(query, metric_weight), self._matcher.base
        if self.request.id is not None and base.name == self.target.name:
            scores[base.catalog.position_of(self.request.id)] = 0
        return Scored(scores, np.ones(len(scores), bool), np.zeros(len(scores), bool))

    def matches(self, articles: NDArray[np.intp]) -> list[Matches]:
        vectors, matches = self._matcher.target_vectors.take(articles), list[Matches]()
        for row in range(len(articles)):
            base, target, gains = linked_terms(self._vector, vectors[[row]], self._table)
            largest = top_k(gains, 3 * SHOWN_MATCHES)
            pairs = [(self._links[base[n], target[n]], gains[n]) for n in largest]
            # A phrase counts beside its words, but a reader needs to see only the phrase.
            names = {expansion.name for expansion, _ in pairs}
            parts = {part for part in names if any(holds(name, part) for name in names - {part})}
            matches.append([pair for pair in pairs if pair[0].name not in parts][:SHOWN_MATCHES])
        return matches

    def _expansion(self, base_term: int, target_term: int, weight: float) -> Expansion:
        word = Word(self._matcher.base.vocabulary.written[base_term])
        name = self.target.vocabulary.written[target_term]
        return TranslatedTerm(self.target, word, name, name, float(weight), term=int(target_term))

    def _term_to_add(self, query: str) -> int:
        if (term := self.target.find(query)) is None:
            raise SettingsError(
                f"Cannot add {quoted(query)}: only terms of {self.target.name} can be added to a "
                f"whole article. A text of up to {MOST_TEXT_WORDS} words takes any query."
            )
        return term
