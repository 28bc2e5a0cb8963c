"""The parts that several views share."""

from __future__ import annotations

from typing import Any

from xdomain_dask.explorer.calls import STUDY, Call
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Part
from xdomain_dask.explorer.state import ViewState

FEW_LINES, MOST_LINES = 15, 1000


def frequency_part(state: ViewState, capabilities: Capabilities) -> Part:
    per = grouping(state, capabilities)
    table, picture = counting(state.q, per, state.filters)
    return Part("frequency", "How often", table, {"per": per}, picture)


def counting(queries: str | list[str], per: str, filters: dict[str, Any]) -> list[Call]:
    return [STUDY.call(how, queries, per=per, **filters) for how in ("frequency", "plot_frequency")]


def grouping(state: ViewState, capabilities: Capabilities) -> str:
    return state.per or ("year" if capabilities.are_periods else "domain")


def lines_part(
    state: ViewState,
    capabilities: Capabilities,
    query: str,
    domain: str | None,
    filters: dict[str, Any],
    shown: int = FEW_LINES,
) -> Part:
    k = min(state.lines or shown, MOST_LINES)
    title = f"{query} in {domain}" if domain else f"{query} in {state.group or 'the articles'}"
    title += f", near {filters['near']}" if "near" in filters else ""
    values = {"query": query, "k": k, "more": min(3 * k, MOST_LINES), "domain": domain}
    call = STUDY.call(
        "concordance", query, *filter(None, [domain]), k=k, sort=state.sort or "random", **filters
    )
    return Part("lines", title, call, values)
