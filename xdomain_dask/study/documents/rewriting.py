"""Rewriting a text in the target's terms, leaving all else as it was."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from scipy.sparse import csr_array

from xdomain_dask.corpus.term_counts import count_terms
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.retrieval.translator import Translator
from xdomain_dask.study.documents.given_articles import check_text, no_known_term
from xdomain_dask.text.phrases import LONGEST
from xdomain_dask.text.tokens import BREAK, Tokenizer, word_of


def rewrite(ranker: Ranker, translator: Translator, text: str, least_confidence: float) -> str:
    check_text(text)
    table = translator.table(count_terms(ranker.base, [text]).indices)
    return _Rewriter(ranker, translator, table, least_confidence).rewrite(text)


@dataclass(frozen=True)
class _Rewriter:
    """Search can afford a doubtful translation among many terms. A reader would be misled by it."""

    ranker: Ranker
    translator: Translator
    table: csr_array
    least_confidence: float

    def rewrite(self, text: str) -> str:
        base = self.ranker.base
        words, starts, stops = zip(*_located(base.tokenizer, text), (BREAK, 0, 0), strict=True)
        if not any(word in base.vocabulary.ids for word in words):
            raise no_known_term(base, "The text")
        pieces: list[str] = []
        copied = first = 0
        while first < len(words):
            length, replacement = self._longest_term(words[first : first + LONGEST])
            start, stop = starts[first], stops[first + length - 1]
            if replacement and start < stop:
                pieces += text[copied:start], _in_case_of(text[start:stop], replacement)
                copied = stop
            first += length
        return "".join(pieces) + text[copied:]

    def _longest_term(self, words: tuple[str, ...]) -> tuple[int, str | None]:
        """How many of the words to pass, and what to put for them, if anything."""
        for length in range(len(words), 0, -1):
            term = " ".join(words[:length])
            if self._is_kept(term):
                return length, None
            # A phrase can go out of use while each of its words still serves.
            if not all(map(self._is_kept, words[:length])) and (new := self._counterpart(term)):
                return length, new
        return 1, None

    def _is_kept(self, term: str) -> bool:
        chosen = self._heaviest(term)
        return chosen is not None and self.ranker.target.vocabulary.terms[chosen] == term

    def _counterpart(self, term: str) -> str | None:
        chosen = self._heaviest(term)
        if chosen is None:
            return None
        confidence = self.translator.confidence(self.ranker.base.vocabulary.ids[term], chosen)
        sure = confidence >= self.least_confidence
        return self.ranker.target.vocabulary.written[chosen] if sure else None

    def _heaviest(self, term: str) -> int | None:
        row = self.ranker.base.vocabulary.ids.get(term)
        start, stop = (0, 0) if row is None else self.table.indptr[row : row + 2]
        if start == stop:
            return None
        return int(self.table.indices[start + self.table.data[start:stop].argmax()])


def _located(tokenizer: Tokenizer, text: str) -> Iterator[tuple[str, int, int]]:
    """Each word with its bounds. One that normalising respelt takes no room, so it is kept."""
    position = 0
    for form, start, stop in tokenizer.located(text):
        found = text.find(form, max(start, position), stop)
        start, position = (found, found + len(form)) if found >= 0 else (position, position)
        yield word_of(form), start, position


def _in_case_of(original: str, replacement: str) -> str:
    if original.islower():
        return replacement.lower()
    return replacement[0].upper() + replacement[1:] if original.istitle() else replacement
