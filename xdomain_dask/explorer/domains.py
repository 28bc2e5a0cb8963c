"""The base and the target of a view, where its address leaves them open."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

import xdomain_dask as xd
from xdomain_dask.errors import NotBuiltError, UnknownNameError, quoted
from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.capabilities import Capabilities
from xdomain_dask.explorer.results import ResultCache
from xdomain_dask.explorer.state import ViewState

_JOINT = re.compile(r"\s(?:in|during)\s", re.IGNORECASE)


def with_question_parsed(
    state: ViewState, capabilities: Capabilities, results: ResultCache
) -> ViewState:
    """A question typed whole, such as "Obama in 1990", as its query, target and years."""
    if not _JOINT.search(state.q) or not capabilities.can_compare:
        return state
    with suppress(xd.XDomainError):
        if (
            not capabilities.why_no_text
            and results[STUDY.call("frequency", state.q)].value["uses"].any()
        ):
            return state  # A phrase of the articles, such as "made in Japan".
    with suppress(xd.XDomainError):
        named = {"base": state.base} if state.base else {}
        read = results[STUDY.call("ask", state.q, k=1, **named, **state.filters)].value.iloc[0]
        return replace(
            state, q=read["query"], target=read["target"], target_years=read.target_years
        )
    return state


def for_question(
    state: ViewState, capabilities: Capabilities, results: ResultCache
) -> tuple[str, str]:
    """The base is where the query is used most, and the target is far from it."""
    target = full_name(state.target, capabilities)
    base = full_name(state.base, capabilities) or _likeliest_base(
        state, target, capabilities, results
    )
    return base, target or capabilities.farthest_from(base)


def for_pair(
    state: ViewState, capabilities: Capabilities, *, forwards: bool = False
) -> tuple[str, str]:
    """With ``forwards``, two periods that nobody chose are in the order of time."""
    base, target = full_name(state.base, capabilities), full_name(state.target, capabilities)
    if base or target:
        return base or capabilities.farthest_from(target), target or capabilities.farthest_from(
            base
        )
    base, target = capabilities.widest_pair
    return (target, base) if forwards and capabilities.are_periods else (base, target)


def full_name(domain: str, capabilities: Capabilities) -> str:
    return (
        domain
        if not domain or domain in capabilities.domains
        else capabilities.study.domain(domain).name
    )


def _likeliest_base(
    state: ViewState, target: str, capabilities: Capabilities, results: ResultCache
) -> str:
    if capabilities.why_no_text:
        return _base_of_term(state, target, capabilities, results)
    counted = results[STUDY.call("frequency", state.q, **state.filters)]
    used = counted.value[counted.value["uses"] > 0]
    if used.empty:
        # This says which filter leaves nothing, or what the word may have been.
        warnings = counted.warnings or results[STUDY.call("concordance", state.q, k=1)].warnings
        if not warnings:
            raise UnknownNameError(f"{quoted(state.q)} is not used there.")
        raise UnknownNameError(str(warnings[0]), suggestions=warnings[0].suggestions)
    elsewhere = used[used["group"] != target]
    used = elsewhere if len(elsewhere) else used
    return used["group"][used["per_million"].idxmax()]


def _base_of_term(
    state: ViewState, target: str, capabilities: Capabilities, results: ResultCache
) -> str:
    """A study of imported vectors has only stored terms, among which ``ask`` chooses."""
    failure: xd.XDomainError = NotBuiltError(capabilities.why_no_text)
    for other in [target] if target else capabilities.widest_pair[::-1]:
        try:
            asked = STUDY.call("ask", f"{state.q} in {other}", k=1, **state.filters)
            return results[asked].value["base"].iloc[0]
        except UnknownNameError as error:
            failure = failure if failure.suggestions else error
    raise failure
