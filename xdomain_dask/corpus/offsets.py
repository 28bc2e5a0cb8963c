"""From a use's place in the index to its characters in the article's own text."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache

import numpy as np

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.tokens import POSSESSIVE

Span = tuple[int, int]
# How many characters of punctuation and space are read past, to see a word's neighbour.
_NEIGHBOUR_REACH = 20
_NO_LETTERS = re.compile(r"[\W_]+")
_LINE_END_HYPHEN = re.compile(r"(?<=\w-)[ \t]*[\r\n]\s*(?=[^\W\d_])")


class LocatedArticle:
    """Finds an article's tokens in its text.

    A user's tokenizer may rewrite the text, as one that gives lemmas does. If the tokens cannot
    be found, :attr:`text` becomes the tokens themselves, joined by spaces.
    """

    def __init__(self, domain: Domain, position: int, text: str) -> None:
        self.text = text
        self._domain, self._position = domain, position
        self._numbers = number_of(domain.positions.article_codes(position))
        self._first_place = int(domain.positions.starts[position])

    def spans(self, firsts: list[int], lasts: list[int]) -> list[Span]:
        """The bounds in :attr:`text` of the uses with these first and last places."""
        tokens = sorted({place - self._first_place for place in firsts + lasts})
        spans = self._by_search(tokens) or self._by_tokenizer(tokens) or self._as_words(tokens)
        return [
            (spans[first - self._first_place][0], spans[last - self._first_place][1])
            for first, last in zip(firsts, lasts, strict=True)
        ]

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower()

    def _by_search(self, tokens: list[int]) -> dict[int, Span] | None:
        """Take a word's nth match in the text for its nth token, which is quicker than tokenizing.

        That is trusted only if the text has as many matches as the index, and the same neighbours.
        """
        if len(self._lowered) != len(self.text):
            return None
        spans: dict[int, Span] = {}
        for number in set(self._numbers[tokens].tolist()):
            pattern = _pattern(self._domain.positions.spelling(number))
            matches = [match.span() for match in pattern.finditer(self._lowered)]
            word_tokens = np.flatnonzero(self._numbers == number).tolist()
            if len(matches) != len(word_tokens):
                return None
            spans.update(zip(word_tokens, matches, strict=True))
        return spans if all(self._has_neighbours(token, spans[token]) for token in tokens) else None

    def _has_neighbours(self, token: int, span: Span) -> bool:
        start, stop = span
        before = _NO_LETTERS.sub("", self._lowered[max(0, start - _NEIGHBOUR_REACH) : start])
        after = _NO_LETTERS.sub("", self._lowered[stop : stop + _NEIGHBOUR_REACH])
        return before.endswith(self._letters(token - 1)[-4:]) and after.startswith(
            self._letters(token + 1)[:4]
        )

    def _letters(self, token: int) -> str:
        if not 0 <= token < len(self._numbers):
            return ""
        return _NO_LETTERS.sub("", self._domain.positions.spelling(int(self._numbers[token])))

    def _by_tokenizer(self, tokens: list[int]) -> dict[int, Span] | None:
        if not self._domain.has_tokenizer:
            return None
        turns = self._domain.catalog.articles([self._position])[0]["turns"]
        spans, count = self._domain.tokenizer.bounds(self.text, turns, tokens)
        is_found = count == len(self._numbers) and all(start < stop for start, stop in spans)
        return dict(zip(tokens, spans, strict=True)) if is_found else None

    def _as_words(self, tokens: list[int]) -> dict[int, Span]:
        """A user's tokenizer may rewrite the text, as one that gives lemmas does."""
        words = list(map(self._domain.positions.spelling, self._numbers.tolist()))
        self.text = " ".join(words)
        stops = np.cumsum([len(word) + 1 for word in words]) - 1
        return {t: (int(stops[t]) - len(words[t]), int(stops[t])) for t in tokens}


@lru_cache(maxsize=4096)
def _pattern(word: str) -> re.Pattern[str]:
    # The word comes first, since only then does the search skip to it.
    word, letter = re.escape(word), r"[^\W_]"
    return re.compile(
        rf"{word}(?<!{letter}{word})(?<!{letter}[-'’&]{word})"
        rf"(?:(?=['’]{POSSESSIVE[1:]}\b)|(?!{letter}|[-'’&]{letter}))"
    )


def around(text: str, span: Span, reach: int) -> tuple[str, str, str]:
    """What stands before, in and after ``span``, on one line and in whole words.

    >>> around("We saw the boat\\npeople re-\\nturn to port", (11, 22), 12)
    ('We saw the ', 'boat people', ' re-turn to')
    """
    start, stop = span
    before, after = one_line(text[max(0, start - reach) : start]), text[stop : stop + reach + 1]
    if start > reach:
        before = before[before.find(" ") + 1 :]
    after = one_line(after)
    if stop + reach < len(text):
        after = after.rsplit(" ", 1)[0] or after
    return before.lstrip(), one_line(text[start:stop]), after.rstrip()


def one_line(text: str) -> str:
    if "\n" in text or "\r" in text:
        text = _LINE_END_HYPHEN.sub("", text)
    return re.sub(r"\s+", " ", text)
