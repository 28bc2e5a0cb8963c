"""What the readers of corpora with a token on each line share: sentences make documents."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from xdomain_dask.inputs.source import Document, Fields, Row, Source

# A sentence's line and text, and the fields of the document that it starts, if it starts one.
Sentence = tuple[int, str, Fields | None]

_CLOSING = frozenset(".,;:!?)")


def wants_lemmas(source: Source) -> bool:
    return (source.settings.text_field or "").lower() in ("lemma", "lemmas")


def documents(sentences: Iterable[Sentence], source: Source) -> Iterator[Row]:
    first = size = number = 0
    fields: Fields = {}
    texts: list[str] = []

    for line, text, starts in sentences:
        if starts is not None or not first:
            if first:
                yield Document(first, fields | {"text": "\n".join(texts)}, number)
            first, size, number, fields, texts = line, 0, number + 1, starts or {}, []
        texts.append(text)
        source.check_size(size := size + len(text) + 1, first)
    if first:
        yield Document(first, fields | {"text": "\n".join(texts)}, number)


def join_tokens(words: list[tuple[str, bool]]) -> str:
    """Tokens stay apart, except that clitics and punctuation keep to their word."""
    parts: list[str] = []
    for (word, is_glued), (following, _) in zip(words, [*words[1:], ("", False)], strict=False):
        is_clitic = re.fullmatch(r"n['’]t|['’]\w\w?", following) or re.fullmatch(r"\w+['’]", word)
        parts += word, "" if is_glued and (is_clitic or following in _CLOSING) else " "
    return "".join(parts).strip()
