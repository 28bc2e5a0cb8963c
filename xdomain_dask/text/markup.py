"""What is changed in a text before it is cut at white space: tags, escapes, labels and hyphens.

Each *step* lists its edits to a text. The stored text is never changed, so :func:`traced` leads
from the cleaned text back to it.
"""

from __future__ import annotations

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from html.entities import html5
from itertools import groupby

from xdomain_dask.text.turns import Turn, find_turns

# Stands for a hyphen at a line's end until counts show whether the word has one of its own.
LINE_HYPHEN = "\u2e17"
# Stands for the full stop of an abbreviation. It is white space, so it ends no phrase.
ABBREVIATION_STOP = "\v"
# Starts a chunk that no phrase may cross: alone for a blank line, or as a turn's mark.
BOUNDARY = "\x01"
TURN_MARK = f"{BOUNDARY}t"

# The characters from a start to a stop, and what replaces them.
Edit = tuple[int, int, str]
Step = Callable[[str], Sequence[Edit]]


def substitution(
    signs: str, pattern: str, replacement: str | Callable[[re.Match[str]], str]
) -> Step:
    """A step that skips the texts without any of ``signs``, which is far quicker to see."""
    find = re.compile(pattern).finditer

    def edits(text: str) -> list[Edit]:
        if not any(map(text.__contains__, signs)):
            return []
        if isinstance(replacement, str):
            return [(*match.span(), replacement) for match in find(text)]
        return [(*match.span(), replacement(match)) for match in find(text)]

    return edits


def _unescaped(match: re.Match[str]) -> str:
    if match["path"]:
        return match[0]
    if digits := match["u"] or match["x"]:
        character = chr(int(digits, 16))
        return " " if character <= BOUNDARY or "\ud800" <= character < "\ue000" else character
    return {"n": "\n", "r": "\n", "t": " "}.get(match[0][-1], match[0][-1])


def _character(match: re.Match[str]) -> str:
    # html.unescape would also read the start of "&notes;" as a character.
    name = match[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, match[0])


_INLINE_TAG = re.compile(
    "a|abbr|b|big|cite|code|del|em|font|hi|i|ins|mark|q|s|small|span|strong|sub|tt|u|wbr"
)


def _in_place_of_tag(match: re.Match[str]) -> str:
    if match["line"]:
        starts_line = match.string[max(match.start() - 20, 0) : match.start()].rstrip(" \t")
        return " " if starts_line.endswith("\n") else "\n"
    if match["footnote"]:
        return " "
    # No phrase crosses a paragraph's end.
    return "" if _INLINE_TAG.fullmatch((match["name"] or "").lower()) else " ¶\n"


_LATEX_COMMAND = (
    "(?:n(?:abla|eg|eq?|ewcommand|ewline|oindent|ot|otin|u)|r(?:angle|ef|ho|ight[a-z]*|m)"
    r"|t(?:anh?|au|ext[a-z]*|heta|ilde|imes|op?|riangle))(?![a-z])|[a-z]+\{"
)
_PART_OF_SPEECH = re.compile(
    r"(?<=\S)[_/|](?:[A-Z][A-Z0-9$*+(.,-]{0,11}|[a-z]{1,5}[0-9$]?|[^\w\s]{1,2})(?!\S)"
)
_STARTS_TAGGED = re.compile(
    rf"(?:\s*+{TURN_MARK}\w*+)?\s*+(?:\S{{1,60}}{_PART_OF_SPEECH.pattern}\s*+){{4}}"
)


def _part_of_speech_tags(text: str) -> list[Edit]:
    """Any tag set will do if nine words in ten have a tag. Fewer are pairs such as his/her."""
    if not _STARTS_TAGGED.match(text):
        return []
    tags = [(*match.span(), "") for match in _PART_OF_SPEECH.finditer(text)]
    return tags if len(tags) >= 0.9 * (len(text.split()) - text.count(BOUNDARY)) else []


def _after_any(words: str) -> str:
    """A pattern for a full stop that follows one of the words. A look-behind has one width."""
    by_length = groupby(sorted(words.split(), key=len), len)
    return "|".join(rf"(?<=\b(?i:{'|'.join(same)})\.)" for _, same in by_length)


_TITLES = "mr mrs ms dr st mt lt sr jr rt vs rev hon sen rep gen gov col sgt mme prof capt mlle"
_BEFORE_NUMBERS = "p no pp art fig nos vol jan feb aug oct nov dec sept"
_SENTENCE_START = "A|An|And|As|But|For|He|I|If|In|It|She|So|That|The|Then|There|They|This|We|You"
_LINE_END = r"[ \t]*(?:\r\n?|\n)\s*(?=[^\W\d_])"

PADDING = substitution(f"\0{BOUNDARY}", f"[\0{BOUNDARY}]", " ")
BLANK_LINES = substitution("\n", r"\n[^\S\n]*+\n\s*+", f"\n{BOUNDARY}\n")
TAG_STEPS = (
    substitution(
        "\\",
        rf"""(?x) \\(?:
            (?P<path>(?<=\b[C-H]:\\)(?![nrt][A-Z\\\s])\S+)
          | (?!{_LATEX_COMMAND})(?:\\?r\\\\?n|\\?[nrt'"])
          | u(?P<u>[0-9a-fA-F]{{4}}) | x(?P<x>[0-9a-fA-F]{{2}})
        )""",
        _unescaped,
    ),
    substitution("&", r"&(?:amp;){0,3}(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,31};)", _character),
    substitution(
        "<",
        r"""(?isx) <(?:
            (?P<code>script|style)\b (?:(?!<(?:script|style)\b).)*? </(?P=code)\s*>
          | !-- (?:(?!<!--).)*? -->
          | !\[CDATA\[ | (?:!doctype|\?xml|!\[) [^<>]*+ >
          | (?P<line>br|lb) (?:\s[^<>]*+|/)? > (?:[ \t]*+\r?\n)?
          | (?P<footnote>sup) > [\d,\[\]\s]++ </sup>
            # Words between the signs are text, as in "a<b and e>f", unless they are attributes.
          | /? (?P<name>[a-z][\w:-]*+) (?:
                \s (?=[^<>]*?=\s*+["']) [\w\s:-]{0,200}+ = (?:"[^"<]*+"|[^<>])*+
              | (?: \s++ [\w:-]++ \s*+=\s*+ [^\s<>]++ )*+
                (?:\s++(?:nowrap|noshade|checked|selected|disabled))? \s*+ /?
            ) >
        )""",
        _in_place_of_tag,
    ),
    _part_of_speech_tags,
)
WORD_STEPS = (
    substitution("\u00ad\u2010\u2011", r"[\u00ad\u2010\u2011][ \t]*(?=[\r\n])", "-"),
    # Fraktur's hyphens.
    substitution("⸗=", r"[⸗=](?<=[^\W\d_].)(?=[ \t]*[\r\n])", "-"),
    # These two mean nothing else after a letter, so they join even where line ends were lost.
    substitution("¬\u00ad", r"[¬\u00ad](?<=[^\W\d_].)(?:\s++|(?<=¬))(?=[^\W\d_])", LINE_HYPHEN),
    substitution("-", rf"-(?<=[^\s-]-){_LINE_END}(?!(?:und|oder)\s)", LINE_HYPHEN),
    # The full stop of an abbreviation or an initial ends no sentence, so "Mr. Orlow" is a phrase.
    substitution(
        ".",
        rf"""(?x) \. (?<![a-z]{{4}}[a-z]\.) (?:
            (?:{_after_any(_TITLES)}) (?=\s*+[^\W\d_]) (?!\s*+(?:{_SENTENCE_START})\b(?!\.))
          | (?<=[A-HJ-Z]\.) (?<![\w.'’&/-].\.) (?=\s++[^\W\d_a-z])
            (?!\s*+(?:{_SENTENCE_START})\b(?!\.))
          | (?=[ ]?\d) (?:{_after_any(_BEFORE_NUMBERS)})
        )""",
        ABBREVIATION_STOP,
    ),
)


def turn_marks(turns: Iterable[Turn]) -> list[Edit]:
    """The edits that put a mark in place of each label. In hexadecimal, no step alters a name."""
    return [(start, stop, f"\n{TURN_MARK}{name.encode().hex()}\n") for start, stop, name in turns]


def speaker_in(mark: str) -> str:
    return bytes.fromhex(mark.removeprefix(TURN_MARK)).decode()


def labelled_turns(text: str) -> list[Edit]:
    return turn_marks(find_turns(text))


def cleaned(text: str, steps: Iterable[Step]) -> str:
    """The text after all the steps.

    >>> cleaned("<b>Tea</b> &amp; buns", TAG_STEPS)
    'Tea & buns'
    """
    for step in steps:
        if edits := step(text):
            text = _edited(text, edits)
    return text


def traced(text: str, steps: Iterable[Step]) -> tuple[str, Callable[[int, int], tuple[int, int]]]:
    """The cleaned text, and the function from bounds in it to bounds in ``text``.

    >>> text, origin = traced("A <b>caf&eacute;</b>", TAG_STEPS)
    >>> text, origin(2, 6)
    ('A café', (5, 16))
    """
    traces: list[_Trace] = []
    for step in steps:
        if edits := step(text):
            traces.insert(0, _Trace(edits))
            text = _edited(text, edits)

    def origin(start: int, stop: int) -> tuple[int, int]:
        for trace in traces:
            start, stop = trace.origin(start, stop)
        return start, max(start, stop)

    return text, origin


def _edited(text: str, edits: Iterable[Edit]) -> str:
    pieces: list[str] = []
    position = 0
    for start, stop, replacement in edits:
        pieces += text[position:start], replacement
        position = stop
    return "".join([*pieces, text[position:]])


class _Trace:
    """Where one step's replacements lie in its result."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self._edits = edits
        self._starts: list[int] = []
        self._stops: list[int] = []
        shift = 0
        for start, stop, replacement in edits:
            self._starts.append(start + shift)
            self._stops.append(start + shift + len(replacement))
            shift = self._stops[-1] - stop

    def origin(self, start: int, stop: int) -> tuple[int, int]:
        if (i := bisect_right(self._starts, start) - 1) >= 0:
            past = start - self._stops[i]
            start = self._edits[i][0] if past < 0 else self._edits[i][1] + past
        if (i := bisect_left(self._starts, stop) - 1) >= 0:
            stop = self._edits[i][1] + max(stop - self._stops[i], 0)
        return start, stop
