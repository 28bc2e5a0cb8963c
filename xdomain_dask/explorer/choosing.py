"""The base and the target of a view, where its address leaves them open."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

import xdomain_dask as xd
from xdomain_dask.errors import NotBuiltError, UnknownNameError
from xdomain_dask.explorer.address import Address
from xdomain_dask.explorer.answers import Answers
from xdomain_dask.explorer.calls import STUDY
from xdomain_dask.explorer.holdings import Holdings

_JOINT = re.compile(r"\s(?:in|during)\s", re.IGNORECASE)


def spelt_out(at: Address, held: Holdings, answers: Answers) -> Address:
    """A question typed whole, such as "Obama in 1990", as its query, target and years."""
    if not _JOINT.search(at.q) or not held.can_compare:
        return at
    with suppress(xd.XDomainError):
        if not held.lack and answers[STUDY.call("frequency", at.q)].result["uses"].any():
            return at  # A phrase of the articles, such as "made in Japan".
    with suppress(xd.XDomainError):
        named = {"base": at.base} if at.base else {}
        read = answers[STUDY.call("ask", at.q, k=1, **named, **at.filters)].result.iloc[0]
        return replace(at, q=read["query"], target=read["target"], target_years=read.target_years)
    return at


def for_question(at: Address, held: Holdings, answers: Answers) -> tuple[str, str]:
    """The base is where the query is used most, and the target is far from it."""
    target = named(at.target, held)
    base = named(at.base, held) or _home(at, target, held, answers)
    return base, target or held.far_from(base)


def for_pair(at: Address, held: Holdings, *, forwards: bool = False) -> tuple[str, str]:
    """With ``forwards``, two periods that nobody chose are in the order of time."""
    base, target = named(at.base, held), named(at.target, held)
    if base or target:
        return base or held.far_from(target), target or held.far_from(base)
    base, target = held.widest
    return (target, base) if forwards and held.are_periods else (base, target)


def named(domain: str, held: Holdings) -> str:
    return domain if not domain or domain in held.domains else held.study.domain(domain).name


def _home(at: Address, target: str, held: Holdings, answers: Answers) -> str:
    if held.lack:
        return _home_of_term(at, target, held, answers)
    counted = answers[STUDY.call("frequency", at.q, **at.filters)]
    used = counted.result[counted.result["uses"] > 0]
    if used.empty:
        # This says which filter leaves nothing, or what the word may have been.
        said = counted.warnings or answers[STUDY.call("concordance", at.q, k=1)].warnings
        raise UnknownNameError(" ".join(said))
    elsewhere = used[used["group"] != target]
    used = elsewhere if len(elsewhere) else used
    return used["group"][used["per_million"].idxmax()]


def _home_of_term(at: Address, target: str, held: Holdings, answers: Answers) -> str:
    """Without an index there are only stored terms, among which ``ask`` chooses."""
    failure: xd.XDomainError = NotBuiltError(held.lack)
    for other in [target] if target else held.widest[::-1]:
        try:
            asked = STUDY.call("ask", f"{at.q} in {other}", k=1, **at.filters)
            return answers[asked].result["base"].iloc[0]
        except UnknownNameError as error:
            failure = failure if "Did you mean" in str(failure) else error
    raise failure
