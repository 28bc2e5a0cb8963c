"""The one value that describes a view.

The page's address, its controls, its headings, its saved files and its Python all derive from it.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any
from urllib.parse import parse_qs, urlencode

from xdomain_dask.errors import InputError

LONGEST_ADDRESS = 200_000  # Room for a long passage to search by, and within what browsers keep.
BASE_FILTERS = ("years", "where", "near", "match_case", "own_words", "no_copies")
TARGET_FILTERS = ("target_years", "target_where", "exclude_self")
QUESTION = ("q", "base", "target", "within", "per", "sense", *BASE_FILTERS, *TARGET_FILTERS)
OPEN_ARTICLE = ("article", "domain", "mark", "mark_case", "start")
# What the page calls each filter.
FILTER_LABELS = {
    "years": "Years",
    "where": "Articles whose",
    "near": "Near",
    "match_case": "Capitals as typed",
    "own_words": "Speaker's own words",
    "no_copies": "Without copies",
    "sense": "Sense",
    "target_years": "Years of the answers",
    "target_where": "Answers from articles whose",
    "exclude_self": "Other words only",
}


@dataclass(frozen=True)
class ViewState:
    """Any text can stand in any field. The API checks it when it is asked.

    >>> state = ViewState.read("q=boat+people&where=speaker%3DHawke*&match_case=1&other=x")
    >>> state.arguments("years", "where", "match_case")
    {'where': ['speaker=Hawke*'], 'match_case': True}
    >>> state.to(view="lines", where=())
    '#view=lines&q=boat+people&match_case=1'
    """

    view: str = ""
    # The question. Each of base, target, within and versus names a domain or a saved subcorpus.
    q: str = ""
    base: str = ""
    target: str = ""
    within: str = ""
    versus: str = ""
    years: str = ""
    where: tuple[str, ...] = ()
    near: str = ""
    match_case: bool = False
    own_words: bool = False
    no_copies: bool = False
    sense: str = ""  # The cues of one sense of q. Unlike the filters, it ends when q changes.
    target_years: str = ""
    target_where: tuple[str, ...] = ()
    exclude_self: bool = False
    everywhere: bool = False  # Show the counterparts in every domain, even if that takes long.
    answer: str = ""  # The counterpart whose evidence is shown.
    # Frequencies, collocates, keywords and word lists.
    per: str = ""
    measure: str = ""
    window: str = ""
    n: int = 0
    # A concordance. It can be limited to one bar of the chart, and to one word beside the query.
    group: str = ""
    context: str = ""
    side: str = ""  # "before" or "after". Otherwise the context may stand anywhere near.
    sort: str = ""
    column: str = ""
    # Pages count from 0. A view that shows two long lists has a page for each.
    page: int = 0
    second_page: int = 0
    # A reading list.
    text: str = ""
    like: str = ""
    without: tuple[str, ...] = ()
    add: tuple[str, ...] = ()
    # A subcorpus or a word list that is being defined.
    name: str = ""
    containing: str = ""
    # An article, open over the view: the query to mark, and the offset of the chosen use plus 1.
    article: str = ""
    domain: str = ""
    mark: str = ""
    mark_case: bool = False
    start: int = 0
    # A study to build.
    folder: str = ""
    inputs: tuple[str, ...] = ()
    metadata: str = ""
    text_field: str = ""
    date_field: str = ""
    date_order: str = ""
    periods: str = ""
    by: str = ""

    @classmethod
    def read(cls, address: str) -> ViewState:
        if len(address) > LONGEST_ADDRESS:
            raise InputError(
                f"The address is over {LONGEST_ADDRESS:,} characters. Give a shorter text."
            )
        parsed, values = parse_qs(address, errors="replace"), dict[str, Any]()
        for field in fields(cls):
            if not (texts := [text.strip() for text in parsed.get(field.name, ()) if text.strip()]):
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
        """The names and values of the address, or of a form's hidden inputs."""
        return [
            (name, "1" if item is True else str(item))
            for name, value in vars(self).items()
            for item in (value if isinstance(value, tuple) else [value])
            if item
        ]

    def to(self, **changes: Any) -> str:
        """A link to this view with some changes."""
        return "#" + urlencode(replace(self, **changes).pairs(), safe="*|:@/")

    def only(self, *names: str) -> ViewState:
        return ViewState(**{name: getattr(self, name) for name in names})

    def dropping(self, *names: str) -> ViewState:
        return replace(self, **{name: getattr(ViewState, name) for name in names})

    def arguments(self, *names: str) -> dict[str, Any]:
        """Those of these fields that are set, as keyword arguments for the API."""
        values = {name: getattr(self, name) for name in names}
        copies = {"copies": False} if values.pop("no_copies", False) else {}
        return {n: list(v) if isinstance(v, tuple) else v for n, v in values.items() if v} | copies

    @property
    def question(self) -> ViewState:
        """The question alone, without what was opened from its answer."""
        return self.only(*QUESTION)

    @property
    def first_page(self) -> ViewState:
        return self.dropping("page", "second_page")

    @property
    def behind_article(self) -> ViewState:
        return self.dropping(*OPEN_ARTICLE)

    @property
    def target_articles(self) -> dict[str, Any]:
        """The target's filters, under the names that a call on the target alone takes."""
        return ViewState(years=self.target_years, where=self.target_where).arguments(*BASE_FILTERS)

    def described_filters(self) -> dict[str, str]:
        """Each filter that is set, in the page's words.

        >>> ViewState(where=("speaker=Hawke*",), match_case=True).described_filters()
        {'where': 'Articles whose: speaker=Hawke*', 'match_case': 'Capitals as typed'}
        """
        return {
            name: FILTER_LABELS[name]
            + (
                ""
                if value is True
                else f": {value if isinstance(value, str) else '; '.join(value)}"
            )
            for name in FILTER_LABELS
            if (value := getattr(self, name))
        }
