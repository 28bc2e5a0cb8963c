"""A domain's positional index: where each word stands, and which word stands at each place.

A *place* counts the domain's tokens from 0. A word's *number* is its rank in alphabetical order, so
the words that start alike are one run of numbers, and their places one run of bytes.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part
from xdomain_dask.text.codes import number_of, pack, with_numbers

# A word is looked up by reading one page of spellings, of about 2 kB.
WORDS_A_PAGE = 256


def write_lexicon(part: Part, words: pa.ChunkedArray, starts: NDArray[np.int64]) -> None:
    """``words`` are in the order of their ids. ``starts`` are the articles' first places."""
    import pyarrow.compute as pc

    ids = pc.sort_indices(words).to_numpy().astype(np.int32)
    ordered = words.take(ids).to_pylist()
    firsts = range(0, len(ordered), WORDS_A_PAGE)
    pages = ["\n".join(ordered[first : first + WORDS_A_PAGE]).encode() for first in firsts]
    guide = {"word": ordered[::WORDS_A_PAGE], "stop": list(accumulate(map(len, pages)))}
    part.table("guide", pa.table(guide))
    part.array("spellings", np.frombuffer(b"".join(pages), np.uint8), compression="shuffle")
    part.array("ids", ids, compression="shuffle")
    part.array("starts", starts, compression="shuffle")


def write_segment(
    part: Part,
    lexicon: Positions,
    number: int,
    codes: NDArray[np.int32],
    articles: NDArray[np.intp],
) -> None:
    """``codes`` are those of consecutive word blocks, which hold these ``articles``."""
    ids = lexicon.ids.read()
    numbers = np.argsort(ids).astype(np.int32)[number_of(codes)]
    # Shuffled bytes would hide recurring phrases, which save a quarter of the size.
    part.array(f"segment-{number}/text", with_numbers(codes, numbers), compression="noshuffle")
    pointers = np.concatenate([[0], np.cumsum(np.bincount(numbers, minlength=len(ids)))])
    part.array(f"segment-{number}/pointers", pointers.astype(np.int32), compression="shuffle")

    keys = numbers.astype(np.int64)
    keys <<= 32
    keys |= with_numbers(codes, np.arange(len(codes), dtype=np.int32))
    keys.sort()
    entries = keys.astype(np.int32)
    del keys
    # Gaps pack far better than places. Each word's list starts anew, so it can be read alone.
    gaps = np.diff(entries, prepend=np.int32(0))
    firsts = pointers[:-1][np.diff(pointers) > 0]
    gaps[firsts] = entries[firsts]
    part.array(f"segment-{number}/gaps", gaps, compression="shuffle")
    del gaps, numbers

    # A word's entries in one article are a run, and its runs tell how it is spread.
    lengths = np.diff(lexicon.starts)[articles]
    owners = np.repeat(articles.astype(np.int32), lengths)[number_of(entries)]
    starts_run = np.diff(owners, prepend=np.int32(-1)) != 0
    starts_run[firsts] = True
    runs = np.flatnonzero(starts_run)
    first_runs, peaks = runs.searchsorted(pointers), np.zeros(len(ids), np.int32)
    is_used = np.diff(pointers) > 0
    peaks[is_used] = np.maximum.reduceat(np.diff(runs, append=len(codes)), first_runs[:-1][is_used])
    having = np.diff(first_runs).astype(np.int32)
    part.array(f"segment-{number}/articles", having, compression="shuffle")
    part.array(f"segment-{number}/peaks", peaks, compression="shuffle")


class Positions:
    """The manifest's ``bounds`` are each segment's first place, then the number of tokens."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self._pages: dict[int, list[str]] = {}
        self._arrays: dict[str, list[StoredArray]] = {}

    @cached_property
    def ids(self) -> StoredArray:
        """The word id of each number."""
        return self.artifact.array("ids")

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Each article's first place, then the number of tokens."""
        return self.artifact.array("starts").read()

    @cached_property
    def words(self) -> pa.Array:
        """Every word's spelling, by its number."""
        import pyarrow.compute as pc

        content, stops = pa.py_buffer(self._spellings.read()), np.array(self._guide[1], np.int32)
        pages = pa.StringArray.from_buffers(len(stops) - 1, pa.py_buffer(stops), content)
        return pc.split_pattern(pages, "\n").flatten()

    @cached_property
    def word_counts(self) -> NDArray[np.int64]:
        """Three rows by number: a word's uses, its articles, and its most uses in one article."""
        counts = np.zeros((3, len(self.ids)), np.int64)
        arrays = map(self._segments, ("pointers", "articles", "peaks"))
        for pointers, articles, peaks in zip(*arrays, strict=True):
            counts[:2] += np.diff(pointers.read()), articles.read()
            np.maximum(counts[2], peaks.read(), out=counts[2])
        return counts

    def numbers(self, word: str, *, is_prefix: bool = False) -> range:
        """The word's number, or those of all that start with it; empty if there is none."""
        return range(self._rank(word), self._rank(word + ("\U0010ffff" if is_prefix else "\0")))

    def spelling(self, number: int) -> str:
        page, row = divmod(number, WORDS_A_PAGE)
        return self._page(page)[row]

    def count(self, numbers: range) -> int:
        """How often these words occur."""
        return sum(int(pointers[-1] - pointers[0]) for pointers in self._pointers(numbers))

    def occurrences(self, numbers: range) -> NDArray[np.int64]:
        """The codes of these words' occurrences, numbered by their places and in order."""
        all_pointers, all_gaps = self._pointers(numbers), self._segments("gaps")

        def read(segment: int) -> NDArray[np.int64]:
            pointers = all_pointers[segment]
            entries = all_gaps[segment].run(pointers[0], pointers[-1]).cumsum(dtype=np.int64)
            if len(numbers) > 1:
                earlier = np.hstack([0, entries])[pointers[:-1] - pointers[0]]
                entries -= np.repeat(earlier, np.diff(pointers))
                entries.sort()
            entries += pack(self._bounds[segment])
            return entries

        return np.concatenate(self.artifact.objects.each(read, list(range(len(all_gaps)))))

    def codes_at(self, places: NDArray[np.integer]) -> NDArray[np.int32]:
        """The code at each place, numbered by its word.

        ``places`` may be rows that each lie within one article.
        """
        texts = self._segments("text")
        if len(texts) == 1:
            return texts[0].take(places)
        codes = np.empty(places.shape, np.int32)
        leading = places if places.ndim == 1 else places[:, 0]
        segments = np.searchsorted(self._bounds, leading, side="right") - 1

        def read(segment: int) -> None:
            inside = segments == segment
            codes[inside] = texts[segment].take(places[inside] - self._bounds[segment])

        self.artifact.objects.each(read, np.flatnonzero(np.bincount(segments)).tolist())
        return codes

    def read(self, start: int, stop: int) -> NDArray[np.int32]:
        """The codes of consecutive places. They are not kept, so a scan takes little memory."""
        segments = zip(self._segments("text"), pairwise(self._bounds), strict=True)
        pieces = [
            text.read(max(start - first, 0), stop - first)
            for text, (first, end) in segments
            if first < stop and start < end
        ]
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0, np.int32), *pieces])

    def article_codes(self, article: int) -> NDArray[np.int32]:
        """:meth:`codes_at` all of an article's places."""
        start, stop = self.starts[article : article + 2].tolist()
        segment = bisect_right(self._bounds, start) - 1
        first = self._bounds[segment]
        return self._segments("text")[segment].run(start - first, stop - first)

    @property
    def _bounds(self) -> Sequence[int]:
        return self.artifact.info["bounds"]

    def _segments(self, name: str) -> list[StoredArray]:
        if name not in self._arrays:
            self._arrays[name] = self.artifact.objects.each(
                lambda number: self.artifact.array(f"segment-{number}/{name}"),
                list(range(len(self._bounds) - 1)),
            )
        return self._arrays[name]

    def _pointers(self, numbers: range) -> list[NDArray[np.int32]]:
        return self.artifact.objects.each(
            lambda pointers: pointers.run(numbers.start, numbers.stop + 1),
            self._segments("pointers"),
        )

    @cached_property
    def _guide(self) -> tuple[list[str], list[int]]:
        guide = self.artifact.table("guide")
        return guide["word"].to_pylist(), [0, *guide["stop"].to_pylist()]

    @cached_property
    def _spellings(self) -> StoredArray:
        return self.artifact.array("spellings")

    def _page(self, page: int) -> list[str]:
        if page not in self._pages:
            content = self._spellings.run(*self._guide[1][page : page + 2])
            self._pages[page] = content.tobytes().decode().split("\n")
        return self._pages[page]

    def _rank(self, word: str) -> int:
        page = max(bisect_right(self._guide[0], word) - 1, 0)
        return page * WORDS_A_PAGE + bisect_left(self._page(page), word)
