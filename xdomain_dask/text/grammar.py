"""The query language: from a query's text to a tree. Nothing here knows a corpus."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product
from typing import Any

from xdomain_dask.errors import InputError, quoted
from xdomain_dask.text.query_tree import (
    LETTER_CLASS,
    WILDCARD,
    Both,
    Either,
    Kind,
    Near,
    Phrase,
    Query,
    Slot,
    Without,
    Word,
    phrases_in,
)
from xdomain_dask.text.tokens import BREAK, POSSESSIVE, Tokenizer, normalise

LONGEST_QUERY = 2000  # Room for a list of some hundreds of words.
# Each phrase and each operator costs a pass over the index, so these bound a query's time.
MOST_PHRASES = 500
MOST_OPERATORS = 50

_QUOTES = '"“”„'
_IN_ACRONYM = '(?<=[א-ת])"(?=[א-ת])'  # Hebrew writes this mark inside a word.
_QUOTED = f"[{_QUOTES}](?:{_IN_ACRONYM}|[^{_QUOTES}])*[{_QUOTES}]"
_ENDS_WORD = rf"\s|(){{}}{_QUOTES}"
_ALONE = rf"(?![^{_ENDS_WORD}])"
_GRAMMAR = rf"""
    ?either: both (_OR both)*
    ?both: near | both _AND near | both _AND? _NOT near -> without
    ?near: choice | near NEAR choice
    ?choice: sequence ("|" sequence)*
    sequence: (TEXT | QUOTED | REGEX | LEMMA | group)+
    group: OPEN either CLOSE

    _OR.2: /OR{_ALONE}/
    _AND.2: /AND{_ALONE}/
    _NOT.2: /NOT{_ALONE}/
    NEAR.2: /NEAR(\/[^{_ENDS_WORD}]*)?{_ALONE}/
    REGEX.2: /\/(\\.|[^\/\s\\])+\/{_ALONE}/
    LEMMA: /\{{[^{{}}]*\}}/
    QUOTED: /{_QUOTED}/
    TEXT: /(?!\/[^\s|)])({LETTER_CLASS}|{_IN_ACRONYM}|[^{_ENDS_WORD}\[\]])+/
    OPEN: "("
    CLOSE: ")"
    %ignore /\s+/
"""
_OPERATOR = re.compile(
    rf"[*?|(){{}}\[\]]|(?!{_IN_ACRONYM})[{_QUOTES}]|(?<!\S)(?:/\S|(?:AND|OR|NOT|NEAR)(?![^\s/]))"
)
# A letter with no case and no use, which stands for a wildcard while a word is tokenized.
_PLACEHOLDER = "\ua66e"
_UNPAIRED = {
    "/": "this regular expression has no closing /. It matches one word, so it holds no space",
    "[": "this [ has no ] after its letters",
    "]": "this ] has no [ before it",
    "{": "this { has no }",
    "}": "this } has no {",
}


class QuerySyntaxError(InputError):
    """A ``query`` cannot be read, for a ``reason`` that lies at the character ``place``."""

    def __init__(self, query: str, place: int, reason: str) -> None:
        start = max(0, place - 40)
        shown = "…" * bool(start) + re.sub(r"\s", " ", query[start : place + 30])
        caret = " " * (place - start + bool(start)) + "^"
        super().__init__(
            f"Cannot read the query at character {place + 1}: {reason}.\n  {shown}\n  {caret}\n"
            "Double quotes make everything in them plain text."
        )
        self.query, self.place, self.reason = query, place, reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.query, self.place, self.reason)


def check_query(query: object) -> str:
    """The query, unless it is no text, empty or too long."""
    if not isinstance(query, str) or not query.strip():
        raise InputError(f"A query must be some text, not {quoted(query)}.")
    if len(query) > LONGEST_QUERY:
        raise InputError(
            f"The query {quoted(query)} is longer than the limit of {LONGEST_QUERY:,} characters. "
            "Shorten it, or search for similar documents with the text."
        )
    return as_typed(query)


def as_typed(text: str) -> str:
    """Restore the accents of a command's argument, which an ASCII locale leaves as raw bytes.

    >>> as_typed("caf\\udcc3\\udca9")
    'café'
    """
    try:
        return text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise InputError(
            f"{quoted(text)} is not UTF-8 text. Set the terminal and its locale to UTF-8."
        ) from None


def has_operators(query: str) -> bool:
    """False for plain words in a row, with or without quotes around them all."""
    return bool(_OPERATOR.search(query)) and not re.fullmatch(_QUOTED, query.strip())


def is_underscored(query: str) -> bool:
    """A lone ``_word_`` asks for italics, which the index lacks. It is not taken for ``word``."""
    return bool(re.fullmatch(r"_[^\W_]+_", query.strip()))


def literal(text: str) -> str:
    """A query for exactly this text.

    >>> print(literal("boat people"), literal("NOT guilty?"))
    boat people "NOT guilty?"
    """
    unquoted = re.sub(f"[{_QUOTES}]", " ", text)
    return f'"{unquoted}"' if _OPERATOR.search(text) else text


def parse(query: str, tokenizer: Tokenizer, *, match_case: bool = False) -> Query:
    """The query's tree, or a :class:`QuerySyntaxError`."""
    builder = _Builder(check_query(query), tokenizer, match_case)
    if _OPERATOR.search(builder.query):
        tree = builder.build(_syntax_tree(builder.query))
    elif tokenizer.split is None and is_underscored(builder.query):
        tree = Phrase((Slot((Word(builder.query.strip()),)),))
    else:  # Most queries are plain words, and need not wait for the parser to be made.
        tree = builder.join([builder.plain(builder.query)], 0)
    for phrase in phrases_in(tree, with_conditions=True):
        if all(any(word.is_any for word in slot.words) for slot in phrase.slots):
            reason = "a lone * is any word, so it needs a word beside it, as in the * of war"
            raise QuerySyntaxError(builder.query, builder.query.find("*"), reason)
    return tree


def spellings(query: str, tokenizer: Tokenizer) -> list[str]:
    """The query's first alternatives, as a vocabulary would spell them.

    >>> spellings("Nuclear (test|arms) ban OR disarm* NEAR/3 now", Tokenizer())
    ['nuclear test ban', 'nuclear arms ban', 'disarm*']
    """
    phrases = phrases_in(parse(query, tokenizer))
    choices = chain.from_iterable(product(*(s.words for s in phrase.slots)) for phrase in phrases)
    return [
        " ".join(map(str, words)) for words, _ in zip(choices, range(MOST_PHRASES), strict=False)
    ]


@cache
def _parser() -> Any:
    import lark

    return lark.Lark(_GRAMMAR, start="either", parser="lalr", lexer="basic")


def _syntax_tree(query: str) -> Any:
    import lark

    fault = None
    try:
        tree = _parser().parse(query)
    except lark.UnexpectedCharacters as error:
        reason = _UNPAIRED.get(error.char, "this quotation mark is not closed")
        fault = error.pos_in_stream or 0, reason
    except lark.UnexpectedToken as error:
        fault = _misplaced(query, error.token, error.expected)
    # Dask pickles an error with its context, and lark's errors cannot be pickled.
    if fault:
        raise QuerySyntaxError(query, *fault)
    nested = sum(node.data in ("both", "without", "near", "group") for node in tree.iter_subtrees())
    if nested > MOST_OPERATORS:
        reason = f"it has {nested} operators and brackets, and the limit is {MOST_OPERATORS}"
        raise QuerySyntaxError(query, 0, reason)
    return tree


def _misplaced(query: str, token: Any, expected: set[str]) -> tuple[int, str]:
    """The place of a token that the grammar does not allow there, and the reason."""
    lacks_word = "TEXT" in expected
    if token.type != "$END":
        reason = f"a word must come before this {token}" if lacks_word else "this ) has no ("
        return token.start_pos, reason
    if lacks_word:
        return token.start_pos, f"a word must follow this {query[token.start_pos :].strip()}"
    opened: list[Any] = []
    for lexed in _parser().lex(query):
        opened = [*opened, lexed] if lexed == "(" else opened[:-1] if lexed == ")" else opened
    return opened[-1].start_pos, "this ( has no )"


# One way to fill a part of a phrase: its slots, with None where the query has punctuation.
_Run = Sequence[Slot | None]


@dataclass(frozen=True)
class _Builder:
    """Turns the parser's tree into a :data:`Query`, reading words as the corpus was read."""

    query: str
    tokenizer: Tokenizer
    match_case: bool

    def build(self, node: Any) -> Query:
        if node.data == "sequence":
            first = next(node.scan_values(lambda _: True))
            if len(node.children) == 1 and first.type == "OPEN":
                return self.build(node.children[0].children[1])
            return self.join([self._runs(item) for item in node.children], first.start_pos)
        if node.data in ("either", "choice"):
            return _either([self.build(child) for child in node.children])
        left, right = self.build(node.children[0]), self.build(node.children[-1])
        if node.data != "near":
            return Both(left, right) if node.data == "both" else Without(left, right)
        operator = node.children[1]
        if not re.fullmatch(r"NEAR/[1-9][0-9]{0,5}", operator):
            raise self._error(operator, "NEAR needs a number of words, as in tax NEAR/5 carbon")
        return Near(left, right, int(operator.removeprefix("NEAR/")))

    def join(self, items: Sequence[Sequence[_Run]], place: int) -> Query:
        """Every phrase that takes one run from each item."""
        if math.prod(map(len, items)) > MOST_PHRASES:
            reason = f"these groups make more than the limit of {MOST_PHRASES} phrases"
            raise QuerySyntaxError(self.query, place, reason)
        phrases: list[Query] = []
        for runs in product(*items):
            run = list(chain.from_iterable(runs))
            slots = [
                replace(slot, after_break=True) if before is None else slot
                for before, slot in zip([None, *run], run, strict=False)
                if slot is not None
            ]
            if not slots:
                reason = "there is no word here. Punctuation is not searched"
                raise QuerySyntaxError(self.query, place, reason)
            phrases.append(Phrase((replace(slots[0], after_break=False), *slots[1:])))
        return _either(phrases)

    def plain(self, text: str) -> list[_Run]:
        # A possessive is a word of its own, so it can start a query or follow a group.
        pieces = re.split(r"(?<!\S)['’]s\b", text) if self.tokenizer.split is None else [text]
        forms = chain.from_iterable([POSSESSIVE, *self.tokenizer.forms(p)] for p in pieces)
        return [[None if form == BREAK else self._slot(form) for form in list(forms)[1:]]]

    def _runs(self, item: Any) -> list[_Run]:
        if not isinstance(item, str):
            return self._group(*item.children)
        kind, inside = item.type, item[1:-1]  # type: ignore[attr-defined]
        if kind == "REGEX":
            return [[self._checked(self._slot(normalise(inside), Kind.REGEX), item)]]
        if kind == "LEMMA":
            if len(inside.split()) != 1 or _OPERATOR.search(inside):
                raise self._error(item, "braces hold one plain word, as in {go}")
            return [[self._slot(normalise(inside.strip()), Kind.LEMMA)]]
        if kind == "QUOTED" or not WILDCARD.search(item):
            return self.plain(inside if kind == "QUOTED" else str(item))
        return [[slot and self._checked(slot, item) for slot in self._wildcards(item)]]

    def _group(self, opening: Any, node: Any, closing: Any) -> list[_Run]:
        for bracket, outside in ((opening, opening.start_pos - 1), (closing, closing.end_pos)):
            beside = self.query[outside : outside + 1]
            if self.tokenizer.split is None and (beside.isalnum() or beside in ("*", "?")):
                reason = "brackets group whole words. Inside a word, write organi[sz]e or /colou?r/"
                raise self._error(bracket, reason)
        inner = self.build(node)
        phrases = inner.parts if isinstance(inner, Either) else (inner,)
        if not all(isinstance(phrase, Phrase) for phrase in phrases):
            raise self._error(opening, "a group inside a phrase cannot hold AND, NOT or NEAR")
        return [phrase.slots for phrase in phrases]  # type: ignore[union-attr]

    def _wildcards(self, text: str) -> Iterator[Slot | None]:
        """The tokenizer cuts the text as if each wildcard were a letter."""
        stem = text.removesuffix("*")
        is_prefix = any(map(str.isalnum, stem)) and self.tokenizer.forms(stem) == [stem]
        if self.tokenizer.split is not None or is_prefix:
            yield self._slot(normalise(text), Kind.WILDCARD)
            return
        wildcards = iter(WILDCARD.findall(normalise(text)))
        for form in self.tokenizer.forms(WILDCARD.sub(_PLACEHOLDER, text)):
            typed = re.sub(_PLACEHOLDER, lambda found: next(wildcards, found[0]), form)
            kind = Kind.TEXT if typed == form else Kind.WILDCARD
            yield None if form == BREAK else self._slot(typed, kind)

    def _checked(self, slot: Slot, token: Any) -> Slot:
        import pyarrow as pa
        import pyarrow.compute as pc

        try:
            for pattern in ("{}", "^(?:{})$"):
                pc.match_substring_regex(pa.array([""]), pattern.format(slot.words[0].pattern()))
        except pa.ArrowInvalid as error:
            raise self._error(token, f"RE2 cannot use this pattern ({error})") from None
        if re.fullmatch(r"\[[^\W\d]{6,}\]", token):
            raise self._error(token, f"{quoted(str(token))} would match one of these letters")
        return slot

    def _slot(self, text: str, kind: Kind = Kind.TEXT) -> Slot:
        return Slot((Word(str(text), kind, self.match_case),))

    def _error(self, token: Any, reason: str) -> QuerySyntaxError:
        return QuerySyntaxError(self.query, token.start_pos, reason)


def _either(parts: Sequence[Query]) -> Query:
    """Alternatives of one word share a slot, so that a long list of them is one pass."""
    words: list[Word] = []
    others: list[Query] = []
    for part in chain.from_iterable(p.parts if isinstance(p, Either) else [p] for p in parts):
        if isinstance(part, Phrase) and len(part.slots) == 1:
            words += part.slots[0].words
        else:
            others.append(part)
    if words:
        others.append(Phrase((Slot(tuple(dict.fromkeys(words))),)))
    distinct = tuple(dict.fromkeys(others))
    return distinct[0] if len(distinct) == 1 else Either(distinct)
