"""Articles that match a text, or that are like another article."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from xdomain_dask.explorer import domains
from xdomain_dask.explorer.calls import STUDY, articles, bridge
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState

FOUND_ARTICLES = 15


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    base, target = domains.for_pair(state, capabilities)
    parts: dict[str, Part] = {}
    chosen: dict[str, Any] = {"without": list(state.without)} if state.without else {}
    for word, _, query in (each.partition("=") for each in state.add):
        chosen.setdefault("adding", {}).setdefault(word, []).append(query)
    narrowed = replace(state, exclude_self=False).target_filters
    title, like = f"Articles of {target}", None
    if state.like:
        like = results[STUDY.call("article", state.like, domain=base)].value
    text = like["text"] if like else state.text
    if text and base == target:
        own = ViewState(years=state.target_years, where=state.target_where).filters
        found = STUDY.call("search", text, target, FOUND_ARTICLES, **own)
        parts["found"] = Part("articles", title, found)
    elif text:
        given = {"id": state.like} if like else {"text": text}
        across = bridge(base, target)
        found = across.call("similar_documents", **given, k=FOUND_ARTICLES, **chosen, **narrowed)
        parts["found"] = Part("articles", title, found)
        # Struck out ones are listed too, so that they can be ticked again.
        chosen.pop("without", None)
        expansions = across.call("expansions", **given, **chosen)
        parts["expansions"] = Part("expansions", "Searched as", expansions)
    if kept := [pair for each in state.keep if (pair := _domain_and_id(each, capabilities))]:
        parts["kept"] = Part("kept", "Kept", articles(kept))
    return Page("reading", "Reading list", parts, {"base": base, "target": target, "like": like})


def _domain_and_id(kept: str, capabilities: Capabilities) -> list[str] | None:
    """From ``DOMAIN:ID``. Either may hold a colon."""
    domain = max(
        (name for name in capabilities.domains if kept.startswith(f"{name}:")), key=len, default=""
    )
    return [domain, kept[len(domain) + 1 :]] if domain else None
