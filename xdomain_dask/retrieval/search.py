"""Finding a domain's articles by the words of a short text, each with its expansions."""

from __future__ import annotations

import re
from collections.abc import Sequence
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
from xdomain_dask.text.phrases import LONGEST
from xdomain_dask.text.query import Filters, has_operators, parse_query
from xdomain_dask.text.tokens import BREAK, word_of

# A use in the title counts as so many in the text, unless documents.title_weight is lower.
TITLE_USES = 3
# What a stored phrase adds to its own words.
PHRASE_SHARE = 0.3
# A match that adds less than this share of the largest is a word like "of", and is not shown.
LEAST_SHOWN = 0.08
_PIECE = r'["“„][^"“”„]*["”“]|[^\s|"“”„]+'
_ALTERNATIVES = re.compile(rf"(?:{_PIECE})(?:\s*\|\s*(?:{_PIECE}))*")
_QUOTE = re.compile(r'["“”„]')
# From here on, scripts have no spaces between words.
_UNSPACED = "\u2e80"


class Word(NamedTuple):
    """One word, phrase or set of alternatives of a text, and what it counts for."""

    query: str
    share: float = 1.0


def words_of(text: str, domains: Sequence[Domain]) -> list[Word]:
    """The different words of ``text``, then the first domain's stored phrases among them.

    Quotation marks make a phrase. Without any, ``|`` joins the words beside it; or else all that
    stands on either side, if the domains have those as phrases.
    """
    known, tokenizer = domains[0], domains[0].tokenizer
    if "|" in text and not _QUOTE.search(text):
        sides = [side.strip() for side in text.split("|")]
        parse_query(text, tokenizer)
        if all(any(len(resolver.uses_of(d, side)) for d in domains) for side in sides):
            return [Word("|".join(sides))]
    queries, run = [], []
    for piece in _ALTERNATIVES.findall(text):
        forms = tokenizer.forms(piece)
        if not any(forms):
            run.append(BREAK)
        elif _QUOTE.search(piece) or has_operators(piece):
            sides = [" ".join(side.split()) for side in _QUOTE.sub("", piece).split("|")]
            query = "|".join(sides)
            queries.append(f'"{query}"' if resolver.is_no_word(known, query) else query)
            run.append(BREAK)
        else:
            queries += filter(None, forms)
            run += forms
    if not queries:
        raise InputError(f"{quoted(text)} has no word. Punctuation is not searched.")
    ids = known.vocabulary.ids if known.has_terms else {}
    runs = (run[i : i + n] for n in range(2, LONGEST + 1) for i in range(len(run) - n + 1))
    phrases = [" ".join(forms) for forms in runs if " ".join(map(word_of, forms)) in ids]
    different: dict[str, Word] = {}
    for word in [*map(Word, queries), *(Word(phrase, PHRASE_SHARE) for phrase in phrases)]:
        different.setdefault(word.query.casefold(), word)
    return list(different.values())


@dataclass
class Expansion:
    """What ``word`` counts as in ``domain``: the uses of ``query``, which is shown as ``name``.

    It counts as no rarer than ``most_rarity``, or a stray counterpart would outweigh the word.
    """

    domain: Domain
    word: Word
    name: str
    query: str
    weight: float = 1.0
    filters: Filters = field(default_factory=Filters)
    most_rarity: float = np.inf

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
        if weight and self.filters.near is None and len(titled := self._in_titles()):
            articles, places = np.unique(np.r_[articles, titled], return_inverse=True)
            counts = np.bincount(places, np.r_[counts, np.full(len(titled), weight)])
        rarity = min(bm25.rarity(len(articles), len(domain.catalog)), self.most_rarity)
        return Hits(articles, counts.astype(float), self.word.share * self.weight * rarity)

    def _in_titles(self) -> NDArray[np.int64]:
        """Titles are short, so they are searched as they stand."""
        domain, match_case = self.domain, self.filters.match_case
        titles = domain.cached(("titles", match_case), lambda: _titles(domain, match_case))
        found = []
        for phrase in parse_query(self.query, domain.tokenizer):
            forms = [word.form if match_case else word.form.lower() for word in phrase]
            pieces = (
                re.escape(f) + r"\w*" * w.is_prefix for f, w in zip(forms, phrase, strict=True)
            )
            is_spaced = forms[0] < _UNSPACED
            pattern = r"(?<!\w)" + r"\W+".join(pieces) + r"(?!\w)" if is_spaced else "".join(pieces)
            rows = pc.indices_nonzero(pc.match_substring(titles, max(forms, key=len)))
            texts, search = titles.take(rows).to_pylist(), re.compile(pattern).search
            found += [
                row for row, text in zip(rows.to_pylist(), texts, strict=True) if search(text)
            ]
        return np.unique(np.array(found, np.int64))


class Search:
    """Scores every article of the expansions' domain."""

    def __init__(self, domain: Domain, expansions: Sequence[Expansion]) -> None:
        lengths = domain.catalog.headings["tokens"]
        self._damper = domain.cached("dampers", lambda: bm25.length_norm(lengths.to_numpy()))
        self._words: dict[Word, list[Expansion]] = {}
        for expansion in expansions:
            self._words.setdefault(expansion.word, []).append(expansion)
        domain.contents.objects.each(lambda expansion: expansion.hits, list(expansions))

    def scores(self) -> NDArray[np.float64]:
        words = ([each.hits for each in own] for own in self._words.values())
        return bm25.relevance(words, self._damper)

    def matched(self, articles: NDArray[np.integer]) -> list[list[tuple[Expansion, float]]]:
        """For each article, the expansion that counted for each word and its gain; most first."""
        found: list[list[tuple[Expansion, float]]] = [[] for _ in articles]
        for own in self._words.values():
            gains = np.zeros((len(own), len(articles)))
            for row, expansion in zip(gains, own, strict=True):
                _, ours, theirs = np.intersect1d(articles, expansion.hits.articles, True, True)
                row[ours] = bm25.gains(expansion.hits, self._damper)[theirs]
            for place in np.flatnonzero(gains.any(axis=0)):
                found[place].append((own[gains[:, place].argmax()], gains[:, place].max()))
        ranked = (sorted(each, key=lambda match: -match[1]) for each in found)
        return [[match for match in own if match[1] >= LEAST_SHOWN * own[0][1]] for own in ranked]


def _titles(domain: Domain, match_case: bool) -> pa.Array:
    titles = domain.catalog.headings["title"].combine_chunks().cast(pa.large_string())
    return titles if match_case else pc.utf8_lower(titles)
