"""Two words under one spelling, which letter case tells apart: "Key" and "key", "US" and "us"."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.cooccurrence import contexts_of
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around
from xdomain_dask.corpus.resolver import uses_of_term
from xdomain_dask.store.kinds.aliases import CaseVariant
from xdomain_dask.text.blocks import Case

FEWEST_USES = 15
LEAST_SHARE = 0.02
# Capitals that are part of the word, and no label or date line, are often in running text.
RUNNING = 0.3
FEWEST_ARTICLES = 4
COMPARED_USES = 200
UNLIKE = 0.35
# With this share of a word's uses, a reading is what the stored term stands for.
NEARLY_ALL = 0.9
_BATCH = 200
_SIDES = np.array([-1, 0, 1])


def in_case(domain: Domain, uses: Occurrences, case: int) -> Occurrences:
    """The uses of a word whose letter case is ``case``, and is no effect of where it stands."""
    return uses[_telling_cases(domain, uses) == case]


def find_readings(domain: Domain) -> list[CaseVariant]:
    """Each reading that is unlike its word's commonest, and that one."""
    vocabulary = domain.vocabulary
    rarer = np.minimum(vocabulary.capitals, 1 - vocabulary.capitals)
    is_mixed = (rarer >= LEAST_SHARE) & (rarer * vocabulary.counts >= FEWEST_USES)
    mixed = np.flatnonzero(is_mixed).tolist()
    candidates = [t for t in mixed if len(word := vocabulary.terms[t]) > 1 and " " not in word]
    readings: list[CaseVariant] = []
    entries = len(domain.vocabulary)
    for start in range(0, len(candidates), _BATCH):
        for term, own in _unlike(domain, candidates[start : start + _BATCH]):
            total = sum(map(len, own.values()))
            for case, uses in own.items():
                entry = term if len(uses) >= NEARLY_ALL * total else entries
                entries += entry != term
                written = spelt(domain.vocabulary.written[term], case)
                readings.append(
                    CaseVariant(term, case, written, len(uses), uses.article_count, entry)
                )
    return readings


def spelt(written: str, case: int) -> str:
    return (written.lower(), written.capitalize(), written.upper(), written)[case]


def _unlike(domain: Domain, terms: list[int]) -> Iterator[tuple[int, dict[int, Occurrences]]]:
    cased = {term: own for term in terms if len(own := _by_case(domain, term)) > 1}
    if not cased:
        return
    groups = [uses.sample(COMPARED_USES) for own in cased.values() for uses in own.values()]
    vectors = iter(induced(domain, contexts_of(domain, groups)["near"]))
    for term, own in cased.items():
        first, *others = (next(vectors) for _ in own)
        is_apart = [True, *(first @ other < UNLIKE for other in others)]
        if sum(is_apart) > 1:
            yield term, dict(each for each, kept in zip(own.items(), is_apart, strict=True) if kept)


def _by_case(domain: Domain, term: int) -> dict[int, Occurrences]:
    """The commonest first."""
    uses = uses_of_term(domain, term)
    cases = _telling_cases(domain, uses)
    found: dict[int, Occurrences] = {case: uses[cases == case] for case in (0, 1, 2)}
    (before, _, after) = codes_around(domain.positions, found[Case.UPPER], _SIDES)[0].T
    if np.count_nonzero((before & 6 == 0) & (after & 1 == 0)) < RUNNING * len(before):
        del found[Case.UPPER]
    least = max(FEWEST_USES, LEAST_SHARE * len(uses))
    return {
        case: own
        for case, own in sorted(found.items(), key=lambda each: -len(each[1]))
        if len(own) >= least and own.article_count >= FEWEST_ARTICLES
    }


def _telling_cases(domain: Domain, uses: Occurrences) -> NDArray[np.int32]:
    """-1 for a capital that starts a clause, or that stands among others in a heading."""
    codes, _ = codes_around(domain.positions, uses, _SIDES)
    before, own, after = (codes >> 1 & 3).T
    starts_clause = (codes[:, 1] & 1).astype(bool) & (own != Case.LOWER)
    in_heading = (own == Case.UPPER) & ((before == Case.UPPER) | (after == Case.UPPER))
    return np.where(starts_clause | in_heading, -1, own)
