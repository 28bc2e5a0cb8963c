"""Replies to the browser: a view's HTML, a part's, a file, completions, or an action's outcome.

It keeps nothing of a tab, since each request carries its whole address. Threads may share it.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from markupsafe import Markup

import xdomain_dask as xd
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.explorer import saving, views
from xdomain_dask.explorer.actions import ACTIONS
from xdomain_dask.explorer.building import Builder
from xdomain_dask.explorer.cancelling import Cancelled, RunningRequests
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.notes import Notes, NotesFile
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.rendering import render
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import ask, start

COMPLETIONS = 7
Request = Mapping[str, Any]
Reply = dict[str, Any]
_log = logging.getLogger(__name__)


class Site:
    """Only a site that starts with no study has a `Builder`, and so can see the user's files."""

    def __init__(self, study: xd.Study | None, notes: str | os.PathLike[str] | None = None) -> None:
        self._notes, self._running = notes, RunningRequests()
        self._opened: tuple[Capabilities, ResultCache, NotesFile] | None = None
        self.builder = None if study else Builder(self.open)
        if study:
            self.open(study)

    def open(self, study: xd.Study) -> None:
        """Show this study from now on. A study or notes that cannot be read fail here."""
        capabilities = Capabilities(study)
        default = NotesFile.default(capabilities.name, study.url)
        notes_file = NotesFile(self._notes) if self._notes else default
        notes_file.read()
        self._opened = capabilities, ResultCache(study), notes_file

    def reply(self, request: Request) -> Reply:
        """A failure is a message, which the page shows in place."""
        try:
            match request.get("want"):
                case "ping":
                    return {}
                case "cancel":
                    self._running.cancel(str(request["request"]))
                    return {}
                case "action":  # Never cancelled, since it writes.
                    return self._responder().act(request)
            with self._running.cancellable(str(request.get("id"))):
                return self._responder().answer(request)
        except Cancelled:
            return {"cancelled": True}
        except Exception as error:
            return {"failure": str(_for_user(error))}

    def _responder(self) -> _Responder:
        return _Responder(Context(*self._opened) if self._opened else None, self.builder)


class _Responder:
    """Answers one request, with the study and the notes as they were when it arrived."""

    def __init__(self, context: Context | None, builder: Builder | None) -> None:
        self.context, self.builder = context, builder

    def answer(self, request: Request) -> Reply:
        address = str(request.get("address", ""))
        match request.get("want"):
            case "view":
                return self._view(address)
            case "part":
                state = ViewState.read(address)
                return {"html": self._part(state, self._page(state), request["part"])}
            case "file":
                return self._file(ViewState.read(address), request["part"], request["file"])
            case "completions":
                return {"terms": self._completions(str(request["start"]), str(request["domain"]))}
        raise SettingsError(f"The explorer has no request {quoted(request.get('want'))}.")

    def act(self, request: Request) -> Reply:
        state, name = ViewState.read(str(request.get("address", ""))), request["action"]
        if self.builder and name in start.ACTIONS:
            following = start.ACTIONS[name](state, self.builder, request["values"])
        elif self.context and name in ACTIONS:
            following = ACTIONS[name](state, self.context, request["values"])
        else:
            raise SettingsError(f"This explorer has no action {quoted(name)}.")
        return {"address": following.to()[1:]} if following else {}

    def _is_starting(self, state: ViewState) -> bool:
        return bool(self.builder) and (self.context is None or state.view in start.VIEWS)

    def _page(self, state: ViewState) -> Page:
        if self.builder and self._is_starting(state):
            return start.lay_out(state, self.builder)
        assert self.context
        return views.lay_out(state, self.context)

    def _results(self, state: ViewState) -> ResultCache:
        owner = self.builder if self._is_starting(state) else self.context
        assert owner
        return owner.results

    def _view(self, address: str) -> Reply:
        state = typed = ViewState()
        remarks: list[xd.XDomainWarning] = []
        try:
            state = typed = ViewState.read(address)
            if self.context and not state.view:
                state, remarks = ask.with_question_parsed(state, self.context)
            page = self._page(state)
        except Exception as error:
            page = Page("failure", "No answer", values={"message": _for_user(error)})
        results = self._results(state)
        waiting = [name for name, part in page.parts.items() if part.call not in results]

        def show(name: str) -> Markup:
            return self._part(state, page, name, waiting=name in waiting)

        study_name = self.context.capabilities.name if self.context else "xdomain"
        return {
            "html": self._render(f"views/{page.template}", state, page, show=show, remarks=remarks),
            "title": " · ".join(filter(None, [page.title, study_name])),
            "waiting": waiting,
            "live": page.live,
            "address": None if state == typed else state.to()[1:],
        }

    def _part(self, state: ViewState, page: Page, name: str, *, waiting: bool = False) -> Markup:
        if (part := page.parts.get(name)) is None:
            return Markup()
        values = {"name": name, "part": part, **part.values}
        if waiting:
            return self._render("parts/waiting", state, page, **values)
        try:
            result, warnings = self._results(state)[part.call]
            template = f"parts/{part.template}"
            return self._render(template, state, page, **values, result=result, warnings=warnings)
        except Exception as error:
            return self._render("parts/failure", state, page, **values, message=_for_user(error))

    def _file(self, state: ViewState, part_name: str, file: str) -> Reply:
        """``file`` is the name of one of the page's files, or an ending for a part's."""
        page = self._page(state)
        if file in page.files:
            return {"name": file, "content": page.files[file]()}
        if not self.context or (part := page.parts.get(part_name)) is None:
            raise SettingsError("This view has changed since it was drawn. Reload the page.")
        name = f"{saving.file_stem(state.q[:40], part.title.replace(state.q, '', 1))}.{file}"
        return {"name": name, "content": saving.part_file(part, file, self.context)}

    def _completions(self, typed: str, domain: str) -> list[str]:
        """Word lists or terms that complete the last alternative in the box."""
        before, bar, last = typed.rpartition("|")
        if self.context is None or not (last := last.lstrip()):
            return []
        study, word_lists = self.context.capabilities.study, self.context.notes.word_lists
        terms = [f"@{name}" for name in word_lists if f"@{name}".startswith(last)]
        if not terms and len(last) > 1:
            terms = study.suggest(last, domain if domain in study.domains else None, COMPLETIONS)
        return [before + bar + term for term in terms]

    def _render(self, template: str, state: ViewState, page: Page, /, **values: Any) -> Markup:
        shared: dict[str, Any] = {
            "state": state,
            "context": self.context,
            "capabilities": self.context and self.context.capabilities,
            "builder": self.builder,
            "parts": page.parts,
        }
        notes = Notes()
        with suppress(xd.XDomainError):  # The message about unreadable notes must itself render.
            notes = self.context.notes if self.context else notes
        shared |= {"kept_count": len(notes.kept), "subcorpus_names": list(notes.subcorpora)}
        return render(template, shared | page.values | values)


def _for_user(error: Exception) -> xd.XDomainError:
    if isinstance(error, xd.XDomainError):
        return error
    _log.error("The explorer could not answer.", exc_info=error)
    return xd.XDomainError(
        f"This could not be worked out, through a fault of the program ({type(error).__name__}). "
        "Its log has the details. Other questions should still work."
    )
