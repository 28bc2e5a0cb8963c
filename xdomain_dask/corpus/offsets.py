"""From a use's place in the index to its characters in the article's own text."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache

import numpy as np

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.tokens import BREAK, POSSESSIVE

Span = tuple[int, int]
# How many characters of punctuation, space and a speaker's label may part two tokens.
_NEIGHBOUR_REACH = 60
_LINE_END_HYPHEN = re.compile(r"(?<=\w-)[ \t]*[\r\n]\s*(?=[^\W\d_])")


class LocatedArticle:
    """``text`` is the article's as it came; or its words, if they cannot be found in that."""

    def __init__(self, domain: Domain, position: int, text: str) -> None:
        self.text = text
        self._domain, self._position = domain, position
        self._numbers = number_of(domain.positions.article_codes(position))
        self._first_place = int(domain.positions.starts[position])

    def spans(self, firsts: list[int], lasts: list[int]) -> list[Span]:
        """The bounds in :attr:`text` of the uses with these first and last places."""
        tokens = sorted({place - self._first_place for place in firsts + lasts})
        found = self._by_search(tokens) or self._by_tokenizer(tokens) or self._as_words(tokens)
        return [
            (found[first - self._first_place][0], found[last - self._first_place][1])
            for first, last in zip(firsts, lasts, strict=True)
        ]

    @cached_property
    def _lowered(self) -> str:
        return self.text.lower()

    def _by_search(self, tokens: list[int]) -> dict[int, Span] | None:
        """Fifty times quicker than tokenizing, and trusted only where it agrees with the index."""
        if len(self._lowered) != len(self.text):
            return None
        spelling, found = self._domain.positions.spelling, {}
        searched: dict[int, dict[int, Span]] = {}
        for token in tokens:
            number = int(self._numbers[token])
            if number not in searched:
                spans = [m.span() for m in _pattern(spelling(number)).finditer(self._lowered)]
                places = np.flatnonzero(self._numbers == number).tolist()
                if len(spans) != len(places):
                    return None
                searched[number] = dict(zip(places, spans, strict=True))
            start, stop = found[token] = searched[number][token]
            sides = {
                token - 1: self._lowered[max(0, start - _NEIGHBOUR_REACH) : start],
                token + 1: self._lowered[stop : stop + _NEIGHBOUR_REACH],
            }
            for other, side in sides.items():
                is_there = 0 <= other < len(self._numbers)
                if is_there and spelling(int(self._numbers[other])).lstrip("'")[:3] not in side:
                    return None
        return found

    def _by_tokenizer(self, tokens: list[int]) -> dict[int, Span] | None:
        if not self._domain.has_tokenizer:
            return None
        turns = self._domain.catalog.articles([self._position])[0]["turns"]
        located = self._domain.tokenizer.located(self.text, turns)
        located = [t[1:] for t in located if t[0] != BREAK]
        if len(located) != len(self._numbers):
            return None
        found = {token: located[token] for token in tokens}
        return found if all(start < stop for start, stop in found.values()) else None

    def _as_words(self, tokens: list[int]) -> dict[int, Span]:
        """A user's tokenizer may rewrite the text, as one that gives lemmas does."""
        words = list(map(self._domain.positions.spelling, self._numbers.tolist()))
        self.text = " ".join(words)
        stops = np.cumsum([len(word) + 1 for word in words]) - 1
        return {t: (int(stops[t]) - len(words[t]), int(stops[t])) for t in tokens}


@lru_cache(maxsize=4096)
def _pattern(word: str) -> re.Pattern[str]:
    # The word comes first, since only then does the search skip to it.
    own, letter = re.escape(word), r"[^\W_]"
    return re.compile(
        rf"{own}(?<!{letter}{own})(?<!{letter}[-'’&]{own})"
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
