"""Replies to the browser: a view's HTML, a part's, a file, or completions.

It keeps nothing of a tab. Each request carries its whole address.
"""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import xdomain_dask as xd
from xdomain_dask.errors import SettingsError, counted, quoted
from xdomain_dask.explorer import domains, formatting, saving
from xdomain_dask.explorer.calls import literal
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import lay_out

COMPLETIONS = 7
Reply = dict[str, Any]
_log = logging.getLogger(__name__)


class Site:
    def __init__(self, study: xd.Study) -> None:
        self.study, self._results = study, ResultCache(study)
        self._turn = threading.Lock()

    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(self.study)

    def reply(self, request: Mapping[str, Any]) -> Reply:
        """A failure is a message, which the page shows in place."""
        with self._turn:
            try:
                address = str(request.get("address", ""))
                match request.get("want"):
                    case "ping":
                        return {}
                    case "view":
                        return self._view(address)
                    case "part":
                        state = ViewState.read(address)
                        return {"html": self._part(state, self._page(state), request["part"])}
                    case "file":
                        return self._file(
                            ViewState.read(address), request["part"], request["ending"]
                        )
                    case _:
                        return self._completions(str(request["start"]), str(request["domain"]))
            except Exception as error:
                return {"failure": str(_explained(error))}

    def _page(self, state: ViewState) -> Page:
        return lay_out(state, self.capabilities, self._results)

    def _view(self, address: str) -> Reply:
        state = asked = ViewState()
        try:
            state = asked = ViewState.read(address)
            if not state.view:
                state = domains.with_question_parsed(state, self.capabilities, self._results)
            page = self._page(state)
        except Exception as error:
            page = Page("failure", "No answer", values={"message": _explained(error)})
        waiting = [name for name, part in page.parts.items() if part.call not in self._results]

        def show(name: str) -> Markup:
            return self._part(state, page, name, waiting=name in waiting)

        return {
            "html": self._render(f"views/{page.template}", state, page, show=show),
            "title": " · ".join(filter(None, [page.title, self.capabilities.name])),
            "waiting": waiting,
            "address": None if state == asked else state.to()[1:],
        }

    def _part(self, state: ViewState, page: Page, name: str, *, waiting: bool = False) -> Markup:
        if (part := page.parts.get(name)) is None:
            return Markup()
        values = {"name": name, "part": part, **part.values}
        if waiting:
            return self._render("parts/waiting", state, page, **values)
        try:
            result, warnings = self._results[part.call]
            return self._render(
                f"parts/{part.template}", state, page, **values, result=result, warnings=warnings
            )
        except Exception as error:
            return self._render("parts/failure", state, page, **values, message=_explained(error))

    def _file(self, state: ViewState, name: str, ending: str) -> Reply:
        page = self._page(state)
        part = page.parts[name]
        if ending in saving.TABLES:
            table = self._results[part.call].value
            content = saving.table_file(table, part.call, self.study, ending)
        elif ending in saving.PICTURES and part.picture:
            content = saving.picture_file(part.picture, self.study, ending)
        else:
            raise SettingsError(f"{part.title} cannot be saved as {quoted(ending)}.")
        words = re.findall(r"\w+", f"{page.title[:50]} {part.title[:50]}".lower())
        stem = "-".join(dict.fromkeys(words))
        return {"name": f"{stem}.{ending}", "content": content}

    def _completions(self, start: str, domain: str) -> Reply:
        """Of the last alternative in the box."""
        before, bar, last = start.rpartition("|")
        if len(last.strip()) < 2 or not self.study.complete:
            return {"terms": []}
        terms = self.study.suggest(last.lstrip(), domain or None, COMPLETIONS)
        return {"terms": [before + bar + term for term in terms]}

    def _render(self, template: str, state: ViewState, page: Page, /, **values: Any) -> Markup:
        opening = f"study = xd.open({literal(self.study.url)})"
        shared = {
            "state": state,
            "capabilities": self.capabilities,
            "parts": page.parts,
            "opening": opening,
        }
        found = _templates().get_template(f"{template}.html")
        return Markup(found.render(shared | page.values | values))


def _explained(error: Exception) -> xd.XDomainError:
    if isinstance(error, xd.XDomainError):
        return error
    _log.error("The explorer could not answer.", exc_info=error)
    return xd.XDomainError(
        f"This could not be worked out, through a fault of the program ({type(error).__name__}). "
        "Its log has the details. Other questions should still work."
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.globals |= {"formatting": formatting, "ViewState": ViewState}
    templates.filters |= {
        "rows": formatting.rows,
        "long_date": formatting.long_date,
        "thousands": lambda number: f"{int(number):,}",
        "percent": "{:.0%}".format,
        "counted": counted,
    }
    return templates
