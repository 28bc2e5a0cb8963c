"""One article, with a query's uses marked, and its citation."""

from __future__ import annotations

from xdomain_dask.explorer import saving
from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.excerpts import excerpt_of
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views.notes import citation_files


def lay_out(state: ViewState, context: Context) -> Page:
    options = {"domain": state.domain or None, "query": state.mark or None}
    call = STUDY.call("article", state.article, **options, match_case=state.mark_case or None)
    article = context.value(call)
    matches = [tuple(span) for span in article.get("matches", ())]
    chosen = next((span for span in matches if span[0] == state.start - 1), None)
    citation = context.cite(excerpt_of(article, chosen, call, context))
    stem = saving.file_stem(article["id"]) or "article"
    values = {"article": article, "matches": matches, "chosen": chosen, "citation": citation}
    files = citation_files(stem, [citation])
    return Page(
        "article", citation.title or article["id"], {}, values | {"call": call, "stem": stem}, files
    )
