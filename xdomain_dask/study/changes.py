"""The terms that changed their role, appeared or vanished across a bridge."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.errors import NotBuiltError, SettingsError
from xdomain_dask.methods.changes import novelty, role_change
from xdomain_dask.methods.ranking import best_of
from xdomain_dask.study.domain import Domain

if TYPE_CHECKING:
    from xdomain_dask.study.bridge import Bridge

KINDS = ("changed", "appeared", "vanished")
COLUMNS = ["kind", "rank", "term", "score", "base_count", "target_count", "counterpart"]
FEWEST_USES = 20
# In a large corpus 20 uses are a misprint's.
LEAST_FREQUENCY = 1e-6
# A term has appeared when it is at least 2 ** 4 times as frequent as it was.
LEAST_NOVELTY = 4.0


def find_changes(bridge: Bridge, k: int, kind: str | None) -> pd.DataFrame:
    if kind not in (None, *KINDS):
        raise SettingsError(f"There is no kind {kind!r}. Choose {', '.join(KINDS)}.")
    has_text = bridge.source.has_text
    if kind in KINDS[1:] and not has_text:
        raise NotBuiltError(
            f"Telling which terms {kind} needs their counts, which a study of imported vectors "
            "does not have. Build it from the articles."
        )
    finders = {"changed": _changed, "appeared": _appeared, "vanished": _vanished}
    kinds = [kind] if kind else KINDS if has_text else KINDS[:1]
    frames = [finders[each](bridge, k).assign(kind=each) for each in kinds]
    found = pd.concat(frames, ignore_index=True)
    return found.assign(rank=found.groupby("kind").cumcount() + 1).reindex(columns=COLUMNS)


def _changed(bridge: Bridge, k: int) -> pd.DataFrame:
    base, target, ranker = bridge.source.vocabulary, bridge.destination.vocabulary, bridge.ranker
    ours = np.flatnonzero(ranker.same_in_target >= 0)
    theirs = ranker.same_in_target[ours]
    if not len(ours):
        return pd.DataFrame(columns=["term", "score"])
    likeness = ranker.stored.array("likeness").read()[ours]
    if base.tokens is None or target.tokens is None:
        change = role_change(
            likeness, np.minimum(base.frequencies[ours], target.frequencies[theirs])
        )
        best = best_of(change, k)
        return _describe(bridge, ours[best], change[best])
    uses = np.minimum(base.counts[ours], target.counts[theirs])
    enough = max(FEWEST_USES, LEAST_FREQUENCY * min(base.tokens, target.tokens))
    judged = np.flatnonzero(uses >= enough)
    change = role_change(likeness, uses)
    best = judged[best_of(change[judged], k)]
    return _describe(bridge, ours[best], change[best]).assign(
        base_count=base.counts[ours[best]], target_count=target.counts[theirs[best]]
    )


def _appeared(bridge: Bridge, k: int) -> pd.DataFrame:
    target = bridge.destination
    terms, scores, in_base = _novel(target, bridge.source, bridge.ranker.same_in_base, k)
    own = target.describe(terms)
    return pd.DataFrame(
        {"term": own["term"], "score": scores, "base_count": in_base, "target_count": own["count"]}
    )


def _vanished(bridge: Bridge, k: int) -> pd.DataFrame:
    base = bridge.source
    terms, scores, in_target = _novel(base, bridge.destination, bridge.ranker.same_in_target, k)
    counts = base.vocabulary.counts[terms]
    return _describe(bridge, terms, scores).assign(base_count=counts, target_count=in_target)


def _novel(
    here: Domain, other: Domain, same: NDArray[np.int32], k: int
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.int64]]:
    """The terms most peculiar to ``here``, their scores, and their counts in ``other``."""
    ours, theirs = here.vocabulary, other.vocabulary
    assert ours.tokens
    assert theirs.tokens
    # A word too rare there to be a term is still counted, so it is not taken for absent.
    words = other.artifact("words").table("words", ["word", "count"])
    rows = pd.Index(words["word"].to_pandas()).get_indexer(ours.terms)
    as_words = np.where(rows >= 0, words["count"].to_numpy()[rows], 0)
    counts = np.where(same >= 0, theirs.counts[same], as_words)

    scores = novelty(ours.counts, ours.tokens, counts, theirs.tokens)
    best = best_of(scores, 4 * k)
    best = best[scores[best] >= LEAST_NOVELTY]
    last_words = pd.Series([term.rpartition(" ")[2] for term in ours.terms[best]], dtype=str)
    best = best[~last_words.duplicated().to_numpy()][:k]
    return best, scores[best], counts[best]


def _describe(bridge: Bridge, terms: NDArray[np.integer], scores: NDArray) -> pd.DataFrame:
    firsts = [bridge.ranker.best(term, 1)[0][0] for term in terms.tolist()]
    return pd.DataFrame(
        {
            "term": bridge.source.vocabulary.written[terms],
            "score": scores,
            "counterpart": bridge.destination.vocabulary.written[np.array(firsts, int)],
        }
    )
