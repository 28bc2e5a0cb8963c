"""The one tokenizer, for the corpus and for queries.

A *form* is a token as written (``Hawke``); its *word* is the form without case (``hawke``).
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from xdomain_dask.errors import InputError, SettingsError, quoted, warn
from xdomain_dask.text import markup, spelling
from xdomain_dask.text.markup import LINE_HYPHEN
from xdomain_dask.text.spelling import BREAK, DOTTED_I, POSSESSIVE, normalise

__all__ = ["BREAK", "LINE_HYPHEN", "POSSESSIVE", "Split", "Tokenizer", "normalise", "word_of"]

# Raise it whenever some text would give other tokens, so that a build tokenizes its input again.
RULES_VERSION = 3
VERSION = 2

# Arrow cuts a corpus at ASCII white space alone.
_CHUNK = re.compile(r"[^ \t-\r]+")
_ADDRESSES = markup.Step(bool, spelling.ADDRESS, lambda _: "/")

Split = Callable[[str], Iterable[str]]


def word_of(form: str, count: Callable[[str], int] = lambda _: 0) -> str:
    """The word that ``form`` spells. ``count`` says how often a word occurs.

    >>> word_of("Hawke"), word_of(f"govern{LINE_HYPHEN}ment")
    ('hawke', 'government')
    >>> word_of(f"long{LINE_HYPHEN}term", {"long-term": 9, "longterm": 1}.get)
    'long-term'
    """
    word = form.replace(DOTTED_I, "i").casefold()
    if LINE_HYPHEN not in word:
        is_turkish = "I" in form and not count(word) and count(dotless(form))
        return dotless(form) if is_turkish else word
    joined, hyphenated = word.replace(LINE_HYPHEN, ""), word.replace(LINE_HYPHEN, "-")
    if count(joined) != count(hyphenated):
        return max(joined, hyphenated, key=count)
    return hyphenated if form.rpartition(LINE_HYPHEN)[2].istitle() else joined


def dotless(form: str) -> str:
    """The word that ``form`` spells in Turkish, where I is the capital of ı."""
    return form.replace(DOTTED_I, "i").replace("I", "ı").casefold()


def recorded_version(corpus_settings: Mapping[str, Any]) -> int:
    return VERSION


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
    """Cleans a text, cuts it into chunks, and each chunk into forms.

    The standard one cuts at white space, so that each distinct chunk is examined only once.
    With ``split``, every piece that it returns is one token.

    >>> Tokenizer().forms("Hawke's re-election, in the <i>U.S.</i> press")
    ['Hawke', "'s", 're-election', '', 'in', 'the', 'U.S.', 'press']
    """

    name: str = "standard"
    split: Split | None = None

    @classmethod
    def of(cls, choice: str | Split, _: object = None) -> Tokenizer:
        """A built-in tokenizer by its name, or a user's function from a text to its tokens."""
        if callable(choice):
            named: Any = choice if hasattr(choice, "__qualname__") else type(choice)
            name = f"{getattr(named, '__module__', 'builtins')}:{named.__qualname__}"
            return cls(name, choice)
        if choice not in BUILT_IN:
            raise SettingsError(
                f"There is no tokenizer {quoted(choice)}. Choose {', '.join(BUILT_IN)}, "
                "or pass a function from a text to its tokens."
            )
        return cls(choice, BUILT_IN[choice])

    @classmethod
    def recorded(
        cls, corpus_settings: Mapping[str, Any], passed: str | Split | None = None
    ) -> Tokenizer | None:
        """A stored study's tokenizer, or None if that is a user's function and was not passed.

        A study never makes us import the code that it names.
        """
        name = corpus_settings["tokenizer"]
        if passed is None:
            return cls.of(name) if name in BUILT_IN else None
        tokenizer = cls.of(passed)
        if tokenizer.name != name:
            warn(
                f"The study was built with the tokenizer {name}, and you passed {tokenizer.name}. "
                "Unless they agree, queries will not match the corpus.",
                stacklevel=4,
            )
        return tokenizer

    @property
    def is_users(self) -> bool:
        return self.name not in BUILT_IN

    @property
    def identity(self) -> str:
        return self.name

    @property
    def forms_in(self) -> Callable[[str], tuple[str, ...]]:
        """The function from one chunk to its forms."""
        return _verbatim_forms if self.split else spelling.forms_in

    def cleaned(self, text: str) -> str:
        """The text that is cut into chunks."""
        return markup.cleaned(text, self._steps)

    def chunks(self, text: str) -> list[str]:
        return self._cut(self.cleaned(text))

    def forms(self, text: str) -> list[str]:
        """The text's forms in order, with :data:`BREAK` for punctuation."""
        forms_in = self.forms_in
        return [form for chunk in self.chunks(text) for form in forms_in(chunk)]

    def count(self, cleaned: str) -> int:
        """How many tokens a part of a :meth:`cleaned` text has."""
        return sum(map(bool, chain.from_iterable(map(self.forms_in, self._cut(cleaned)))))

    def located(self, text: str) -> Iterator[tuple[str, int, int]]:
        """The same forms, each with its bounds in ``text``.

        >>> [token[1:] for token in Tokenizer().located("<b>har-\\nbour</b>, too")]
        [(3, 12), (16, 17), (18, 21)]
        """
        text, origin = markup.traced(text, self._steps)
        if self.split is None:
            for found in _CHUNK.finditer(text):
                at = found.start()
                for form, start, stop in spelling.located_forms(found[0]):
                    yield form, *origin(at + start, at + stop)
            return
        position = 0
        for chunk in self._cut(text):
            start = text.find(chunk, position)
            # A user's tokenizer may have rewritten the piece; it then takes no room.
            start, position = (start, start + len(chunk)) if start >= 0 else (position, position)
            yield _verbatim_forms(chunk)[0], *origin(start, position)

    @property
    def _steps(self) -> tuple[markup.Step, ...]:
        """Text that the user has split, or splits with a function, is taken as it is."""
        if self.split is None:
            return markup.STEPS
        return (*markup.TAG_STEPS, _ADDRESSES) if self.name == "japanese" else ()

    def _cut(self, text: str) -> list[str]:
        if self.split is None:
            return _CHUNK.findall(text)
        try:
            pieces = self.split(text)
            if isinstance(pieces, str):
                raise TypeError("it returned one string")
            return [str.__str__(piece) for piece in pieces]
        except SettingsError:
            raise
        except Exception as error:
            raise InputError(
                f"The tokenizer {self.name} failed on the text that starts {quoted(text[:40])}: "
                f"{error!r}. It must take a text and return a list of strings."
            ) from error
