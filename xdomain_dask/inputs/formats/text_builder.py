"""Put an article's text together from its parts, noting where its turns and lemmas lie."""

from __future__ import annotations

import re
from collections.abc import Iterable

from xdomain_dask.inputs.source import Document, Fields

# The gaps between two parts, from the narrowest. No phrase crosses a paragraph's end.
SPACE, LINE, PARAGRAPH = _GAPS = " ", "\n", "\n\n"

_HYPHENS = "-¬⸗\u00ad"
_BROKEN_WORD = re.compile(rf"(?<=[{_HYPHENS}])[ \t]*\n")
# The same places. A pattern that starts with no look-behind is several times as quick to miss.
_HYPHEN_AT_LINE_END = re.compile(rf"[{_HYPHENS}][ \t]*\n")
_ELIDED = re.compile(r"[^\W\d]['’]$")
_CLINGING = re.compile(r"n['’]t|['’]\w\w?|[.,;:!?)]")


class TextBuilder:
    """A text that starts and ends with a word. Of several gaps in a row, the widest is kept."""

    def __init__(self) -> None:
        self.length = 0
        self.turns: list[tuple[int, int, str]] = []
        self.lemmas: list[tuple[int, int, str]] = []
        self._parts: list[str] = []
        self._gap = ""
        self._is_joining = self._follows_token = False
        self._next_speaker: str | None = None
        self._token_start: int | None = None

    def __str__(self) -> str:
        return "".join(self._parts)

    def document(self, line: int, fields: Fields, number: int = 0) -> Document:
        fields = fields | {"text": str(self)}
        return Document(line, fields, number, turns=self.turns, lemmas=self.lemmas)

    def gap(self, gap: str) -> None:
        if gap and (not self._gap or _GAPS.index(gap) > _GAPS.index(self._gap)):
            self._gap = gap

    def join(self) -> None:
        """Let the next part continue the last word, which loses any hyphen at its end."""
        self._is_joining = True
        if self.length > 1 and self._parts[-1][-1] in _HYPHENS:
            self._parts[-2:] = ["".join(self._parts[-2:])[:-1]]
            self.length -= 1

    def write(self, text: str) -> None:
        """Add a part that has no white space at its ends."""
        if not text:
            return
        if self._follows_token and text[0].isalnum():
            self.gap(SPACE)
        gap = self._gap if self._parts and not self._is_joining else ""
        start = self.length + len(gap)
        if self._next_speaker is not None:
            self.turns.append((start, start, self._next_speaker))
        if self._token_start is None:
            self._token_start = start
        self._parts.append(gap + text)
        self.length = start + len(text)
        self._gap, self._next_speaker = "", None
        self._is_joining = self._follows_token = False

    def write_prose(self, text: str) -> None:
        """Add text whose white space means nothing, except a line's end after a hyphen."""
        if self._parts and _BROKEN_WORD.match(self._parts[-1][-1] + text, 1):
            self.gap(LINE)
        is_broken = "\n" in text and _HYPHEN_AT_LINE_END.search(text)
        for position, line in enumerate(_BROKEN_WORD.split(text) if is_broken else (text,)):
            self.gap(LINE if position else SPACE if line[:1].isspace() else "")
            self.write(" ".join(line.split()))
            self.gap(SPACE if line[-1:].isspace() else "")

    def start_token(self, form: str, *, may_touch: bool = True, is_joined: bool = False) -> None:
        """Part a token from the last, unless it ``is_joined``.

        If the two ``may_touch``, clitics and closing punctuation stay with their word.
        """
        is_elided = self._parts and _ELIDED.search(self._parts[-1])
        if not is_joined and not (may_touch and (is_elided or _CLINGING.fullmatch(form))):
            self.gap(SPACE)
        self._token_start, self._follows_token = None, False

    def end_token(self, lemmas: Iterable[str]) -> None:
        """Give what was written since `start_token` its lemmas: French "du" has two."""
        self._follows_token = True
        if self._token_start is not None:
            self.lemmas += ((self._token_start, self.length, lemma) for lemma in lemmas)

    def start_turn(self, speaker: str) -> None:
        """The next part is this speaker's, or nobody's if the name is empty."""
        self._next_speaker = speaker if speaker or (self.turns and self.turns[-1][2]) else None

    def end_label(self) -> None:
        """What was written in this turn so far is the speaker's printed name."""
        if self.turns and self._next_speaker is None:
            label_start, _, speaker = self.turns[-1]
            self.turns[-1] = label_start, self.length, speaker
