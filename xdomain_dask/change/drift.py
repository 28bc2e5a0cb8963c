"""The uses of a word on both sides of a bridge, as points in one space."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around
from xdomain_dask.methods.drift import Drift, drift
from xdomain_dask.ranking.ranker import Ranker

# The nearest words tell a word's sense, and further ones its subject.
REACH = 2
# A context of this frequency weighs half as much as a rare one.
HALF_WEIGHT = 1e-3
# With fewer articles than this, each use counts as a sample of its own.
FEWEST_ARTICLES = 3


class Moved(NamedTuple):
    """``telling`` has, for each side, the uses that lie furthest from the other side's."""

    drift: Drift
    telling: tuple[Occurrences, Occurrences]


class UseSpace:
    """A use is the mean of the target's vectors of the shared words around it.

    No map is involved, so nothing pulls an anchor towards itself.
    """

    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker

    def moved(self, ours: Occurrences, theirs: Occurrences) -> Moved | None:
        """None if either side has fewer than two uses."""
        if min(len(ours), len(theirs)) < 2:
            return None
        sides = ours.sample(), theirs.sample()
        domains = self._ranker.base, self._ranker.target
        (a, of_a), (b, of_b) = map(self._samples, domains, sides)
        towards = b.mean(axis=0) - a.mean(axis=0)
        telling = _furthest(sides[0], of_a, a @ -towards), _furthest(sides[1], of_b, b @ towards)
        return Moved(drift(a, b), telling)

    def _samples(
        self, domain: Domain, uses: Occurrences
    ) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
        """A point for each article, however often it repeats the word; and each use's row."""
        from scipy.sparse import csr_array

        rows_of_terms, weights, centre = self._sides[domain.name]
        codes, inside = codes_around(domain.positions, uses, np.r_[-REACH:0, 1 : REACH + 1])
        terms = domain.terms_of(codes, inside)
        own = domain.terms_of(domain.positions.codes_at(uses.lasts))
        terms[terms == own[:, None]] = -1
        by_article = uses.article_count >= FEWEST_ARTICLES
        firsts = np.flatnonzero(np.diff(uses.articles, prepend=-1) | (not by_article))
        bounds = np.append(firsts, len(uses))
        entries = weights[terms].ravel(), rows_of_terms[terms].ravel(), bounds * 2 * REACH
        counted = csr_array(entries, shape=(len(firsts), len(self._vectors)))
        sums = counted @ self._vectors - counted.sum(axis=1)[:, None] * centre
        sizes = np.diff(bounds)
        return sums / sizes[:, None], np.repeat(np.arange(len(firsts)), sizes)

    @cached_property
    def _vectors(self) -> NDArray[np.float32]:
        return self._ranker.target.space

    @cached_property
    def _sides(self) -> dict[str, tuple[NDArray[np.int32], NDArray[np.float32], NDArray]]:
        """Each term's vector and weight, with a last for no term; and the domain's mean use.

        Taking that mean away removes what a change of style or subject does to every word.
        """
        base, target, sides = self._ranker.base, self._ranker.target, {}
        ours = np.flatnonzero(self._ranker.same_in_target >= 0)
        theirs = self._ranker.same_in_target[ours]
        frequency = (base.vocabulary.frequencies[ours] + target.vocabulary.frequencies[theirs]) / 2
        is_word = np.array([" " not in term for term in base.vocabulary.terms[ours]], bool)
        weight = (is_word * HALF_WEIGHT / (HALF_WEIGHT + frequency)).astype(np.float32)
        for domain, terms in ((base, ours), (target, theirs)):
            rows = np.zeros(len(domain.vocabulary) + 1, np.int32)
            weights = np.zeros(len(rows), np.float32)
            rows[terms], weights[terms] = theirs, weight
            mass = weight * domain.vocabulary.frequencies[terms]
            centre = mass @ self._vectors[theirs] / max(mass.sum(), 1e-12)
            sides[domain.name] = rows, weights, centre.astype(np.float32)
        return sides


def _furthest(
    uses: Occurrences, rows: NDArray[np.intp], distances: NDArray[np.floating]
) -> Occurrences:
    return uses[distances[rows] >= np.quantile(distances, 0.8)]
