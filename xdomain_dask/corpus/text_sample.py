"""A domain's running text in memory, and what it shows of how each word and phrase is used."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.methods.contexts import CHANNELS, Mentions, Windows, strongest_contexts
from xdomain_dask.methods.lsa import context_basis
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.ngrams import Ids, Ngrams
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.text.codes import Case, pack
from xdomain_dask.text.encoding import offsets_of
from xdomain_dask.text.tokens import POSSESSIVE

# A longer text is sampled down to this, which takes about a gigabyte to count.
MOST_TOKENS = 16_000_000
# "Conference on Security and Co-operation in Europe" has seven words.
LONGEST_NAME = 7
# One less than a term needs, so that the whole name of the rarest term is still found.
LEAST_NGRAM_USES = 4
# A frequent word is a function word or a verb unless it has capitals, or so many of its uses
# follow the commonest word, as "the people" do. That needs no list for any language.
FREQUENT, LEAST_AFTER_COMMONEST = 5e-5, 0.02
# A noun stands before punctuation at least so often.
LEAST_CLOSING = 0.06
# Few nouns are as frequent as the first, and none as the second, except in a small or narrow text.
OFTEN_FUNCTION_WORD, ALWAYS_FUNCTION_WORD = 1e-3, 8e-3
# The basis of the sample's vectors comes from so many terms, and a vector from so many uses.
BASIS_TERMS, USES_FOR_A_VECTOR = 3000, 200
_VECTORS_AT_ONCE = 5000

Places = NDArray[np.int32]


class TextSample:
    """``words`` has each token's term, or -1 for a rare word. It starts and ends with a break."""

    def __init__(self, domain: Domain) -> None:
        self._domain, self.vocabulary = domain, domain.vocabulary
        text = TermText.of(domain.contents, domain.name)
        wanted = -(-len(text) * min(MOST_TOKENS, text.words.tokens) // text.words.tokens)
        is_alphabetic = pc.utf8_is_alpha(text.words.lexicon(["word"])["word"]).to_numpy()
        words, breaks, cases, unknown, lengths = [], [], [], [], []
        for number in np.linspace(0, len(text) - 1, wanted).round().astype(int).tolist():
            block, tokens = text.block(number), text.words.block(number)
            is_plain = is_alphabetic[tokens.ids] & (tokens.cases == Case.LOWER)
            unknown.append(is_plain & (text.term_of_word.take(tokens.ids, mode="clip") < 0))
            words.append(block.words)
            breaks.append(block.after_break)
            cases.append(tokens.cases.astype(np.int8))
            lengths.append(np.diff(block.offsets))
        self.words, self.after_break = _padded(words, -1), _padded(breaks, True)
        self.cases, self.is_unknown_word = _padded(cases, 0), _padded(unknown, False)
        sizes = _padded(lengths, 1)
        self.offsets = offsets_of(sizes)
        self.articles = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Of each word in the sample."""
        return self.count_words(self.words >= 0)

    @cached_property
    def commonest(self) -> int:
        return int(self.counts.argmax())

    @cached_property
    def is_content_word(self) -> NDArray[np.bool_]:
        """The words that can start and end a phrase."""
        follows = np.append(False, self.words[:-1] == self.commonest) & ~self.after_break
        is_noun = self.count_words(follows) >= LEAST_AFTER_COMMONEST * self.counts
        frequencies, terms = self.counts / len(self.words), self.vocabulary.terms
        is_rare = (frequencies < FREQUENT) | (self.counts < 1 / LEAST_AFTER_COMMONEST)
        is_name = (self.vocabulary.capitals > 0.5) & np.array([len(term) > 1 for term in terms])
        is_spelt = np.array([term[0].isalpha() and term != POSSESSIVE for term in terms])
        closes = self.count_words(np.roll(self.after_break, -1)) >= LEAST_CLOSING * self.counts
        is_noun &= closes | (frequencies < OFTEN_FUNCTION_WORD)
        is_content = is_spelt & (is_rare | is_name | is_noun) & (frequencies < ALWAYS_FUNCTION_WORD)
        # "Seekers" never follows "the". It follows a content word, and it can close a clause.
        follows = np.append(False, is_content.take(self.words[:-1])) & ~self.after_break
        is_second = closes & (2 * self.count_words(follows) > self.counts)
        return is_content | (is_spelt & is_second & (frequencies < OFTEN_FUNCTION_WORD))

    @cached_property
    def ngrams(self) -> Ngrams:
        """The content words, and the recurring n-grams that start with one."""
        text = self.words, self.after_break, self.is_content_word
        return Ngrams.of(*text, min_count=LEAST_NGRAM_USES, longest=LONGEST_NAME)

    @cached_property
    def is_unit(self) -> NDArray[np.bool_]:
        """The n-grams that end in a content word too."""
        return self.is_content_word[self.ngrams.last_words]

    @cached_property
    def capitals(self) -> NDArray[np.float64]:
        """For each n-gram, the share of its uses that start and end in a word with a capital."""
        ngrams, has_capital = self.ngrams, self.cases != Case.LOWER
        lasts = ngrams.starts + np.repeat(ngrams.lengths - 1, ngrams.counts)
        return ngrams.sum_uses(has_capital[ngrams.starts] & has_capital[lasts]) / ngrams.counts

    @cached_property
    def term_words(self) -> list[tuple[int, ...]]:
        """Each term's words. One that is no term itself is -1."""
        ids = self.vocabulary.ids
        return [
            tuple(ids.get(word, -1) for word in term.split(" ")) if " " in term else (number,)
            for number, term in enumerate(self.vocabulary.terms.tolist())
        ]

    @cached_property
    def of_terms(self) -> Ids:
        """The n-gram that each term is, or -1 if it is no unit of the sample."""
        rows = np.full((len(self.term_words), LONGEST_NAME), -1, np.int32)
        for row, words in zip(rows, self.term_words, strict=True):
            if min(words) >= 0:
                row[: len(words)] = words
        ngrams = self.ngrams.tree.find(rows)
        return np.where(np.append(self.is_unit, False)[ngrams], ngrams, -1)

    def uses_at(self, places: Ids, length: int = 1) -> Occurrences:
        firsts = places.astype(np.int64)
        return Occurrences(firsts, firsts + (length - 1), self.articles[places].astype(np.intp))

    def codes_at(self, places: Ids) -> NDArray[np.int8]:
        """Their cases and breaks, with no word."""
        return pack(0, self.cases[places], self.after_break[places])

    def vectors(self, groups: Sequence[Occurrences]) -> NDArray[np.float32]:
        """A unit vector for each group of uses, from its contexts alone."""
        if not groups:
            return np.empty((0, 0), np.float32)
        starts = range(0, len(groups), _VECTORS_AT_ONCE)
        return np.vstack([self._vectors(groups[n : n + _VECTORS_AT_ONCE]) for n in starts])

    def _vectors(self, groups: Sequence[Occurrences]) -> NDArray[np.float32]:
        samples = [group.sample(USES_FOR_A_VECTOR) for group in groups]
        uses = Occurrences.joined(samples)
        rows = np.repeat(np.arange(len(samples)), list(map(len, samples)))
        own = np.where(uses.firsts == uses.lasts, self.words[uses.firsts], -1)
        mentions = Mentions(rows, uses.firsts, uses.lasts, own)
        windows = Windows.around(mentions, self.words, self.after_break, self.offsets)
        near = strongest_contexts([windows], len(groups), self.vocabulary.frequencies, CHANNELS[:1])
        return unit_rows(near["near"] @ self._basis)

    @cached_property
    def _basis(self) -> NDArray[np.float32]:
        stored, terms = self._domain.contexts("near").by_term, len(self.vocabulary)
        return context_basis(stored.read(terms, 0, min(terms, BASIS_TERMS)))

    def count_words(self, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many of the chosen tokens each term has."""
        return np.bincount(self.words.compress(chosen) + 1, minlength=len(self.vocabulary) + 1)[1:]

    def before(self, places: Places) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
        """The word and the case before each place, where no break comes between."""
        joined = places[~self.after_break[places]] - 1
        return self.words[joined], self.cases[joined]


def _padded(pieces: list[NDArray[Any]], end: int) -> NDArray[Any]:
    """So that every token has a neighbour on both sides."""
    return np.pad(np.concatenate(pieces), 1, constant_values=end)
