"""A domain's terms, most frequent first. A term's id is its row in every array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.draft import Part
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

    def __len__(self) -> int:
        return int(self.artifact.info["terms"])

    @property
    def tokens(self) -> int | None:
        """The length of the domain's text, or None if it has none."""
        return self.artifact.info.get("tokens")

    @cached_property
    def terms(self) -> NDArray[np.object_]:
        """Without case, and with single spaces between the words of a phrase."""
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
        return self.artifact.array("counts").read()

    @cached_property
    def capitals(self) -> NDArray[np.float32]:
        """The share of each term's uses inside a clause that start with a capital."""
        return self.artifact.array("capitals").read()

    @cached_property
    def frequencies(self) -> NDArray[np.float64]:
        """Relative frequencies. Vector files list terms by frequency, so Zipf's law serves."""
        if self.tokens is None:
            return 0.1 / np.arange(1, len(self) + 1)
        return self.counts / self.tokens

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


def _loosely(spelling: str) -> str:
    return " ".join(normalise(spelling).casefold().replace("_", " ").split())
