"""The changes that a researcher makes to the notes, one function each.

Each takes the view that it was made in, and the values of its button or form. It may return the
state to go to. Doing one twice changes nothing more, so the browser can safely send it again.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from xdomain_dask.errors import InputError, quoted
from xdomain_dask.explorer import queries, views
from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.excerpts import excerpt_of
from xdomain_dask.explorer.notes import Mark
from xdomain_dask.explorer.state import ViewState
from xdomain_dask.explorer.views import subcorpora

Values = Mapping[str, Any]


def keep(state: ViewState, context: Context, values: Values) -> None:
    """Keep an article or, given ``start`` and ``stop``, one use in it."""
    call = STUDY.call("article", values["id"], domain=values["domain"] or None)
    article = context.value(call)
    part = views.lay_out(state, context).parts.get(values.get("part", ""))
    span = (int(values["start"]), int(values["stop"])) if "start" in values else None
    excerpt = excerpt_of(article, span, part.call if part else call, context)
    excerpt.address = state.behind_article.to()
    with context.notes_file.editing() as notes:
        if all(kept.key != excerpt.key for kept in notes.kept):
            notes.kept.append(excerpt)


def discard(state: ViewState, context: Context, values: Values) -> None:
    with context.notes_file.editing() as notes:
        notes.kept = [excerpt for excerpt in notes.kept if excerpt.key != values["key"]]


def write_note(state: ViewState, context: Context, values: Values) -> None:
    with context.notes_file.editing() as notes:
        excerpt = next((kept for kept in notes.kept if kept.key == values["key"]), None)
        if excerpt is None:
            raise InputError("This was removed in another tab, so its note cannot be saved.")
        excerpt.note = str(values["value"])


def name_archive(state: ViewState, context: Context, values: Values) -> None:
    address = values["article_address"].strip()
    if address and "{id}" not in address:
        raise InputError("Write {id} in the address, where each article's own id belongs.")
    with context.notes_file.editing() as notes:
        notes.archive, notes.article_address = values["archive"].strip(), address


def mark(state: ViewState, context: Context, values: Values) -> None:
    """Mark a counterpart as ``right`` (true) or wrong (false), or clear its mark (null)."""
    page = views.lay_out(state, context)
    base, target, query, filters = question = page.values["question"]
    with context.notes_file.editing() as notes:
        notes.marks = [m for m in notes.marks if (m.question, m.term) != (question, values["term"])]
        if values["right"] is not None:
            new = Mark(base, target, query, values["term"], bool(values["right"]), filters)
            new.fingerprint = context.capabilities.study.fingerprint
            new.python, new.address = page.values["counterparts"].code, state.question.to()
            notes.marks.append(new)


def unmark(state: ViewState, context: Context, values: Values) -> None:
    with context.notes_file.editing() as notes:
        marked = values["python"], values["term"]
        notes.marks = [mark for mark in notes.marks if (mark.python, mark.term) != marked]


def save_word_list(state: ViewState, context: Context, values: Values) -> ViewState:
    name = "-".join(values["name"].strip().removeprefix("@").split())
    if not queries.LIST_NAME.fullmatch(name):
        raise InputError(
            f"{quoted(name)} cannot name a word list. Use letters, digits and hyphens."
        )
    lines = [context.expand(line.strip()) for line in re.split(r"[\n;]|,\s", values["words"])]
    if not (entries := list(dict.fromkeys(filter(None, lines)))):
        raise InputError("The list is empty. Write one word, phrase or query on each line.")
    # A wrong query is refused now, and not when the list is first used.
    if context.capabilities.has_text:
        context.value(STUDY.call("frequency", queries.with_word_lists("@new", {"new": entries})))
    with context.notes_file.editing() as notes:
        _check_unused(name, entries, notes.word_lists, state)
        notes.word_lists[name] = entries
    return ViewState(view="notes")


def delete_word_list(state: ViewState, context: Context, values: Values) -> None:
    with context.notes_file.editing() as notes:
        notes.word_lists.pop(values["name"], None)


def save_subcorpus(state: ViewState, context: Context, values: Values) -> ViewState:
    name, definition = " ".join(values["name"].split()), subcorpora.definition(state, context)
    if not name or name in context.capabilities.domains:
        raise InputError("Give the subcorpus a name, and one that no domain has.")
    if not definition:
        raise InputError("Choose the articles first, by at least one condition.")
    context.value(STUDY.call("select", **definition))  # One with no article is refused here.
    with context.notes_file.editing() as notes:
        _check_unused(name, definition, notes.subcorpora, state)
        notes.subcorpora[name] = definition
    return ViewState(view="subcorpora")


def delete_subcorpus(state: ViewState, context: Context, values: Values) -> None:
    with context.notes_file.editing() as notes:
        notes.subcorpora.pop(values["name"], None)


ACTIONS: dict[str, Callable[[ViewState, Context, Values], ViewState | None]] = {
    action.__name__: action
    for action in (
        keep,
        discard,
        write_note,
        name_archive,
        mark,
        unmark,
        save_word_list,
        delete_word_list,
        save_subcorpus,
        delete_subcorpus,
    )
}


def _check_unused(name: str, value: Any, saved: Mapping[str, Any], state: ViewState) -> None:
    """Only the one that is being edited may be replaced."""
    if saved.get(name, value) != value and name != state.name:
        raise InputError(f"The name {quoted(name)} is taken. Choose another, or edit that one.")
