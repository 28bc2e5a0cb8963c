"""Where the input's own lemmas stand. They are kept with each segment of the positional index."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part


def write_lemmas(
    part: Part,
    segment: int,
    places: NDArray[np.int64],
    lemmas: pa.Array,
    article_starts: NDArray[np.int64],
) -> None:
    """The token at ``places[i]`` has the lemma ``lemmas[i]``."""
    table = pa.table({"lemma": lemmas, "place": places})
    table = table.sort_by([("lemma", "ascending"), ("place", "ascending")])
    names, counts = table["lemma"].value_counts().flatten()
    articles = np.unique(article_starts.searchsorted(places, side="right") - 1)
    part.table(f"segment-{segment}/lemmas", pa.table({"lemma": names, "stop": np.cumsum(counts)}))
    part.array(f"segment-{segment}/lemma_places", table["place"].to_numpy(), compression="shuffle")
    part.array(f"segment-{segment}/lemmatised", articles, compression="shuffle")


class InputLemmas:
    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact

    @cached_property
    def articles(self) -> NDArray[np.int64]:
        """The positions of the articles that came with lemmas."""
        positions = [self.artifact.array(f"{name}/lemmatised").read() for name in self._segments]
        return np.concatenate([np.empty(0, np.int64), *positions])

    def places(self, lemma: str) -> NDArray[np.int64]:
        """Where the lemma stands, in order."""
        places = [np.empty(0, np.int64)]
        for name, (lemmas, bounds) in self._segments.items():
            row = bisect_left(lemmas, lemma)
            if lemmas[row : row + 1] == [lemma]:
                places.append(
                    self.artifact.array(f"{name}/lemma_places").run(*bounds[row : row + 2])
                )
        return np.concatenate(places)

    @cached_property
    def _segments(self) -> dict[str, tuple[list[str], list[int]]]:
        """For each segment that has any, its lemmas and the bounds of their places."""
        segments = {}
        for number in range(len(self.artifact.info["bounds"]) - 1):
            if self.artifact.part_info(name := f"segment-{number}")["lemmatised"]:
                table = self.artifact.table(f"{name}/lemmas")
                segments[name] = table["lemma"].to_pylist(), [0, *table["stop"].to_pylist()]
        return segments
