"""What the readers of corpora with a token on each line share: tokens make a document."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from xdomain_dask.inputs.formats.text_builder import PARAGRAPH, SPACE, TextBuilder
from xdomain_dask.inputs.source import Document, Fields, Source

# What taggers write where they know no lemma.
_NO_LEMMA = frozenset(("", "_", "<unknown>", "@card@", "@ord@"))


class Token(NamedTuple):
    """A written word. It ``may_touch`` the one before if the source does not part them."""

    form: str
    lemmas: list[str]
    may_touch: bool = True


@dataclass
class TaggedDocument:
    """The document that starts at ``line``.

    Among its ``items``, a string starts that speaker's turn, and None ends a sentence.
    """

    line: int
    fields: Fields = field(default_factory=dict)
    items: list[Token | str | None] = field(default_factory=list)
    size: int = 0

    def add(self, token: Token, source: Source) -> None:
        self.items.append(token)
        self.size += len(token.form) + 1
        source.check_size(self.size, self.line)

    def end_sentence(self) -> None:
        self.items.append(None)

    def finish(self, number: int, source: Source) -> Document:
        """With ``--text-field lemma``, the lemmas stand in the text for their words."""
        wants_lemmas = (source.settings.text_field or "").lower() in ("lemma", "lemmas")
        text = TextBuilder()
        for item in self.items:
            if item is None:
                text.gap(PARAGRAPH)
            elif isinstance(item, str):
                text.start_turn(item)
            elif wants_lemmas:
                if not item.lemmas:
                    raise source.error(self.line, "there are no lemmas. Leave out --text-field.")
                for lemma in item.lemmas:
                    text.gap(SPACE)
                    text.write(item.form if lemma in _NO_LEMMA else lemma)
            else:
                text.start_token(item.form, may_touch=item.may_touch)
                text.write(item.form)
                text.end_token(lemma for lemma in item.lemmas if lemma not in _NO_LEMMA)
        return text.document(self.line, self.fields, number)
