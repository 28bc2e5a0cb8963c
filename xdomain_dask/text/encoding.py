"""Tokenizing many texts at once into integers, with Python at work only on distinct chunks."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from xdomain_dask.text.codes import number_of, pack, with_breaks, with_numbers
from xdomain_dask.text.markup import TURN_MARK, speaker_in
from xdomain_dask.text.spelling import CLOSING_MARKS, OPENING_MARKS
from xdomain_dask.text.tokens import BREAK, ONE_SPACE, Tokenizer, Turns, fold, normalise


@dataclass(frozen=True)
class Encoded:
    """The tokens of several texts.

    Attributes
    ----------
    forms : Arrow strings
        The distinct forms.
    codes : (tokens,) int32
        Each token's code, numbered by its index in ``forms``. The case is left to the form.
    offsets : (texts + 1,)
        Where each text's tokens start.
    """

    forms: pa.Array
    codes: NDArray[np.int32]
    offsets: NDArray[np.int64]

    def select(self, texts: NDArray[np.integer]) -> Encoded:
        """Only the given texts, which must be in order, and only their forms."""
        if len(texts) == len(self.offsets) - 1:
            return self
        lengths = np.diff(self.offsets)[texts]
        codes = self.codes[concatenated_ranges(self.offsets[texts], lengths)]
        used = np.bincount(number_of(codes), minlength=len(self.forms)) > 0
        codes = with_numbers(codes, (np.cumsum(used, dtype=np.int32) - 1)[number_of(codes)])
        return Encoded(self.forms.filter(used), codes, offsets_of(lengths))

    def count_forms(self) -> pa.Table:
        """Each form's count, and its count inside a clause, where a capital means something."""
        uses = np.bincount(self.codes, minlength=pack(len(self.forms))).reshape(-1, pack(1))
        counts, inside = uses[:, 0] + uses[:, pack(0, breaks=True)], uses[:, 0]
        return pa.table({"form": self.forms, "count": counts, "inside": inside})


class Tokenized(NamedTuple):
    """``hashes`` show changes and reprints. ``turns`` tags each turn's start with its speaker."""

    tokens: Encoded
    hashes: NDArray[np.uint64]
    turns: pa.Array

    def select(self, texts: NDArray[np.integer]) -> Tokenized:
        return Tokenized(self.tokens.select(texts), self.hashes[texts], self.turns.take(texts))


# A text's *tags* give values to some of its tokens, which are counted from the text's start.
TAGS = pa.list_(pa.struct({"token": pa.int32(), "value": pa.string()}))


def offsets_of(lengths: NDArray[np.integer | np.bool_]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def run_starts(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which values differ from the one before."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def stable_order(values: NDArray[np.integer]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """A stable argsort and the sorted values. One sort of packed keys is several times quicker."""
    keys = values.astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(values), dtype=np.int32)
    keys.sort()
    order = keys.astype(np.int32)
    keys >>= 32
    return order, keys.astype(np.int32)


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As ``np.unique``, whose hashing takes a hundred times as long on a million integers.

    >>> distinct(np.array([7, 2, 7])).tolist()
    [2, 7]
    """
    ordered = np.sort(values, axis=None)
    return ordered[run_starts(ordered)]


def concatenated_ranges(
    starts: NDArray[np.integer], lengths: NDArray[np.integer]
) -> NDArray[np.int64]:
    """The ranges [start, start + length), end to end.

    >>> concatenated_ranges(np.array([10, 3]), np.array([2, 3])).tolist()
    [10, 11, 3, 4, 5]
    """
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def encode(
    texts: Sequence[str], tokenizer: Tokenizer, turns: Sequence[Turns] | None = None
) -> Tokenized:
    """Tokenize articles as ``tokenizer.forms`` would. ``turns`` are each one's marked-up turns."""
    articles = zip(texts, turns or [None] * len(texts), strict=True)
    if tokenizer.split is None:
        hashed = [tokenizer.cleaned(*article).encode() for article in articles]
        chunks, text_bounds = _cut_at_spaces(hashed)
    else:
        # Hashing the pieces notices an edited tokenizer too.
        pieces = [tokenizer.chunks(*article) for article in articles]
        hashed = ["\0".join(text).encode() for text in pieces]
        chunks = pa.array(chain.from_iterable(pieces), pa.string()).dictionary_encode()
        text_bounds = offsets_of(np.array(list(map(len, pieces)), int))
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, hashed), np.uint64, len(hashed))

    forms, chunk_codes, chunk_lengths, ends_in_break = _examine(chunks.dictionary, tokenizer)
    which = chunks.indices.to_numpy()
    lengths = chunk_lengths.take(which)
    starts = np.zeros(len(which) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    rows = np.repeat(offsets_of(chunk_lengths).astype(np.int32).take(which) - starts[:-1], lengths)
    rows += np.arange(len(rows), dtype=np.int32)

    offsets = starts[text_bounds].astype(np.int64)
    breaks = np.zeros(len(rows) + 1, bool)
    breaks[offsets] = breaks[starts[1:].compress(ends_in_break.take(which))] = True
    tokens = Encoded(forms, with_breaks(chunk_codes.take(rows), breaks[:-1]), offsets)
    return Tokenized(tokens, hashes, _turn_tags(chunks, text_bounds, starts))


def _cut_at_spaces(texts: Sequence[bytes]) -> tuple[pa.DictionaryArray, NDArray[np.int64]]:
    """All the texts' chunks, and the number of each text's first chunk.

    A chunk is a view of the bytes up to the next one, which is thrice as quick as Arrow's split.
    """
    import pyarrow.compute as pc  # Slow to import, and a query needs only Encoded.

    joined = b" ".join([b"", *texts, b""]).translate(ONE_SPACE)
    is_space = np.frombuffer(joined, np.uint8) == ord(" ")
    starts = np.flatnonzero(is_space[:-1] > is_space[1:])
    bounds = np.hstack([starts + 1, len(joined)]).astype(np.int32)
    views = pa.StringArray.from_buffers(len(starts), pa.py_buffer(bounds), pa.py_buffer(joined))
    chunks = views.dictionary_encode()
    trimmed = pc.ascii_rtrim(chunks.dictionary, " ")
    text_starts = offsets_of(np.array([len(text) + 1 for text in texts], int))
    chunks = pa.DictionaryArray.from_arrays(chunks.indices, trimmed, safe=False)
    return chunks, starts.searchsorted(text_starts)


def _turn_tags(
    chunks: pa.DictionaryArray, text_bounds: NDArray[np.integer], first_tokens: NDArray[np.int32]
) -> pa.Array:
    """From the turn marks among the chunks. ``text_bounds`` counts chunks."""
    import pyarrow.compute as pc

    is_mark = np.asarray(pc.starts_with(chunks.dictionary, TURN_MARK))
    marks = np.flatnonzero(is_mark.take(chunks.indices.to_numpy()))
    texts = text_bounds.searchsorted(marks, side="right") - 1
    tokens = first_tokens[marks] - first_tokens[text_bounds[texts]]
    next_marks = np.minimum(np.hstack([marks[1:], len(chunks)]), text_bounds[texts + 1])
    has_words = first_tokens[next_marks] > first_tokens[marks]

    speakers = chunks.take(marks[has_words]).dictionary_decode().dictionary_encode()
    names = pa.array(map(speaker_in, speakers.dictionary.to_pylist()), pa.string())
    columns = [pa.array(tokens[has_words], pa.int32()), names.take(speakers.indices)]
    bounds = texts[has_words].searchsorted(np.arange(len(text_bounds))).astype(np.int32)
    return pa.ListArray.from_arrays(bounds, pa.StructArray.from_arrays(columns, ["token", "value"]))


def lemma_tags(
    text: str, turns: Turns, lemmas: Sequence[tuple[int, int, str]], tokenizer: Tokenizer
) -> list[tuple[int, str]]:
    """Each token with the lemmas of the input's own tokens that it overlaps.

    >>> lemma_tags("We don't", None, [(0, 2, "We"), (3, 5, "do"), (5, 8, "not")], Tokenizer())
    [(0, 'we'), (1, 'do'), (1, 'not')]
    """
    bounds = [token[1:] for token in tokenizer.located(text, turns) if token[0] != BREAK]
    starts, stops = [start for start, _ in bounds], [stop for _, stop in bounds]
    tags = (
        (token, fold(normalise(lemma)))
        for start, stop, lemma in lemmas
        for token in range(bisect_right(stops, start), bisect_left(starts, stop))
    )
    return list(dict.fromkeys(tags))


def _examine(
    chunks: pa.Array, tokenizer: Tokenizer
) -> tuple[pa.Array, NDArray[np.int32], NDArray[np.int32], NDArray[np.bool_]]:
    """The forms, all chunks' codes end to end, their lengths, and which end in punctuation."""
    import pyarrow.compute as pc

    # Most chunks are one ASCII word in punctuation. Arrow reads those, and Python the others.
    opened = pc.ascii_ltrim(chunks, OPENING_MARKS)
    words = pc.ascii_rtrim(opened, CLOSING_MARKS)
    is_plain = np.asarray(pc.ascii_is_alnum(words)) & (tokenizer.split is None)
    sizes = [pc.binary_length(strings).to_numpy() for strings in (chunks, opened, words)]
    others = list(map(tokenizer.forms_in, chunks.filter(~is_plain).to_pylist()))
    other_forms = pa.array([BREAK, *chain.from_iterable(others)])
    marked = pa.concat_arrays([other_forms, words.filter(is_plain)]).dictionary_encode()
    other_ids, plain_ids = np.split(marked.indices.to_numpy()[1:] - 1, [len(other_forms) - 1])

    # BREAK came first, so its id is -1.
    bounds = offsets_of(np.fromiter(map(len, others), np.int64, len(others)))
    follows_break = np.append(False, other_ids < 0)
    ends_in_break = sizes[2] < sizes[1]
    ends_in_break[~is_plain] = follows_break[bounds[1:]] & (np.diff(bounds) > 0)
    follows_break[bounds] = False
    lengths = np.ones(len(chunks), np.int32)
    lengths[~is_plain] = np.diff(offsets_of(other_ids >= 0)[bounds])

    from_plain = np.repeat(is_plain, lengths)
    codes = np.empty(len(from_plain), np.int32)
    codes[from_plain] = pack(plain_ids, breaks=(sizes[1] < sizes[0])[is_plain])
    codes[~from_plain] = pack(other_ids, breaks=follows_break[:-1])[other_ids >= 0]
    return marked.dictionary[1:], codes, lengths, ends_in_break
