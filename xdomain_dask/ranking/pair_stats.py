"""Working out a bridge's rankings: for the stage to store, or for a bridge that was not built."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods import ranking
from xdomain_dask.methods._sureness import calibrate_firsts
from xdomain_dask.methods.confidence import Calibration, calibrate, contest
from xdomain_dask.ranking.context_match import scales_of
from xdomain_dask.store.kinds.contexts import Contexts
from xdomain_dask.store.kinds.rankings import OF_THINGS

if TYPE_CHECKING:
    from xdomain_dask.ranking.ranker import Ranker

CALIBRATION_PAIRS = 500
FEWEST_USES = 10
SCORES_AT_ONCE = 4_000_000


class PairStats:
    """Has what :class:`Rankings` has, and computes each part on first use.

    Scoring thousands of terms reads nearly all of the target's contexts. ``open_ranker`` gives a
    ranker on these rankings for that work alone, so that they do not stay in memory.
    """

    def __init__(self, base: Domain, target: Domain, open_ranker: Callable[[], Ranker]) -> None:
        self._base, self._target, self._open_ranker = base, target, open_ranker
        self._calibrations: dict[str, Calibration] = {}

    @cached_property
    def same_in_target(self) -> NDArray[np.int32]:
        return self._base.vocabulary.ids_in(self._target.vocabulary)

    @cached_property
    def groups(self) -> NDArray[np.int32]:
        return ranking.answer_groups(self._target.vocabulary.terms.tolist())

    @cached_property
    def scales(self) -> NDArray[np.float32]:
        contexts, is_shared = self._target.artifact("contexts"), self._same_in_base >= 0
        return np.column_stack(
            [scales_of(Contexts(contexts, name), is_shared) for name in ranking.CONTEXT_WEIGHTS]
        )

    @cached_property
    def prominence(self) -> NDArray[np.float32]:
        base, target, same = self._base.vocabulary, self._target.vocabulary, self._same_in_base
        assert base.tokens
        assert target.tokens
        in_base = np.where(same >= 0, base.counts[same], 0)
        return ranking.prominence_signal(target.counts, target.tokens, in_base, base.tokens)

    @cached_property
    def hubness(self) -> NDArray[np.float32]:
        sample = ranking.spread_sample(self._base.vocabulary.frequencies, ranking.HUB_SAMPLE)
        return ranking.hubness_signal(map(self._ranker.likeness, self._blocks(sample)))

    @cached_property
    def likeness(self) -> NDArray[np.float32]:
        same, ranker = self.same_in_target, self._open_ranker()
        likeness = np.full(len(same), np.nan, np.float32)
        shared = np.flatnonzero(same >= 0)
        for start in range(0, len(shared), 10_000):
            terms = shared[start : start + 10_000]
            likeness[terms] = ranker.paired_likeness(terms, same[terms])
        return likeness

    def calibration(self, method: str) -> Calibration:
        if method == OF_THINGS:
            self.calibration("fused")
        elif method not in self._calibrations:
            ranker = self._ranker
            terms, answers = self._known_pairs(ranker.mapping.anchors).T
            blocks = (ranker.scores(block, method, spelling=False) for block in self._blocks(terms))
            asked = zip((row for block in blocks for row in block), answers, strict=True)
            contests = [contest(row, right, self.groups) for row, right in asked]
            self._calibrations[method] = calibrate(np.array(contests))
            if method == "fused":
                self._calibrations[OF_THINGS] = calibrate_firsts(np.array(contests))
            vars(self).pop("_ranker", None)
        return self._calibrations[method]

    @cached_property
    def _ranker(self) -> Ranker:
        """Kept from the hubness to the calibration, which every answer needs next."""
        return self._open_ranker()

    @cached_property
    def _same_in_base(self) -> NDArray[np.int32]:
        return self._target.vocabulary.ids_in(self._base.vocabulary)

    def _blocks(self, terms: NDArray[np.integer]) -> list[NDArray[np.integer]]:
        """As many terms at a time as keep their scores small."""
        each = max(2, SCORES_AT_ONCE // len(self._target.vocabulary))
        return np.array_split(terms, max(1, len(terms) // each))

    def _known_pairs(self, anchors: NDArray[np.int32]) -> NDArray[np.integer]:
        """Shared terms of every frequency; or the anchors, if those are not shared spellings."""
        same = self.same_in_target
        shared = np.flatnonzero(same >= 0)
        if self._target.has_text:
            shared = shared[self._target.vocabulary.counts[same[shared]] >= FEWEST_USES]
        are_spelt_alike = (same[anchors[:, 0]] == anchors[:, 1]).all()
        by_spelling = len(shared) >= len(anchors) / 2 and are_spelt_alike
        pairs = np.column_stack([shared, same[shared]]) if by_spelling else anchors
        frequencies = self._base.vocabulary.frequencies[pairs[:, 0]]
        return pairs[ranking.spread_sample(frequencies, CALIBRATION_PAIRS)]
