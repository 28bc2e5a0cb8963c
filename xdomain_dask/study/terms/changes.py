"""The words that changed their meaning, appeared or vanished across a bridge."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.change.scores import (
    FEWEST_USES,
    Change,
    Changes,
    capitals_mark_names,
    is_clear,
    is_wordlike,
)
from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.candidate_pool import pool_of
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.errors import NotBuiltError, SettingsError, XDomainError, counted, quoted
from xdomain_dask.methods.changes import novelty
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import rank
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.store.kinds.words import WordText
from xdomain_dask.study.usage.collocates import count_collocates, keyness
from xdomain_dask.study.usage.passages import passages_of
from xdomain_dask.text.query import Filters

KINDS = ("changed", "appeared", "vanished")
COLUMNS = ["kind", "rank", "term", "score", "base_count", "target_count", "counterpart"]
EVIDENCE = ["lost", "gained", "base_id", "base_passage", "target_id", "target_passage", "note"]
# A term has appeared when it is at least 2 ** 4 times as frequent as it was.
LEAST_NOVELTY = 4.0
LONGEST_INITIALS = 7
SHOWN_CONTEXTS = 5
COUNTED_USES = 2000

Row = dict[str, Any]


def find_changes(
    ranker: Ranker, k: int, kind: str | None, terms: Sequence[str] | None, *, names: bool
) -> pd.DataFrame:
    changes, rows = Changes(ranker), []
    for each in _kinds(kind, has_terms=terms is not None, has_text=ranker.base.has_text):
        if terms is not None:
            own = [_given(ranker, changes, term) for term in dict.fromkeys(terms)]
            own.sort(key=lambda row: -np.nan_to_num(row.get("score", np.nan), nan=-np.inf))
        elif each == "changed":
            own = [_changed(ranker, change) for change in changes.greatest(k, names=names)]
        else:
            own = _novel(ranker, each, k, with_evidence=changes.reads_uses)
        rows += [row | {"kind": each, "rank": place} for place, row in enumerate(own, 1)]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "confidence", "times_noise", *EVIDENCE])
    table[EVIDENCE] = table[EVIDENCE].astype(object).where(table[EVIDENCE].notna(), "")
    return table


def _kinds(kind: str | None, *, has_terms: bool, has_text: bool) -> Sequence[str]:
    if kind not in (None, *KINDS):
        raise SettingsError(f"There is no kind {quoted(kind)}. Choose {', '.join(KINDS)}.")
    if kind in KINDS[1:] and has_terms:
        raise SettingsError(
            f"Given terms are scored for a change of meaning, so leave out the kind {kind}. "
            "`frequency` shows when they were used."
        )
    if kind in KINDS[1:] and not has_text:
        raise NotBuiltError(
            f"Telling which terms {kind} needs their counts, which a study of imported vectors "
            "does not have. Build it from the articles."
        )
    return [kind] if kind else KINDS if has_text and not has_terms else KINDS[:1]


def _given(ranker: Ranker, changes: Changes, query: str) -> Row:
    """Any query that both sides use. One that they do not keeps its row, with the cause."""
    sides = ranker.base, ranker.target
    try:
        if not changes.reads_uses:
            term, _ = (side.id_of(query) for side in sides)
            return _changed(ranker, changes.of(term, None)) | {"term": query}
        ours, theirs = (resolver.uses_of(side, query) for side in sides)
    except XDomainError as error:
        return {"term": query, "note": str(error)}
    found = ranker.base.find(query)
    change = changes.of(-1 if found is None else found, (ours, theirs))
    fewest, side = min((len(ours), sides[0]), (len(theirs), sides[1]), key=lambda pair: pair[0])
    if not fewest:
        note = resolver.why_none([side], query, Filters())
    elif fewest < FEWEST_USES:
        note = f"Only {counted(fewest, 'use')} in {side.name}."
    else:
        note = "" if is_clear(change) else "Its uses moved so little that it may be chance."
    return _changed(ranker, change) | {"term": query, "note": note}


def _changed(ranker: Ranker, change: Change) -> Row:
    row: Row = {"score": change.score}
    if change.term >= 0:
        row |= _of_base(ranker, change.term)
    if change.uses:
        row |= {"base_count": len(change.uses[0]), "target_count": len(change.uses[1])}
    elif ranker.base.has_text:
        row["base_count"] = ranker.base.vocabulary.counts[change.term]
        row["target_count"] = ranker.target.vocabulary.counts[ranker.same_in_target[change.term]]
    if change.uses and change.moved:
        row["times_noise"] = change.moved.drift.times_noise
        ours, theirs = (
            (side, count_collocates(side, uses.sample(COUNTED_USES)))
            for side, uses in zip((ranker.base, ranker.target), change.uses, strict=True)
        )
        lost, gained = keyness(*ours, *theirs), keyness(*theirs, *ours)
        row |= _evidence(ranker.base, "base", change.moved.telling[0], lost.terms)
        row |= _evidence(ranker.target, "target", change.moved.telling[1], gained.terms)
    return row


def _novel(ranker: Ranker, kind: str, k: int, *, with_evidence: bool) -> list[Row]:
    is_new = kind == "appeared"
    here, other = (ranker.target, ranker.base) if is_new else (ranker.base, ranker.target)
    side, other_side = ("target", "base") if is_new else ("base", "target")
    same = ranker.same_in_base if is_new else ranker.same_in_target
    rows = []
    for term, score, there in zip(*_most_novel(here, other, same, k), strict=True):
        row = {"term": here.vocabulary.written[term]} if is_new else _of_base(ranker, term)
        row |= {f"{side}_count": here.vocabulary.counts[term], f"{other_side}_count": there}
        if with_evidence:
            uses = resolver.uses_of_term(here, term).sample(COUNTED_USES)
            scores = count_collocates(here, uses).scores
            best = top_k(scores, 4 * SHOWN_CONTEXTS)
            row |= _evidence(here, side, uses, best[scores[best] > 0])
        rows.append(row | {"score": score})
    return rows


def _most_novel(
    here: Domain, other: Domain, same: NDArray[np.int32], k: int
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.int64]]:
    """The terms most peculiar to ``here``, their scores, and their counts in ``other``."""
    ours, theirs = here.vocabulary, other.vocabulary
    assert ours.tokens
    assert theirs.tokens
    # A word too rare there to be a term is still counted, so it is not taken for absent.
    words = WordText(other.artifact("words")).lexicon(["word", "count"])
    rows = pc.index_in(ours.terms, words["word"].combine_chunks()).fill_null(-1).to_numpy()
    as_words = np.where(rows >= 0, words["count"].to_numpy()[rows], 0)
    counts = np.where(same >= 0, theirs.counts[same], as_words)

    scores = novelty(ours.counts, ours.tokens, counts, theirs.tokens)
    best = top_k(scores, (10 if here.aliases else 4) * k)
    best = best[scores[best] >= LEAST_NOVELTY]
    if here.aliases:
        best = best[_are_things(here, best, scores)]
    last_words = pd.Series([term.rpartition(" ")[2] for term in ours.terms[best]], dtype=str)
    best = best[~last_words.duplicated().to_numpy()][:k]
    return best, scores[best], counts[best]


def _are_things(domain: Domain, terms: NDArray[np.intp], scores: NDArray) -> NDArray[np.bool_]:
    """No number, scrap or heading, no misprint of a word that stayed, and each thing once."""
    assert domain.aliases
    heads, has_case = pool_of(domain).canonical_ids[terms], capitals_mark_names(domain)
    is_telling = [
        any(
            is_wordlike(word) or (word[0].isalpha() and word[-1].isdigit()) for word in term.split()
        )
        and not (has_case and term.isupper() and len(term) > LONGEST_INITIALS)
        for term in domain.vocabulary.written[terms]
    ]
    # A head past the terms is one reading of a word, and has no score.
    is_new = np.append(scores, np.inf).take(heads, mode="clip") >= LEAST_NOVELTY / 2
    return np.array(is_telling, bool) & is_new & ~pd.Series(heads).duplicated().to_numpy()


def _of_base(ranker: Ranker, term: int) -> Row:
    written = ranker.base.vocabulary.written[term]
    ranking = rank(ranker, ResolvedQuery(ranker.base, written), 1)
    first, confidence = ranking.spellings(0)[0], ranking.confidence[0]
    return {"term": written, "counterpart": first, "confidence": confidence}


def _evidence(domain: Domain, side: str, uses: Occurrences, contexts: NDArray[np.integer]) -> Row:
    vocabulary = domain.vocabulary
    # Page numbers and stray letters tell a reader nothing.
    is_word = np.array([is_wordlike(term) for term in vocabulary.terms[contexts]], bool)
    contexts = contexts[is_word][:SHOWN_CONTEXTS]
    row = {"lost" if side == "base" else "gained": ", ".join(vocabulary.written[contexts])}
    for found in passages_of(domain, uses, k=1, contexts=vocabulary.terms[contexts]).itertuples():
        row |= {f"{side}_id": found.id, f"{side}_passage": found.passage}
    return row
