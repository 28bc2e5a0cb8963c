"""A query's senses as a table, each with the words that choose it and passages that show it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.change.senses import split_uses
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.study.usage.passages import passages_of

CUES = 6
PASSAGES = 3
FEWEST_ARTICLES = 2
# Of the uses near a cue, this share must have its sense.
PURE = 0.75
# A cue must stand by the sense this many times as often as chance has it.
TELLING = 4.0


def list_senses(asked: ResolvedQuery) -> pd.DataFrame:
    domain, every = asked.domain, asked.uses
    uses = every.sample()
    labels, words, _ = split_uses(domain, uses)
    rows: list[dict[str, object]] = []
    for sense in np.argsort(-np.bincount(labels), kind="stable").tolist():
        own = labels == sense
        cues = _cues(domain, uses, words, own)
        shown = own & np.isin(words, cues).any(axis=1) if len(cues) else own
        spelt = domain.vocabulary.terms[cues].tolist()
        passages = passages_of(domain, uses[shown], k=PASSAGES, contexts=spelt)
        rows.append(
            {
                "sense": len(rows) + 1,
                "share": own.mean(),
                "uses": round(own.mean() * len(every)),
                "cues": "|".join(domain.vocabulary.written[cues]),
                "passages": passages["passage"].tolist(),
                "ids": passages["id"].tolist(),
            }
        )
    return pd.DataFrame(rows)


def _cues(
    domain: Domain, uses: Occurrences, words: NDArray[np.int32], own: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Words that, given as ``near``, together choose many of a sense's uses and few others."""
    terms, columns = np.unique(words, return_inverse=True)
    near = np.zeros((len(words), len(terms)), bool)
    near[np.arange(len(words))[:, None], columns.reshape(words.shape)] = True
    hits = near[own].sum(axis=0)
    lift = hits / (domain.vocabulary.frequencies[terms] * words[own].size)
    # Purity is discounted by one stray use, so that a rare word has to be purer.
    purity = hits / (near.sum(axis=0) + 1)
    is_telling = (terms >= 0) & (lift >= TELLING) & (purity >= min(PURE, purity.max()))
    written = domain.vocabulary.written
    fit = [
        column
        for column in np.flatnonzero(is_telling).tolist()
        if written[terms[column]][:1].isalpha()
        and not {"|", "*"} & {*written[terms[column]]}
        and uses[own & near[:, column]].article_count >= FEWEST_ARTICLES
    ]
    # A use that a cue covers already still counts a little, so that the cues also describe.
    worth, chosen = own.astype(float), []
    for _ in range(min(CUES, len(fit))):
        best = fit.pop(int((worth @ near[:, fit] * np.log(lift[fit]) ** 2).argmax()))
        worth[near[:, best]] /= 3
        chosen.append(best)
    return terms[np.array(chosen, int)]
