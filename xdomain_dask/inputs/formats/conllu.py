"""CoNLL-U: a document starts at each ``# newdoc``, and its comments are its fields."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.decoding import numbered_lines
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.token_lines import Sentence, documents, join_tokens, wants_lemmas
from xdomain_dask.inputs.source import Fields, Row, Source
from xdomain_dask.inputs.streams import Stream

_FIRST_TOKEN = re.compile(rb"(?:^|[\r\n])1(?:-\d)?(?:\t[^\t\r\n]+){9}(?:[\r\n]|$)")
_TOKEN = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?\t([^\t]*)\t([^\t]*)\t(?:.*\t)?([^\t]*)")


def read_conllu(stream: Stream, source: Source) -> Iterator[Row]:
    return documents(_sentences(stream, source), source)


def _sentences(stream: Stream, source: Source) -> Iterator[Sentence]:
    lines = numbered_lines(stream, source)
    is_first = True
    for is_filled, group in groupby(lines, key=lambda numbered: bool(numbered[1].strip())):
        first = covered = size = 0
        words: list[tuple[str, bool]] = []
        fields: Fields = {}
        for number, line in group if is_filled else ():
            first = first or number
            source.check_size(size := size + len(line), first)
            if line.startswith("#"):
                key, _, value = line[1:].partition("=")
                fields[key.strip()] = value.strip()
                continue
            if not (token := _TOKEN.fullmatch(line)):
                problem = f"{quoted(line)} is no CoNLL-U token. Repair it, or copy the file again."
                raise source.error(number, problem)
            # 3-4 is a written word with its parts below it, and 3.1 a word that is only implied.
            index, mark, last, form, lemma, notes = token.groups()
            if wants_lemmas(source):
                words += [] if mark else [(form if lemma == "_" else lemma, False)]
            elif mark == "-" or (not mark and int(index) > covered):
                covered = int(last or index)
                words.append((form, "SpaceAfter=No" in notes))
        if first:
            is_new = is_first or any(key.startswith("newdoc") for key in fields)
            yield first, join_tokens(words), _document_fields(fields) if is_new else None
            is_first = False


def _document_fields(comments: Fields) -> Fields:
    of_sentence = re.compile(r"sent_id|text(_\w+)?|newpar.*|global\..*")
    return {
        re.sub(r"^(newdoc[ _]|meta::)", "", key): value
        for key, value in comments.items()
        if not of_sentence.fullmatch(key)
    }


CONLLU = Format(
    "conllu", ("conll",), read_conllu, lambda head, _: b"\t" in head and _FIRST_TOKEN.search(head)
)
