"""A query's counterparts, beside its frequency and senses."""

from __future__ import annotations

from dataclasses import replace

from xdomain_dask.explorer import domains
from xdomain_dask.explorer.calls import STUDY, bridge
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import uses
from xdomain_dask.explorer.views.parts import frequency_part

COUNTERPARTS = 8
# A bridge that was not built takes seconds on its first question.
MOST_UNBUILT_UNASKED = 4


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    if not capabilities.can_compare:
        return uses.lay_out(state, capabilities, results)
    base, target = domains.for_question(state, capabilities, results)
    filters = state.filters | state.target_filters
    found = bridge(base, target).call("counterparts", state.q, k=COUNTERPARTS, **filters)
    parts = {"counterparts": Part("counterparts", f"Counterparts in {target}", found)}
    if not capabilities.why_no_text:
        parts["frequency"] = frequency_part(state, capabilities)
        # The chosen sense stays among the others, so that the reader can go from one to the next.
        senses = STUDY.call("senses", state.q, base, **replace(state, near="").filters)
        parts["senses"] = Part("senses", f"Senses in {base}", senses)
    across = replace(state, target_years="", target_where=()).target_filters | state.filters
    unbuilt = (
        len(capabilities.domains)
        - 1
        - sum(start == base for start, _ in capabilities.study.bridges)
    )
    if state.everywhere or unbuilt <= MOST_UNBUILT_UNASKED:
        parts["timeline"] = Part(
            "timeline",
            f"In every {capabilities.kind}",
            STUDY.call("timeline", state.q, base, k=3, **across),
            picture=STUDY.call("plot_timeline", state.q, base, k=3, **across),
        )
    values = {"base": base, "target": target, "unbuilt": unbuilt}
    return Page("ask", f"{state.q} in {target}", parts, values)
