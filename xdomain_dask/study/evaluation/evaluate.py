"""Scoring a study's answers against a gold set."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from xdomain_dask.errors import InputError, NotBuiltError, UnknownNameError, warn
from xdomain_dask.methods.scores import bootstrap_interval, paired_p_value, rank_of_answer
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.study.evaluation.gold import Question
from xdomain_dask.study.terms.counterparts import CANNOT_ASK, Request, answer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# A right answer further down than this counts as none.
SCORED_ANSWERS = 100
CUTOFFS = (1, 5, 10, 20, 50)


@dataclass(frozen=True)
class Evaluation:
    """How well each method answered.

    Attributes
    ----------
    rows
        One row for each method and question: method, base, target, query, answers, same_word,
        known, rank (missing if no answer is in the first 100), first and its confidence; the
        gold set's filters; and a note that says why a question could not be asked.
    """

    rows: pd.DataFrame

    @cached_property
    def summary(self) -> pd.DataFrame:
        """For each method, over all questions and over the same-word and changed-word ones apart.

        A question that the study cannot ask scores 0, and ``coverage`` is the share that it can.
        ``mrr_low`` and ``mrr_high`` bound a 95% bootstrap interval. With several methods,
        ``difference`` and ``p_value`` compare each with the first, by a paired randomisation test.
        """
        rows = self.rows.assign(score=(1 / self.rows["rank"].astype(float)).fillna(0.0))
        subsets = {"all": rows}
        if rows["same_word"].nunique() > 1:
            subsets |= {"same word": rows[rows["same_word"]], "changed": rows[~rows["same_word"]]}
        lines = []
        for subset, chosen in subsets.items():
            methods = dict(list(chosen.groupby("method", sort=False)))
            first = next(iter(methods.values()))["score"].to_numpy()
            for method, own in methods.items():
                line = {"method": method, "subset": subset, **_figures(own)}
                if len(methods) > 1:
                    scores = own["score"].to_numpy()
                    line["difference"] = scores.mean() - first.mean()
                    line["p_value"] = paired_p_value(scores, first)
                lines.append(line)
        return pd.DataFrame(lines)

    def plot(self) -> Figure:
        """A picture of each method's mean reciprocal rank, with its interval."""
        from xdomain_dask.display.plots.scores import draw_methods

        return draw_methods(self.summary)

    def _repr_html_(self) -> str:
        from xdomain_dask.display.html import render

        return render("evaluation", summary=self.summary, cutoffs=CUTOFFS)

    def __repr__(self) -> str:
        return self.summary.round(3).to_string(index=False)


def evaluate(
    pair_of: Callable[[str, str], DomainPair],
    questions: Sequence[Question],
    methods: Sequence[str],
    arguments: dict[str, Any],
) -> Evaluation:
    """``arguments`` hold for every question whose row does not give its own."""
    rows, pair = [], None
    no_bridge: Counter[str] = Counter()
    for question in questions:
        pair, note = None, ""
        try:
            pair = pair_of(question.base, question.target)
        except (UnknownNameError, NotBuiltError) as error:
            no_bridge[note := str(error)] += 1
        for method in methods:
            request = Request.of(SCORED_ANSWERS, method, **arguments | dict(question.filters))
            row: dict[str, Any] = {
                "method": method,
                "base": question.base,
                "target": question.target,
                "query": question.query,
                "answers": "|".join(question.answers),
                "same_word": question.query.casefold() in map(str.casefold, question.answers),
                "known": False,
                "rank": None,
                "first": None,
                "confidence": np.nan,
                "note": note,
            }
            rows.append(
                row | dict(question.filters) | (_ask(pair, question, request) if pair else {})
            )
    if no_bridge:
        summary = f"{no_bridge.total():,} of the {len(questions):,} questions have no bridge here"
        if no_bridge.total() == len(questions):
            raise InputError(f"{summary}. {next(iter(no_bridge))}")
        warn(f"{summary}, and score 0. {next(iter(no_bridge))}", stacklevel=3)
    if pair:
        pair.warn_of_missing_signals()
    return Evaluation(pd.DataFrame(rows).astype({"rank": "Int64"}))


def _ask(pair: DomainPair, question: Question, request: Request) -> dict[str, Any]:
    pair.require(request.method)
    try:
        found = answer(pair, request.ask(pair.base, question.query), request)
    except NotBuiltError:
        raise  # The study's lack, and no fault of this question.
    except CANNOT_ASK as error:
        return {"note": str(error)}
    rank, first = _rank(found, question.answers), found.iloc[0]
    return {"known": True, "rank": rank, "first": first["term"], "confidence": first["confidence"]}


def _rank(found: pd.DataFrame, answers: Sequence[str]) -> int | None:
    """A row is right under any of its spellings."""
    variants = found.get("variants", [""] * len(found))
    for rank, (term, others) in enumerate(zip(found["term"], variants, strict=True), start=1):
        if rank_of_answer([term, *others.split(", ")], answers):
            return rank
    return None


def _figures(rows: pd.DataFrame) -> dict[str, Any]:
    scores = rows["score"].to_numpy()
    low, high = bootstrap_interval(scores)
    return {
        "queries": len(rows),
        "coverage": rows["known"].mean(),
        "mrr": scores.mean(),
        "mrr_low": low,
        "mrr_high": high,
        **{f"p@{k}": np.mean(scores >= 1 / k) for k in CUTOFFS},
    }
