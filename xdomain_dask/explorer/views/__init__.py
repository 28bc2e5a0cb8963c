"""The views, one module each. A view says which API calls a state stands for."""

from __future__ import annotations

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import article, ask, change, changes, evidence, home, reading, uses


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    if state.article:
        return article.lay_out(state, capabilities, results)
    match state.view:
        case "changes" if state.q:
            return change.lay_out(state, capabilities, results)
        case "changes":
            return changes.lay_out(state, capabilities, results)
        case "reading":
            return reading.lay_out(state, capabilities, results)
        case "" | "lines" | "evidence" if not state.q:
            return home.lay_out(state, capabilities, results)
        case "":
            return ask.lay_out(state, capabilities, results)
        case "evidence":
            return evidence.lay_out(state, capabilities, results)
        case "lines":
            return uses.lay_out(state, capabilities, results)
    raise SettingsError(f"The explorer has no view called {quoted(state.view)}.")
