"""From files to a study: choosing them, previewing what they hold, and following the build."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import xdomain_dask as xd
from xdomain_dask.errors import InputError
from xdomain_dask.explorer.building import Builder
from xdomain_dask.explorer.calls import XD
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState

VIEWS = ("files", "build")
SHOWN_FILES = 200  # A folder of scans can hold very many, and is chosen whole.
TABLE_ENDINGS = (".csv", ".tsv", ".xlsx")
STUDY_ENDING = ".study"


class Entry(NamedTuple):
    path: str
    name: str
    is_folder: bool

    @property
    def is_table(self) -> bool:
        return not self.is_folder and self.name.lower().endswith(TABLE_ENDINGS)

    @property
    def is_study(self) -> bool:
        return self.is_folder and self.name.endswith(STUDY_ENDING)


def lay_out(state: ViewState, builder: Builder) -> Page:
    if state.view != "files" and (build := builder.build):
        call = XD.call("build", **build.arguments)
        return Page(
            "build", "Building", values={"build": build, "call": call}, live=build.is_running
        )
    if state.inputs and not state.folder:
        preview = Part(
            "preview", "What was read", XD.call("preview", **_reading(state)), is_table=False
        )
        paths = list(map(Path, state.inputs))
        values: dict[str, Any] = {"store": _default_store(state), "browsed": str(paths[0].parent)}
        values["names"] = [path.name for path in paths]
        return Page("preview", "New study", {"preview": preview}, values)
    folder = Path(os.path.abspath(os.path.expanduser(state.folder or ".")))
    entries = _list(folder)
    values = {"folder": folder, "entries": entries[:SHOWN_FILES], "count": len(entries)}
    return Page("files", "Choose files", values=values | {"catalogue": _likely_catalogue(entries)})


def build(state: ViewState, builder: Builder, values: Mapping[str, Any]) -> ViewState:
    periods = re.sub(r"\s*[-–]\s*", "-", values.get("periods", "")).replace(",", " ").split()
    if not (store := values["store"].strip()):
        raise InputError("Say where to keep the study: give a new folder.")
    arguments = _reading(state) | {"store": os.path.expanduser(store)}
    arguments |= {"periods": periods or None, "by": values.get("by") or None}
    if len(periods) < 2 and not arguments["by"]:  # There is nothing to compare, so no training.
        arguments["until"] = "words"
    if values.get("any_set_aside"):
        arguments["config"] = arguments.get("config", {}) | {"corpus": {"max_rejected_share": 1}}
    chosen = replace(state, periods=", ".join(periods), by=values.get("by", ""))
    builder.start({name: value for name, value in arguments.items() if value}, chosen)
    return ViewState(view="build")


def resume(state: ViewState, builder: Builder, values: Mapping[str, Any]) -> None:
    if builder.build:
        builder.start(builder.build.arguments, builder.build.chosen)


def stop(state: ViewState, builder: Builder, values: Mapping[str, Any]) -> None:
    builder.stop()


def read_again(state: ViewState, builder: Builder, values: Mapping[str, Any]) -> None:
    builder.results = ResultCache()


def open_study(state: ViewState, builder: Builder, values: Mapping[str, Any]) -> ViewState:
    builder.show(xd.open(values["store"]))
    return ViewState()


ACTIONS: dict[str, Callable[[ViewState, Builder, Mapping[str, Any]], ViewState | None]] = {
    action.__name__: action for action in (build, resume, stop, read_again, open_study)
}


def _reading(state: ViewState) -> dict[str, Any]:
    """How the files are read, which is the same for the preview and for the build."""
    arguments = state.arguments("inputs", "metadata", "text_field", "date_field")
    return arguments | (
        {"config": {"input": state.arguments("date_order")}} if state.date_order else {}
    )


def _default_store(state: ViewState) -> str:
    """A new folder in the working directory, named after the input."""
    first = Path(state.inputs[0])
    name = first.name if len(state.inputs) == 1 else first.parent.name
    return str(Path.cwd() / (re.split(r"[.*?]", name)[0] or "archive")) + STUDY_ENDING


def _list(folder: Path) -> list[Entry]:
    try:
        with os.scandir(folder) as listing:
            entries = [Entry(item.path, item.name, item.is_dir()) for item in listing]
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot open the folder {folder}: {cause}. Choose another.") from None
    # A name that is not UTF-8 cannot go in an address. Its folder can still be chosen whole.
    visible = [entry for entry in entries if entry.name[0] != "." and entry.name.isprintable()]
    return sorted(visible, key=lambda e: (not e.is_folder, not e.is_table, e.name.casefold()))


def _likely_catalogue(entries: list[Entry]) -> str:
    """The one table among several documents or folders."""
    tables = [entry.path for entry in entries if entry.is_table]
    has_documents = len(entries) > 2 or any(entry.is_folder for entry in entries)
    return tables[0] if len(tables) == 1 and has_documents else ""
