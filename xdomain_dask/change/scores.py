"""How far a word's meaning moved across a bridge, and which words moved most."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.change.apparatus import is_apparatus
from xdomain_dask.change.drift import UseSpace
from xdomain_dask.change.repeats import without_repeats
from xdomain_dask.change.sides import Side
from xdomain_dask.change.uses import Uses
from xdomain_dask.corpus.candidate_pool import TRUSTED_USES
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods.changes import role_change
from xdomain_dask.methods.drift import drift, profile_shift
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.similarity import self_similarity

# Fitted on planted changes by benchmarks/changes.py.
CHANGE_WEIGHTS = {"map": 0.18, "role": 0.33, "neighbours": 0.26, "collocates": 0.23}
# A word in wide use has this frequency, since in a large corpus even a misprint has 20 uses.
WIDE_FREQUENCY = 1e-6
# It is also in so many articles, or in this share of a small side's.
WIDE_ARTICLES, WIDE_SHARE = 25, 0.05
# A word with this share of capitals may owe its change to a name, as "bush" does.
PARTLY_NAME_CAPITALS = 0.35
# Where this share of all words has a capital, as in German, a capital marks no name.
NOUN_CAPITALS = 0.22
# The uses of so many words are read: those that a quick comparison finds least like themselves.
SCREENED_WORDS = 300
# Two random halves of one corpus have no word that moved this many times its noise.
LEAST_TIMES_NOISE = 6.0
# A stable word can beat its noise too, when its neighbours have changed, but it scores below this.
LEAST_CHANGE = 0.2
# This share of a side's uses, those furthest from the other side's, can be shown as evidence.
DISTINCTIVE_SHARE = 0.2


class Change(NamedTuple):
    """``distinctive`` has, for each side, the uses that lie furthest from the other side's."""

    score: float
    times_noise: float = np.nan
    distinctive: Sequence[Uses] = ()

    @property
    def is_clear(self) -> bool:
        return self.times_noise >= LEAST_TIMES_NOISE


class ChangeScorer:
    def __init__(self, pair: DomainPair, sides: Sequence[Side]) -> None:
        self._pair, self._sides, self._space = pair, sides, UseSpace(sides)

    def most_changed(self, *, names: bool) -> pd.DataFrame:
        """The words that clearly moved, by spelling: ``written``, and ``change`` in order."""
        words, uses = self._words_in_wide_use(names)
        if self._has_map:
            rough = weigh_stored(self._stored).reindex(words.index).fillna(0).to_numpy()
        else:
            rough = role_change(self._space.rough_similarities(words.index), uses)
        words = words.iloc[top_k(rough, SCREENED_WORDS)]
        changes = [
            self.score(word, [Uses.of_spelling(side.selections, word) for side in self._sides])
            for word in words.index
        ]
        words = words.assign(change=changes, score=[change.score for change in changes])
        is_clear = np.array([change.is_clear for change in changes], bool)
        words = words[is_clear & (words["score"] >= LEAST_CHANGE)]
        for side in self._sides:
            words = words[~is_apparatus(side.selections, words.index)]
        return without_repeats(words.sort_values("score", ascending=False, kind="stable"))

    def score(self, term: str | None, uses: Sequence[Uses]) -> Change:
        """Of a query's ``uses`` on each side. ``term`` is its spelling, if it is a stored term."""
        signals, change = self.signals(term, uses)
        return change._replace(score=weigh(signals))

    def signals(self, term: str | None, uses: Sequence[Uses]) -> tuple[dict[str, float], Change]:
        """The signals that can be measured, and the evidence with no score yet."""
        is_stored = self._has_map and term in self._stored.index
        signals = self._stored.loc[term].to_dict() if is_stored else {}
        if min(map(len, uses)) < 2:
            return signals, Change(np.nan)
        read = [of_side.sample() for of_side in uses]
        base, target = map(self._space.samples, (0, 1), read)
        neighbours, times_noise = drift(base.points, target.points)
        collocates = profile_shift([base.collocates, target.collocates], list(self._space.shares))
        # Taking out the noise can leave a rare word less than no distance.
        signals |= {"neighbours": max(neighbours, 0), "collocates": max(collocates, 0)}
        towards = target.points.mean(axis=0) - base.points.mean(axis=0)
        distances = (base.points @ -towards)[base.rows], (target.points @ towards)[target.rows]
        return signals, Change(np.nan, times_noise, list(map(_furthest, read, distances)))

    @property
    def _has_map(self) -> bool:
        """Trained vectors speak for whole domains only."""
        return all(side.is_domain for side in self._sides)

    @cached_property
    def _stored(self) -> pd.DataFrame:
        return stored_signals(self._pair)

    def _words_in_wide_use(self, names: bool) -> tuple[pd.DataFrame, NDArray[np.int64]]:
        """Whole words, and names if they are wanted; and each one's uses on its rarer side."""
        base, target = self._sides
        words = base.terms[base.terms.index.isin(target.terms.index)]
        is_name = np.zeros(len(words), bool)
        for side in self._sides:
            if _capitals_mark_names(side.trained_domains[0]):
                is_name |= side.terms["capitals"][words.index].to_numpy() > PARTLY_NAME_CAPITALS
        is_phrase = np.array([" " in word for word in words.index], bool)
        words = words[np.where(is_name, names, ~is_phrase)]
        uses = np.minimum(base.count(words.index), target.count(words.index))
        is_wide = uses >= max(TRUSTED_USES, WIDE_FREQUENCY * min(base.words, target.words))
        for side in self._sides:
            articles = side.count_words(words.index, "articles")
            # A phrase has no count of articles, and its noise must rule out one that has few.
            is_wide &= (articles == 0) | (
                articles >= min(WIDE_ARTICLES, WIDE_SHARE * side.articles)
            )
        return words[is_wide], uses[is_wide]


def weigh(signals: Mapping[str, float]) -> float:
    """The weighted mean of the signals that there are, or NaN for none."""
    weights = [CHANGE_WEIGHTS[name] for name in signals]
    return float(np.average(list(signals.values()), weights=weights)) if signals else np.nan


def weigh_stored(signals: pd.DataFrame) -> pd.Series:
    """:func:`weigh` for each row of :func:`stored_signals`."""
    weights = np.array([CHANGE_WEIGHTS[name] for name in signals.columns])
    return signals @ (weights / weights.sum())


def stored_signals(pair: DomainPair) -> pd.DataFrame:
    """By spelling, how unlike itself each shared term is, against terms as frequent.

    ``role`` uses the similarity that counterparts are ranked by, and ``map`` the global map alone.
    A small cluster's map pulls its anchors towards themselves, which the global one cannot do.
    """
    base, target = pair.base.vocabulary, pair.target.vocabulary
    terms = np.flatnonzero(pair.same_in_target >= 0)
    same = pair.same_in_target[terms]
    cosines = (pair.vectors(terms, "global") * pair.target.space[same]).sum(axis=1)
    if base.tokens is None:
        sizes = np.minimum(base.frequencies[terms], target.frequencies[same])
    else:
        sizes = np.minimum(base.smoothed_counts[terms], target.smoothed_counts[same])
    similarities = {"map": cosines, "role": self_similarity(pair)[terms]}
    signals = {name: role_change(values, sizes) for name, values in similarities.items()}
    return pd.DataFrame(signals, pd.Index(base.terms[terms], object))


def _furthest(uses: Uses, distances: NDArray[np.floating]) -> Uses:
    return uses[distances >= np.quantile(distances, 1 - DISTINCTIVE_SHARE)]


def _capitals_mark_names(domain: Domain) -> bool:
    vocabulary = domain.vocabulary
    is_word = np.array([" " not in term for term in vocabulary.terms.tolist()])
    capitals = np.average(vocabulary.capitals, weights=vocabulary.smoothed_counts * is_word)
    return bool(capitals < NOUN_CAPITALS)
