"""The one way from a query and its filters to a domain's uses."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import NEAR_WORDS, Occurrences, Slot, find_spelling, find_uses
from xdomain_dask.errors import InputError, UnknownNameError, counted, quoted
from xdomain_dask.store.kinds.fields import LONGEST_VALUE, MOST_FIELDS
from xdomain_dask.text.blocks import Case
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.query import (
    Condition,
    Filters,
    Where,
    Word,
    check_query,
    folded,
    has_operators,
    parse_query,
    warn_of_symbols,
    why_no_word,
)
from xdomain_dask.text.tokens import word_of

MOST_EXPANSIONS = 2000
SHOWN_VALUES = 8


class NoUsesError(UnknownNameError):
    """A query has no use, or its filters leave none."""


def select(domain: Domain, query: str, filters: Filters) -> Occurrences:
    """The uses of ``query`` that pass the filters. There may be none."""
    uses = uses_of(domain, query, match_case=filters.match_case)
    if is_no_word(domain, query):
        return uses[:0]
    uses = uses.within(chosen_articles(domain, filters))
    return uses if filters.near is None else uses.near(uses_of(domain, filters.near))


def require(domain: Domain, query: str, filters: Filters) -> Occurrences:
    """:func:`select`, or an error that says why there is none."""
    check_fields([domain], filters)
    uses = select(domain, query, filters)
    if not len(uses):
        raise NoUsesError(why_none([domain], query, filters))
    return uses


def uses_of(domain: Domain, query: str, *, match_case: bool = False) -> Occurrences:
    index = domain.positions
    if not domain.has_tokenizer and not has_operators(check_query(query)) and not match_case:
        term = domain.find(query) if domain.has_terms else None
        if term is not None:
            return uses_of_term(domain, term)
    warn_of_symbols(query, domain.tokenizer)
    phrases = [
        [_slot(domain, word, match_case) for word in phrase]
        for phrase in parse_query(query, domain.tokenizer)
    ]
    expanded = sum(len(slot.numbers) - 1 for slots in phrases for slot in slots if slot.numbers)
    if expanded >= MOST_EXPANSIONS:
        raise InputError(
            f"{quoted(query)} stands for {expanded + 1:,} words of {domain.name}, and the limit "
            f"is {MOST_EXPANSIONS:,}. Give more letters before the *."
        )
    return find_uses(index, phrases)


def is_no_word(domain: Domain, query: str) -> bool:
    return bool(_why_no_word(domain, query))


def _why_no_word(domain: Domain, query: str) -> str:
    return why_no_word(query, domain.tokenizer) if domain.has_tokenizer else ""


def uses_of_term(domain: Domain, term: int) -> Occurrences:
    return find_spelling(domain.positions, domain.vocabulary.terms[term])


def chosen_articles(domain: Domain, filters: Filters) -> NDArray[np.bool_] | None:
    """Which articles pass ``years`` and ``where``; None if neither was given."""
    masks = [_having(domain, condition) for condition in filters.where.conditions]
    if filters.years:
        years = domain.fields.years
        masks.append((years >= max(filters.years.first, 1)) & (years <= filters.years.last))
    return np.logical_and.reduce(masks) if masks else None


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
    if field not in names:
        close = difflib.get_close_matches(field[:100], names, n=1)
        rare = any(domain.fields.left_out for domain in domains)
        raise UnknownNameError(
            f"The articles of {_names(domains)} have no field {quoted(field)}. "
            + (f"Did you mean {close[0]}? " if close else "")
            + f"Their fields are {list_names(names, 40)}."
            + f" Only a domain's {MOST_FIELDS} commonest fields can be asked." * rare
        )


def why_none(domains: Sequence[Domain], query: str, filters: Filters) -> str:
    """Which filter leaves no use of ``query``, and what it could have been."""
    if reason := _why_no_word(domains[0], query):
        return reason
    left = [uses_of(domain, query) for domain in domains]
    if not any(map(len, left)):
        hint = domains[-1].spelling_hint(query)
        return f"{quoted(query)} does not occur in {_names(domains)}. {hint}"

    def message(cause: str, remedy: str) -> str:
        count = sum(map(len, left))
        return (
            f"{filters.prefix}{cause} leaves none of the {counted(count, 'use')} of "
            f"{quoted(query)} in {_names(domains)}{so_far}. {remedy}"
        )

    so_far = ""
    if filters.match_case:
        cased = [uses_of(domain, query, match_case=True) for domain in domains]
        if not any(map(len, cased)):
            return message("match_case", "None is written so. Change its capitals, or drop it.")
        left, so_far = cased, " that the other filters keep"
    for step in _steps(filters):
        masks = (chosen_articles(domain, step) for domain in domains)
        kept = [uses.within(mask) for uses, mask in zip(left, masks, strict=True)]
        if not any(map(len, kept)):
            articles = [uses.articles for uses in left]
            return message(_spelt(step), f"They have {_offer(domains, articles, step)}.")
        left, so_far = kept, " that the other filters keep"
    remedy = f"It never stands within {NEAR_WORDS} words of them; `collocates` shows what does."
    return message(f"near={quoted(filters.near)}", remedy)


def require_articles(domain: Domain, filters: Filters) -> NDArray[np.bool_]:
    """:func:`chosen_articles`, or an error that says which filter leaves none."""
    check_fields([domain], filters)
    chosen = np.ones(len(domain.fields.days), bool)
    steps = _steps(filters)
    for step in steps:
        left = np.flatnonzero(chosen)
        chosen &= chosen_articles(domain, step)
        if not chosen.any():
            raise NoUsesError(
                f"{filters.prefix}{_spelt(step)} leaves none of the {len(left):,} articles of "
                f"{domain.name}{' that the other filters keep' * (step is not steps[0])}. "
                f"They have {_offer([domain], [left], step)}."
            )
    return chosen


def _slot(domain: Domain, word: Word, match_case: bool) -> Slot:
    index = domain.positions
    spelling = word_of(word.form, lambda each: index.count(index.numbers(each)))
    cases: tuple[int, ...] | None = None
    if match_case:
        cases = (Case.of(word.form),)
        if word.is_prefix and word.form.isupper() and cases != (Case.UPPER,):
            cases = (Case.TITLE, Case.UPPER, Case.MIXED)  # One capital starts all three.
    return Slot(index.numbers(spelling, is_prefix=word.is_prefix), cases, word.after_break)


def _having(domain: Domain, condition: Condition) -> NDArray[np.bool_]:
    def find() -> NDArray[np.bool_]:
        column = domain.fields.column(condition.field)
        accepted = np.fromiter(map(condition.accepts, column.values), bool, len(column.values))
        having = np.zeros(len(domain.fields.days), bool)
        having[column.articles[accepted[column.codes]]] = True
        return having

    return domain.cached(condition, find)


def _steps(filters: Filters) -> list[Filters]:
    """The filters on articles, one at a time."""
    steps = [Filters(years=filters.years)] if filters.years else []
    return steps + [Filters(where=Where((each,))) for each in filters.where.conditions]


def _spelt(step: Filters) -> str:
    if step.years:
        return f"years={step.years}"
    return f"where={quoted(str(step.where.conditions[0]))}"


def _offer(domains: Sequence[Domain], articles: Sequence[NDArray[np.intp]], step: Filters) -> str:
    """The values that these articles have for one filter."""
    if step.years:
        each = [domain.fields.years[own] for domain, own in zip(domains, articles, strict=True)]
        years = np.setdiff1d(np.concatenate(each), [0])
        runs = np.split(years, np.flatnonzero(np.diff(years) > 1) + 1) if len(years) else []
        spelt = [str(run[0]) + f"-{run[-1]}" * (len(run) > 1) for run in runs]
        return f"the years {list_names(spelt)}" if spelt else "no dates"
    (condition,) = step.where.conditions
    counts: dict[str, int] = {}
    for domain, own in zip(domains, articles, strict=True):
        column = domain.fields.column(condition.field)
        found = np.bincount(column.codes[np.isin(column.articles, own)])
        for code in np.flatnonzero(found):
            counts[column.values[code]] = counts.get(column.values[code], 0) + found[code]
    # A value that holds what was asked for is likely the one meant.
    asked = folded(condition.values[0]).strip("*")
    values = sorted(counts, key=lambda value: (asked not in folded(value), -counts[value]))
    if not values:
        return f"no {condition.field}"
    shown = list_names([quoted(value) for value in values], SHOWN_VALUES)
    return f"the {condition.field} {shown}. A * stands for any text"


def _names(domains: Sequence[Domain]) -> str:
    return list_names([domain.name for domain in domains], 5)
