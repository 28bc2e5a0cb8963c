"""Tokenizing many texts at once into integers, with Python at work only on distinct chunks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from xdomain_dask.text.codes import after_break, number_of, pack, with_breaks, with_numbers
from xdomain_dask.text.tokens import BREAK, Tokenizer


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


def encode(texts: Sequence[str], tokenizer: Tokenizer) -> tuple[Encoded, NDArray[np.uint64]]:
    """Tokenize as ``tokenizer.forms`` would, and hash each text to notice changes and reprints."""
    import pyarrow.compute as pc  # Slow to import, and a query needs only Encoded.

    if tokenizer.split is None:
        hashed = [tokenizer.cleaned(text).encode() for text in texts]
        chunks = pc.ascii_split_whitespace(pa.array(hashed, pa.binary()).view(pa.string()))
    else:
        # Hashing the pieces notices an edited tokenizer too.
        pieces = [tokenizer.chunks(text) for text in texts]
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
    return Encoded(forms, with_breaks(codes, breaks[:-1]), offsets), hashes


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
