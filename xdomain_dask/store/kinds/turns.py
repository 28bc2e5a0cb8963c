"""Who speaks at each place of a domain. The turns are kept with its positional index."""

from __future__ import annotations

from collections import Counter
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part

NOBODY = -1


def write_turns(
    part: Part, article_starts: NDArray[np.int64], places: NDArray[np.int64], speakers: pa.Array
) -> None:
    """``speakers`` start their turns at ``places``. An empty name is nobody's."""
    labels = speakers.dictionary_encode()
    spellings, label_numbers = labels.dictionary.to_pylist(), labels.indices.to_numpy()
    uses = Counter(dict(zip(spellings, np.bincount(label_numbers).tolist(), strict=True)))
    # "Question" and "QUESTION" are one speaker, who is named in the commoner way.
    usual: dict[str, str] = {}
    for spelling, _ in uses.most_common():
        usual.setdefault(spelling.casefold(), spelling)
    usual.pop("", None)
    numbers = {key: number for number, key in enumerate(usual)}
    codes = np.array([numbers.get(name.casefold(), NOBODY) for name in spellings], np.int32)

    starts = np.union1d(article_starts[:-1], places)
    turn_speakers = np.full(len(starts), NOBODY, np.int32)
    turn_speakers[starts.searchsorted(places)] = codes[label_numbers]
    lengths = np.diff(starts, append=article_starts[-1]).astype(np.int32)
    part.table("turns", pa.table({"tokens": lengths, "speaker": turn_speakers}))
    part.table("speakers", pa.table({"name": pa.array(usual.values(), pa.string())}))


class Turns:
    """Turns cover the whole text. Each article starts one, which is nobody's if it has no label."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact

    def __len__(self) -> int:
        return len(self.speakers)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Each turn's first place, then the number of tokens."""
        return np.hstack([0, self._table["tokens"].to_numpy().cumsum(dtype=np.int64)])

    @cached_property
    def speakers(self) -> NDArray[np.int32]:
        """Each turn's speaker, as an index into :attr:`names`, or :data:`NOBODY`."""
        return self._table["speaker"].to_numpy()

    @cached_property
    def names(self) -> list[str]:
        return self.artifact.table("speakers")["name"].to_pylist()

    @cached_property
    def articles(self) -> NDArray[np.intp]:
        """The position of each turn's article."""
        article_starts = self.artifact.array("starts").read()
        return article_starts.searchsorted(self.starts[:-1], side="right") - 1

    def at(self, places: NDArray[np.integer]) -> NDArray[np.intp]:
        """The number of the turn that holds each place."""
        return self.starts.searchsorted(places, side="right") - 1

    def speaker_at(self, places: NDArray[np.integer]) -> NDArray[np.int32]:
        return self.speakers[self.at(places)]

    @cached_property
    def _table(self) -> pa.Table:
        return self.artifact.table("turns")
