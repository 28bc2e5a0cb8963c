"""Word vectors in other tools' files: word2vec text and binary, GloVe, and fastText's .vec."""

from __future__ import annotations

import io
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.errors import quoted
from xdomain_dask.inputs.decoding import as_utf8, has_bom
from xdomain_dask.inputs.fields import list_fields
from xdomain_dask.inputs.formats import archives
from xdomain_dask.inputs.listing import InputFile
from xdomain_dask.inputs.names import why_skipped
from xdomain_dask.inputs.source import Source
from xdomain_dask.inputs.streams import HEAD_BYTES, StorageOptions, Stream, random_access
from xdomain_dask.inputs.user_tables import open_file

# Rows are parsed in blocks, which is where Arrow and NumPy are fast.
_PARSED_BYTES = 1 << 22
_TYPICAL_NUMBER_BYTES = 9  # as in "-0.12345 "
_FASTTEXT_MAGIC = b"\xba\x16\x4f\x2f"
_SHAPE_LINE = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,6})[ \t]*(?:\r\n?|\n|$)")
_TEXT_ROW = re.compile(rb"[ \t][-+\d.eE]*\d[-+\d.eE]*[ \t]*$")
_FLOAT = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)


@dataclass(frozen=True)
class VectorFile:
    """The usable rows of a file, in its order, and the (line, reason) of those set aside.

    In a binary file, a row's line is the one that it would have as text.
    """

    terms: list[str]
    vectors: NDArray[np.float32]
    set_aside: list[tuple[int, str]]


class _Block(NamedTuple):
    lines: Sequence[int]
    terms: list[bytes]
    vectors: NDArray[np.float32]


def read_vectors(url: str, storage_options: StorageOptions = None) -> VectorFile:
    """Read a vector file, plain, compressed or alone in a zip. Its content tells its format."""
    with open_unpacked(url, storage_options) as (stream, source):
        count, blocks = _blocks(stream, source)
        result = _assemble(blocks, source)
    row_count = len(result.terms) + len(result.set_aside)
    if count is not None and count != row_count:
        raise source.error(
            1,
            f"the header promises {count:,} vectors, but the file holds {row_count:,}. "
            "Copy the file again, or correct the header if you removed or added rows.",
        )
    if not result.terms:
        raise source.error(None, "it holds no usable vector. Check the file.")
    return result


def estimate_shape(file: InputFile, storage_options: StorageOptions = None) -> tuple[int, int]:
    """The rows and the width, from the start of the file. With no header, the rows are a guess."""
    with open_unpacked(file.url, storage_options) as (stream, source):
        count, blocks = _blocks(stream, source)
        first = next(iter(blocks), None)
    rows, width = (0, 1) if first is None else first.vectors.shape
    return count or max(rows, file.size // (_TYPICAL_NUMBER_BYTES * width)), width


def write_vectors(
    file: IO[bytes] | str | os.PathLike[str],
    terms: Sequence[str],
    vectors: NDArray[np.floating],
    *,
    binary: bool,
) -> list[str]:
    """Write a word2vec file that gensim loads, and return the terms as written.

    A term's words are joined with ``_``, or with more of them if that spelling is already taken.

    >>> write_vectors(io.BytesIO(), ["bob hawke", "a b", "a_b"], np.eye(3), binary=False)
    ['bob_hawke', 'a__b', 'a_b']
    """
    if isinstance(file, str | os.PathLike):
        with open(file, "wb") as opened:
            return write_vectors(opened, terms, vectors, binary=binary)
    rows, names = np.asarray(vectors, dtype="<f4"), _without_spaces(terms)
    file.write(b"%d %d\n" % rows.shape)
    template = b" ".join([b"%.9g"] * rows.shape[1])  # nine digits give back every float32
    for name, row in zip(names, rows, strict=True):
        numbers = row.tobytes() if binary else template % tuple(row.tolist())
        file.write(b"%b %b\n" % (name.encode(), numbers))
    return names


def _without_spaces(terms: Sequence[str]) -> list[str]:
    taken = set(terms)
    names = []
    for term in terms:
        name, parts = term, re.split(r"\s", term)
        joint = ""
        while len(parts) > 1 and name in taken:
            joint += "_"
            name = joint.join(parts)
        taken.add(name)
        names.append(name)
    return names


@contextmanager
def open_unpacked(url: str, storage_options: StorageOptions) -> Iterator[tuple[Stream, Source]]:
    """The bytes of a file that is plain, compressed, or alone in a zip archive."""
    with open_file(url, storage_options) as (stream, source):
        if not archives.is_zip(stream.peek(4), source):
            yield stream, source
            return
        with random_access(stream) as file:
            names = [member.name for member in archives.read_zip(Stream(file.read, file), source)]
            names = [name for name in names if not why_skipped(name)]
            for member in archives.read_zip(Stream(file.read, file), source):
                if member.content and [member.name] == names:
                    yield member.content, source
                    return
        raise source.error(None, f"expected one file in it, found {list_fields(names)}. Unzip it.")


def _blocks(stream: Stream, source: Source) -> tuple[int | None, Iterator[_Block]]:
    """The number of rows that the header promises, if there is one, and the rows."""
    head = stream.peek(HEAD_BYTES)
    if head.startswith(_FASTTEXT_MAGIC):
        raise source.error(None, "this is a fastText model. Give the .vec file that comes with it.")
    if head.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"\x93NUMPY")):
        raise source.error(
            None, "this is a pickle or a NumPy file. Save it with gensim's save_word2vec_format."
        )
    if has_bom(head):
        stream = as_utf8(stream, source)
    header = _SHAPE_LINE.match(stream.peek(HEAD_BYTES))
    if not header or not int(header[2]):
        return None, _text_blocks(stream, source, 1, _usual_width(stream, source))
    first = 1 + len(stream.read(header.end()).splitlines())
    read = _text_blocks if _is_text(stream.peek(HEAD_BYTES)) else _binary_blocks
    return int(header[1]), read(stream, source, first, int(header[2]))


def _is_text(head: bytes) -> bool:
    """Whether the rows are text, even if a few bytes of it are broken."""
    rows = [row for row in head.splitlines() if row.strip()]
    if 2 * sum(bool(_TEXT_ROW.search(row[-40:])) for row in rows) >= len(rows):
        return True
    return not re.search("[\0-\x08\x0e-\x1f\ufffd]", head.decode(errors="replace")[:-1])


def _usual_width(stream: Stream, source: Source) -> int:
    head = stream.peek(_PARSED_BYTES)
    rows = head.splitlines()[: -1 if len(head) == _PARSED_BYTES else None][:50]
    widths = Counter(len(cells) - 1 for row in rows if len(cells := row.split()) > 1)
    if not widths:
        raise source.error(1, "expected a term and its numbers, parted by spaces. Check the file.")
    return max(widths, key=lambda width: (widths[width], width))


def _text_blocks(stream: Stream, source: Source, first: int, width: int) -> Iterator[_Block]:
    file = io.BufferedReader(stream, HEAD_BYTES)
    while data := file.read(_PARSED_BYTES):
        rows = (data + file.readline(source.settings.max_record_bytes)).splitlines()
        lines = [line for line, row in enumerate(rows, first) if row and not row.isspace()]
        filled = [rows[line - first].rstrip() for line in lines]
        first += len(rows)
        try:
            terms, vectors = _parse([row.partition(b" ")[::2] for row in filled], width)
        except ValueError:
            tidied = [_tidy(row, n, width, source) for n, row in zip(lines, filled, strict=True)]
            terms, vectors = _parse(tidied, width)
        yield _Block(lines, terms, vectors)


def _parse(rows: list[tuple[bytes, bytes]], width: int) -> tuple[list[bytes], NDArray[np.float32]]:
    """Rows of (term, numbers parted by single spaces), in Arrow: far faster than ``float``."""
    cells = pc.split_pattern(pa.array([numbers for _, numbers in rows], pa.binary()), b" ")
    if (cells.value_lengths().to_numpy() != width).any():
        raise ValueError("rows differ in width")
    vectors = cells.flatten().view(pa.string()).cast(pa.float32()).to_numpy()
    return [term for term, _ in rows], vectors.reshape(len(rows), width)


def _tidy(row: bytes, line: int, width: int, source: Source) -> tuple[bytes, bytes]:
    """Allow tabs, runs of spaces and spaces in a term, and say what else is wrong with a row."""
    cells = row.split()
    if len(cells) == width and row[:1].isspace() and _FLOAT.fullmatch(cells[0]):
        cells.insert(0, b"")  # the term was itself a space
    if len(cells) <= width or (len(cells) > width + 1 and _FLOAT.fullmatch(cells[-width - 1])):
        raise source.error(
            line, f"expected a term and {width} numbers, found {len(cells) - 1}. Repair the row."
        )
    for cell in cells[-width:]:
        if not _FLOAT.fullmatch(cell):
            raise source.error(
                line, f"{quoted(cell.decode(errors='replace'))} is not a number. Repair the row."
            )
    return b" ".join(cells[:-width]), b" ".join(cell.lstrip(b"+") for cell in cells[-width:])


def _binary_blocks(stream: Stream, source: Source, first: int, width: int) -> Iterator[_Block]:
    row = re.compile(rb"\n?([^ \n]{0,4096}) (.{%d})" % (4 * width), re.DOTALL)
    data = b""
    while more := stream.read(_PARSED_BYTES):
        data, at, rows = data + more, 0, []
        while match := row.match(data, at):
            rows.append(match.groups())
            at = match.end()
        vectors = np.frombuffer(b"".join(numbers for _, numbers in rows), "<f4")
        terms = [term for term, _ in rows]
        yield _Block(range(first, first + len(rows)), terms, vectors.reshape(len(rows), width))
        data, first = data[at:], first + len(rows)
        if len(data) > 4 * width + 4098:
            break
    if data.strip():
        raise source.error(
            first,
            f"expected a term and {width} binary numbers. The file is truncated or damaged; "
            "copy it again.",
        )


def _assemble(blocks: Iterator[_Block], source: Source) -> VectorFile:
    first_lines: dict[str, int] = {}
    set_aside = []
    stored = bytearray()  # grows in place, where joining arrays would need twice the memory
    width = 0
    for lines, terms, vectors in blocks:
        width = vectors.shape[1]
        keep = np.asarray(vectors.any(axis=1))
        finite = np.asarray(np.isfinite(vectors).all(axis=1))
        for i, (line, data) in enumerate(zip(lines, terms, strict=True)):
            term, is_cut = _decoded(data, line, source)
            if not finite[i]:
                raise source.error(
                    line, f"{quoted(term)} has NaN or infinity in it. Remove the row."
                )
            if is_cut:
                keep[i] = False
                set_aside.append((line, f"{quoted(term)} is cut inside a character"))
            elif not keep[i]:
                set_aside.append((line, f"{quoted(term)} has a zero vector"))
            elif not term or first_lines.setdefault(term, line) != line:
                keep[i] = False
                duplicate = term and f"{quoted(term)} is a duplicate of line {first_lines[term]}"
                set_aside.append((line, duplicate or "the row has no term"))
        stored += vectors[keep].astype(np.float32, copy=False).tobytes()
    matrix = np.frombuffer(stored, np.float32).reshape(len(first_lines), width)
    return VectorFile(list(first_lines), matrix, set_aside)


def _decoded(data: bytes, line: int, source: Source) -> tuple[str, bool]:
    """The term, and whether it is cut: word2vec shortens a long one at a fixed number of bytes."""
    try:
        return data.decode(), False
    except UnicodeDecodeError as error:
        term = data.decode(errors="replace")
        if error.reason == "unexpected end of data":
            return term, True
        raise source.error(
            line,
            f"{quoted(term)} has a byte that is not UTF-8. Repair it, or save the file as UTF-8.",
        ) from None
