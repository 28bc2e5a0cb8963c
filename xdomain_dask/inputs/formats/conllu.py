"""CoNLL-U: sentences with a token on each line, whose comments give their document's fields."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.decoding import Lines, numbered_lines
from xdomain_dask.inputs.fields import find_layout
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.token_lines import TaggedDocument, Token
from xdomain_dask.inputs.source import Fields, Row, Source
from xdomain_dask.inputs.streams import Stream

_FIRST_TOKEN = re.compile(rb"(?:^|[\r\n])1(?:-\d)?(?:\t[^\t\r\n]+){9}(?:[\r\n]|$)")
_TOKEN = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?\t([^\t]*)\t([^\t]*)\t(?:.*\t)?([^\t]*)")
_OF_SENTENCE = re.compile(r"sent_id|text(_\w+)?|newpar.*|global\..*|newdoc|speaker(_id)?")
_DOCUMENT_PREFIX = re.compile(r"^(newdoc[ _]|meta::)")


def read_conllu(stream: Stream, source: Source) -> Iterator[Row]:
    """A document starts at ``# newdoc``, and where a sentence has another id or date."""
    document, number, speaker = None, 0, ""
    for is_filled, lines in groupby(numbered_lines(stream, source), lambda n: bool(n[1].strip())):
        if not is_filled:
            continue
        line, comments, tokens = _sentence(lines, source)
        fields = {
            _DOCUMENT_PREFIX.sub("", key): value
            for key, value in comments.items()
            if value and not _OF_SENTENCE.fullmatch(key)
        }
        is_new = any(key.startswith("newdoc") for key in comments)
        if document is None or is_new or _is_of_another(fields, document.fields, source):
            if document:
                yield document.finish(number, source)
            document, number, speaker = TaggedDocument(line), number + 1, ""
        document.fields = fields | document.fields
        if (named := comments.get("speaker") or comments.get("speaker_id", "")) != speaker:
            document.items.append(speaker := named)
        for token in tokens:
            document.add(token, source)
        document.end_sentence()
    if document:
        yield document.finish(number, source)


def _is_of_another(sentence: Fields, document: Fields, source: Source) -> bool:
    """Whether the sentence has another date or document id. A plain ``id`` may be its own."""
    date = find_layout(sentence, source.options).date
    keys = ["doc_id", "docid", "document_id", *([date.key] if date else [])]
    return any(
        key in sentence and document.get(key, sentence[key]) != sentence[key] for key in keys
    )


def _sentence(lines: Lines, source: Source) -> tuple[int, Fields, list[Token]]:
    """A sentence's first line, its comments and its written words."""
    first = covered = size = 0
    comments: Fields = {}
    tokens: list[Token] = []
    may_touch = False
    for number, line in lines:
        first = first or number
        source.check_size(size := size + len(line), first)
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            comments[key.strip()] = value.strip()
            continue
        if not (match := _TOKEN.fullmatch(line)):
            problem = f"{quoted(line)} is no CoNLL-U token. Repair it, or copy the file again."
            raise source.error(number, problem)
        # 3-4 is a written word with its parts below it, and 3.1 a word that is only implied.
        index, mark, last, form, lemma, notes = match.groups()
        if not mark and tokens and int(index) <= covered:
            tokens[-1].lemmas.append(lemma)
        elif mark != ".":
            tokens.append(Token(form.strip(), [] if mark else [lemma], may_touch))
            covered, may_touch = int(last or 0), "SpaceAfter=No" in notes
    return first, comments, tokens


def _is_conllu(head: bytes, source: Source) -> bool:
    return b"\t" in head and bool(_FIRST_TOKEN.search(head))


CONLLU = Format("conllu", ("conll",), read_conllu, _is_conllu)
