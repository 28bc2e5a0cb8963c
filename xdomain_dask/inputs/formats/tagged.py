"""Corpora with a token on each line: CoNLL-U, and the vertical files of CWB and Sketch Engine."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.formats.text_files import with_path
from xdomain_dask.inputs.sources import Piece, Record, Row, Source, in_pieces

Lines = Iterable[tuple[int, str]]
# A sentence's line and text, and the fields of the document that it starts, if it starts one.
Sentence = tuple[int, str, Record | None]

_CONLL_ROW = re.compile(r"(?m)^1(?:-\d)?(?:\t[^\t\r\n]+){9}\r?$")
_STRUCTURE = re.compile(r"<(/?)([A-Za-z][\w.-]*)((?:\s[^>]*)?)/?>\s*$")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]+)=(["'])(.*?)\2""")
_DOCUMENTS = ("text", "doc", "document", "article")
_DOCUMENT_LINE = re.compile(rf"(?m)^<(?:{'|'.join(_DOCUMENTS)})\b[^>\n]*>[ \t]*$")
_TOKEN_ROW = re.compile(r"[^\s<>]{1,60}(?:\t\S{1,200}){0,20}\s*")
_CLOSING = frozenset(".,;:!?)")


def tagging_of(head: str) -> str | None:
    """Which of the two formats starts like this."""
    if "\t" not in head and "<" not in head:
        return None
    if _CONLL_ROW.search(head.replace("\r", "\n")):
        return "conllu"
    rows = [line for line in head[:8000].splitlines() if line.strip() and line[0] != "<"]
    has_documents = bool(_DOCUMENT_LINE.search(head[:8000].replace("\r", "\n")))
    # Within documents' tags, the tokens may stand alone.
    tokens = sum(bool(_TOKEN_ROW.fullmatch(row)) and (has_documents or "\t" in row) for row in rows)
    return "vertical" if tokens >= max(0.8 * len(rows), 2 if has_documents else 8) else None


def read_conllu(lines: Lines, source: Source) -> Iterator[Piece]:
    """A document starts at each ``# newdoc``, and has that sentence's comments as fields."""
    return in_pieces(source, _documents(_conllu_sentences(lines, source), source))


def read_vertical(lines: Lines, source: Source) -> Iterator[Piece]:
    """A document starts at each ``<text>`` or ``<doc>``, and has its attributes as fields."""
    return in_pieces(source, _documents(_vertical_sentences(lines, source), source))


def _wants_lemmas(source: Source) -> bool:
    return (source.settings.text_field or "").lower() in ("lemma", "lemmas")


def _documents(sentences: Iterable[Sentence], source: Source) -> Iterator[tuple[int, Row]]:
    first = size = number = 0
    fields: Record = {}
    texts: list[str] = []

    def finished() -> tuple[int, Row]:
        return size, (first, with_path(fields | {"text": "\n".join(texts)}, source, number=number))

    for line, text, starts in sentences:
        if starts is not None or not first:
            if first:
                yield finished()
            first, size, number, fields, texts = line, 0, number + 1, starts or {}, []
        texts.append(text)
        if (size := size + len(text) + 1) > source.settings.max_record_bytes:
            raise source.too_large(first)
    if first:
        yield finished()


def _conllu_sentences(lines: Lines, source: Source) -> Iterator[Sentence]:
    from conllu.exceptions import ParseException
    from conllu.parser import parse_comment_line, parse_id_value

    is_first = True
    for is_filled, group in groupby(lines, key=lambda numbered: bool(numbered[1].strip())):
        first = covered = size = 0
        words: list[tuple[str, bool]] = []
        fields: Record = {}
        for number, line in group if is_filled else ():
            first = first or number
            if (size := size + len(line)) > source.settings.max_record_bytes:
                raise source.too_large(first)
            if line.startswith("#"):
                fields.update(parse_comment_line(line))
                continue
            try:
                position, form, lemma, *_, notes = line.split("\t")
                index = parse_id_value(position)
            except (ValueError, ParseException):
                problem = f"{quoted(line)} is no CoNLL-U token. Repair it, or copy the file again."
                raise source.error(number, problem) from None
            # 3-4 is a written word with its parts below it, and 3.1 a word that is only implied.
            if _wants_lemmas(source):
                words += [(form if lemma == "_" else lemma, False)] * isinstance(index, int)
            elif isinstance(index, tuple) and index[1] == "-":
                covered = index[2]
                words.append((form, "SpaceAfter=No" in notes))
            elif isinstance(index, int) and index > covered:
                words.append((form, "SpaceAfter=No" in notes))
        if first:
            is_new = is_first or any(key.startswith("newdoc") for key in fields)
            yield first, _spaced(words), _document_fields(fields) if is_new else None
            is_first = False


def _document_fields(comments: Record) -> Record:
    of_sentence = re.compile(r"sent_id|text(_\w+)?|newpar.*|global\..*")
    return {
        re.sub(r"^(newdoc[ _]|meta::)", "", key): value
        for key, value in comments.items()
        if not of_sentence.fullmatch(key)
    }


def _spaced(words: list[tuple[str, bool]]) -> str:
    """Tokens stay apart, except that clitics and punctuation keep to their word."""
    parts: list[str] = []
    for (word, is_glued), (following, _) in zip(words, [*words[1:], ("", False)], strict=False):
        is_clitic = re.fullmatch(r"n['’]t|['’]\w\w?", following) or re.fullmatch(r"\w+['’]", word)
        parts += word, "" if is_glued and (is_clitic or following in _CLOSING) else " "
    return "".join(parts).strip()


def _vertical_sentences(lines: Lines, source: Source) -> Iterator[Sentence]:
    column = 2 if _wants_lemmas(source) else 0  # TreeTagger's order: word, tag, lemma
    first = 1
    words: list[tuple[str, bool]] = []
    for number, line in lines:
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
            yield first, _spaced(words), None
            words = []
        if tag and not tag[1] and tag[2].lower() in _DOCUMENTS:
            yield (
                number,
                "",
                {name: html.unescape(value) for name, _, value in _ATTRIBUTE.findall(tag[3])},
            )
    if words:
        yield first, _spaced(words), None
