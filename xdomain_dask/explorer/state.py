"""The address of a view: everything that it shows, as the part of a URL after the ``#``."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any
from urllib.parse import parse_qs, urlencode

from xdomain_dask.errors import InputError

LONGEST = 200_000
BASE_FILTERS = ("years", "where", "near", "match_case")
TARGET_FILTERS = ("target_years", "target_where", "exclude_self")


@dataclass(frozen=True)
class ViewState:
    """Any text can stand in any field. The API checks it when it is asked.

    >>> address = ViewState.read("q=boat+people&where=speaker%3DHawke*&match_case=1&other=x")
    >>> address.filters
    {'where': ['speaker=Hawke*'], 'match_case': True}
    >>> address.to(view="lines", where=())
    '#view=lines&q=boat+people&match_case=1'
    """

    view: str = ""
    q: str = ""
    base: str = ""
    target: str = ""
    years: str = ""
    where: tuple[str, ...] = ()
    near: str = ""
    match_case: bool = False
    target_years: str = ""
    target_where: tuple[str, ...] = ()
    exclude_self: bool = False
    per: str = ""
    # The counterparts in every domain, even if that takes long.
    everywhere: bool = False
    # Evidence: for which counterpart, and the shared context that its lines are limited to.
    answer: str = ""
    context: str = ""
    # A concordance: its order and length, and the year, domain or value that it is limited to.
    sort: str = ""
    lines: int = 0
    group: str = ""
    # A reading list.
    text: str = ""
    like: str = ""
    without: tuple[str, ...] = ()
    add: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    # An article, open over the view: what to mark in it, and the words before the chosen use.
    article: str = ""
    domain: str = ""
    mark: str = ""
    after: str = ""

    @classmethod
    def read(cls, text: str) -> ViewState:
        if len(text) > LONGEST:
            raise InputError(f"The address is over {LONGEST:,} characters. Give a shorter text.")
        given, values = parse_qs(text, errors="replace"), dict[str, Any]()
        for field in fields(cls):
            if not (texts := [each.strip() for each in given.get(field.name, ()) if each.strip()]):
                continue
            match field.default:
                case bool():
                    values[field.name] = texts[-1] != "0"
                case int():
                    values[field.name] = int(texts[-1][:9]) if texts[-1].isdecimal() else 0
                case tuple():
                    values[field.name] = tuple(dict.fromkeys(texts))
                case _:
                    values[field.name] = texts[-1]
        return cls(**values)

    def pairs(self) -> list[tuple[str, str]]:
        """Without ``keep``, which the browser carries from view to view."""
        return [
            (name, "1" if each is True else str(each))
            for name, value in vars(self).items()
            for each in (value if isinstance(value, tuple) else [value])
            if each and name != "keep"
        ]

    def to(self, **changes: Any) -> str:
        """A link to this view with some changes."""
        return "#" + urlencode(replace(self, **changes).pairs(), safe="*|:")

    @property
    def filters(self) -> dict[str, Any]:
        """The keyword arguments that choose the base's uses."""
        return self._given(BASE_FILTERS)

    @property
    def target_filters(self) -> dict[str, Any]:
        return self._given(TARGET_FILTERS)

    @property
    def question(self) -> ViewState:
        """The question alone, without what was opened from its answer."""
        kept = "q", "base", "target", "per", *BASE_FILTERS, *TARGET_FILTERS
        return ViewState(**{name: getattr(self, name) for name in kept})

    def without_filter(self, *names: str) -> str:
        return self.to(**{name: getattr(ViewState(), name) for name in names})

    def _given(self, names: tuple[str, ...]) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in names}
        return {n: list(v) if isinstance(v, tuple) else v for n, v in given.items() if v}
