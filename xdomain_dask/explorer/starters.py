"""Questions for the first screen, drawn from the study itself."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from xdomain_dask.explorer import domains
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState

SHOWN, TRIED = 6, 20


def find_starters(capabilities: Capabilities, results: ResultCache) -> list[dict[str, Any]]:
    """Terms that are peculiar to one domain, and have the most convincing counterparts."""
    pairs = [capabilities.widest_pair, capabilities.widest_pair[::-1]]
    if len(capabilities.domains) > 2:
        pairs[1] = (
            (middle := capabilities.domains[len(capabilities.domains) // 2]),
            capabilities.farthest_from(middle),
        )
    built = [pair for pair in pairs if pair in capabilities.study.bridges] or pairs[:1]
    found = pd.concat(_candidates(capabilities, *pair) for pair in built)
    found = found.sort_values("confidence", ascending=False, kind="stable")
    for column in ("query", "term"):  # "Rudd" and "Kevin Rudd" are one question.
        found = found[~found[column].map(lambda term: term.casefold().split()[-1]).duplicated()]
    turn = found.groupby("base").cumcount().to_numpy()
    chosen = found.iloc[turn.argsort(kind="stable")].head(SHOWN).to_dict("records")
    return [row | {"address": _plainest(row, capabilities, results)} for row in chosen]


def _candidates(capabilities: Capabilities, base: str, target: str) -> pd.DataFrame:
    bridge = capabilities.study.bridge(base, target)
    peculiar = bridge.changes(TRIED, kind="vanished") if capabilities.has_text else pd.DataFrame()
    terms = (peculiar if len(peculiar) else bridge.changes(TRIED, kind="changed"))["term"].tolist()
    # Numbers and initials make poor first questions.
    terms = [term for term in terms if sum(map(str.isalpha, term)) > 2] or terms
    if not terms:
        return pd.DataFrame(columns=["query", "term", "confidence", "base", "target"])
    return bridge.counterparts(terms, k=1).dropna(subset="term").assign(base=base, target=target)


def _plainest(row: dict[str, Any], capabilities: Capabilities, results: ResultCache) -> ViewState:
    """Domains are named only if they must be, so that they do not bind the next question."""
    plain, pair = ViewState(q=row["query"]), (row["base"], row["target"])
    is_enough = domains.for_question(plain, capabilities, results) == pair
    return plain if is_enough else replace(plain, base=pair[0], target=pair[1])
