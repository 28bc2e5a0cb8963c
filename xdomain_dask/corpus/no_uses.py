"""Why a query has no use, or a filter leaves no article, and what could have been asked."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.query_plan import QueryPlan
from xdomain_dask.corpus.selection import Selection, narrow
from xdomain_dask.errors import InputError, UnknownNameError, counted, quoted
from xdomain_dask.methods.contexts import NEAR_WORDS
from xdomain_dask.store.kinds.fields import LONGEST_VALUE, MOST_FIELDS, count_values
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.filters import TURN_SPEAKER, Filters, Years, folded
from xdomain_dask.text.grammar import has_operators, is_underscored

SHOWN_VALUES = 8


class NoUsesError(UnknownNameError):
    """A query has no use, or its filters leave none."""


class FilteredOutError(NoUsesError):
    """There are uses or articles, and a filter leaves none of them."""


class Diagnosis(NamedTuple):
    """``is_absent`` if the query itself has no use, so that no filter is to blame."""

    message: str
    suggestions: Sequence[str] = ()
    is_absent: bool = False

    def as_error(self) -> NoUsesError:
        kind = NoUsesError if self.is_absent else FilteredOutError
        return kind(self.message, suggestions=self.suggestions)


def check_fields(domains: Sequence[Domain], filters: Filters) -> None:
    for condition in filters.where.conditions:
        check_field(domains, condition.field)


def check_field(domains: Sequence[Domain], field: str) -> None:
    """Refuse a field that none of the domains has, and list those that they have."""
    if any(field in domain.fields.too_long for domain in domains):
        raise InputError(
            f"The field {quoted(field)} has values of over {LONGEST_VALUE:,} characters, so it "
            "cannot choose or group articles. Use a shorter field."
        )
    names = sorted({name for domain in domains for name in domain.fields.names})
    if field not in names and field != TURN_SPEAKER:
        close = difflib.get_close_matches(field[:100], [*names, TURN_SPEAKER], n=1)
        has_more = any(domain.fields.left_out for domain in domains)
        raise UnknownNameError(
            f"The articles of {_names(domains)} have no field {quoted(field)}. "
            + (f"Did you mean {close[0]}? " if close else "")
            + f"Their fields are {list_names(names, 40)}."
            + f" Only a domain's {MOST_FIELDS} commonest fields can be asked." * has_more
        )


def why_no_articles(selections: Sequence[Selection], filters: Filters) -> Diagnosis:
    """Which filter leaves no article of the selections."""
    domains = [selection.domain for selection in selections]
    for number, step in enumerate(filters.steps()):
        narrowed = narrow(selections, step)
        if not any(selection.articles.any() for selection in narrowed):
            count = sum(selection.articles.sum() for selection in selections)
            return Diagnosis(
                f"{_name_filter(step)} leaves none of the {counted(count, 'article')} of "
                f"{_names(domains)}{' that the other filters keep' * bool(number)}. "
                + _offer(selections, step)
            )
        selections = narrowed
    return Diagnosis(f"{_names(domains)} has no article.")


def why_no_uses(domains: Sequence[Domain], query: str, filters: Filters) -> Diagnosis:
    """Which filter leaves no use of ``query``, or else what the text has in its place."""

    def find(selections: Sequence[Selection], of_uses: Filters) -> tuple[int, list[Selection]]:
        """The number of uses, and the turns that hold them."""
        count, holding = 0, []
        for selection in (selection.by_turn() for selection in selections):
            counts = selection.count_uses(QueryPlan.of(selection.domain, query, of_uses))
            turns = np.zeros(len(selection.domain.turns.articles), bool)
            turns[selection.turns] = counts > 0
            count += counts.sum()
            holding.append(selection.with_turns(turns))
        return count, holding

    cased, others = Filters(match_case=filters.match_case), ""
    count, holding = find([Selection.whole(domain) for domain in domains], Filters())
    if not count:
        return why_absent(domains, query)
    for step in [cased] * bool(cased) + filters.steps() + [filters.of_uses]:
        left, still_holding = find(narrow(holding, step), step.of_uses & cased)
        if not left:
            return Diagnosis(
                f"{_name_filter(step)} leaves none of the {counted(count, 'use')} of "
                f"{quoted(query)} in {_names(domains)}{others}. {_offer(holding, step)}"
            )
        count, holding, others = left, still_holding, " that the other filters keep"
    return Diagnosis(f"{quoted(query)} has no use in this subcorpus.")


def why_absent(domains: Sequence[Domain], query: str) -> Diagnosis:
    suggestions: list[str] = []
    if respellings := accent_variants(domains, query):
        suggestions = [*respellings]
        uses = (f"{quoted(text)} ({counted(count, 'use')})" for text, count in respellings.items())
        hint = f"Accents matter, and the text has {', '.join(uses)}."
    elif is_underscored(query):
        suggestions = [query.strip("_ ")]
        hint = f"The marks of italics are no part of a word, so ask {quoted(suggestions[0])}."
    elif query.rstrip().endswith("?"):
        suggestions = [query.rstrip("? ")]
        hint = "A ? stands for one letter. Leave it out, or put the query in double quotes."
    elif suggestions := [] if has_operators(query) else _largest(domains).near_spellings(query):
        hint = f"Did you mean {', '.join(suggestions)}?"
    else:
        hint = "Check the spelling, and that this is the domain that uses it."
    message = f"{quoted(query)} does not occur in {_names(domains)}. {hint}"
    return Diagnosis(message, suggestions, is_absent=True)


def accent_variants(domains: Sequence[Domain], query: str) -> dict[str, int]:
    """The uses of each way in which the text spells a plain query with other accents."""
    variants: Counter[str] = Counter()
    for domain in domains:
        for spelling in domain.accent_variants(query):
            variants[spelling] += (
                Selection.whole(domain).count_uses(QueryPlan.of(domain, spelling)).sum()
            )
    return dict((+variants).most_common(SHOWN_VALUES))


def years_of(selections: Sequence[Selection]) -> Years:
    """The years that the selected articles' dates cover."""
    years: set[int] = set()
    for selection in selections:
        fields = selection.domain.fields
        days = np.stack([fields.days, fields.last_days])[:, selection.articles]
        for first, last in np.unique(days // 10_000, axis=1).T.tolist():
            years.update(range(max(first, 1), last + 1))
    return Years.covering(years)


def _name_filter(step: Filters) -> str:
    if step.near:
        return f"The filter {step.prefix}near={quoted(step.near)}"
    if step.where:
        return f"The filter {step.prefix}where={quoted(str(step.where.conditions[0]))}"
    ((name, value),) = step.as_arguments().items()
    return f"The filter {name}={quoted(value[0]) if step.containing else value}"


def _offer(selections: Sequence[Selection], step: Filters) -> str:
    """What the selected articles have in place of what one filter asks."""
    if step.near:
        return f"It never stands within {NEAR_WORDS} words of that; `collocates` shows what does."
    if step.match_case:
        return "None is written so. Change its capitals, or leave out the filter."
    if step.years:
        years = [str(period) for period in years_of(selections).periods]
        is_vague = any(set(step.years) & set(years_of([selection])) for selection in selections)
        vague = " No date is exact enough to lie wholly in those asked for." * is_vague
        return (
            f"They have the years {list_names(years)}.{vague}" if years else "They have no dates."
        )
    if not step.where:
        return "Leave out the filter, or check its spelling."
    (condition,) = step.where.conditions
    counts = count_values(selection.column(condition.field) for selection in selections)
    # A value that holds what was asked for is likely the one meant.
    asked = folded(condition.values[0]).strip("*")
    values = sorted(counts, key=lambda value: (asked not in folded(value), -counts[value]))
    if not values:
        return f"They have no {condition.field}."
    shown = list_names([quoted(value) for value in values], SHOWN_VALUES)
    return f"They have the {condition.field} {shown}. A * stands for any text."


def _largest(domains: Sequence[Domain]) -> Domain:
    return max(domains, key=lambda domain: domain.positions.starts[-1])


def _names(domains: Sequence[Domain]) -> str:
    is_study = 2 < len(domains) == len(domains[0].contents.snapshot.domains)
    return "the study" if is_study else list_names([domain.name for domain in domains], 5)
