"""The views, one module each. A view says which API calls a state stands for."""

from __future__ import annotations

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import (
    article,
    ask,
    change,
    changes,
    evidence,
    home,
    keywords,
    notes,
    reading,
    subcorpora,
    uses,
)


def lay_out(state: ViewState, context: Context) -> Page:
    match state.view:
        case _ if state.article:
            view = article.lay_out
        case "" | "evidence" if not state.q:
            view = home.lay_out
        case "" if context.capabilities.can_compare:
            view = ask.lay_out
        case "" | "lines":
            view = uses.lay_out
        case "evidence":
            view = evidence.lay_out
        case "keywords":
            view = keywords.lay_out
        case "changes":
            view = change.lay_out if state.q else changes.lay_out
        case "reading":
            view = reading.lay_out
        case "subcorpora":
            view = subcorpora.lay_out
        case "notes":
            view = notes.lay_out
        case _:
            raise SettingsError(f"The explorer has no view called {quoted(state.view)}.")
    return view(state, context)
