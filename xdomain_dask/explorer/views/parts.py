"""The parts that several views share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xdomain_dask.explorer import queries
from xdomain_dask.explorer.calls import STUDY, Call, Scope
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Paging, Part
from xdomain_dask.explorer.state import ViewState

SIDE_BY_SIDE_LINES = 15


def ranked_part(
    template: str,
    title: str,
    first_rows: Callable[[int], Call],
    state: ViewState,
    size: int,
    field: str = "page",
    **values: Any,
) -> Part:
    """One page of a ranked list. ``first_rows(k)`` is the call for its first ``k`` rows."""
    paging = Paging(field, getattr(state, field), size, first_rows)
    return Part(template, title, first_rows(paging.offset + size), values, paging=paging)


def grouping(state: ViewState, context: Context) -> str:
    """What a frequency is counted by."""
    return state.per or ("year" if context.capabilities.are_periods else "domain")


def frequency_part(state: ViewState, context: Context) -> Part:
    per, (query, filters) = grouping(state, context), context.uses(state)
    arguments = {"per": per, "domain": context.scope(state.within), **filters}
    return Part(
        "frequency",
        f"How often in {context.label(state.within, state.years, state.where)}",
        STUDY.call("frequency", query, **arguments),
        {"per": per},
        picture=STUDY.call("plot_frequency", query, **arguments),
    )


def lines_part(
    state: ViewState,
    title: str,
    query: str,
    scope: Scope,
    filters: dict[str, Any],
    *,
    window: int = 0,
    size: int = SIDE_BY_SIDE_LINES,
    field: str = "page",
    columns: list[str] | None = None,
) -> Part:
    """One page of a concordance. The state's ``context`` must stand within ``window`` words."""
    if state.context and window:
        query = queries.beside(query, state.context, state.side, window)
        place = {"before": "after", "after": "before"}.get(state.side, "near")
        title += f", {place} {state.context}"

    options = {
        "domain": scope,
        "sort": state.sort or "random",
        "fields": columns or None,
        **filters,
    }
    all_lines = STUDY.call("iter_concordance", query, **options)
    paging = Paging(field, getattr(state, field), size, lambda _: all_lines, has_earlier_rows=False)
    offset = paging.offset or None
    lines = STUDY.call("concordance", query, k=size, offset=offset, offsets=True, **options)
    values = {
        "query": query,
        "columns": columns or [],
        "match_case": bool(filters.get("match_case")),
    }
    return Part("lines", title, lines, values, paging=paging)


def turn_column(context: Context) -> list[str]:
    """Lines say who is speaking, where the text marks that."""
    return ["turn_speaker"] if context.capabilities.has_turns else []
