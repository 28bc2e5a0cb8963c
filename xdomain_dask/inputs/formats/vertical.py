"""The vertical files of CWB and Sketch Engine: a document starts at each <text> or <doc>."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator

from xdomain_dask.inputs.decoding import numbered_lines
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.token_lines import Sentence, documents, join_tokens, wants_lemmas
from xdomain_dask.inputs.source import Row, Source
from xdomain_dask.inputs.streams import Stream

_STRUCTURE = re.compile(r"<(/?)([A-Za-z][\w.-]*)((?:\s[^>]*)?)/?>\s*$")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]+)=(["'])(.*?)\2""")
_DOCUMENTS = ("text", "doc", "document", "article")
_DOCUMENT_LINE = re.compile(rf"(?m)^<(?:{'|'.join(_DOCUMENTS)})\b[^>\n]*>[ \t]*$")
_TOKEN_ROW = re.compile(r"[^\s<>]{1,60}(?:\t\S{1,200}){0,20}\s*")


def _is_vertical(head: bytes, source: Source) -> bool:
    if b"\t" not in head and b"<" not in head:
        return False
    lines = head[:8000].decode(errors="replace").splitlines()
    rows = [line for line in lines if line.strip() and line[0] != "<"]
    has_documents = any(map(_DOCUMENT_LINE.match, lines))
    # Within documents' tags, the tokens may stand alone.
    tokens = sum(bool(_TOKEN_ROW.fullmatch(row)) and (has_documents or "\t" in row) for row in rows)
    return tokens >= max(0.8 * len(rows), 2 if has_documents else 8)


def read_vertical(stream: Stream, source: Source) -> Iterator[Row]:
    return documents(_sentences(stream, source), source)


def _sentences(stream: Stream, source: Source) -> Iterator[Sentence]:
    column = 2 if wants_lemmas(source) else 0  # TreeTagger's order: word, tag, lemma
    first = 1
    words: list[tuple[str, bool]] = []
    for number, line in numbered_lines(stream, source):
        if line.startswith(("<!--", "<?")):
            names = line.partition("positional-attributes:")[2].split()
            column = names.index("lemma") if column and "lemma" in names else column
            continue
        tag = _STRUCTURE.match(line)
        if line.strip() and not tag:
            cells = line.split("\t")
            if column >= len(cells):
                raise source.error(number, "the token has no lemma. Leave out --text-field.")
            word = cells[0] if cells[column] in ("<unknown>", "@card@", "_") else cells[column]
            first = first if words else number
            words.append((html.unescape(word), True))
        if words and (tag or not line.strip() or len(words) >= 10_000) and line != "<g/>":
            yield first, join_tokens(words), None
            words = []
        if tag and not tag[1] and tag[2].lower() in _DOCUMENTS:
            attributes = _ATTRIBUTE.findall(tag[3])
            yield number, "", {name: html.unescape(value) for name, _, value in attributes}
    if words:
        yield first, join_tokens(words), None


VERTICAL = Format("vertical", ("vrt", "vert", "xml"), read_vertical, _is_vertical)
