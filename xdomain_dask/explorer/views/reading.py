"""Articles that match a text, or that are like another article."""

from __future__ import annotations

from typing import Any

from xdomain_dask.errors import NotBuiltError
from xdomain_dask.explorer.calls import STUDY, Call
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import sides
from xdomain_dask.explorer.views.parts import ranked_part

ARTICLES_A_PAGE = 15
EVERYWHERE = "*"  # As the target: the whole study, searched in the words as they were typed.


def lay_out(state: ViewState, context: Context) -> Page:
    if not context.capabilities.has_text:
        raise NotBuiltError(context.capabilities.why_no_text)
    if state.target == EVERYWHERE or not context.capabilities.can_compare:
        target = state.target.removeprefix(EVERYWHERE)
        pair, is_bridged = sides.Sides(state.base, target), False
    else:
        pair = sides.for_pair(state, context)
        is_bridged = pair.base != pair.target
    values = pair.values(state, context)
    values["like"] = state.like and context.value(STUDY.call("article", state.like))
    subject = {"id": state.like} if state.like else {"text": context.expand(state.text)}
    parts: dict[str, Part] = {}
    title = f"Articles of {values['target_label']}"
    if (state.like or state.text) and is_bridged:
        parts = _across(state, pair.bridge(context), subject, title)
    elif state.like or state.text:
        options = {**subject, "domain": context.scope(pair.target), **state.target_articles}
        parts["articles"] = ranked_part(
            "articles",
            title,
            lambda k: STUDY.call("search", **options, k=k),
            state,
            ARTICLES_A_PAGE,
        )
    return Page("reading", "Reading list", parts, values | {"is_bridged": is_bridged})


def _across(state: ViewState, bridge: Call, subject: dict[str, Any], title: str) -> dict[str, Part]:
    """The search and the list of what it looks for take the same arguments."""
    options = subject | state.arguments("target_years", "target_where")
    for word, _, query in (addition.partition("=") for addition in state.add):
        options.setdefault("adding", {}).setdefault(word, []).append(query)
    searched = options | state.arguments("without")
    return {
        "articles": ranked_part(
            "articles",
            title,
            lambda k: bridge.call("similar_documents", **searched, k=k),
            state,
            ARTICLES_A_PAGE,
        ),
        # The page also lists the unticked expansions, so that they can be ticked again.
        "expansions": Part(
            "expansions",
            "Searched as",
            bridge.call("expansions", **options),
            saved=bridge.call("expansions", **searched),
        ),
    }
