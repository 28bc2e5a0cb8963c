"""A query's uses in a subcorpus, which may span domains, and the words around them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import SAMPLED_USES, Occurrences, codes_around, find_spelling
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.filters import Filters

# A longer article counts as several samples of the language, one for so many words. Then a book,
# or a whole corpus in one file, is judged as well as a run of speeches is.
STRETCH_WORDS = 5000


@dataclass(frozen=True)
class Uses:
    """The ``parts`` are the uses in each of the ``domains``. Rows count through all of them."""

    domains: Sequence[Domain]
    parts: Sequence[Occurrences]

    @classmethod
    def of_query(cls, selections: Sequence[Selection], query: str, filters: Filters) -> Uses:
        """The uses that ``frequency`` counts."""
        parts = [s.keep(resolver.select(s.domain, query, filters.of_uses)) for s in selections]
        return cls([selection.domain for selection in selections], parts)

    @classmethod
    def of_spelling(cls, selections: Sequence[Selection], spelling: str) -> Uses:
        """The same for a term as a vocabulary spells it, which needs no tokenizer."""
        parts = [s.keep(find_spelling(s.domain.positions, spelling)) for s in selections]
        return cls([selection.domain for selection in selections], parts)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __getitem__(self, chosen: NDArray[np.bool_]) -> Uses:
        masks = np.split(chosen, np.cumsum([len(part) for part in self.parts])[:-1])
        return Uses(self.domains, [p[mask] for p, mask in zip(self.parts, masks, strict=True)])

    @property
    def by_domain(self) -> list[tuple[Domain, Occurrences]]:
        """Only the domains that have a use, and first the one that has most."""
        pairs = [pair for pair in zip(self.domains, self.parts, strict=True) if len(pair[1])]
        return sorted(pairs, key=lambda pair: -len(pair[1]))

    @cached_property
    def stretches(self) -> NDArray[np.int64]:
        """For each use, a number from 0 for its article, or for its stretch of a long article."""
        is_first = []
        for domain, part in zip(self.domains, self.parts, strict=True):
            into_article = part.firsts - domain.positions.starts[part.articles]
            starts = part.firsts - into_article % STRETCH_WORDS
            is_first.append(np.diff(starts, prepend=-1) > 0)
        return np.concatenate(is_first).cumsum() - 1

    def sample(self, size: int = SAMPLED_USES) -> Uses:
        """About ``size`` of them at most, and the same ones each time."""
        total = max(len(self), 1)
        return Uses(self.domains, [p.sample(-(-size * len(p) // total)) for p in self.parts])

    def terms_around(self, distances: NDArray[np.integer], home: Domain) -> NDArray[np.int32]:
        """(uses, distances): the ids that the words around each use have in ``home``.

        It is -1 outside the article, for a word that is no term there, and for the query's own.
        """
        rows = [np.empty((0, len(distances)), np.int32)]
        for domain, part in zip(self.domains, self.parts, strict=True):
            if len(part):
                codes, inside = codes_around(domain.positions, part, np.r_[0, distances, 0])
                codes[:, 0] = domain.positions.codes_at(part.firsts)
                terms = np.where(inside, _terms_in(home, domain, codes), np.int32(-1))
                around, is_own = terms[:, 1:-1], terms[:, 1:-1] == terms[:, :1]
                around[is_own | (around == terms[:, -1:])] = -1
                rows.append(around)
        return np.concatenate(rows)


def _terms_in(home: Domain, domain: Domain, codes: NDArray[np.int32]) -> NDArray[np.int32]:
    def look_up() -> NDArray[np.int32]:
        terms = pa.array(home.vocabulary.terms, pa.string())
        return pc.index_in(domain.positions.words, terms).fill_null(-1).to_numpy()

    if domain is home:
        return domain.terms_of(codes)
    return domain.cached(("terms in", home.name), look_up)[number_of(codes)]
