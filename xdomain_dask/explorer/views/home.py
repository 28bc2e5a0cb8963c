"""The first screen: what the study holds, and questions to start with."""

from __future__ import annotations

from xdomain_dask.explorer.calls import Call
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.starters import find_starters
from xdomain_dask.explorer.state import ViewState


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    starters = Call("starters", lambda _: find_starters(capabilities, results))
    parts = {"starters": Part("starters", "Questions to start with", starters, is_table=False)}
    return Page("home", "", parts if capabilities.can_compare else {})
