"""A query's frequency and its concordance."""

from __future__ import annotations

from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views.parts import frequency_part, grouping, lines_part

MANY_LINES = 40


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    """A query's lines, in all the study or in the bar of its frequency that was clicked."""
    per, filters, domain = grouping(state, capabilities), state.filters, None
    if state.group and per == "domain":
        domain = state.group
    elif state.group and per == "year":
        filters["years"] = state.group
    elif state.group:
        others = [each for each in state.where if each.partition("=")[0] != per]
        filters["where"] = [*others, f"{per}={state.group}"]
    lines = lines_part(state, capabilities, state.q, domain, filters, MANY_LINES)
    parts = {"frequency": frequency_part(state, capabilities), "lines": lines}
    return Page("uses", f"Uses of {state.q}", parts)
