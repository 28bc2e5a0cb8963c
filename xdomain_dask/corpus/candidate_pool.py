"""All that can be an answer in one domain: its terms, then its case variants and phrases."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.case_variants import in_case
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, find_spelling
from xdomain_dask.methods.spelling import SIGNATURE_WORDS, dice, is_one_slip, signatures
from xdomain_dask.store.kinds.aliases import AliasGroups
from xdomain_dask.store.kinds.candidates import ANY_CASE, StoredCandidates
from xdomain_dask.store.kinds.contexts import Weights

# Answers from a domain with fewer words than this are mostly noise.
TRUSTED_TOKENS = 250_000
# With fewer uses than this, what stands around a word is largely chance.
TRUSTED_USES = 20
# A rare word is likely misspelt if one slip makes it a word that is so many times as frequent.
# Shorter words are nearly all one slip from another.
MISSPELLING_RATIO, SHORTEST_MISSPELLING = 10, 5


class CandidatePool:
    """The candidates of the paper's methods: each term, with no aliases.

    Every attribute has a value for each candidate. Imported vectors have no ``counts``.
    """

    def __init__(self, domain: Domain) -> None:
        self.domain, self.terms = domain, len(domain.vocabulary)

    def __len__(self) -> int:
        return self.terms

    @cached_property
    def spellings(self) -> NDArray[np.object_]:
        """Without case, as a vocabulary spells them."""
        return self.domain.vocabulary.terms

    @cached_property
    def written(self) -> NDArray[np.object_]:
        return self.domain.vocabulary.written

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return self.domain.vocabulary.counts

    @cached_property
    def articles(self) -> NDArray[np.int64]:
        return self.domain.index.articles_with_term

    @cached_property
    def cases(self) -> NDArray[np.int8]:
        """The letter case of a case variant, and ``ANY_CASE`` for all others."""
        return np.full(self.terms, ANY_CASE, np.int8)

    @cached_property
    def canonical_ids(self) -> NDArray[np.int32]:
        """The most frequent one among the candidate and its aliases."""
        return np.arange(self.terms, dtype=np.int32)

    @cached_property
    def group_ids(self) -> NDArray[np.int32]:
        """The same, but among its inflections too. A group is one row among the answers."""
        return self.canonical_ids

    @cached_property
    def name_ids(self) -> NDArray[np.int32]:
        """The alias to call it by: "Osama bin Laden" for "Laden"."""
        return self.canonical_ids

    @cached_property
    def scraps(self) -> NDArray[np.int8]:
        """Not 0 for a number, a heading, a part of names or a scanning error."""
        return np.zeros(self.terms, np.int8)

    @cached_property
    def term_ids(self) -> NDArray[np.int32]:
        """The term with the candidate's spelling, or -1."""
        ids = self.domain.vocabulary.ids
        added = np.array([ids.get(each, -1) for each in self.spellings[self.terms :]], np.int32)
        return np.append(np.arange(self.terms, dtype=np.int32), added)

    def find(self, spelling: str) -> list[int]:
        """The candidates with this spelling: several if it has case variants."""
        term = self.domain.vocabulary.ids.get(spelling)
        return [] if term is None else [term]

    def aliases(self, candidate: int) -> list[int]:
        """The candidate's whole group, the commonest one first."""
        return [candidate]

    def name(self, candidate: int) -> str:
        """What the thing that the candidate stands for is called."""
        return self.written[self.name_ids[candidate]]

    def vectors(self, candidates: NDArray[np.integer] | None = None) -> NDArray[np.float32]:
        """Some candidates' unit vectors, or else all."""
        return self.domain.space if candidates is None else self.domain.space[candidates]

    def occurrences(self, candidate: int) -> Occurrences:
        uses = find_spelling(self.domain.positions, self.spellings[candidate])
        case = self.cases[candidate]
        return uses if case == ANY_CASE else in_case(self.domain, uses, case)

    def postings(self, candidates: NDArray[np.integer]) -> tuple[NDArray, NDArray, NDArray]:
        """For each article with one of the candidates: which one, the article, and the count."""
        return self.domain.index.postings(candidates)


class FullPool(CandidatePool):
    """The candidates of the fused method. A term that case variants replace has a count of 0.

    ``trained`` is None until the domain has vectors.
    """

    def __init__(
        self, domain: Domain, stored: StoredCandidates, trained: AliasGroups | None
    ) -> None:
        super().__init__(domain)
        self.stored, self.trained = stored, trained
        self.counts, self.articles = self._column("uses"), self._column("articles")
        self.cases, self.canonical_ids = self._column("case"), self._column("canonical_id")
        self.capitals = self._column("capitals")
        self.group_ids, self.scraps = self._column("group_id"), self._column("scrap")
        self.name_ids = self._column("name_id")
        self.is_phrase, self.is_person = self._column("is_phrase"), self._column("is_person")
        self.signatures = np.stack([self._column(f"signature {n}") for n in range(SIGNATURE_WORDS)])
        self._contexts: dict[str, Weights] = {}

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def spellings(self) -> NDArray[np.object_]:
        added = self._column("spelling")[self.terms :]
        return np.append(self.domain.vocabulary.terms, added)

    @cached_property
    def written(self) -> NDArray[np.object_]:
        added = self._column("written")[self.terms :]
        return np.append(self.domain.vocabulary.written, added)

    def vectors(self, candidates: NDArray[np.integer] | None = None) -> NDArray[np.float32]:
        return (self.trained or AliasGroups(self.domain.artifact("aliases"))).vectors(candidates)

    def added_contexts(self, channel: str) -> Weights:
        if channel not in self._contexts:
            self._contexts[channel] = self.stored.contexts(channel)
        return self._contexts[channel]

    def find(self, spelling: str) -> list[int]:
        return self._added_by_spelling.get(spelling) or super().find(spelling)

    def preferred_spelling(self, spelling: str, count: int) -> int | None:
        """The much commoner candidate that a spelling with so many uses is likely a slip for."""
        least = MISSPELLING_RATIO * max(count, 1)
        near = (dice(signatures([spelling]), self.signatures) >= 0.4) & (self.counts >= least)
        slips = [
            candidate
            for candidate in np.flatnonzero(near).tolist()
            # An ending that is added or left off is grammar, unless it doubles a letter.
            if is_one_slip(spelling, meant := self.spellings[candidate])
            and not (spelling[:-1] == meant and spelling[-1] != meant[-1])
        ]
        is_long = len(spelling) >= SHORTEST_MISSPELLING
        return max(slips, key=self.counts.__getitem__, default=None) if is_long else None

    def aliases(self, candidate: int) -> list[int]:
        return self._groups.get(int(self.group_ids[candidate])) or [candidate]

    def postings(self, candidates: NDArray[np.integer]) -> tuple[NDArray, NDArray, NDArray]:
        terms, added = (np.flatnonzero((candidates < self.terms) == side) for side in (True, False))
        which, articles, counts = super().postings(candidates[terms])
        sizes, *more = self.stored.postings.take(candidates[added] - self.terms)
        rows = np.append(terms[which], np.repeat(added, sizes))
        return rows, np.append(articles, more[0]), np.append(counts, more[1])

    def _column(self, name: str) -> NDArray[Any]:
        if self.trained and name in self.trained.table.column_names:
            return self.trained.table[name].to_numpy()
        return self.stored.table[name].to_numpy()

    @cached_property
    def _added_by_spelling(self) -> dict[str, list[int]]:
        by_spelling = defaultdict(list)
        variants = np.flatnonzero(self.cases[: self.terms] != ANY_CASE).tolist()
        for candidate in [*variants, *range(self.terms, len(self))]:
            by_spelling[self.spellings[candidate]].append(candidate)
        return by_spelling

    @cached_property
    def _groups(self) -> dict[int, list[int]]:
        joined = np.flatnonzero(self.group_ids != np.arange(len(self)))
        groups: dict[int, list[int]] = {}
        for alias, first in zip(joined.tolist(), self.group_ids[joined].tolist(), strict=True):
            groups.setdefault(first, [first]).append(alias)
        return groups


def pool_of(domain: Domain, method: str = "fused") -> CandidatePool:
    if method == "fused" and domain.has_text:
        stored = StoredCandidates(domain.artifact("candidates"))
        return domain.cached("full pool", lambda: FullPool(domain, stored, domain.aliases))
    return domain.cached("pool of terms", lambda: CandidatePool(domain))
