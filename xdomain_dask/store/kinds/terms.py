"""A domain's terms, most frequent first, and its text in them. A term's id is its row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.words import WordText
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part
from xdomain_dask.text.blocks import TermBlock, WordBlock
from xdomain_dask.text.tokens import normalise


@dataclass(frozen=True)
class Vocabulary:
    """Reads each array on first use. A vocabulary of imported vectors has only ``terms``."""

    artifact: Artifact

    @staticmethod
    def write(
        part: Part,
        terms: Sequence[str],
        *,
        written: Sequence[str],
        counts: NDArray[np.integer],
        capitals: NDArray[np.floating],
    ) -> None:
        part.strings("terms", terms)
        part.strings("written", written)
        part.array("counts", counts.astype(np.int64))
        part.array("capitals", capitals.astype(np.float32))

    @staticmethod
    def write_imported(part: Part, terms: Sequence[str]) -> None:
        part.strings("terms", terms)

    def __len__(self) -> int:
        return int(self.artifact.info["terms"])

    @property
    def tokens(self) -> int | None:
        """The length of the domain's text, or None if it has none."""
        return self.artifact.info.get("tokens")

    @cached_property
    def terms(self) -> NDArray[np.object_]:
        """Each term in small letters, with single spaces between the words of a phrase."""
        return self.artifact.array("terms").read()

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(zip(self.terms.tolist(), range(len(self)), strict=True))

    @cached_property
    def written(self) -> NDArray[np.object_]:
        """Each term as the domain usually writes it."""
        return self.terms if self.tokens is None else self.artifact.array("written").read()

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Each term's uses. After an upgrade, a term that keeps its vector may have none."""
        return self.artifact.array("counts").read()

    @cached_property
    def smoothed_counts(self) -> NDArray[np.int64]:
        """The counts with 1 in place of 0, for logarithms and divisors."""
        return np.maximum(self.counts, 1)

    @cached_property
    def capitals(self) -> NDArray[np.float32]:
        """The share of each term's uses inside a clause that start with a capital."""
        return self.artifact.array("capitals").read()

    @cached_property
    def frequencies(self) -> NDArray[np.float64]:
        """Relative frequencies. Vector files list terms by frequency, so Zipf's law serves."""
        if self.tokens is None:
            return 0.1 / np.arange(1, len(self) + 1)
        return self.smoothed_counts / self.tokens

    def find(self, spelling: str) -> int | None:
        """A term's id. Case, and ``_`` for a space, matter only where they tell terms apart."""
        for variant in (spelling, _loosely(spelling)):
            if variant in self.ids:
                return self.ids[variant]
        return self._loose_ids.get(_loosely(spelling))

    @cached_property
    def _loose_ids(self) -> dict[str, int]:
        # Backwards, so that the most frequent of equal spellings stands.
        return {_loosely(term): i for term, i in reversed(self.ids.items())}

    def ids_in(self, other: Vocabulary) -> NDArray[np.int32]:
        """For each term, the id of the same spelling in ``other``, or -1."""
        ids = other.ids
        return np.array([ids.get(term, -1) for term in self.terms.tolist()], np.int32)


@dataclass(frozen=True)
class TermText:
    """The same text in the ids of the domain's vocabulary, with its phrases marked."""

    words: WordText
    terms: Artifact

    @classmethod
    def of(cls, contents: Contents, domain: str) -> TermText:
        return cls(WordText(contents.get("words", domain)), contents.get("terms", domain))

    def __reduce__(self) -> tuple[Any, ...]:
        return TermText, (self.words, self.terms)  # Without what has been read.

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.terms)

    @cached_property
    def _term_ids(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        return self.terms.array("term_of_word").read(), self.terms.array("term_of_phrase").read()

    @property
    def term_of_word(self) -> NDArray[np.int32]:
        """By word id. Its last value is a -1 that serves every word too rare to be listed."""
        return self._term_ids[0]

    def block(self, number: int, words: WordBlock | None = None) -> TermBlock:
        """``words`` is the same block of words, if it has been read already."""
        term_of_word, term_of_phrase = self._term_ids
        words = words or self.words.block(number)
        uses = self.terms.table(f"phrases/{number}")
        starts, lengths, phrases = (uses[c].to_numpy() for c in ("start", "length", "phrase"))
        terms = term_of_phrase[phrases]
        kept = terms >= 0
        # The table ends in a -1 that serves every word too rare to be in it.
        ids = term_of_word.take(words.ids, mode="clip")
        if self.terms.info.get("has_gaps"):
            ids[self.terms.table(f"gaps/{number}")["token"].to_numpy()] = -1
        return TermBlock(
            words=ids,
            after_break=words.after_break,
            offsets=words.offsets,
            phrase_starts=starts[kept],
            phrase_lengths=lengths[kept],
            phrases=terms[kept],
        )

    @staticmethod
    def write_phrases(
        part: Part, block: int, starts: NDArray[Any], lengths: NDArray[Any], phrases: NDArray[Any]
    ) -> None:
        """Where a block has phrases, by their numbers in the study's list."""
        uses = pa.table({"start": starts, "length": lengths, "phrase": phrases})
        part.table(f"phrases/{block}", uses)

    @staticmethod
    def write_gaps(part: Part, block: int, tokens: NDArray[Any]) -> None:
        """The tokens of a block that count as no term, since they lie in repeated lines."""
        part.table(f"gaps/{block}", pa.table({"token": tokens}))

    @staticmethod
    def write_ids(part: Part, of_words: NDArray[np.int32], of_phrases: NDArray[np.int32]) -> None:
        """The term that each frequent word and each listed phrase became, or -1."""
        needed = np.flatnonzero(of_words >= 0).max(initial=-1) + 1
        part.array("term_of_word", np.append(of_words[:needed], np.int32(-1)))
        part.array("term_of_phrase", of_phrases)


def _loosely(spelling: str) -> str:
    return " ".join(normalise(spelling).casefold().replace("_", " ").split())
