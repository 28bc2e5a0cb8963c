"""The words that changed their meaning, appeared or vanished across a bridge, as a table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from xdomain_dask.change.novel_terms import find_novel_terms
from xdomain_dask.change.repeats import distinct
from xdomain_dask.change.scores import Change, ChangeScorer, stored_signals, weigh_stored
from xdomain_dask.change.sides import Side
from xdomain_dask.change.uses import Uses
from xdomain_dask.corpus.candidate_pool import TRUSTED_USES
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.display.exports import with_total
from xdomain_dask.errors import (
    NotBuiltError,
    SettingsError,
    UnknownNameError,
    XDomainError,
    counted,
    quoted,
)
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.study.subcorpus import Subcorpus, narrow_both
from xdomain_dask.study.terms.counterparts import Request
from xdomain_dask.study.usage.collocates import contrast_words
from xdomain_dask.study.usage.passages import passages_of
from xdomain_dask.text.filters import Filters
from xdomain_dask.text.grammar import literal
from xdomain_dask.text.tokens import fold

CHANGE_KINDS = ("changed", "appeared", "vanished")
SIDES = ("base", "target")
CHANGE_COLUMNS = ["kind", "rank", "term", "score", "base_count", "target_count", "counterpart"]
EVIDENCE = ["lost", "gained", "base_id", "base_passage", "target_id", "target_passage", "note"]
# The words that a row has lost and gained are so many, and are chosen around so many of its uses.
CONTEXTS_SHOWN, USES_FOR_CONTEXTS = 5, 2000

Row = dict[str, Any]


class BridgeChanges:
    """The changes between two subcorpora. Each list is found once, whatever ``k`` is asked for.

    Without ``parts``, they are the pair's two domains. ``answer`` gives a query's counterparts
    as the bridge does, and ``request`` has the filters that the parts add to the bridge's own.
    """

    def __init__(
        self,
        pair: DomainPair,
        parts: Sequence[Subcorpus] | None,
        answer: Callable[[str, Request], pd.DataFrame],
        request: Request | None = None,
    ) -> None:
        self._pair, self._answer, self._request = pair, answer, request or Request(k=1)
        self._parts = parts or (_whole_domains(pair) if pair.base.has_text else [])
        self._sides = [Side(part.selections) for part in self._parts]
        self._list = cache(self._find_list)

    def narrowed(self, filters: Filters) -> BridgeChanges:
        """The changes between what the filters on articles and turns leave of the two sides."""
        if not filters.of_text:
            return self
        sides = self._parts or _whole_domains(self._pair)
        parts = narrow_both(sides[0], sides[1], filters.of_text)
        base, target = (replace(filters.of_text, years=p.required().filters.years) for p in parts)
        request = replace(self._request, filters=base, target=target)
        return BridgeChanges(self._pair, parts, self._answer, request)

    def table(
        self, k: int, kind: str | None, terms: Sequence[str] | None, names: bool, filters: Filters
    ) -> pd.DataFrame:
        """The ``filters`` are those that choose among the uses of each of the ``terms``."""
        rows, total = [], 0
        for listed_kind in self._choose_kinds(kind, terms is not None, filters):
            if terms is None:
                listed = self._list(listed_kind, bool(names))
                of_kind = [self._listed_row(listed_kind, *entry) for entry in listed[:k]]
                total += len(listed)
            else:
                of_kind = [self._given_row(term, filters) for term in dict.fromkeys(terms)]
                of_kind.sort(key=lambda row: -np.nan_to_num(row.get("score", np.nan), nan=-np.inf))
                total += len(of_kind)
            rows += [row | {"kind": listed_kind, "rank": n} for n, row in enumerate(of_kind, 1)]
        table = pd.DataFrame(
            rows, columns=[*CHANGE_COLUMNS, "confidence", "times_noise", *EVIDENCE]
        )
        table[EVIDENCE] = table[EVIDENCE].astype(object).where(table[EVIDENCE].notna(), "")
        return with_total(table, total)

    @cached_property
    def _scorer(self) -> ChangeScorer:
        return ChangeScorer(self._pair, self._sides)

    @cached_property
    def _stored_scores(self) -> pd.Series:
        """All that imported vectors can tell."""
        return weigh_stored(stored_signals(self._pair))

    def _choose_kinds(self, kind: str | None, has_terms: bool, filters: Filters) -> Sequence[str]:
        if kind not in (None, *CHANGE_KINDS):
            raise SettingsError(
                f"There is no kind {quoted(kind)}. Choose {', '.join(CHANGE_KINDS)}."
            )
        if kind in CHANGE_KINDS[1:] and has_terms:
            raise SettingsError(
                f"Given terms are scored for a change of meaning, so leave out the kind {kind}. "
                "`frequency` shows when they were used."
            )
        if filters and not has_terms:
            raise SettingsError(
                "near and match_case choose among the uses of a query, so give terms as well. To "
                "compare only the articles on one subject, use containing."
            )
        if kind in CHANGE_KINDS[1:] and not self._parts:
            raise NotBuiltError(
                f"Telling which terms {kind} needs their counts, which a study of imported vectors "
                "does not have. Build it from the articles."
            )
        return (
            [kind] if kind else CHANGE_KINDS if self._parts and not has_terms else CHANGE_KINDS[:1]
        )

    def _find_list(self, kind: str, names: bool) -> list[tuple[str, str, Change]]:
        """All the terms of one kind in order: each one's spelling, as written, and its change."""
        if not self._parts:
            scores = self._stored_scores.sort_values(ascending=False, kind="stable")
            return [(term, term, Change(score)) for term, score in scores.items()]
        if kind == "changed":
            terms = self._scorer.most_changed(names=names)
            return list(zip(terms.index, terms["written"], terms["change"], strict=True))
        terms = find_novel_terms(*self._sides[:: -1 if kind == "appeared" else 1])
        return list(zip(terms.index, terms["written"], map(Change, terms["score"]), strict=True))

    def _listed_row(self, kind: str, spelling: str, written: str, change: Change) -> Row:
        row: Row = {"term": written, "score": change.score}
        query = literal(written) if self._parts else written
        if kind != "appeared":
            row |= self._counterpart(query, Filters())
        if not self._parts:
            return row
        if self._pair.base.has_tokenizer:
            row |= _counts([Uses.of_query(p.selections, query, Filters()) for p in self._parts])
        else:
            row |= _counts([Uses.of_spelling(p.selections, spelling) for p in self._parts])
        if kind == "changed":
            uses = [Uses.of_spelling(side.selections, spelling) for side in self._sides]
            return row | self._evidence_of_change(change, uses)
        side = int(kind == "appeared")
        sample = Uses.of_spelling(self._sides[side].selections, spelling).sample(USES_FOR_CONTEXTS)
        return row | self._evidence(side, sample, contrast_words(*sample.by_domain[0]))

    def _given_row(self, query: str, filters: Filters) -> Row:
        """A query that cannot be scored keeps its row, and the note gives the cause."""
        base, row = self._pair.base, Row(term=query)
        try:
            if not self._parts:
                base_id, _ = base.id_of(query), self._pair.target.id_of(query)
                row["score"] = self._stored_scores.get(base.vocabulary.terms[base_id], np.nan)
                return row | self._counterpart(query, filters)
            counted_uses = [Uses.of_query(p.selections, query, filters) for p in self._parts]
        except XDomainError as error:
            return row | {"note": str(error)}
        uses = [
            side.keep(all_uses) for side, all_uses in zip(self._sides, counted_uses, strict=True)
        ]
        term = None if filters else base.find(query)
        change = self._scorer.score(None if term is None else base.vocabulary.terms[term], uses)
        row |= {"score": change.score} | _counts(counted_uses)
        row |= self._evidence_of_change(change, uses)
        rarer = int(len(uses[1]) < len(uses[0]))
        part, fewest = self._parts[rarer], len(uses[rarer])
        if not len(counted_uses[rarer]):
            row["note"] = part.why_no_uses(query, filters).message
        elif fewest < TRUSTED_USES:
            outside = " outside repeated lines" * (fewest < len(counted_uses[rarer]))
            row["note"] = f"Only {counted(fewest, 'use')} in {part}{outside}."
        elif not change.is_clear:
            row["note"] = "Its uses moved so little that it may be chance."
        return row | (self._counterpart(query, filters) if len(counted_uses[0]) else {})

    def _counterpart(self, query: str, filters: Filters) -> Row:
        request = replace(self._request, filters=self._request.filters & filters)
        # Words that only an untrained domain of the base uses have no counterpart.
        with suppress(UnknownNameError):
            first = self._answer(query, request).iloc[0]
            return {"counterpart": first["term"], "confidence": first["confidence"]}
        return {}

    def _evidence_of_change(self, change: Change, uses: Sequence[Uses]) -> Row:
        if not change.distinctive:
            return {}
        row: Row = {"times_noise": change.times_noise}
        samples = [of_side.sample(USES_FOR_CONTEXTS).by_domain[0] for of_side in uses]
        for side, distinctive in enumerate(change.distinctive):
            contexts = contrast_words(*samples[side], *samples[1 - side])
            row |= self._evidence(side, distinctive, contexts)
        return row

    def _evidence(self, side: int, uses: Uses, contexts: list[str]) -> Row:
        # Page numbers, stray letters and halves of names tell a reader nothing.
        whole_terms = self._sides[side].terms.index
        written = {fold(word): word for word in contexts if fold(word) in whole_terms}
        words = distinct(written)[:CONTEXTS_SHOWN]
        row = {("lost", "gained")[side]: ", ".join(written[word] for word in words)}
        for passage in passages_of(*uses.by_domain[0], k=1, contexts=words).itertuples():
            row |= {f"{SIDES[side]}_id": passage.id, f"{SIDES[side]}_passage": passage.passage}
        return row


def _whole_domains(pair: DomainPair) -> list[Subcorpus]:
    return [Subcorpus([Selection.whole(domain)]) for domain in (pair.base, pair.target)]


def _counts(uses: Sequence[Uses]) -> Row:
    return {"base_count": len(uses[0]), "target_count": len(uses[1])}
