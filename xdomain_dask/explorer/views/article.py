"""One article, with a query's uses marked."""

from __future__ import annotations

from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState


def lay_out(state: ViewState, capabilities: Capabilities, results: ResultCache) -> Page:
    given = {
        "domain": state.domain,
        "query": state.mark,
        "match_case": state.match_case and state.mark == state.q,
    }
    call = STUDY.call("article", state.article, **{name: v for name, v in given.items() if v})
    article = results[call].value
    return Page("article", article["title"] or article["id"], {}, {"result": article, "call": call})
