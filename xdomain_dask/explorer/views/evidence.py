"""Why a term is offered as a counterpart."""

from __future__ import annotations

from dataclasses import replace

from xdomain_dask.explorer import domains
from xdomain_dask.explorer.calls import bridge
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views.parts import counting, lines_part


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    base, target = domains.for_question(state, capabilities, results)
    filters = state.filters | replace(state, exclude_self=False).target_filters
    named = [state.answer] if state.answer else []
    explained = bridge(base, target).call("explain", state.q, *named, **filters)
    why = results[explained].value
    table = "contexts" if capabilities.has_text else "anchors"
    contexts = replace(explained.get(table), run=lambda _: getattr(why, table))
    parts = {"contexts": Part(table, "What they share", contexts)}
    if capabilities.has_text:
        in_base = replace(state, near=state.context or state.near).filters
        in_target = ViewState(
            years=state.target_years, where=state.target_where, near=state.context
        ).filters
        parts["base_lines"] = lines_part(state, capabilities, state.q, base, in_base)
        parts["target_lines"] = lines_part(state, capabilities, why.counterpart, target, in_target)
    if (
        capabilities.are_periods
        and not capabilities.why_no_text
        and why.counterpart.casefold() != state.q.casefold()
    ):
        both, picture = counting([state.q, why.counterpart], "year", {})
        parts["frequencies"] = Part("frequencies", "How often, in all articles", both, {}, picture)
    values = {"base": base, "target": target, "why": why}
    return Page("evidence", f"{why.term} and {why.counterpart}", parts, values)
