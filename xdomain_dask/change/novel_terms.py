"""The terms that one side uses and the other hardly does: those that appeared, or vanished."""

from __future__ import annotations

import numpy as np
import pandas as pd

from xdomain_dask.change.apparatus import is_apparatus
from xdomain_dask.change.repeats import runs_of_words, without_repeats
from xdomain_dask.change.sides import Side
from xdomain_dask.corpus.phrase_candidates import FRAGMENT_SHARE
from xdomain_dask.methods.changes import novelty

# A term has appeared when it is at least 2 ** 4 times as frequent as it was.
LEAST_NOVELTY = 4.0


def find_novel_terms(side: Side, other: Side) -> pd.DataFrame:
    """All such terms of ``side`` by spelling, with ``written`` and a descending ``score``."""

    def scores(uses: np.ndarray, other_uses: np.ndarray | int) -> np.ndarray:
        return novelty(uses, side.words, other_uses, other.words)

    terms = side.terms
    if side.is_domain:  # The stored counts rule most phrases out, and so shorten the scans.
        terms = terms[scores(terms["uses"].to_numpy(), 0) >= LEAST_NOVELTY - 1]
    terms = terms.assign(uses=side.count(terms.index))
    terms = terms[scores(terms["uses"].to_numpy(), 0) >= LEAST_NOVELTY]
    terms = terms.assign(score=scores(terms["uses"].to_numpy(), other.count(terms.index)))
    terms = terms[terms["score"] >= LEAST_NOVELTY].sort_index()
    terms = terms.drop(_fragments(terms["uses"].to_dict()))
    terms = terms[~is_apparatus(side.selections, terms.index)]
    terms = terms.sort_values("score", ascending=False, kind="stable")
    return without_repeats(terms)


def _fragments(uses: dict[str, int]) -> list[str]:
    """The terms that mostly stand inside a longer one of them, in this subcorpus.

    >>> _fragments({"boat": 90, "seekers": 50, "boat people": 30, "asylum seekers": 45})
    ['seekers']
    """
    pairs = (
        (part, whole) for whole in uses for part in runs_of_words(whole) - {whole} if part in uses
    )
    return sorted({part for part, whole in pairs if uses[whole] >= FRAGMENT_SHARE * uses[part]})
