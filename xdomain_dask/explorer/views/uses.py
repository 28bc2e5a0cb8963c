"""A query's frequency, its collocates and its concordance, in the study or in a part of it."""

from __future__ import annotations

from typing import Any

from xdomain_dask.errors import NotBuiltError
from xdomain_dask.explorer.calls import STUDY, Scope
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views.parts import (
    frequency_part,
    grouping,
    lines_part,
    ranked_part,
    turn_column,
)

LINES_A_PAGE = 40
COLLOCATES_A_PAGE = 20
MEASURES = {"logdice": "logDice", "pmi": "PMI", "g2": "G²", "t": "t-score"}
# Each choice's label, and how many words it takes in before and after the query.
WINDOWS = {
    "5": ("within 5 words", (5, 5)),
    "2": ("within 2 words", (2, 2)),
    "15": ("within 15 words", (15, 15)),
    "before": ("the word before", (1, 0)),
    "after": ("the word after", (0, 1)),
}


def lay_out(state: ViewState, context: Context) -> Page:
    if not context.capabilities.has_text:
        raise NotBuiltError(context.capabilities.why_no_text)
    label = context.label(state.within, state.years, state.where)
    if not state.q:
        return Page("uses", "Uses", values={"label": label})
    query, filters = context.uses(state)
    window = WINDOWS.get(state.window, WINDOWS["5"])[1]
    scope, scope_label = _chosen_bar(state, context) or (context.scope(state.within), label)
    columns = list(dict.fromkeys(filter(None, [state.column, *turn_column(context)])))
    options: dict[str, Any] = {"window": max(window), "size": LINES_A_PAGE, "columns": columns}
    lines = lines_part(state, f"{state.q} in {scope_label}", query, scope, filters, **options)
    parts = {
        "frequency": frequency_part(state, context),
        "lines": lines,
        "collocates": _collocates(state, context, scope, scope_label, window),
    }
    # The note on other speakers' turns stands above the lines, and these parts would repeat it.
    values = {"label": label, "repeating_parts": ["frequency", "collocates"]}
    return Page("uses", f"Uses of {state.q}", parts, values)


def _chosen_bar(state: ViewState, context: Context) -> tuple[Scope, str] | None:
    """The articles of the bar that was clicked. The filters still hold within them."""
    per, group = grouping(state, context), state.group
    if not group:
        return None
    within = f"{state.within}, " if state.within else ""
    if per == "domain":
        saved = context.notes.subcorpora.get(state.within)
        scope = STUDY.call("select", **saved | {"domain": group}) if saved else group
        return scope, (within if saved else "") + context.label(group, state.years, state.where)
    if per in ("year", "decade"):
        bar = context.subcorpus(state.within, years=group)
        searched = bar.call("select", years=state.years) if state.years else bar
        return bar, context.label(
            within + (context.value(searched).years or group), "", state.where
        )
    if per in ("month", "day"):
        return context.subcorpus(state.within, where={"date": f"{group}*"}), context.label(
            within + group, "", state.where
        )
    label = context.label(state.within, state.years, [*state.where, f"{per}={group}"])
    return context.subcorpus(state.within, where={per: group}), label


def _collocates(
    state: ViewState, context: Context, scope: Scope, label: str, window: tuple[int, int]
) -> Part:
    query, filters = context.uses(state)
    options = {"window": window, "measure": state.measure or "logdice", **filters}
    options |= {"domain": scope, "versus": context.scope(state.versus)}
    return ranked_part(
        "collocates",
        f"Collocates in {label}" + (f" and in {state.versus}" if state.versus else ""),
        lambda k: STUDY.call("collocates", query, k=k, **options),
        state,
        COLLOCATES_A_PAGE // (2 if state.versus else 1),
        "second_page",
        measures=MEASURES,
        windows={name: label for name, (label, _) in WINDOWS.items()},
        scope_label=label,
    )
