"""The vertical files of CWB and Sketch Engine: a document starts at each <text> or <doc>."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from xdomain_dask.inputs.decoding import numbered_lines
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.token_lines import TaggedDocument, Token
from xdomain_dask.inputs.source import Document, Row, Source
from xdomain_dask.inputs.streams import Stream
from xdomain_dask.inputs.values import COLOUR_CODE, clean_field

_STRUCTURE = re.compile(r"<(/?)([A-Za-z][\w.-]*)( .*|\t.*=.*)?/?>\s*$")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]+)=(["'])(.*?)\2""")
_DOCUMENT_TAGS = ("text", "doc", "document", "article")
_TURN_TAGS = ("u", "sp", "speech", "turn", "utterance")
_SENTENCE_TAGS = ("s", "sentence", "p", "paragraph", "head", "div", *_TURN_TAGS)
_TOKEN_ROW = re.compile(r"[^\s<>]{1,60}(?:\t\S{1,200}){0,20}\s*")


def read_vertical(stream: Stream, source: Source) -> Iterator[Row]:
    document, number = TaggedDocument(1), 0
    columns: list[str] = []
    for line_number, line in numbered_lines(stream, source):
        if line.startswith(("<!--", "<?")):
            columns = line.partition("positional-attributes:")[2].split() or columns
        elif not line.strip():
            document.end_sentence()
        elif not (tag := _STRUCTURE.match(line)):
            form, *annotations = clean_field(line).split("\t")
            document.add(Token(form.strip(), annotations), source)
        else:
            is_end, name = tag[1], tag[2].lower()
            attributes = {key: value for key, _, value in _ATTRIBUTE.findall(tag[3] or "")}
            if name in _DOCUMENT_TAGS and not is_end:
                if number or document.size:
                    yield _finish(document, number := number or 1, columns, source)
                document, number = TaggedDocument(line_number, attributes), number + 1
            if name in _SENTENCE_TAGS:
                document.end_sentence()
            if name in _TURN_TAGS:
                speaker = attributes.get("who") or attributes.get("speaker", "")
                document.items.append(clean_field(speaker).lstrip("#"))
    if number or document.size:
        yield _finish(document, number or 1, columns, source)


def _finish(document: TaggedDocument, number: int, columns: list[str], source: Source) -> Document:
    """Until now, a token's ``lemmas`` were all its annotations."""
    tokens = [item for item in document.items if isinstance(item, Token)]
    column = columns.index("lemma") - 1 if "lemma" in columns[1:] else _lemma_column(tokens)
    for token in tokens:
        token.lemmas[:] = [] if column is None else token.lemmas[column : column + 1] or [""]
    return document.finish(number, source)


def _lemma_column(tokens: list[Token]) -> int | None:
    """The annotation that is often the word itself, and not always, as a lower-case column is."""
    words = [token for token in tokens if token.form.isalpha()]
    same = Counter(
        column
        for word in words
        for column, value in enumerate(word.lemmas)
        if value.casefold() == word.form.casefold()
    )
    likely = [column for column, count in sorted(same.items()) if 4 * count >= len(words)]
    return min(likely, key=lambda column: same[column] == len(words), default=None)


def _is_vertical(head: bytes, source: Source) -> bool:
    if b"\t" not in head and b"<" not in head:
        return False
    lines = COLOUR_CODE.sub("", head[:8000].decode(errors="replace")).splitlines()
    rows = [line for line in lines if line.strip() and line[0] != "<"]
    tags = filter(None, map(_STRUCTURE.match, lines))
    has_documents = any(tag[2] in _DOCUMENT_TAGS and "</" not in tag[0] for tag in tags)
    # Within documents' tags, the tokens may stand alone.
    tokens = sum(bool(_TOKEN_ROW.fullmatch(row)) and (has_documents or "\t" in row) for row in rows)
    return tokens >= max(0.8 * len(rows), 2 if has_documents else 8)


VERTICAL = Format("vertical", ("vrt", "vert", "xml"), read_vertical, _is_vertical)
