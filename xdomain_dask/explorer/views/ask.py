"""A query's counterparts, beside its frequency and its senses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from xdomain_dask.errors import XDomainWarning
from xdomain_dask.explorer.calls import STUDY, Call
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.state import TARGET_FILTERS, ViewState
from xdomain_dask.explorer.views import sides
from xdomain_dask.explorer.views.parts import frequency_part, ranked_part

COUNTERPARTS_A_PAGE = 8
MOST_UNBUILT_UNASKED = 4  # A bridge that was not built takes seconds on its first question.


def with_question_parsed(
    state: ViewState, context: Context
) -> tuple[ViewState, list[XDomainWarning]]:
    """A whole question such as "Obama in 1990" as a state, and what the parser says of it."""
    if not state.q or not context.capabilities.can_compare:
        return state, []
    text, filters = context.uses(state.dropping("sense"))
    base = state.base if state.base in context.capabilities.domains else None
    question, warnings = context.results[STUDY.call("parse_question", text, base=base, **filters)]
    if question.target is None:
        return state, []
    years = question.target_years or state.target_years
    if not context.capabilities.has_text or _covers(years, question.target, context):
        years = ""
    query = _as_typed(question.query, state.q, context)
    return replace(state, q=query, target=question.target, target_years=years), warnings


def _covers(years: str, domain: str, context: Context) -> bool:
    """Whether these years keep all of a domain, and so are no filter."""
    if not years or not context.years_searched(domain, years):
        return False
    whole, part = context.subcorpus(domain), context.subcorpus(domain, years=years)
    return context.value(part).articles == context.value(whole).articles


def _as_typed(query: str, question: str, context: Context) -> str:
    """The query's own words in the question, so that its quotes and its word lists' names stay."""
    words = question.split()
    openings = range(4)  # Such as "who was the".
    runs = (" ".join(words[first:last]) for first in openings for last in range(len(words)))
    return next((r for r in runs if context.expand(r).strip('()"') == query.strip('()"')), query)


def lay_out(state: ViewState, context: Context) -> Page:
    capabilities, (query, filters) = context.capabilities, context.uses(state)
    pair = sides.for_question(state, context)
    base = pair.base
    values = pair.values(state, context) | question(state, context, pair)
    title = f"Counterparts in {values['target_label']}"
    parts = {
        "counterparts": ranked_part(
            "counterparts",
            title,
            lambda k: counterparts(state, context, pair, k),
            state,
            COUNTERPARTS_A_PAGE,
        )
    }
    if capabilities.has_text:
        parts["frequency"] = frequency_part(state, context)
        # The chosen sense stays among the others, so that the reader can go from one to the next.
        whole_query, other_filters = context.uses(state.dropping("sense"))
        senses = STUDY.call("senses", whole_query, context.scope(base), **other_filters)
        parts["senses"] = Part("senses", f"Senses in {values['base_label']}", senses)
    unbuilt = capabilities.count_waiting(base)
    if base in capabilities.domains and (state.everywhere or unbuilt <= MOST_UNBUILT_UNASKED):
        arguments = {"k": 3, **filters, **state.arguments("exclude_self")}
        parts["timeline"] = Part(
            "timeline",
            f"In every {capabilities.kind}",
            STUDY.call("timeline", query, base, **arguments),
            picture=STUDY.call("plot_timeline", query, base, **arguments),
        )
    other_periods = sides.domains_with(state.target_years, context) * capabilities.are_periods
    values["other_periods"] = [name for name in other_periods if name not in pair]
    values["unbuilt"] = unbuilt
    return Page("ask", f"{state.q} in {values['target_label']}", parts, values)


def counterparts(state: ViewState, context: Context, pair: sides.Sides, k: int) -> Call:
    query, filters = context.uses(state)
    filters |= state.arguments(*TARGET_FILTERS)
    return pair.bridge(context).call("counterparts", query, k=k, **filters)


def question(state: ViewState, context: Context, pair: sides.Sides) -> dict[str, Any]:
    """What a view needs in order to show and to change the marks of its counterparts."""
    query, filters = context.uses(state)
    asked = (*pair, query, filters | state.arguments("target_years", "target_where"))
    return {
        "question": asked,
        "counterparts": counterparts(state, context, pair, COUNTERPARTS_A_PAGE * (state.page + 1)),
        "marks": {mark.term: mark.right for mark in context.notes.marks if mark.question == asked},
    }
