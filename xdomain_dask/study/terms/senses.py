"""A query's senses as a table, each with the words that choose it and passages that show it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.change.apparatus import is_apparatus
from xdomain_dask.change.repeats import distinct
from xdomain_dask.change.senses import Senses
from xdomain_dask.change.sides import shown_candidates
from xdomain_dask.change.uses import Uses
from xdomain_dask.corpus.candidate_pool import pool_of
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.display.exports import with_total
from xdomain_dask.study.subcorpus import Subcorpus
from xdomain_dask.study.usage.passages import passages_of
from xdomain_dask.text.filters import Filters
from xdomain_dask.text.grammar import has_operators

CUES_SHOWN, PASSAGES_SHOWN = 6, 3
# Of the uses near a cue, this share must have its sense.
CUE_PURITY = 0.75
# A cue must stand by the sense this many times as often as chance has it.
CUE_LIFT = 4.0


def find_senses(part: Subcorpus, query: str, filters: Filters) -> pd.DataFrame:
    """The senses are found in a sample, and then every use is counted under the nearest."""
    uses = Uses.of_query(part.selections or part.searched, query, filters)
    if not len(uses):
        raise part.why_no_uses(query, filters).as_error()
    # One domain's vectors serve for all, and a domain that was too small to train has none.
    domains = [domain for domain, _ in uses.by_domain]
    sample, home = uses.sample(), next((d for d in domains if d.aliases), domains[0])
    senses = Senses(sample, home)
    counts, rows = senses.count(uses), list[dict[str, object]]()
    for sense in sorted(np.unique(senses.labels), key=lambda sense: -counts[sense]):
        is_in_sense = senses.labels == sense
        cues = _choose_cues(senses, sample, is_in_sense)
        has_cue = np.isin(senses.neighbours, list(cues)).any(axis=1) | (not cues)
        contexts = home.vocabulary.terms[list(cues)].tolist()
        shown = sample[is_in_sense & has_cue].by_domain[0]
        passages = passages_of(*shown, k=PASSAGES_SHOWN, contexts=contexts)
        rows.append(
            {
                "sense": len(rows) + 1,
                "share": counts[sense] / len(uses),
                "uses": counts[sense],
                "cues": "|".join(cues.values()),
                "passages": passages["passage"].tolist(),
                "ids": passages["id"].tolist(),
            }
        )
    return with_total(pd.DataFrame(rows), len(rows))


def _choose_cues(senses: Senses, sample: Uses, is_in_sense: NDArray[np.bool_]) -> dict[int, str]:
    """Terms that, given as ``near``, together choose many of a sense's uses and few others.

    Each comes with its name, which is the whole name if the term is only part of one.
    """
    home, neighbours = senses.home, senses.neighbours
    terms, columns = np.unique(neighbours, return_inverse=True)
    is_near = np.zeros((len(neighbours), len(terms)), bool)
    is_near[np.arange(len(neighbours))[:, None], columns.reshape(neighbours.shape)] = True
    hits = is_near[is_in_sense].sum(axis=0)
    lift = hits / (home.vocabulary.frequencies[terms] * neighbours[is_in_sense].size)
    # Purity is discounted by one stray use, so that a rare word has to be purer.
    purity = hits / (is_near.sum(axis=0) + 1)
    pool, shown = pool_of(home), shown_candidates(home)[terms]
    is_fit = (terms >= 0) & (shown >= 0) & (lift >= CUE_LIFT)
    fit = [
        column
        for column in np.flatnonzero(is_fit & (purity >= min(CUE_PURITY, purity.max()))).tolist()
        if not has_operators(pool.written[shown[column]])
        and np.ptp(sample.stretches[is_in_sense & is_near[:, column]])  # More than one article.
    ]
    # A use that a cue covers already still counts a little, so that the cues also describe.
    worth, cues, groups = is_in_sense.astype(float), dict[int, str](), pool.group_ids[shown]
    while fit and len(cues) < CUES_SHOWN:
        best = fit[int((worth @ is_near[:, fit] * np.log(lift[fit]) ** 2).argmax())]
        fit = [column for column in fit if groups[column] != groups[best]]
        spellings = pool.spellings[shown_candidates(home)[[*cues, terms[best]]]].tolist()
        is_new = distinct(spellings) == spellings
        if is_new and not is_apparatus([Selection.whole(home)], spellings[-1:])[0]:
            worth[is_near[:, best]] /= 3
            cues[int(terms[best])] = pool.written[shown[best]]
    return cues
