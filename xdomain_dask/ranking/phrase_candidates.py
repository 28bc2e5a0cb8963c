"""Answers that the build did not store: the query's own words, and phrases around good answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.case_variants import spelt
from xdomain_dask.corpus.cooccurrence import contexts_of
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around, find_spelling
from xdomain_dask.methods.name_completion import FUNCTION_WORD
from xdomain_dask.ranking import rerank
from xdomain_dask.ranking.scorer import Scorer
from xdomain_dask.text.tokens import POSSESSIVE

# The best answers are each tried with the word that most often stands on either side.
EXTENDED = 6
FEWEST_USES = 15
FEWEST_ARTICLES = 8
LOOKED_AT = 400
COUNTED = 400
_SIDES = np.array([-1, 0, 1])


class Phrase(NamedTuple):
    """``uses`` are those in the chosen articles, and ``total`` the number of all."""

    spelling: str
    written: str
    uses: Occurrences
    total: int
    signals: dict[str, float]


def score_phrases(
    scorer: Scorer, spellings: Sequence[str], chosen: NDArray[np.bool_] | None
) -> dict[str, Phrase]:
    """Those of the spellings that the target uses, scored as its stored terms are."""
    base, target = scorer.ranker.base, scorer.ranker.target
    every = {spelling: find_spelling(target.positions, spelling) for spelling in spellings}
    kept = {s: own for s, uses in every.items() if len(own := uses.within(chosen))}
    if not kept:
        return {}
    contexts = contexts_of(target, [uses.sample(COUNTED) for uses in kept.values()])
    counts = np.array([len(every[spelling]) for spelling in kept])
    in_base = np.array([len(find_spelling(base.positions, spelling)) for spelling in kept])
    is_own = np.isin(list(kept), scorer.asked.spellings)
    signals = {
        "map": induced(target, contexts["near"]) @ scorer.vector,
        **scorer.context_signals(contexts),
        **scorer.entries.priors_for(counts, in_base),
        "spelling": is_own * scorer.spelling,
    }
    frequencies = np.log(counts / (target.vocabulary.tokens or 1), dtype=np.float32)
    signals["rarity"] = scorer.rarity(frequencies, np.flatnonzero(is_own))
    if chosen is not None:
        within = np.array(list(map(len, kept.values())))
        signals["target's filters"] = rerank.concentration(target, within, counts, chosen)
    return {
        spelling: Phrase(
            spelling,
            _written(target, spelling, uses),
            uses,
            int(counts[row]),
            {name: float(values[row]) for name, values in signals.items()},
        )
        for row, (spelling, uses) in enumerate(kept.items())
    }


def own_phrases(scorer: Scorer) -> list[str]:
    """The query's spellings that are no terms of the target, but perhaps phrases there."""
    known = scorer.ranker.target.vocabulary.ids
    return [s for s in scorer.asked.spellings if " " in s and "*" not in s and s not in known]


def extensions(scorer: Scorer, best: Sequence[int], chosen: NDArray | None) -> Iterator[str]:
    """Two words in lower case, one of them among the ``best`` entries, that often go together."""
    target = scorer.ranker.target
    vocabulary = target.vocabulary
    words = [
        e
        for e in best
        if scorer.entries.written(e).isalpha() and scorer.entries.written(e).islower()
    ]
    for entry in words[:EXTENDED]:
        every = scorer.entries.uses(entry).within(chosen)
        uses = every.sample(LOOKED_AT)
        codes, inside = codes_around(target.positions, uses, _SIDES)
        terms = target.terms_of(codes, inside)
        for side, joint in ((0, 1), (2, 2)):
            beside = np.where(codes[:, joint] & 1, -1, terms[:, side])
            fit = (beside >= 0) & (vocabulary.frequencies[beside] < _commonest(beside, target))
            if not fit.any():
                continue
            usual = np.bincount(beside[fit]).argmax()
            own = uses[beside == usual]
            if (
                len(own) * len(every) >= FEWEST_USES * len(uses)
                and own.article_count >= FEWEST_ARTICLES
            ):
                pair = [vocabulary.terms[usual], vocabulary.terms[terms[0, 1]]]
                spelling = " ".join(pair[::-1] if side else pair)
                if spelling not in vocabulary.ids and vocabulary.terms[usual].isalpha():
                    yield spelling


def _commonest(words: NDArray[np.integer], domain: Domain) -> NDArray[np.float64]:
    """The frequency above which each word is a function word."""
    return np.where(domain.vocabulary.capitals[words] > 0.5, 1.0, FUNCTION_WORD / 2)


def _written(domain: Domain, spelling: str, uses: Occurrences) -> str:
    """Each word in the letter case that it usually has here."""
    words, vocabulary = spelling.split(" "), domain.vocabulary
    codes = domain.positions.codes_at(uses.sample(50).firsts[:, None] + np.arange(len(words)))
    cases = [int(np.bincount(column >> 1 & 3).argmax()) for column in codes.T]
    usual = [vocabulary.written[vocabulary.ids[w]] if w in vocabulary.ids else w for w in words]
    return " ".join(map(spelt, usual, cases)).replace(f" {POSSESSIVE}", POSSESSIVE)
