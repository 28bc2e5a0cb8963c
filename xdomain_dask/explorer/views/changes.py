"""The terms that changed, appeared or vanished between two domains."""

from __future__ import annotations

from xdomain_dask.explorer import domains
from xdomain_dask.explorer.calls import bridge
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState

CHANGES = 15
CHANGE_TITLES = {"changed": "Used differently", "appeared": "Appeared", "vanished": "Vanished"}


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    base, target = domains.for_pair(state, capabilities, forwards=True)
    titles = CHANGE_TITLES
    if not capabilities.are_periods:
        titles = titles | {"appeared": f"Peculiar to {target}", "vanished": f"Peculiar to {base}"}
    parts = {
        kind: Part("changes", title, bridge(base, target).call("changes", CHANGES, kind=kind))
        for kind, title in titles.items()
    }
    return Page("changes", f"From {base} to {target}", parts, {"base": base, "target": target})
