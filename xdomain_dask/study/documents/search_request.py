"""The arguments of a search across a bridge, checked once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.retrieval.search import Expansion
from xdomain_dask.study.documents.document_vectors import Document
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.filters import Filters, as_list, folded
from xdomain_dask.text.grammar import check_query


@dataclass(frozen=True)
class SearchRequest:
    """``filters`` choose the uses in the base, and ``target`` chooses among the results.

    ``subcorpus`` has the filters of a base that is one. Unlike ``filters``, they suit any search.
    """

    id: str | None
    text: str | None
    file: Document | None
    without: list[str]
    adding: dict[str, list[str]]
    filters: Filters
    target: Filters
    subcorpus: Filters = field(default_factory=Filters)

    @classmethod
    def of(
        cls,
        id: object,
        text: str | None,
        file: Document | None,
        without: object,
        adding: object,
        target_years: object,
        target_where: object,
        filters: Mapping[str, Any],
    ) -> SearchRequest:
        if sum(source is not None for source in (id, text, file)) != 1:
            raise SettingsError("Give exactly one of an article's id, a text and a file.")
        if not isinstance(adding, Mapping | None):
            raise SettingsError(f"adding must be like {{'phone': 'telex'}}, not {quoted(adding)}.")
        return cls(
            None if id is None else str(id),
            text,
            file,
            _queries(without),
            {check_query(word): _queries(added) for word, added in (adding or {}).items()},
            Filters.from_arguments(filters),
            Filters.of(target_years, target_where, prefix="target_"),
        )

    def as_arguments(self) -> dict[str, Any]:
        arguments = {"id": self.id, "text": self.text, "file": self.file}
        edits = {"without": self.without or None, "adding": self.adding or None}
        return arguments | edits | self.filters.as_arguments() | self.target.as_arguments()

    def added_to(self, words: Sequence[str]) -> list[tuple[int, str]]:
        """Each added query, after the place of its word."""
        places = {query_key(word): place for place, word in enumerate(words)}
        for word in (word for word in self.adding if query_key(word) not in places):
            raise SettingsError(
                f"Cannot add to {quoted(word)}, which is no word of the text. Choose from "
                f"{list_names([*map(quoted, words)], 20)}."
            )
        return [
            (places[query_key(w)], query) for w, added in self.adding.items() for query in added
        ]

    def keeps(self, expansion: Expansion) -> bool:
        return spellings_of(expansion).isdisjoint(map(query_key, self.without))

    def within(self, base: Filters, target: Filters) -> SearchRequest:
        """The same request between two subcorpora with these filters."""
        return replace(self, subcorpus=base, target=target & self.target)


def spellings_of(expansion: Expansion) -> set[str]:
    """Any of them strikes the expansion out."""
    return {*map(query_key, [expansion.name, *expansion.query.split("|")])}


def query_key(query: str) -> str:
    """A query without its letter case and the quotation marks around it."""
    return folded(query.strip('"“”„'))


def _queries(value: object) -> list[str]:
    return list(map(check_query, as_list(value)))
