"""Two words under one spelling, which letter case tells apart: "Key" and "key", "US" and "us"."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around
from xdomain_dask.corpus.text_sample import TextSample
from xdomain_dask.store.kinds.terms import Vocabulary
from xdomain_dask.text.codes import Case, after_break, case_of
from xdomain_dask.text.tokens import POSSESSIVE

# A variant needs so many uses, articles and such a share of its word, or it is a slip of the pen.
LEAST_VARIANT_USES, LEAST_VARIANT_ARTICLES, LEAST_VARIANT_SHARE = 15, 4, 0.02
# Capitals that belong to the word, and not to a label or a date line, are often in running text.
LEAST_IN_RUNNING_TEXT = 0.3
# Two letter cases are two words if the vectors of their contexts have a lower cosine.
MOST_VARIANT_COSINE = 0.22
# With this share of a word's uses, a variant is what the stored term stands for.
NEARLY_ALL = 0.9
_SIDES = np.array([-1, 0, 1])


class CaseVariant(NamedTuple):
    """``is_term`` says that it has nearly all of the term's uses, and so needs no new candidate."""

    term: int
    case: int
    uses: Occurrences
    is_term: bool


def in_case(domain: Domain, uses: Occurrences, case: int) -> Occurrences:
    """The uses of a word whose letter case is ``case``, and is no effect of where it stands."""
    return uses[meaningful_cases(codes_around(domain.positions, uses, _SIDES)[0]) == case]


def find_case_variants(sample: TextSample) -> Iterator[CaseVariant]:
    """For each word with several, its commonest variant and those that are unlike that one."""
    cased = {
        term: by_case
        for term, uses in _uses_of_mixed_words(sample)
        if len(by_case := _by_case(sample, uses)) > 1
    }
    vectors = iter(sample.vectors([uses for each in cased.values() for uses in each.values()]))
    for term, by_case in cased.items():
        commonest, *others = (next(vectors) for _ in by_case)
        is_apart = [True, *(commonest @ other < MOST_VARIANT_COSINE for other in others)]
        apart = dict(compress(by_case.items(), is_apart))
        total = sum(map(len, apart.values()))
        for case, uses in apart.items() if len(apart) > 1 else ():
            yield CaseVariant(term, case, uses, len(uses) >= NEARLY_ALL * total)


def written_in(written: str, case: int) -> str:
    return (written.lower(), written.capitalize(), written.upper(), written)[case]


def usual_writing(vocabulary: Vocabulary, spelling: str, cases: Iterable[int]) -> str:
    """A phrase, with each of its words in the given case."""
    words = spelling.split(" ")
    usual = [vocabulary.written[vocabulary.ids[w]] if w in vocabulary.ids else w for w in words]
    return " ".join(map(written_in, usual, cases)).replace(f" {POSSESSIVE}", POSSESSIVE)


def places_beside(places: NDArray[np.integer], offsets: NDArray[np.integer]) -> NDArray[np.intp]:
    """(places, 3): each place between its neighbours. At an article's edge it stands for one."""
    articles = offsets.searchsorted(places, side="right")[:, None]
    return (places[:, None] + _SIDES).clip(offsets[articles - 1], offsets[articles] - 1)


def _uses_of_mixed_words(sample: TextSample) -> Iterator[tuple[int, Occurrences]]:
    vocabulary = sample.vocabulary
    rarer = np.minimum(vocabulary.capitals, 1 - vocabulary.capitals)
    is_mixed = (rarer >= LEAST_VARIANT_SHARE) & (rarer * sample.counts >= LEAST_VARIANT_USES)
    places = np.flatnonzero(np.append(is_mixed, False).take(sample.words))
    keys = np.sort(sample.words[places].astype(np.int64) << 32 | places)
    for term in np.flatnonzero(is_mixed).tolist():
        if len(vocabulary.terms[term]) > 1:
            own = keys[slice(*keys.searchsorted([term << 32, term + 1 << 32]))]
            yield term, sample.uses_at(own.astype(np.int32))


def _by_case(sample: TextSample, uses: Occurrences) -> dict[int, Occurrences]:
    """The commonest case comes first."""
    codes = sample.codes_at(places_beside(uses.firsts, sample.offsets))
    cases = meaningful_cases(codes)
    by_case = {int(case): uses[cases == case] for case in (Case.LOWER, Case.TITLE, Case.UPPER)}
    before, _, after = codes[cases == Case.UPPER].T
    in_running_text = (case_of(before) == Case.LOWER) & ~after_break(after)
    if np.count_nonzero(in_running_text) < LEAST_IN_RUNNING_TEXT * len(before):
        del by_case[Case.UPPER]
    least = max(LEAST_VARIANT_USES, LEAST_VARIANT_SHARE * len(uses))
    return {
        case: cased
        for case, cased in sorted(by_case.items(), key=lambda item: -len(item[1]))
        if len(cased) >= least and cased.article_count >= LEAST_VARIANT_ARTICLES
    }


def meaningful_cases(codes: NDArray[np.integer]) -> NDArray[np.integer]:
    """-1 for a capital that starts a clause, or that stands among others in a heading.

    ``codes`` has a row for each use: the word before it, its own and the word after it.
    """
    before, case, after = case_of(codes).T
    starts_clause = after_break(codes[:, 1]) & (case != Case.LOWER)
    in_heading = (case == Case.UPPER) & ((before == Case.UPPER) | (after == Case.UPPER))
    return np.where(starts_clause | in_heading, -1, case)
