"""The first screen: what the study holds, and questions drawn from the study itself."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from xdomain_dask.explorer import queries
from xdomain_dask.explorer.calls import Call
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import sides

SHOWN_STARTERS = 6
TRIED_TERMS = 20  # For each pair of domains.


def lay_out(state: ViewState, context: Context) -> Page:
    starters = Call("starters", lambda _: _find_starters(context))
    parts = {"starters": Part("starters", "Questions to start with", starters, is_table=False)}
    return Page("home", "", parts if context.capabilities.can_compare else {})


def _find_starters(context: Context) -> list[dict[str, Any]]:
    """The terms that only one domain uses much, and that have the most convincing counterparts."""
    capabilities = context.capabilities
    pairs = [capabilities.widest_pair, capabilities.widest_pair[::-1]]
    if len(capabilities.domains) > 2:
        middle = capabilities.domains[len(capabilities.domains) // 2]
        pairs[1] = middle, capabilities.farthest_from(middle)
    built = [pair for pair in pairs if pair in capabilities.study.bridges] or pairs[:1]
    table = pd.concat(_candidates(capabilities, *pair) for pair in built)
    table = table.sort_values("confidence", ascending=False, kind="stable")
    for column in ("query", "term"):  # "Rudd" and "Kevin Rudd" are one question.
        table = table[~table[column].map(lambda term: term.casefold().split()[-1]).duplicated()]
    turn = table.groupby("base").cumcount().to_numpy()
    chosen = table.iloc[turn.argsort(kind="stable")].head(SHOWN_STARTERS).to_dict("records")
    return [row | {"state": _shortest_state(row, context)} for row in chosen]


def _candidates(capabilities: Capabilities, base: str, target: str) -> pd.DataFrame:
    bridge = capabilities.study.bridge(base, target)
    changes = (
        bridge.changes(TRIED_TERMS, kind="vanished") if capabilities.has_text else pd.DataFrame()
    )
    terms = (changes if len(changes) else bridge.changes(TRIED_TERMS, kind="changed"))["term"]
    # Numbers and initials make poor first questions.
    terms = [term for term in terms if sum(map(str.isalpha, term)) > 2] or list(terms)
    if not terms:
        return pd.DataFrame(columns=["query", "term", "confidence", "base", "target"])
    counterparts = bridge.counterparts(list(map(queries.plain, terms)), k=1)
    return counterparts.dropna(subset="term").assign(base=base, target=target)


def _shortest_state(row: dict[str, Any], context: Context) -> ViewState:
    """Domains are named only if they must be, so that they do not bind the next question."""
    state, pair = ViewState(q=row["query"]), (row["base"], row["target"])
    is_enough = sides.for_question(state, context) == pair
    return state if is_enough else replace(state, base=pair[0], target=pair[1])
