"""One domain of an open study: its terms, vectors and articles, each read on first use."""

from __future__ import annotations

import difflib
import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import islice, product
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache, cachedmethod
from numpy.typing import NDArray

from xdomain_dask.errors import NotBuiltError, SettingsError, UnknownNameError, counted, quoted
from xdomain_dask.methods.maps import prepare, unit_rows
from xdomain_dask.methods.spelling import is_one_slip
from xdomain_dask.methods.tree import Tree
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.aliases import AliasGroups
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.kinds.contexts import Contexts
from xdomain_dask.store.kinds.duplicates import Duplicates
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.kinds.fields import Fields
from xdomain_dask.store.kinds.hierarchy import read_tree
from xdomain_dask.store.kinds.index import Index
from xdomain_dask.store.kinds.positions import Positions
from xdomain_dask.store.kinds.terms import TermText, Vocabulary
from xdomain_dask.store.kinds.turns import Turns
from xdomain_dask.store.kinds.words import WordText
from xdomain_dask.store.root import Contents
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.grammar import check_query, has_operators
from xdomain_dask.text.tokens import BREAK, Tokenizer, word_of

T = TypeVar("T")
SUGGESTIONS = 5
SUGGESTED_WORDS = 30_000  # Rarer words are mostly misprints themselves.
CACHED_RESULTS = 256  # Most are masks of one byte for each article.


class Domain:
    """``tokenizer`` is None when the study was built with a user's, and that was not passed."""

    def __init__(self, contents: Contents, name: str, tokenizer: Tokenizer | None) -> None:
        self.contents = contents
        self.name = name
        self._tokenizer = tokenizer
        self._cache: LRUCache[Hashable, Any] = LRUCache(CACHED_RESULTS)
        self._lock = threading.Lock()

    @property
    def has_tokenizer(self) -> bool:
        return self._tokenizer is not None

    @property
    def has_terms(self) -> bool:
        return self.contents.has("terms", self.name)

    @property
    def has_text(self) -> bool:
        return self.contents.has("catalog", self.name)

    @property
    def is_trained(self) -> bool:
        """Whether it has all that a map from it or into it needs."""
        return all(self.contents.has(kind, self.name) for kind in self._trained_kinds)

    def require_trained(self) -> None:
        for kind in self._trained_kinds:
            self.artifact(kind)

    @property
    def _trained_kinds(self) -> tuple[str, ...]:
        return ("embeddings", "hierarchy", *["aliases"] * self.has_text)

    @property
    def tokenizer(self) -> Tokenizer:
        if self._tokenizer is None:
            name = self.contents.snapshot.settings["corpus"]["tokenizer"]
            raise SettingsError(
                f"This study was built with the tokenizer {name}, and reading text needs it. "
                "Pass it again: xd.open(..., tokenizer=...), or --tokenizer MODULE:FUNCTION."
            )
        return self._tokenizer

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.artifact("terms"))

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.artifact("catalog"))

    @cached_property
    def index(self) -> Index:
        return Index(self.artifact("index"))

    @cached_property
    def positions(self) -> Positions:
        return Positions(self.artifact("positions"))

    @cached_property
    def fields(self) -> Fields:
        return Fields(self.artifact("fields"))

    @cached_property
    def turns(self) -> Turns:
        return Turns(self.artifact("positions"))

    @cached_property
    def duplicates(self) -> Duplicates:
        return Duplicates.of(self.contents, self.name)

    @property
    def article_count(self) -> int:
        return len(self.positions.starts) - 1

    @cached_property
    def aliases(self) -> AliasGroups | None:
        """None for imported vectors, and until the domain is trained."""
        return (
            AliasGroups(self.artifact("aliases"))
            if self.contents.has("aliases", self.name)
            else None
        )

    @cached_property
    def space(self) -> NDArray[np.float32]:
        """The vectors that maps lead into, of unit length: (terms, dimensions)."""
        vectors = trained_vectors(self.artifact("embeddings")).read()
        prepared = self.contents.snapshot.settings["mappings"]["prepare"]
        return prepare(vectors) if prepared else unit_rows(vectors)

    @cached_property
    def tree(self) -> Tree:
        return read_tree(self.artifact("hierarchy"))

    def artifact(self, kind: str) -> Artifact:
        """This domain's output of one stage, or an error that says why there is none."""
        if self.contents.has(kind, self.name):
            return self.contents.get(kind, self.name)
        raise self._why_missing(kind)

    def _why_missing(self, kind: str) -> NotBuiltError:
        if not self.has_text:
            return NotBuiltError(
                f"{self.name} was imported with --vectors, so it has no articles, counts or "
                "passages, which this question needs. Build the study from the articles."
            )
        if self.name not in self.contents.snapshot.prepared_domains and self.has_terms:
            return NotBuiltError(
                f"{self.name} has too few terms to train, so its words can only be counted and "
                "listed. Build the study with more articles, or with wider periods."
            )
        return NotBuiltError(
            f"This question needs the {kind} of {self.name}, which its build has not made. "
            "Run the build command again, without --until."
        )

    def contexts(self, channel: str) -> Contexts:
        return self.cached(channel, lambda: Contexts(self.artifact("contexts"), channel))

    def terms_of(
        self, codes: NDArray[np.int32], inside: NDArray[np.bool_] | None = None
    ) -> NDArray[np.int32]:
        """The term that each of the index's codes is; -1 for none, or where not ``inside``."""
        terms = self._term_of_word.take(self.positions.ids.take(number_of(codes)), mode="clip")
        return terms if inside is None else np.where(inside, terms, np.int32(-1))

    @cachedmethod(lambda self: self._cache, lambda _, key, make: key, lambda self: self._lock)
    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of ``make``, which is kept under ``key`` for later questions."""
        return make()

    def words(self, text: str) -> list[str]:
        """The text's words as the corpus would have them, with :data:`BREAK` for punctuation."""
        return [word_of(form, self._count) for form in self.tokenizer.forms(text)]

    def find(self, term: str) -> int | None:
        """The id of a term as a user typed it."""
        ids = self.vocabulary.ids
        if term in ids:
            return ids[term]
        if self.has_text and has_operators(term):
            return None
        if self.has_text and self._tokenizer:
            spelling = " ".join(word for word in self.words(term) if word != BREAK)
            if spelling in ids:
                return ids[spelling]
        return self.vocabulary.find(term)

    def id_of(self, term: str) -> int:
        """:meth:`find`, or an error that offers near spellings."""
        term_id = self.find(check_query(term))
        if term_id is None:
            close = self.near_spellings(term)
            hint = "Check the spelling, and that this is the domain that uses it."
            raise UnknownNameError(
                f"{quoted(term)} is not a term of {self.name}{self._why_unknown(term)}. "
                + (f"Did you mean {', '.join(close)}?" if close else hint)
                + self._how_else(term),
                suggestions=close,
            )
        return term_id

    def written(self, word: str) -> str | None:
        """A word as the text usually writes it, or None if the text lacks it."""
        if not (numbers := self.positions.numbers(word)):
            return None
        return self._written_words[self.positions.ids.take(np.array(numbers))[0]].as_py()

    def near_spellings(self, query: str) -> list[str]:
        """The terms that are spelt most like a query that the domain does not have."""
        wanted = query.strip().casefold()
        ranks = self.vocabulary.ids if self.has_terms else self._word_ranks
        like_length = (term for term in ranks if abs(len(term) - len(wanted)) <= 3)
        close = difflib.get_close_matches(wanted, like_length, n=4 * SUGGESTIONS, cutoff=0.75)
        is_name = self.has_terms and query.strip()[:1].isupper()

        def unlikeliness(term: str) -> tuple[bool, float, int]:
            """A capital means a name, one slip is likelier than two, and misprints are rare."""
            is_other_kind = is_name and not self.vocabulary.written[ranks[term]][0].isupper()
            similarity = round(difflib.SequenceMatcher(None, wanted, term).ratio(), 1)
            return is_other_kind, -1 if is_one_slip(wanted, term) else -similarity, ranks[term]

        close.sort(key=unlikeliness)
        terms = dict.fromkeys([*self.accent_variants(query), *reversed(wanted.split()), *close])
        known = [term for term in terms if term in ranks][:SUGGESTIONS]
        return [self.vocabulary.written[ranks[t]] for t in known] if self.has_terms else known

    def accent_variants(self, query: str) -> list[str]:
        """A plain query with its words respelt by the other accents that the text gives them."""
        if not (self.has_text and self.has_tokenizer) or has_operators(query):
            return []
        from xdomain_dask.text.collation import accented_words, unaccented

        accented = self.cached("accented words", lambda: accented_words(self.positions.words))
        words = [word_of(form) for form in self.tokenizer.forms(query) if form != BREAK]
        choices = [[*accented.get(plain, ()), plain] for plain in map(unaccented, words)]
        choices = [list(filter(self.positions.numbers, choice)) for choice in choices]
        spellings = islice(product(*choices), 10 * SUGGESTIONS)
        return [" ".join(spelling) for spelling in spellings if list(spelling) != words]

    def describe(self, terms: NDArray[np.integer] | list[int]) -> dict[str, Any]:
        """The columns ``term``, as usually written, and ``count`` if the domain has text."""
        columns = {"term": self.vocabulary.written[terms]}
        return columns | ({"count": self.vocabulary.counts[terms]} if self.has_text else {})

    @cached_property
    def _word_ranks(self) -> dict[str, int]:
        """The commonest words with their ranks, which serve until a build has chosen the terms."""
        words = WordText(self.artifact("words")).lexicon(["word"])[0][:SUGGESTED_WORDS]
        return {word: rank for rank, word in enumerate(words.to_pylist())}

    @cached_property
    def _written_words(self) -> Any:
        return WordText(self.artifact("words")).lexicon(["written"])[0]

    @cached_property
    def _term_of_word(self) -> NDArray[np.int32]:
        return TermText.of(self.contents, self.name).term_of_word

    def _how_else(self, term: str) -> str:
        """What would let a query that is no term be asked."""
        if not self.has_text:
            is_query = has_operators(term) or len(term.split()) > 1
            return " A study of --vectors has no text, so only its terms can be asked." * is_query
        return " To ask more than stored terms, pass the study's own tokenizer." * (
            not self.has_tokenizer
        )

    def _count(self, word: str) -> int:
        term = self.vocabulary.ids.get(word) if self.has_terms else None
        return 0 if term is None else int(self.vocabulary.counts[term])

    def _why_unknown(self, term: str) -> str:
        if not self.has_text:
            return ""
        if len(term.split()) > 1 and self.has_tokenizer:
            return ": these words would have to occur in a row to be a phrase"
        if len(term.split()) > 1:
            return ": these words are too rarely or too loosely together to be a phrase"
        count = self.positions.count(self.positions.numbers(word_of(term.strip())))
        if not count:
            return ""
        return f": it occurs {counted(count, 'time')}, too few for a vector (terms.min_count)"
