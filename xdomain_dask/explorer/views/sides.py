"""The base and the target of a view, where its state leaves them open."""

from __future__ import annotations

from typing import Any, NamedTuple

from xdomain_dask.errors import UnknownNameError
from xdomain_dask.explorer.calls import STUDY, Call, bridge
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.state import ViewState


class Sides(NamedTuple):
    """Each is the name of a domain or of a saved subcorpus."""

    base: str
    target: str

    def bridge(self, context: Context) -> Call:
        return bridge(context.scope(self.base), context.scope(self.target))

    def values(self, state: ViewState, context: Context) -> dict[str, Any]:
        """The names and the labels, for templates."""
        return self._asdict() | {
            "base_label": context.label(self.base, state.years, state.where),
            "target_label": context.label(self.target, state.target_years, state.target_where),
        }


def for_question(state: ViewState, context: Context) -> Sides:
    """The base is where the query is used most, and the target is far from it."""
    base = _full_name(state.base, context)
    target = _full_name(state.target, context) or _holding(state.target_years, base, context)
    base = base or _likeliest_base(state, target, context)
    return Sides(base, target or context.capabilities.farthest_from(base))


def for_pair(state: ViewState, context: Context, *, forwards: bool = False) -> Sides:
    """With ``forwards``, two periods that nobody chose are in the order of time."""
    capabilities = context.capabilities
    base = _full_name(state.base, context)
    target = _full_name(state.target, context) or _holding(state.target_years, base, context)
    if base or target:
        farthest = capabilities.farthest_from(base or target)
        return Sides(base or farthest, target or farthest)
    base, target = capabilities.widest_pair
    return Sides(target, base) if forwards and capabilities.are_periods else Sides(base, target)


def domains_with(years: str, context: Context) -> list[str]:
    """The domains that have articles of these years, with the most words first."""
    if not years or not context.capabilities.has_text:
        return []
    domains = [name for name in context.capabilities.domains if context.years_searched(name, years)]
    return sorted(
        domains, key=lambda name: -context.value(context.subcorpus(name, years=years)).words
    )


def _holding(years: str, base: str, context: Context) -> str:
    """The period to search, where only its years are given."""
    periods = domains_with(years, context) if context.capabilities.are_periods else []
    return next((name for name in periods if name != base), "")


def _full_name(name: str, context: Context) -> str:
    if not name or name in context.capabilities.domains or name in context.notes.subcorpora:
        return name
    return context.capabilities.study.domain(name).name


def _likeliest_base(state: ViewState, target: str, context: Context) -> str:
    """The domain that uses the query most for its size, other than the target.

    The sense has no say, or choosing a sense of one domain could lead to another domain.
    """
    query, filters = context.uses(state.dropping("sense"))
    capabilities = context.capabilities

    def as_ask_chooses(target: str) -> str:
        question = STUDY.call("parse_question", f"{query} in {target}", **filters)
        return context.value(question).base

    if target in capabilities.domains:
        return as_ask_chooses(target)
    if not capabilities.has_text:
        try:
            return as_ask_chooses(capabilities.widest_pair[1])
        except UnknownNameError:
            return as_ask_chooses(capabilities.widest_pair[0])
    counts, warnings = context.results[STUDY.call("frequency", query, **filters)]
    if not counts["uses"].any():
        # A concordance says which filter leaves nothing, or what the word may have been.
        why = warnings or context.results[STUDY.call("concordance", query, k=1, **filters)].warnings
        raise UnknownNameError(str(why[0]), suggestions=why[0].suggestions)
    return counts["group"][counts["per_million"].idxmax()]
