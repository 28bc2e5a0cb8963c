"""Rewriting a text in the target's terms, leaving all else as it was."""

from __future__ import annotations

from collections.abc import Iterator

from xdomain_dask.study.given_articles import check_text, no_known_term
from xdomain_dask.study.matcher import Matcher
from xdomain_dask.text.phrases import LONGEST
from xdomain_dask.text.tokens import BREAK, Tokenizer, word_of

LEAST_WEIGHT = 0.3  # Below this, the translation is a guess among many.


def rewrite(matcher: Matcher, text: str) -> str:
    check_text(text)
    tokenizer, ids = matcher.base.tokenizer, matcher.base.vocabulary.ids
    words, starts, stops = zip(*_located_words(tokenizer, text), (BREAK, 0, 0), strict=True)
    if not any(word in ids for word in words):
        raise no_known_term(matcher.base, "The text")
    pieces: list[str] = []
    copied = first = 0
    while first < len(words):
        length, replacement = _longest_term(matcher, words[first : first + LONGEST])
        start, stop = starts[first], stops[first + length - 1]
        if replacement and start < stop:
            pieces += text[copied:start], _in_case_of(text[start:stop], replacement)
            copied = stop
        first += length
    return "".join(pieces) + text[copied:]


def _located_words(tokenizer: Tokenizer, text: str) -> Iterator[tuple[str, int, int]]:
    """Each word with its bounds. One that normalising respelt takes no room, so it is kept."""
    position = 0
    for form, start, stop in tokenizer.located(text):
        found = text.find(form, max(start, position), stop)
        start, position = (found, found + len(form)) if found >= 0 else (position, position)
        yield word_of(form), start, position


def _longest_term(matcher: Matcher, words: tuple[str, ...]) -> tuple[int, str | None]:
    """How many of the words to pass, and what to put for them, if anything."""
    target = matcher.target.vocabulary
    for length in range(len(words), 0, -1):
        term = " ".join(words[:length])
        chosen = _translation(matcher, term)
        if chosen is None:
            continue
        if target.terms[chosen] == term:
            return length, None
        # A phrase can go out of use while each of its words still serves.
        if length == 1 or not all(_is_kept(matcher, word) for word in words[:length]):
            return length, target.written[chosen]
    return 1, None


def _translation(matcher: Matcher, term: str) -> int | None:
    row, table = matcher.base.vocabulary.ids.get(term), matcher.translation.table
    if row is None:
        return None
    entries = slice(table.indptr[row], table.indptr[row + 1])
    weights = table.data[entries]
    if weights.max(initial=0) < LEAST_WEIGHT:
        return None
    return int(table.indices[entries][weights.argmax()])


def _is_kept(matcher: Matcher, word: str) -> bool:
    chosen = _translation(matcher, word)
    return chosen is not None and matcher.target.vocabulary.terms[chosen] == word


def _in_case_of(original: str, replacement: str) -> str:
    if original.islower():
        return replacement.lower()
    return replacement[0].upper() + replacement[1:] if original.istitle() else replacement
