"""What a view works with: the study's results, what it can answer, and the researcher's notes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from xdomain_dask.errors import UnknownNameError
from xdomain_dask.explorer import queries
from xdomain_dask.explorer.calls import STUDY, Call, Scope
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.citations import Citation
from xdomain_dask.explorer.notes import Excerpt, Notes, NotesFile
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import BASE_FILTERS, ViewState

NEAR_WINDOW = 15  # What the library's filter `near` spans.


@dataclass(frozen=True)
class Context:
    """One is made for each request. It turns the names of a `ViewState` into API arguments."""

    capabilities: Capabilities
    results: ResultCache
    notes_file: NotesFile

    @cached_property
    def notes(self) -> Notes:
        return self.notes_file.read()

    @cached_property
    def kept(self) -> dict[str, Excerpt]:
        return {excerpt.key: excerpt for excerpt in self.notes.kept}

    def value(self, call: Call) -> Any:
        return self.results.value(call)

    def scope(self, name: str) -> Scope:
        """The saved subcorpus or the domain of this name. With no name, the whole study."""
        if name in self.notes.subcorpora:
            return STUDY.call("select", **self.notes.subcorpora[name])
        return name or None

    def subcorpus(self, name: str, **conditions: Any) -> Call:
        """The articles of a scope that meet further conditions."""
        return STUDY.call("select", *filter(None, [self.scope(name)]), **conditions)

    def label(self, name: str, years: str = "", where: Sequence[str] = ()) -> str:
        """A scope as headings and files name it, with the years that are really searched."""
        if years and self.capabilities.has_text:
            searched = self.years_searched(name, years)
            is_period = self.capabilities.are_periods and name in self.capabilities.domains
            name = (
                searched if searched and is_period else f"{name}, {searched or years}".lstrip(", ")
            )
        if where:
            return f"{name or 'the articles'} with {', '.join(where)}"
        return name or "the whole study"

    def years_searched(self, name: str, years: str) -> str:
        """Those of the years in which a scope has articles. It is empty if there are none."""
        try:
            return self.value(self.subcorpus(name, years=years)).years
        except UnknownNameError:
            return ""

    def expand(self, query: str) -> str:
        return queries.with_word_lists(query, self.notes.word_lists)

    def uses(self, state: ViewState) -> tuple[str, dict[str, Any]]:
        """The query and the filters that choose the uses that a view is about."""
        query, filters = self.expand(state.q), state.arguments(*BASE_FILTERS)
        if state.near:
            filters["near"] = self.expand(state.near)
        if state.sense and state.near:  # The API takes one `near`, so the query takes the other.
            query = queries.near(query, filters["near"], NEAR_WINDOW)
        if state.sense:
            filters["near"] = state.sense
        return query, filters

    def cite(self, excerpt: Excerpt) -> Citation:
        return Citation.of(excerpt, self.notes, self.capabilities.name)
