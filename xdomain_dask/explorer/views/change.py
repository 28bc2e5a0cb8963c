"""One term in two domains."""

from __future__ import annotations

from xdomain_dask.explorer import domains
from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views.parts import lines_part


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    """One term in two domains."""
    base, target = domains.for_pair(state, capabilities, forwards=True)
    using, parts = [base, target], {}
    if not capabilities.why_no_text:
        counts = results[STUDY.call("frequency", state.q, **state.filters)].value
        using = [name for name in using if counts["uses"][counts["group"] == name].any()]
        if using:
            versus = {"versus": base} if len(using) == 2 else {}
            company = STUDY.call("collocates", state.q, using[-1], **versus, k=14, **state.filters)
            parts["collocates"] = Part("collocates", "The company it keeps", company)
    for name, domain in {"base_lines": base, "target_lines": target}.items():
        if capabilities.has_text and domain in using:
            parts[name] = lines_part(state, capabilities, state.q, domain, state.filters)
    values = {"base": base, "target": target, "using": using}
    return Page("change", f"{state.q} from {base} to {target}", parts, values)
