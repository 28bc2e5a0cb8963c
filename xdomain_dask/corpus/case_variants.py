"""Two words under one spelling, which letter case tells apart: "Key" and "key", "US" and "us"."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.cooccurrence import contexts_of
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around, find_spelling
from xdomain_dask.text.codes import Case, after_break, case_of
from xdomain_dask.text.tokens import POSSESSIVE

# A variant needs so many uses, articles and such a share of its word, or it is a slip of the pen.
LEAST_VARIANT_USES, LEAST_VARIANT_ARTICLES, LEAST_VARIANT_SHARE = 15, 4, 0.02
# Capitals that belong to the word, and not to a label or a date line, are often in running text.
LEAST_IN_RUNNING_TEXT = 0.3
# Two letter cases are two words if the vectors of so many uses of each have a lower cosine.
USES_FOR_A_VECTOR, MOST_VARIANT_COSINE = 200, 0.35
# With this share of a word's uses, a variant is what the stored term stands for.
NEARLY_ALL = 0.9
_BATCH = 200
_SIDES = np.array([-1, 0, 1])


class CaseVariant(NamedTuple):
    """``is_term`` says that it has nearly all of the term's uses, and so needs no new candidate."""

    term: int
    case: int
    uses: Occurrences
    is_term: bool


def in_case(domain: Domain, uses: Occurrences, case: int) -> Occurrences:
    """The uses of a word whose letter case is ``case``, and is no effect of where it stands."""
    return uses[_meaningful_cases(domain, uses) == case]


def find_case_variants(domain: Domain) -> Iterator[CaseVariant]:
    """For each word with several, its commonest variant and those that are unlike that one."""
    vocabulary = domain.vocabulary
    rarer = np.minimum(vocabulary.capitals, 1 - vocabulary.capitals)
    is_mixed = (rarer >= LEAST_VARIANT_SHARE) & (rarer * vocabulary.counts >= LEAST_VARIANT_USES)
    mixed = np.flatnonzero(is_mixed).tolist()
    words = [term for term in mixed if len(word := vocabulary.terms[term]) > 1 and " " not in word]
    for start in range(0, len(words), _BATCH):
        for term, by_case in _unlike(domain, words[start : start + _BATCH]):
            total = sum(map(len, by_case.values()))
            for case, uses in by_case.items():
                yield CaseVariant(term, case, uses, len(uses) >= NEARLY_ALL * total)


def written_in(written: str, case: int) -> str:
    return (written.lower(), written.capitalize(), written.upper(), written)[case]


def usual_writing(domain: Domain, spelling: str, cases: NDArray[np.integer]) -> str:
    """A phrase, with each word in its commonest case. ``cases`` is (uses, words)."""
    words, vocabulary = spelling.split(" "), domain.vocabulary
    commonest = [int(np.bincount(column).argmax()) for column in cases.T]
    usual = [vocabulary.written[vocabulary.ids[w]] if w in vocabulary.ids else w for w in words]
    return " ".join(map(written_in, usual, commonest)).replace(f" {POSSESSIVE}", POSSESSIVE)


def _unlike(domain: Domain, terms: list[int]) -> Iterator[tuple[int, dict[int, Occurrences]]]:
    cased = {term: by_case for term in terms if len(by_case := _by_case(domain, term)) > 1}
    if not cased:
        return
    groups = [uses.sample(USES_FOR_A_VECTOR) for each in cased.values() for uses in each.values()]
    vectors = iter(induced(domain, contexts_of(domain, groups)["near"]))
    for term, by_case in cased.items():
        commonest, *others = (next(vectors) for _ in by_case)
        is_apart = [True, *(commonest @ other < MOST_VARIANT_COSINE for other in others)]
        if sum(is_apart) > 1:
            yield term, dict(compress(by_case.items(), is_apart))


def _by_case(domain: Domain, term: int) -> dict[int, Occurrences]:
    """The commonest case comes first."""
    uses = find_spelling(domain.positions, domain.vocabulary.terms[term])
    cases = _meaningful_cases(domain, uses)
    by_case = {int(case): uses[cases == case] for case in (Case.LOWER, Case.TITLE, Case.UPPER)}
    before, _, after = codes_around(domain.positions, by_case[Case.UPPER], _SIDES)[0].T
    in_running_text = (case_of(before) == Case.LOWER) & ~after_break(after)
    if np.count_nonzero(in_running_text) < LEAST_IN_RUNNING_TEXT * len(before):
        del by_case[Case.UPPER]
    least = max(LEAST_VARIANT_USES, LEAST_VARIANT_SHARE * len(uses))
    return {
        case: cased
        for case, cased in sorted(by_case.items(), key=lambda item: -len(item[1]))
        if len(cased) >= least and cased.article_count >= LEAST_VARIANT_ARTICLES
    }


def _meaningful_cases(domain: Domain, uses: Occurrences) -> NDArray[np.int32]:
    """-1 for a capital that starts a clause, or that stands among others in a heading."""
    codes, _ = codes_around(domain.positions, uses, _SIDES)
    before, case, after = case_of(codes).T
    starts_clause = after_break(codes[:, 1]) & (case != Case.LOWER)
    in_heading = (case == Case.UPPER) & ((before == Case.UPPER) | (after == Case.UPPER))
    return np.where(starts_clause | in_heading, -1, case)
