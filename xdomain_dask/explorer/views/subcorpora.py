"""Defining a subcorpus, and the list of those that are saved."""

from __future__ import annotations

from typing import Any

from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Page, Part
from xdomain_dask.explorer.state import ViewState


def lay_out(state: ViewState, context: Context) -> Page:
    parts = {}
    if arguments := definition(state, context):
        parts["draft"] = Part(
            "subcorpus", "These articles", STUDY.call("select", **arguments), is_table=False
        )
    for number, (name, saved) in enumerate(context.notes.subcorpora.items()):
        values = {"subcorpus": name, "editing": _state_of(name, saved)}
        parts[f"saved-{number}"] = Part(
            "subcorpus", name, STUDY.call("select", **saved), values, is_table=False
        )
    return Page("subcorpora", "Subcorpora", parts)


def definition(state: ViewState, context: Context) -> dict[str, Any]:
    """The arguments of ``study.select`` that the form stands for."""
    arguments = state.arguments("domain", "years", "where", "own_words", "no_copies")
    if state.containing:
        arguments["containing"] = context.expand(state.containing)
    return arguments


def _state_of(name: str, saved: dict[str, Any]) -> ViewState:
    """The form that edits a saved subcorpus."""
    return ViewState(
        view="subcorpora",
        name=name,
        where=tuple(saved.get("where", ())),
        no_copies=not saved.get("copies", True),
        **{
            key: saved[key]
            for key in ("domain", "years", "containing", "own_words")
            if key in saved
        },
    )
