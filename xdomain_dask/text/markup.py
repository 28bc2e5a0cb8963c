"""What is taken out of a text before it is cut at white space: tags, escapes and line hyphens.

The stored text is never changed, so :func:`traced` leads from the cleaned text back to it.
"""

from __future__ import annotations

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from html.entities import html5
from typing import NamedTuple

# Stands for a hyphen at a line's end until counts show whether the word has one of its own.
LINE_HYPHEN = "\u2e17"

_INLINE_TAGS = re.compile(
    "a|abbr|b|big|cite|code|del|em|font|hi|i|ins|mark|q|s|small|span|strong|sub|tt|u|wbr"
)
_PART_OF_SPEECH = r"[_/|](?:[A-Z][A-Z0-9$*+(.,-]{0,11}|[a-z]{1,5}[0-9$]?|[^\w\s]{1,2})(?!\S)"


class Step(NamedTuple):
    """One substitution. ``applies`` spares most texts the pattern, which is far slower."""

    applies: Callable[[str], object]
    pattern: re.Pattern[str]
    replacement: Callable[[re.Match[str]], str]


def _step(signs: str, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> Step:
    return Step(
        lambda text: any(map(text.__contains__, signs)),
        re.compile(pattern),
        (lambda _: replacement) if isinstance(replacement, str) else replacement,
    )


def _unescaped(found: re.Match[str]) -> str:
    if code := found["u"] or found["x"]:
        return chr(int(code, 16)) if not 0xD800 <= int(code, 16) < 0xE000 else " "
    return {"n": "\n", "r": "\n", "t": " "}.get(found[0][-1], found[0][-1])


def _character(found: re.Match[str]) -> str:
    # html.unescape would also read the start of "&notes;" as a character.
    name = found[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, found[0])


def _gap(found: re.Match[str]) -> str:
    name = (found["name"] or "").lower()
    if _INLINE_TAGS.fullmatch(name):
        return ""
    return "\n" if name in ("br", "lb") else " ¶\n"  # No phrase crosses a paragraph's end.


_ESCAPES = _step(
    "\\",
    r"""\\(?:\\?r\\\\?n|\\?[nrt'"]|u(?P<u>[0-9a-fA-F]{4})|x(?P<x>[0-9a-fA-F]{2}))""",
    _unescaped,
)
_ENTITIES = _step("&", r"&(?:amp;){0,3}(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,31};)", _character)
_TAGS = _step(
    "<",
    r"""(?isx) <(?:
        (?P<code>script|style)\b (?:(?!<(?:script|style)\b).)*? </(?P=code)\s*>
      | !-- (?:(?!<!--).)*? -->
      | !\[CDATA\[ | (?:!doctype|\?xml|!\[) [^<>]*+ >
        # Without an equals sign, <Mr Hawke laughs> is no tag.
      | /? (?P<name>[a-z][\w:-]*+) (?: \s [^<>=]{0,200}+ = (?:"[^"<]*+"|[^<>])*+ | \s*+/? ) >
    )""",
    _gap,
)
# Any tag set will do in a text that starts with four tagged words.
_TAGGED_WORDS = Step(
    re.compile(rf"\s*+(?:\S{{1,60}}{_PART_OF_SPEECH}\s*+){{4}}").match,
    re.compile(rf"(?<=\S){_PART_OF_SPEECH}"),
    lambda _: "",
)
_LINE_END = r"[ \t]*(?:\r\n?|\n)\s*(?=[^\W\d_])"
_SOFT_HYPHENS = _step("\u00ad\u2010\u2011", r"[\u00ad\u2010\u2011][ \t]*(?=[\r\n])", "-")
# These two marks mean nothing else after a letter, so they join even where line ends were lost.
_SURE_MARKS = _step("¬\u00ad", r"[¬\u00ad](?<=[^\W\d_].)(?:\s++|(?<=¬))(?=[^\W\d_])", LINE_HYPHEN)
_FRAKTUR_MARKS = _step("⸗=", r"[⸗=](?<=[^\W\d_].)(?=[ \t]*[\r\n])", "-")
_LINE_HYPHENS = _step("-", rf"-(?<=[^\s-]-){_LINE_END}(?!(?:und|oder)\s)", LINE_HYPHEN)

TAG_STEPS = (_ESCAPES, _ENTITIES, _TAGS)
STEPS = (*TAG_STEPS, _TAGGED_WORDS, _SOFT_HYPHENS, _FRAKTUR_MARKS, _SURE_MARKS, _LINE_HYPHENS)


def cleaned(text: str, steps: Sequence[Step]) -> str:
    """The text after all the steps.

    >>> cleaned("<b>Tea</b> &amp; buns", STEPS)
    'Tea & buns'
    """
    for step in steps:
        if step.applies(text):
            text = step.pattern.sub(step.replacement, text)
    return text


def traced(text: str, steps: Sequence[Step]) -> tuple[str, Callable[[int, int], tuple[int, int]]]:
    """The cleaned text, and the function from bounds in it to bounds in ``text``.

    >>> text, origin = traced("A <b>caf&eacute;</b>", STEPS)
    >>> text, origin(2, 6)
    ('A café', (5, 16))
    """
    layers: list[_Edits] = []
    for step in steps:
        if step.applies(text) and (edits := _Edits(text, step)).starts:
            layers.insert(0, edits)
            text = step.pattern.sub(step.replacement, text)

    def origin(start: int, stop: int) -> tuple[int, int]:
        for edits in layers:
            start, stop = edits.origin(start, stop)
        return start, max(start, stop)

    return text, origin


class _Edits:
    """Where one step's replacements lie in its result, and what each of them replaced."""

    def __init__(self, text: str, step: Step) -> None:
        self.starts: list[int] = []
        self._stops: list[int] = []
        self._replaced: list[tuple[int, int]] = []
        shift = 0
        for found in step.pattern.finditer(text):
            self.starts.append(found.start() + shift)
            self._stops.append(self.starts[-1] + len(step.replacement(found)))
            self._replaced.append(found.span())
            shift = self._stops[-1] - found.end()

    def origin(self, start: int, stop: int) -> tuple[int, int]:
        if (i := bisect_right(self.starts, start) - 1) >= 0:
            past = start - self._stops[i]
            start = self._replaced[i][0] if past < 0 else self._replaced[i][1] + past
        if (i := bisect_left(self.starts, stop) - 1) >= 0:
            stop = self._replaced[i][1] + max(stop - self._stops[i], 0)
        return start, stop
