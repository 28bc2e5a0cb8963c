"""The one tokenizer, for the corpus and for queries.

A *form* is a token as written (``Hawke``); its *word* is the form without case (``hawke``).
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain, groupby
from typing import Any

from xdomain_dask.errors import InputError, SettingsError, quoted, warn
from xdomain_dask.text import markup, spelling
from xdomain_dask.text.markup import BOUNDARY, LINE_HYPHEN
from xdomain_dask.text.spelling import BREAK, DOTTED_I, POSSESSIVE, normalise
from xdomain_dask.text.turns import Turn

__all__ = ["BREAK", "LINE_HYPHEN", "POSSESSIVE", "Split", "Tokenizer", "normalise", "word_of"]

# Raise it whenever some text would give other tokens, so that a build tokenizes its input again.
RULES_VERSION = 7

# Arrow cuts a corpus at ASCII white space alone.
_CHUNK = re.compile(r"[^ \t-\r]+")
ONE_SPACE = bytes.maketrans(b"\t\n\v\f\r", b"     ")
_ADDRESSES = markup.substitution("/@.", spelling.ADDRESS.pattern, "/")
# Persian is typed with its own yeh, kaf and digits or the Arabic ones, and with a hamza or none.
_SAME_WORD = str.maketrans("یکۀ۰۱۲۳۴۵۶۷۸۹", "يكه٠١٢٣٤٥٦٧٨٩", "\u0654")

# An article's marked-up turns, or None to find them from its labels. A query has none: ().
Turns = Sequence[Turn] | None
Split = Callable[[str], Iterable[str]]


def fold(form: str) -> str:
    """The spelling that all forms of a word share."""
    return form.replace(DOTTED_I, "i").casefold().translate(_SAME_WORD)


def word_of(form: str, count: Callable[[str], int] = lambda _: 0) -> str:
    """The word that ``form`` spells. ``count`` says how often a word occurs.

    >>> word_of("Hawke"), word_of(f"govern{LINE_HYPHEN}ment")
    ('hawke', 'government')
    >>> word_of(f"long{LINE_HYPHEN}term", {"long-term": 9, "longterm": 1}.get)
    'long-term'
    """
    word = fold(form)
    if LINE_HYPHEN not in word:
        is_turkish = "I" in form and not count(word) and count(dotless(form))
        return dotless(form) if is_turkish else word
    joined, hyphenated = word.replace(LINE_HYPHEN, ""), word.replace(LINE_HYPHEN, "-")
    if count(joined) != count(hyphenated):
        return max(joined, hyphenated, key=count)
    return hyphenated if form.rpartition(LINE_HYPHEN)[2].istitle() else joined


def dotless(form: str) -> str:
    """The word that ``form`` spells in Turkish, where I is the capital of ı."""
    return fold(form.replace(DOTTED_I, "i").replace("I", "ı"))


def _verbatim_forms(chunk: str) -> tuple[str, ...]:
    form = "_".join(normalise(chunk).split())  # A space inside a term marks a phrase.
    is_word = any(map(str.isalnum, form)) and not form.startswith(BOUNDARY)
    return (form if is_word else BREAK,)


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
    def of(cls, choice: str | Split) -> Tokenizer:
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
        if tokenizer.name != name and not (tokenizer.is_users and name not in BUILT_IN):
            raise SettingsError(
                f"The study was built with the tokenizer {name}, so queries read with "
                f"{tokenizer.name} would not match its text. Pass the study's own, or none."
            )
        if tokenizer.name != name:  # A user's function may only have been renamed.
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
    def forms_in(self) -> Callable[[str], tuple[str, ...]]:
        """The function from one chunk to its forms."""
        return _verbatim_forms if self.split else spelling.forms_in

    def cleaned(self, text: str, turns: Turns = ()) -> str:
        """The text that is cut into chunks."""
        return markup.cleaned(text, self._steps(turns))

    def chunks(self, text: str, turns: Turns = ()) -> list[str]:
        return self._cut(self.cleaned(text, turns))

    def forms(self, text: str, turns: Turns = ()) -> list[str]:
        """The text's forms in order, with :data:`BREAK` for punctuation."""
        return list(chain.from_iterable(map(self.forms_in, self.chunks(text, turns))))

    def count(self, cleaned: str) -> int:
        """How many tokens a part of a :meth:`cleaned` text has."""
        return sum(map(bool, chain.from_iterable(map(self.forms_in, self._cut(cleaned)))))

    def located(self, text: str, turns: Turns = ()) -> Iterator[tuple[str, int, int]]:
        """The same forms, each with its bounds in ``text``.

        >>> [token[1:] for token in Tokenizer().located("<b>har-\\nbour</b>, too")]
        [(3, 12), (16, 17), (18, 21)]
        """
        text, origin = markup.traced(text, self._steps(turns))
        if self.split is None:
            for match in _CHUNK.finditer(text):
                at = match.start()
                for form, start, stop in spelling.located_forms(match[0]):
                    yield form, *origin(at + start, at + stop)
            return
        position = 0
        for chunk in self._cut(text):
            start = text.find(chunk, position)
            # A user's tokenizer may have rewritten the piece; it then takes no room.
            start, position = (start, start + len(chunk)) if start >= 0 else (position, position)
            yield _verbatim_forms(chunk)[0], *origin(start, position)

    def bounds(
        self, text: str, turns: Turns, tokens: Sequence[int]
    ) -> tuple[list[tuple[int, int]], int]:
        """The bounds in ``text`` of a few of its tokens, and how many tokens it has.

        Only the chunks that hold them are located, which is five times as quick as all.

        >>> Tokenizer().bounds("HOST: Is it <i>his/hers</i>?", None, [0, 4])
        ([(6, 8), (19, 23)], 5)
        """
        if self.split:
            spans = [(start, stop) for form, start, stop in self.located(text, turns) if form]
            return [spans[token] for token in tokens if token < len(spans)], len(spans)
        text, origin = markup.traced(text, self._steps(turns))
        chunks = text.encode().translate(ONE_SPACE).decode().split(" ")
        counts = list(accumulate(map(spelling.count_in, chunks), initial=0))
        lengths = list(accumulate(map(len, chunks), initial=0))
        spans = []
        for token in (token for token in tokens if token < counts[-1]):
            number = bisect_right(counts, token) - 1
            forms = [form for form in spelling.located_forms(chunks[number]) if form[0]]
            _, start, stop = forms[token - counts[number]]
            spans.append(origin(lengths[number] + number + start, lengths[number] + number + stop))
        return spans, counts[-1]

    def _steps(self, turns: Turns) -> list[markup.Step]:
        """Text that the user has split, or splits with a function, keeps its tags and hyphens."""
        steps = [markup.PADDING]
        if turns:
            steps.append(lambda _: markup.turn_marks(turns))
        if self.split is None:
            steps += markup.TAG_STEPS
        elif self.name == "japanese":
            steps += (*markup.TAG_STEPS, _ADDRESSES)
        if turns is None:
            steps.append(markup.labelled_turns)
        if self.split is None:
            steps += markup.WORD_STEPS
        return [*steps, markup.BLANK_LINES]

    def _cut(self, text: str) -> list[str]:
        if self.split is None:
            return _CHUNK.findall(text)
        chunks: list[str] = []
        # Marks stand on lines of their own, and a user's function never sees them.
        for is_mark, lines in groupby(text.split("\n"), lambda line: line.startswith(BOUNDARY)):
            if is_mark:
                chunks += lines
            elif (passage := "\n".join(lines)).strip():
                chunks += self._split(self.split, passage)
        return chunks

    def _split(self, split: Split, text: str) -> list[str]:
        try:
            pieces = split(text)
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
