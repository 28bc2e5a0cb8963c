"""Tokenizing many texts at once into integers, with Python at work only on distinct chunks."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from xdomain_dask.text.codes import after_break, number_of, pack, with_breaks, with_numbers
from xdomain_dask.text.markup import TURN_MARK, speaker_in
from xdomain_dask.text.tokens import BREAK, Tokenizer, Turns, fold, normalise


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
        numbers = number_of(self.codes)
        counts = np.bincount(numbers, minlength=len(self.forms))
        initial = np.bincount(numbers[after_break(self.codes)], minlength=len(self.forms))
        return pa.table({"form": self.forms, "count": counts, "inside": counts - initial})


class Tokenized(NamedTuple):
    """``hashes`` show changes and reprints. ``turns`` tags each turn's start with its speaker."""

    tokens: Encoded
    hashes: NDArray[np.uint64]
    turns: pa.Array

    def select(self, texts: NDArray[np.integer]) -> Tokenized:
        return Tokenized(self.tokens.select(texts), self.hashes[texts], self.turns.take(texts))


# A text's *tags* give values to some of its tokens, which are counted from the text's start.
TAGS = pa.list_(pa.struct({"token": pa.int32(), "value": pa.string()}))


def offsets_of(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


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
    import pyarrow.compute as pc  # Slow to import, and a query needs only Encoded.

    articles = zip(texts, turns or [None] * len(texts), strict=True)
    if tokenizer.split is None:
        hashed = [tokenizer.cleaned(*article).encode() for article in articles]
        chunks = pc.ascii_split_whitespace(pa.array(hashed, pa.binary()).view(pa.string()))
    else:
        # Hashing the pieces notices an edited tokenizer too.
        pieces = [tokenizer.chunks(*article) for article in articles]
        hashed = ["\0".join(text).encode() for text in pieces]
        chunks = pa.array(pieces, pa.list_(pa.string()))
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, hashed), np.uint64, len(hashed))

    distinct = chunks.values.dictionary_encode()
    forms, chunk_codes, chunk_lengths, ends_in_break = _examine(distinct.dictionary, tokenizer)
    which = distinct.indices.to_numpy()
    lengths = chunk_lengths[which]
    starts = offsets_of(lengths)
    chunk_starts = offsets_of(chunk_lengths)[:-1]
    codes = chunk_codes[
        np.arange(starts[-1]) + np.repeat(chunk_starts[which] - starts[:-1], lengths)
    ]

    offsets = starts[chunks.offsets.to_numpy()]
    breaks = np.zeros(len(codes) + 1, bool)
    breaks[offsets] = breaks[starts[1:][ends_in_break[which]]] = True
    tokens = Encoded(forms, with_breaks(codes, breaks[:-1]), offsets)
    return Tokenized(tokens, hashes, _turn_tags(distinct, chunks.offsets.to_numpy(), starts))


def _turn_tags(
    chunks: pa.DictionaryArray, text_bounds: NDArray[np.integer], first_tokens: NDArray[np.int64]
) -> pa.Array:
    """From the turn marks among the chunks. ``text_bounds`` counts chunks."""
    import pyarrow.compute as pc

    is_mark = np.asarray(pc.starts_with(chunks.dictionary, TURN_MARK))
    marks = np.flatnonzero(is_mark[chunks.indices.to_numpy()])
    texts = text_bounds.searchsorted(marks, side="right") - 1
    tokens = first_tokens[marks] - first_tokens[text_bounds[texts]]
    next_marks = np.minimum(np.append(marks[1:], len(chunks)), text_bounds[texts + 1])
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
) -> tuple[pa.Array, NDArray[np.int32], NDArray[np.int64], NDArray[np.bool_]]:
    """The forms, all chunks' codes end to end, their lengths, and which end in punctuation."""
    forms_by_chunk = list(map(tokenizer.forms_in, chunks.to_pylist()))
    marked = pa.array([BREAK, *chain.from_iterable(forms_by_chunk)]).dictionary_encode()
    ids = marked.indices.to_numpy()[1:] - 1  # BREAK came first, so it becomes -1.
    bounds = offsets_of(np.fromiter(map(len, forms_by_chunk), np.int64, len(chunks)))

    is_break = ids < 0
    follows_break = np.concatenate([[False], is_break])
    ends_in_break = follows_break[bounds[1:]] & (np.diff(bounds) > 0)
    follows_break[bounds] = False
    codes = pack(ids, breaks=follows_break[:-1])[~is_break].astype(np.int32)
    return marked.dictionary[1:], codes, np.diff(offsets_of(~is_break)[bounds]), ends_in_break
