"""Finding a domain's articles by the words of a short text, each with its expansions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.errors import InputError, quoted
from xdomain_dask.methods import bm25
from xdomain_dask.methods.bm25 import Hits
from xdomain_dask.text import grammar, query_tree
from xdomain_dask.text.encoding import distinct
from xdomain_dask.text.filters import Filters
from xdomain_dask.text.grammar import QuerySyntaxError, has_operators
from xdomain_dask.text.phrases import PHRASE_WORDS
from xdomain_dask.text.query_tree import Either, Kind, Phrase
from xdomain_dask.text.tokens import BREAK, word_of

# A use in the title counts as so many in the text, unless documents.title_weight is lower.
TITLE_USES = 3
# What a stored phrase adds to its own words.
PHRASE_SHARE = 0.3
# A match that adds less than this share of the largest is a word like "of", and is not shown.
LEAST_SHOWN = 0.08
_PIECE = r'["“„][^"“”„]*["”“]|\([^()]*(?:\|| OR )[^()]*\)|/\S+/(?![^\s|])|[^\s|"“”„]+'
_ALTERNATIVES = re.compile(rf"(?:{_PIECE})(?:(?:\s*\|\s*|\s+OR\s+)(?:{_PIECE}))*")
_PATTERN = re.compile(r'^["“„{/]|[*|]| OR |\?\w|\w\[\w+\]|\[\w+\]\w')
_CONDITION = re.compile(r"(?<=\S)\s+(?:AND|NOT|NEAR/\d+)\s+(?=\S)")
# From here on, scripts have no spaces between words.
_UNSPACED = "\u2e80"


class Word(NamedTuple):
    """One word, phrase or set of alternatives of a text, and what it counts for."""

    query: str
    share: float = 1.0


def words_of(text: str, domains: Sequence[Domain]) -> list[Word]:
    """The different words of ``text``, then the first domain's stored phrases among them.

    Quotation marks make a phrase. Without any, ``|`` joins the words beside it; or else all that
    stands on either side, if the domains have those as phrases. A text with ``AND``, ``NOT`` or
    ``NEAR`` is one query. The marks of prose, such as a question's ``?``, are no operators.
    """
    known, tokenizer = domains[0], domains[0].tokenizer
    if _is_one_query(text, domains):
        return [Word(re.sub(r"\s*\|\s*", "|", " ".join(text.split())))]
    queries, run = [], []
    for piece in _ALTERNATIVES.findall(text):
        forms = tokenizer.forms(piece)
        if any(forms) and _PATTERN.search(piece):
            query = re.sub(r"\s*\|\s*", "|", " ".join(piece.split()))
            bare = query.strip('"“”„')
            queries.append(query if has_operators(query) or has_operators(bare) else bare)
            run.append(BREAK)
        else:
            # The / of "Japan/Australia" is a token only between words, and is no query by itself.
            queries += (grammar.literal(form) for form in forms if any(tokenizer.forms(form)))
            run += forms
    if not queries:
        raise InputError(f"{quoted(text)} has no word. Punctuation is not searched.")
    ids = known.vocabulary.ids if known.has_terms else {}
    runs = (run[i : i + n] for n in range(2, PHRASE_WORDS + 1) for i in range(len(run) - n + 1))
    phrases = [" ".join(forms) for forms in runs if " ".join(map(word_of, forms)) in ids]
    different: dict[str, Word] = {}
    for word in [*map(Word, queries), *(Word(grammar.literal(p), PHRASE_SHARE) for p in phrases)]:
        different.setdefault(word.query.casefold(), word)
    return list(different.values())


def _is_one_query(text: str, domains: Sequence[Domain]) -> bool:
    unquoted = re.sub(r'["“„][^"“”„]*["”“]', "_", text)
    if _CONDITION.search(unquoted):
        return not text.isupper() or len(text.split()) <= 3  # A headline's AND is a word.
    sides = re.split(r"\||\sOR\s", text)
    if len(sides) == 1 or unquoted != text:
        return False
    with suppress(QuerySyntaxError):
        return all(any(len(resolver.uses_of(d, side)) for d in domains) for side in sides)
    return False


@dataclass
class Expansion:
    """What ``word`` counts as in ``domain``: the uses of ``query``, which is shown as ``name``.

    Its idf is at most ``max_idf``, or a stray counterpart would outweigh the word.
    """

    domain: Domain
    word: Word
    name: str
    query: str
    weight: float = 1.0
    filters: Filters = field(default_factory=Filters)
    max_idf: float = np.inf

    @cached_property
    def uses(self) -> Occurrences:
        return resolver.select(self.domain, self.query, self.filters)

    @cached_property
    def hits(self) -> Hits:
        domain = self.domain
        is_plain = not self.filters and not has_operators(self.query)
        has_index = domain.contents.has("index", domain.name)
        term = domain.find(self.query) if is_plain and has_index else None
        counts: NDArray[np.number]
        # A stored phrase is counted only where it stands alone, and not inside a longer one.
        if term is not None and " " not in domain.vocabulary.terms[term]:
            _, articles, counts = domain.index.postings([term])
        else:
            articles, counts = np.unique(self.uses.articles, return_counts=True)
        weight = min(TITLE_USES, domain.contents.snapshot.settings["documents"]["title_weight"])
        is_titled = weight and self.filters == Filters(match_case=self.filters.match_case)
        if is_titled and len(titled := self._in_titles()):
            articles, places = np.unique(np.r_[articles, titled], return_inverse=True)
            counts = np.bincount(places, np.r_[counts, np.full(len(titled), weight)])
        idf = min(bm25.idf(len(articles), len(domain.catalog)), self.max_idf)
        return Hits(articles, counts.astype(float), self.word.share * self.weight * idf)

    def _in_titles(self) -> NDArray[np.int64]:
        """Titles are short, so they are searched as they stand, for phrases with no condition."""
        domain, match_case = self.domain, self.filters.match_case
        titles = domain.cached(("titles", match_case), lambda: _titles(domain, match_case))
        tree, rows = grammar.parse(self.query, domain.tokenizer), [np.empty(0, np.int64)]
        for phrase in tree.parts if isinstance(tree, Either) else [tree]:
            if isinstance(phrase, Phrase):
                with suppress(pa.ArrowInvalid):  # Too long for RE2, and so for any title.
                    matches = pc.match_substring_regex(titles, _title_pattern(phrase, match_case))
                    rows.append(pc.indices_nonzero(matches).to_numpy().astype(np.int64))
        return distinct(np.concatenate(rows))


def _title_pattern(phrase: Phrase, match_case: bool) -> str:
    def pattern(word: query_tree.Word) -> str:
        if word.kind in (Kind.REGEX, Kind.WILDCARD):
            return "(?i:" + word.pattern(any_letter=r"[\pL\pN]") + ")"
        return re.escape(word.text if match_case else word.text.lower())

    slots = [f"(?:{'|'.join(map(pattern, slot.words))})" for slot in phrase.slots]
    if phrase.slots[0].words[0].text >= _UNSPACED:
        return "".join(slots)
    return r"(?:^|[^\pL\pN])" + r"(?:[^\pL\pN]+|\b)".join(slots) + r"(?:$|[^\pL\pN])"


def _titles(domain: Domain, match_case: bool) -> pa.Array:
    titles = domain.catalog.headings["title"].combine_chunks().cast(pa.large_string())
    return titles if match_case else pc.utf8_lower(titles)


class Search:
    """Scores every article of the expansions' domain.

    ``norms`` are the articles' :func:`bm25.length_norm`, if they are compared with other domains'.
    """

    def __init__(
        self,
        domain: Domain,
        expansions: Sequence[Expansion],
        norms: NDArray[np.float64] | None = None,
    ) -> None:
        if norms is None:
            lengths = domain.catalog.headings["tokens"]
            norms = domain.cached("length norms", lambda: bm25.length_norm(lengths.to_numpy()))
        self._norms = norms
        self._words: dict[Word, list[Expansion]] = {}
        for expansion in expansions:
            self._words.setdefault(expansion.word, []).append(expansion)
        domain.contents.objects.each(lambda expansion: expansion.hits, list(expansions))

    def scores(self, ceiling: float | None = None) -> NDArray[np.float64]:
        """As shares of the most that the words could give, or else of ``ceiling``."""
        words = [[expansion.hits for expansion in word] for word in self._words.values()]
        return bm25.scores(words, self._norms) / (ceiling or score_ceiling(words))

    def matched(self, articles: NDArray[np.integer]) -> list[list[tuple[Expansion, float]]]:
        """For each article, the expansion that counted for each word and its gain; most first."""
        matches: list[list[tuple[Expansion, float]]] = [[] for _ in articles]
        for expansions in self._words.values():
            gains = np.zeros((len(expansions), len(articles)))
            for row, expansion in zip(gains, expansions, strict=True):
                _, columns, hits = np.intersect1d(articles, expansion.hits.articles, True, True)
                row[columns] = bm25.term_scores(expansion.hits, self._norms)[hits]
            for place in np.flatnonzero(gains.any(axis=0)):
                matches[place].append((expansions[gains[:, place].argmax()], gains[:, place].max()))
        ranked = (sorted(pairs, key=lambda match: -match[1]) for pairs in matches)
        return [
            [pair for pair in pairs if pair[1] >= LEAST_SHOWN * pairs[0][1]] for pairs in ranked
        ]


def score_ceiling(words: Iterable[Sequence[Hits]]) -> float:
    """The most that these words' hits could give an article."""
    return sum(max((h.weight for h in hits if len(h.articles)), default=0) for hits in words) or 1
