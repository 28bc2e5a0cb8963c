"""From a chunk of text with no white space in it to its forms."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import takewhile
from operator import eq
from typing import Any

from xdomain_dask.text.markup import BOUNDARY, LINE_HYPHEN

# Stands for punctuation, which no phrase may cross.
BREAK = ""
# A token of its own, so that a name and its possessive share their evidence.
POSSESSIVE = "'s"
# The Turkish İ in two characters, so that its lower case is a plain i.
DOTTED_I = "I\u0307"

_SAME_CHARACTERS = {
    **dict.fromkeys(map(ord, "\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff")),
    **dict.fromkeys(map(ord, "\u2019\u02bc\u2018\u00b4"), "'"),
    **dict.fromkeys(map(ord, "\u2010\u2011"), "-"),
    # Folding would glue these to the word before them as "TM" and "SM".
    **dict.fromkeys(map(ord, "\u200b\u2122\u2120"), " "),
    0x2029: "¶",  # The paragraph separator ends a phrase, as a blank line does.
}
_SAME_LETTERS = {
    # Arabic short vowels and the stretching tatweel; Hebrew points and accents.
    **dict.fromkeys([0x640, 0x670, *range(0x64B, 0x653), *range(0x656, 0x660)]),
    **dict.fromkeys([*range(0x6D6, 0x6DD), *range(0x6DF, 0x6E9), *range(0x6EA, 0x6EE)]),
    **dict.fromkeys([*range(0x591, 0x5BE), 0x5BF, 0x5C1, 0x5C2, 0x5C4, 0x5C5, 0x5C7]),
    **str.maketrans({"ٱ": "ا", "׳": "'", "״": '"', "İ": DOTTED_I, "⁄": "/"}),
}
_OLD_UMLAUT = re.compile("(?<=[aouAOU])\u0364")  # A small e above the letter.
# Raised and circled digits mark footnotes, except in a unit such as km².
_FOOTNOTE_MARK = re.compile(r"(?P<unit>(?<![^\W\d])(?:[kcm]?m|ft)[²³])|[⁰¹²³⁴-⁹①-⑳]+")
# Unicode's normal form would turn 5½ into 51⁄2.
_BEFORE_FRACTION = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
# A control code, or what looks like the first byte of a UTF-8 character and the next.
_MAY_BE_MISREAD = re.compile("[\x80-\x9f]|[\xc2-\xf4][^\0-\x7f]|Ã$")

# French, Italian and Catalan words that lose their vowel before another.
_ELIDED = (
    "[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|(?:a|co|da|de|ne|su|que|be)ll|(?:a|da|de|ne|su)?gl"
    "|(?:alc|ciasc|ness)?un|quest|quant|sant|senz|tutt|anch|mezz|buon|grand|com|cos|dov|ch|v"
)
_WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
_SIGN = r"[\p{Sc}%‰°§]"
_TOKEN = rf"""(?P<form>
        (?=\p{{L}}++')(?i:(?:{_ELIDED})'(?=[aeiouyhàâäæéèêëìíîïòóôöœùúûü\d]))
      | \p{{Hebrew}}+"\p{{Hebrew}}(?!\p{{L}})             # an acronym
      | (?:[A-Za-z0-9-]{{1,63}}\.){{1,4}}(?:com|org|net|gov|edu|co(?=\.uk))(?:\.[a-z]{{2}})?\b
      | (?:\p{{L}}\.){{2,}}(?!\p{{L}})                    # U.S.
      | (?: \d+(?:-\d+(?=/))?(?:[.,/:]\d+)+[\p{{L}}\p{{N}}]*  # 1,500.25, 9/11, 10:30
          | \p{{L}}++\+\+ | \p{{L}}\#(?!\p{{L}})              # C++, C#
        ) (?:'[sS]\b)?
      | {_WORD}(?:[-'&{LINE_HYPHEN}]{_WORD})*
        # A sign is a token of its own, so that both $100 and 100 can be asked for.
      | (?<!{_SIGN}){_SIGN}(?!{_SIGN})
      | (?<![\w\#@])[\#@](?=[\p{{L}}\p{{N}}])
      | (?<=[\p{{L}}\p{{N}}])\+(?!\+) | \+(?=\d)
      | (?<=[\p{{L}}\p{{M}}\p{{N}}])/(?=[\p{{L}}\p{{N}}])
    ) | (?:{_SIGN}+|[\#@+]|[^\p{{L}}\p{{N}}\s\x1c-\x1f_\#@+{_SIGN[1:]}+)
"""
# Most chunks are one ASCII word in punctuation, which this finds sooner.
OPENING_MARKS, CLOSING_MARKS = "(\"'[", "-,.;:?!)\"']"
_PLAIN = re.compile(
    f"([{re.escape(OPENING_MARKS)}]*)([A-Za-z0-9]++(?:-[A-Za-z0-9]++)*)"
    f"([{re.escape(CLOSING_MARKS)}]*)"
)
_REST_OF_ADDRESS = r"""[^\s<>"\u2014\u3000-\u9fff\uff00-\uffef]*"""
ADDRESS = re.compile(
    rf"""(?x)
      (?i:(?:https?|ftps?|file)://|(?<![a-z])www\d?\.(?=\w)|mailto:){_REST_OF_ADDRESS}
    | (?<![A-Za-z0-9.+'_-])[A-Za-z0-9.+'_-]++@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++
    | (?<![\w.-])(?:[A-Za-z0-9-]++\.)++[a-z]{{2,4}}/{_REST_OF_ADDRESS}
    """
)
_MAY_BE_DEBRIS = re.compile(r"[_/@]|[Ww]\d?\.\w")
# The Universal and Penn tags. A text that is tagged throughout loses any others before this.
_TAG = re.compile(
    r"(?<=[^_])_(?:NOUN|PROPN|VERB|AUX|ADJ|ADV|ADP|DET|PRON|NUM|PART|PRT|[CS]?CONJ|INTJ|PUNCT|SYM"
    r"|NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?|DT|PRP\$?|nn|vb|jj|rb)(?=\W*$)"
)


def normalise(text: str) -> str:
    """One spelling for characters that Unicode can write in several ways."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text.translate(_SAME_CHARACTERS))


def mended(text: str) -> str:
    """Undo an old misreading of the text's bytes.

    >>> mended("cafÃ©"), mended("won\\x92t")
    ('café', 'won’t')
    """
    if not _MAY_BE_MISREAD.search(text):
        return text
    import ftfy  # Most queries do not need it.

    # A misread "à" ends in a no-break space, which has often become the space after the chunk.
    return ftfy.fix_encoding(text + " ").removesuffix(" ")


def _respelt(chunk: str) -> str:
    if not chunk.isascii():
        chunk = _FOOTNOTE_MARK.sub(lambda mark: mark["unit"] or " " * len(mark[0]), mended(chunk))
        chunk = normalise(_OLD_UMLAUT.sub("\u0308", _BEFORE_FRACTION.sub("-", chunk)))
        chunk = chunk.translate(_SAME_LETTERS).replace("i\u0307", "i")
    if _MAY_BE_DEBRIS.search(chunk):
        chunk = _TAG.sub("", ADDRESS.sub(lambda match: "/" * len(match[0]), chunk))
    return chunk


@cache
def _token_pattern() -> Any:
    import regex  # Unlike re, it knows combining marks. Most queries do not need it.

    return regex.compile(_TOKEN, regex.VERBOSE)


@lru_cache(maxsize=1 << 17)
def forms_in(chunk: str) -> tuple[str, ...]:
    """The forms in a chunk, with :data:`BREAK` for punctuation."""
    if chunk.isascii():
        if chunk.isalnum():
            return (chunk,)
        if plain := _PLAIN.fullmatch(chunk):
            return (BREAK,) * bool(plain[1]) + (plain[2],) + (BREAK,) * bool(plain[3])
    if chunk.startswith(BOUNDARY):
        return (BREAK,)
    forms: list[str] = []
    for form in _token_pattern().findall(_respelt(chunk)):
        forms += (form[:-2], POSSESSIVE) if form[-2:] in ("'s", "'S") else (form,)
    return tuple(forms)


@lru_cache(maxsize=1 << 16)
def count_in(chunk: str) -> int:
    """How many tokens a chunk has."""
    return sum(map(bool, forms_in(chunk)))


def _common(one: str, other: str) -> int:
    """How many characters the two share at their start."""
    return sum(takewhile(bool, map(eq, one, other)))


def located_forms(chunk: str) -> Iterator[tuple[str, int, int]]:
    """The same forms with their bounds. Forms within a respelt stretch get all its bounds."""
    if chunk.startswith(BOUNDARY) or (chunk.isascii() and chunk.isalnum()):
        yield forms_in(chunk)[0], 0, len(chunk)
        return
    respelt = _respelt(chunk)
    shift = len(chunk) - len(respelt)
    same_until = _common(chunk, respelt) if shift else len(chunk)
    same_from = len(respelt) - _common(chunk[same_until:][::-1], respelt[same_until:][::-1])
    for match in _token_pattern().finditer(respelt):
        form, (start, stop) = match["form"] or BREAK, match.span()
        parts = [(form, start, stop)]
        if form[-2:] in ("'s", "'S"):
            parts = [(form[:-2], start, stop - 2), (POSSESSIVE, stop - 2, stop)]
        for form, start, stop in parts:
            start = start + shift if start >= same_from else min(start, same_until)
            yield form, start, stop if stop < same_until else max(stop, same_from) + shift
