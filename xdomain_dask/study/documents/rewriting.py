"""Rewriting a text in the target's terms, leaving all else as it was."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdomain_dask.checks import check_range
from xdomain_dask.corpus.term_counts import count_terms
from xdomain_dask.retrieval.matcher import Matcher
from xdomain_dask.study.documents.document_vectors import check_text, no_known_term
from xdomain_dask.text.phrases import PHRASE_WORDS
from xdomain_dask.text.tokens import BREAK, Tokenizer, word_of


def rewrite(matcher: Matcher, text: str, least_confidence: float) -> str:
    check_range(least_confidence, "least_confidence", 0, 1)
    check_text(text)
    translations = _translations(matcher, text, least_confidence)
    words, starts, stops = zip(*_located(matcher.base.tokenizer, text), (BREAK, 0, 0), strict=True)
    pieces: list[str] = []
    copied = first = 0
    while first < len(words):
        length, replacement = _longest_term(words[first : first + PHRASE_WORDS], translations)
        start, stop = starts[first], stops[first + length - 1]
        if replacement and start < stop:
            pieces += text[copied:start], _in_case_of(text[start:stop], replacement)
            copied = stop
        first += length
    return "".join(pieces) + text[copied:]


def _translations(matcher: Matcher, text: str, least_confidence: float) -> dict[str, str]:
    """What to put for the text's terms. It is empty for those that kept their role.

    Search can afford a doubtful translation among many terms. A reader would be misled by it.
    """
    base, target = matcher.base.vocabulary, matcher.target.vocabulary
    terms = count_terms(matcher.base, [text]).indices
    if not len(terms):
        raise no_known_term(matcher.base, "The text")
    rows, translations = matcher.translator.table(terms)[terms], {}
    for term, heaviest, weight in zip(terms, rows.argmax(axis=1), rows.sum(axis=1), strict=True):
        if weight and target.terms[heaviest] == base.terms[term]:
            translations[base.terms[term]] = ""
        elif weight:
            counterparts = matcher.translator.counterparts(int(term))
            if counterparts.confidence[counterparts.terms == heaviest].item() >= least_confidence:
                translations[base.terms[term]] = target.written[heaviest]
    return translations


def _longest_term(words: tuple[str, ...], translations: Mapping[str, str]) -> tuple[int, str]:
    """How many of the words to pass, and what to put for them, if anything."""
    for length in range(len(words), 0, -1):
        replacement = translations.get(" ".join(words[:length]))
        # A phrase can go out of use while each of its words still serves.
        words_serve = all(translations.get(word) == "" for word in words[:length])
        if replacement == "" or (replacement and not words_serve):
            return length, replacement
    return 1, ""


def _located(tokenizer: Tokenizer, text: str) -> Iterator[tuple[str, int, int]]:
    """Each word with its bounds. One that normalising respelt takes no room, so it is kept."""
    position = 0
    for form, start, stop in tokenizer.located(text):
        place = text.find(form, max(start, position), stop)
        start, position = (place, place + len(form)) if place >= 0 else (position, position)
        yield word_of(form), start, position


def _in_case_of(original: str, replacement: str) -> str:
    if original.islower():
        return replacement.lower()
    return replacement[0].upper() + replacement[1:] if original.istitle() else replacement
