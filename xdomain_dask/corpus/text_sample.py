"""A domain's running text in memory, and what it shows of how each word and phrase is used."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods.contexts import NAME_CAPITALS
from xdomain_dask.methods.ngrams import Ngram, recurring_ngrams
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.text.codes import Case
from xdomain_dask.text.tokens import POSSESSIVE

# A longer text is sampled down to this, which takes about a gigabyte to count.
MOST_TOKENS = 24_000_000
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

Places = NDArray[np.int32]


class TextSample:
    """``words`` has each token's term, or -1 for a rare word. It starts and ends with a break."""

    def __init__(self, domain: Domain) -> None:
        self.vocabulary = domain.vocabulary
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
        follows = np.append(False, is_content[self.words[:-1]]) & ~self.after_break
        is_second = closes & (2 * self.count_words(follows) > self.counts)
        return is_content | (is_spelt & is_second & (frequencies < OFTEN_FUNCTION_WORD))

    @cached_property
    def places(self) -> dict[Ngram, Places]:
        """Where each content word starts, and each recurring n-gram between two such words."""
        text = self.words, self.after_break, self.is_content_word
        return dict(recurring_ngrams(*text, min_count=LEAST_NGRAM_USES, longest=LONGEST_NAME))

    def ngram(self, spelling: str) -> Ngram:
        return tuple(self.vocabulary.ids.get(word, -1) for word in spelling.split(" "))

    def count_words(self, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many of the chosen tokens each term has."""
        return np.bincount(self.words[chosen] + 1, minlength=len(self.vocabulary) + 1)[1:]

    def count_articles(self, places: Places) -> int:
        return 1 + int(np.count_nonzero(np.diff(self.articles[places])))

    def capitals(self, ngram: Ngram) -> float:
        """The share of its uses that start and end in a word with a capital."""
        places = self.places[ngram]
        ends = self.cases[places], self.cases[places + len(ngram) - 1]
        return np.count_nonzero((ends[0] != Case.LOWER) & (ends[1] != Case.LOWER)) / len(places)

    def is_name(self, ngram: Ngram) -> bool:
        return self.capitals(ngram) > NAME_CAPITALS

    def before(self, places: Places) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
        """The word and the case before each place, where no break comes between."""
        joined = places[~self.after_break[places]] - 1
        return self.words[joined], self.cases[joined]


def _padded(pieces: list[NDArray[Any]], end: int) -> NDArray[Any]:
    """So that every token has a neighbour on both sides."""
    return np.pad(np.concatenate(pieces), 1, constant_values=end)
