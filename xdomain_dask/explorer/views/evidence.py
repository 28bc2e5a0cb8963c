"""Why a term is offered as a counterpart: its signals, the shared contexts, and the lines."""

from __future__ import annotations

from typing import Any

from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.state import TARGET_FILTERS, ViewState
from xdomain_dask.explorer.views import ask, sides
from xdomain_dask.explorer.views.parts import lines_part, turn_column


def lay_out(state: ViewState, context: Context) -> Page:
    capabilities, (query, filters) = context.capabilities, context.uses(state)
    pair = sides.for_question(state, context)
    values = pair.values(state, context)
    values |= ask.question(state.first_page, context, pair)
    explain = pair.bridge(context).call(
        "explain",
        query,
        *filter(None, [state.answer]),
        **filters,
        **state.arguments(*TARGET_FILTERS),
    )
    why = values["why"] = context.value(explain)
    shared = "contexts" if capabilities.has_text else "anchors"
    parts = {
        "contexts": Part(shared, "What they share", explain.get(shared)),
        "signals": Part("signals", "What makes the score", explain.get("signals")),
    }
    title = f"{why.term} and {why.counterpart}"
    if not capabilities.has_text:
        return Page("evidence", title, parts, values)

    # The explanation's own queries cover every variant that the answer's row counts.
    options = {"window": why.context_window, "columns": turn_column(context)}
    parts["base_lines"] = lines_part(
        state,
        f"{why.term} in {values['base_label']}",
        why.base_query,
        context.scope(pair.base),
        filters | {"match_case": why.base_match_case or None},
        **options,
    )
    parts["target_lines"] = lines_part(
        state,
        f"{why.counterpart} in {values['target_label']}",
        why.target_query,
        context.scope(pair.target),
        state.target_articles | {"match_case": why.target_match_case or None},
        field="second_page",
        **options,
    )
    if capabilities.are_periods and why.base_query.casefold() != why.target_query.casefold():
        parts["frequencies"] = _frequencies(why)
    return Page("evidence", title, parts, values)


def _frequencies(why: Any) -> Part:
    """One chart has one rule for capitals. If either side needs them, both get them."""
    match_case = why.base_match_case or why.target_match_case
    is_same_word = why.term.casefold() == why.base_query.casefold()
    both = [why.term if is_same_word else why.base_query, why.target_query]
    options = {"per": "year", "match_case": match_case or None}
    return Part(
        "frequencies",
        "How often in the whole study" + ", with these capitals" * match_case,
        STUDY.call("frequency", both, **options),
        {"counted_queries": both},
        picture=STUDY.call("plot_frequency", both, **options),
    )
