"""The terms that changed, appeared or vanished between two domains or subcorpora."""

from __future__ import annotations

from functools import partial

from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import sides
from xdomain_dask.explorer.views.parts import ranked_part

CHANGES_A_PAGE = 15


def lay_out(state: ViewState, context: Context) -> Page:
    base, target = pair = sides.for_pair(state, context, forwards=True)
    are_periods = context.capabilities.are_periods and not {*pair} & {*context.notes.subcorpora}
    titles = {
        "changed": f"Used differently in {base} and {target}",
        "appeared": f"Appeared in {target}" if are_periods else f"Typical of {target}",
        "vanished": f"Vanished from {base}" if are_periods else f"Typical of {base}",
    }
    if are_periods and base > target:  # Nothing appears or vanishes backwards in time.
        titles |= {"appeared": f"Typical of {target}", "vanished": f"Typical of {base}"}
    changes = partial(pair.bridge(context).call, "changes")
    parts = {
        kind: ranked_part("changes", title, partial(changes, kind=kind), state, CHANGES_A_PAGE)
        for kind, title in titles.items()
    }
    return Page("changes", f"From {base} to {target}", parts, pair._asdict())
