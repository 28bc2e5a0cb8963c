"""The keywords of a domain or subcorpus against another, and its word list."""

from __future__ import annotations

from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views.parts import ranked_part

TERMS_A_PAGE = 25


def lay_out(state: ViewState, context: Context) -> Page:
    focus, reference, n = context.scope(state.within), context.scope(state.versus), state.n or 1
    label, parts = context.label(state.within), {}
    if focus:
        parts["keywords"] = ranked_part(
            "keywords",
            f"Keywords of {label} against {state.versus or 'the rest'}",
            lambda k: STUDY.call("keywords", focus, *filter(None, [reference]), k=k, n=n),
            state,
            TERMS_A_PAGE,
        )
    parts["wordlist"] = ranked_part(
        "wordlist",
        f"Commonest in {label}",
        lambda k: STUDY.call("wordlist", domain=focus, k=k, n=n),
        state,
        TERMS_A_PAGE,
        "second_page",
    )
    return Page("keywords", f"The words of {label}", parts, {"repeating_parts": ["wordlist"]})
