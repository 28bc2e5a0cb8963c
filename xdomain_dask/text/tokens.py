"""The one tokenizer, for the corpus and for queries.

A *form* is a token as written (``Hawke``); its *word* is the form without case (``hawke``).
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from xdomain_dask.errors import InputError, SettingsError

# Stands for punctuation, which no phrase may cross.
BREAK = ""
# Stands for a hyphen at a line's end until counts show whether the word has one of its own.
LINE_HYPHEN = "\u2e17"
# A token of its own, so that a name and its possessive share their evidence.
POSSESSIVE = "'s"

_AT_LINE_END = re.compile(r"-[ \t]*(?:\r\n?|\n)\s*(?=[^\W\d_])(?<!\s-\n)")
_OTHER_HYPHENS = "\u00ad\u2010\u2011"
_SOFT_AT_LINE_END = re.compile(rf"[{_OTHER_HYPHENS}][ \t]*(?=[\r\n])")
_SAME_CHARACTERS = {
    **dict.fromkeys(map(ord, "\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff")),
    **dict.fromkeys(map(ord, "\u2019\u02bc\u2018\u00b4"), "'"),
    **dict.fromkeys(map(ord, "\u2010\u2011"), "-"),
    # Folding would glue these to the word before them as "TM" and "SM".
    **dict.fromkeys(map(ord, "\u200b\u2122\u2120"), " "),
}
_TOKEN = rf"""
    (?P<form>
        (?:\p{{L}}\.){{2,}}(?!\p{{L}})                    # U.S.
      | \d+(?:[.,]\d+)+[\p{{L}}\p{{N}}]*                  # 1,500.25
      | [\p{{L}}\p{{N}}][\p{{L}}\p{{M}}\p{{N}}]*
        (?:[-'&{LINE_HYPHEN}][\p{{L}}\p{{N}}][\p{{L}}\p{{M}}\p{{N}}]*)*
    )
  | [^\p{{L}}\p{{N}}\s\x1c-\x1f_]+
"""

Split = Callable[[str], Iterable[str]]


def normalise(text: str) -> str:
    """One spelling for characters that Unicode can write in several ways."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text.translate(_SAME_CHARACTERS))


def word_of(form: str, count: Callable[[str], int] = lambda _: 0) -> str:
    """The word that ``form`` spells. ``count`` says how often a word occurs.

    >>> word_of("Hawke"), word_of(f"govern{LINE_HYPHEN}ment")
    ('hawke', 'government')
    >>> word_of(f"long{LINE_HYPHEN}term", {"long-term": 9, "longterm": 1}.get)
    'long-term'
    """
    word = form.casefold()
    if LINE_HYPHEN not in word:
        return word
    joined, hyphenated = word.replace(LINE_HYPHEN, ""), word.replace(LINE_HYPHEN, "-")
    if count(joined) != count(hyphenated):
        return max(joined, hyphenated, key=count)
    return hyphenated if form.rpartition(LINE_HYPHEN)[2].istitle() else joined


def mark_line_hyphens(text: str) -> str:
    if any(hyphen in text for hyphen in _OTHER_HYPHENS):  # Far quicker than the pattern.
        text = _SOFT_AT_LINE_END.sub("-", text)
    return _AT_LINE_END.sub(LINE_HYPHEN, text)


@cache
def _token_pattern() -> Any:
    import regex  # Unlike re, it knows combining marks. Most queries do not need it.

    return regex.compile(_TOKEN, regex.VERBOSE)


@lru_cache(maxsize=1 << 19)
def _standard_forms(chunk: str) -> tuple[str, ...]:
    if chunk.isascii() and chunk.isalnum():
        return (chunk,)
    forms: list[str] = []
    for form in _token_pattern().findall(normalise(chunk)):
        forms += (form[:-2], POSSESSIVE) if form[-2:] in ("'s", "'S") else (form,)
    return tuple(forms)


def _verbatim_forms(chunk: str) -> tuple[str, ...]:
    form = "_".join(normalise(chunk).split())  # A space inside a term marks a phrase.
    return (form if any(map(str.isalnum, form)) else BREAK,)


@cache
def _japanese_tagger() -> Any:
    try:
        import fugashi

        return fugashi.Tagger()
    except (ImportError, RuntimeError) as error:
        raise SettingsError(
            "The japanese tokenizer needs another package: install xdomain-dask[japanese]"
        ) from error


def _split_japanese(text: str) -> list[str]:
    tagger = _japanese_tagger()
    return [node.surface for line in normalise(text).splitlines() for node in tagger(line)]


BUILT_IN: dict[str, Split | None] = {
    "standard": None,
    "whitespace": str.split,
    "japanese": _split_japanese,
}


@dataclass(frozen=True)
class Tokenizer:
    """Cuts text into chunks, and each chunk into forms.

    The standard one cuts at white space, so that each distinct chunk is examined only once.
    With ``split``, every piece that it returns is one token.

    >>> Tokenizer().forms("Hawke's re-election, in the U.S. press")
    ['Hawke', "'s", 're-election', '', 'in', 'the', 'U.S.', 'press']
    """

    name: str = "standard"
    split: Split | None = None

    @classmethod
    def of(cls, choice: str | Split) -> Tokenizer:
        """A built-in tokenizer by its name, or a user's function from a text to its tokens."""
        if callable(choice):
            named: Any = choice if hasattr(choice, "__qualname__") else type(choice)
            return cls(f"{getattr(named, '__module__', 'builtins')}:{named.__qualname__}", choice)
        if choice not in BUILT_IN:
            raise SettingsError(
                f"There is no tokenizer {choice!r}. Choose {', '.join(BUILT_IN)}, "
                "or pass a function from a text to its tokens."
            )
        return cls(choice, BUILT_IN[choice])

    @property
    def is_users(self) -> bool:
        return self.name not in BUILT_IN

    @property
    def forms_in(self) -> Callable[[str], tuple[str, ...]]:
        """The function from one chunk to its forms."""
        return _verbatim_forms if self.split else _standard_forms

    def chunks(self, text: str) -> list[str]:
        if self.split is None:
            return mark_line_hyphens(text).split()
        try:
            pieces = self.split(text)
            if isinstance(pieces, str):
                raise TypeError("it returned one string")
            return [str.__str__(piece) for piece in pieces]
        except SettingsError:
            raise
        except Exception as error:
            raise InputError(
                f"The tokenizer {self.name} failed on the text that starts {text[:40]!r}: "
                f"{error!r}. It must take a text and return a list of strings."
            ) from error

    def forms(self, text: str) -> list[str]:
        """The text's forms in order, with :data:`BREAK` for punctuation."""
        return [form for chunk in self.chunks(text) for form in self.forms_in(chunk)]

    def located(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Each form with the bounds of its chunk in ``text``, whose line hyphens are marked."""
        position = 0
        for chunk in self.chunks(text):
            start = text.find(chunk, position)
            # A user's tokenizer may have rewritten the piece; it then takes no room.
            start, position = (start, start + len(chunk)) if start >= 0 else (position, position)
            yield from ((form, start, position) for form in self.forms_in(chunk))
