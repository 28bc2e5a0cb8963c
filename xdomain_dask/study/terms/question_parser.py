"""Questions in the paper's own form: "telstra in the 1980s", "canberra in USA"."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import InputError, NotBuiltError, UnknownNameError, XDomainWarning, quoted
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.study.places import find_domains
from xdomain_dask.text.domains import Period, list_names
from xdomain_dask.text.query import Filters, check_query

_OPENING = re.compile(r"(?:who|what)\s+(?:was|is|were|are)\s+(?:the\s+)?(?=\S)", re.IGNORECASE)
_JOINT = re.compile(r"(?<= )(?:in|during|of)(?= )", re.IGNORECASE)
_SHORT_DECADE = re.compile(r"['’]?(\d0)['’]?s")
_SPAN = re.compile(r"\b(\d{4}) ?(?:[-–]|to|and) ?(\d{4}|\d\d)\b")


@dataclass(frozen=True)
class Reading:
    """``targets`` are the domains that fit equally well, and ``periods`` the years named."""

    query: str
    where: str
    targets: list[str]
    periods: list[Period]

    def years_in(self, target: str) -> Period | None:
        """The years to keep of the target, unless those named cover it."""
        own = period_of(target)
        if not self.periods or own is None:
            return self.periods[-1] if self.periods else None
        asked = max(self.periods, key=own.overlap)
        shared = Period(max(own.first, asked.first), min(own.last, asked.last))
        return None if shared == own else shared


def read_question(question: str, domains: Sequence[str]) -> Reading:
    text = " ".join(check_query(question).split()).rstrip("?. ")
    text = text[opening.end() :] if (opening := _OPENING.match(text)) else text
    # Both a term and a place may hold "in" or "of", so try each, and the last first.
    joints = list(_JOINT.finditer(text))[::-1]
    for joint in joints:
        where = text[joint.end() + 1 :]
        targets, periods = _targets(where, domains)
        if targets:
            return Reading(text[: joint.start()].strip(" \"'“”"), where, targets, periods)
    if joints:
        where = quoted(text[joints[0].end() + 1 :])
        raise UnknownNameError(f"No domain fits {where}. They are {list_names(domains)}.")
    raise InputError(
        f'Cannot read the question {quoted(question)}. Ask "TERM in DOMAIN", where the domain is '
        f"a year, a decade or one of {list_names(domains)}."
    )


def choose_domains(
    reading: Reading, bases: Sequence[Domain], filters: Filters
) -> tuple[Domain, str]:
    """Where two domains fit the question, the query's own is the base and the other the target."""
    if len(reading.targets) == 1 and len(bases) > 1:
        bases = [base for base in bases if base.name != reading.targets[0]]
    base = likeliest_base(bases, reading.query, filters) if len(bases) > 1 else bases[0]
    others = [name for name in reading.targets if name != base.name] or reading.targets
    if len(others) > 1 or len({*map(period_of, reading.targets)}) > 1:
        raise UnknownNameError(
            f"{quoted(reading.where)} could mean {list_names(reading.targets)}. Name one of them."
        )
    return base, others[0]


def usable_years(reading: Reading, target: Domain) -> Period | None:
    """The years to keep of the target. If it cannot be narrowed so, that is said."""
    years = reading.years_in(target.name)
    try:
        if years:
            resolver.require_articles(target, Filters(years=years))
    except (NotBuiltError, UnknownNameError) as why:
        warnings.warn(f"All of {target.name} was searched: {why}", XDomainWarning, stacklevel=3)
        return None
    return years


def likeliest_base(bases: Sequence[Domain], query: str, filters: Filters) -> Domain:
    """The domain that uses the query most, for its size."""
    frequencies, failures = {}, []
    for domain in bases:
        try:
            frequencies[domain] = ResolvedQuery(domain, query, filters).frequency
        except (UnknownNameError, NotBuiltError) as error:
            failures.append(error)
    if not frequencies:
        nowhere = f"No base has the term {quoted(query)}. " * (len(bases) > 1 and not filters)
        # A filter's complaint says most where the query itself is used.
        telling = max(reversed(failures), key=lambda error: "leaves none" in str(error))
        raise type(telling)(f"{nowhere}{telling}") from None
    return max(frequencies, key=frequencies.__getitem__)


def period_of(domain: str) -> Period | None:
    return Period.find(domain.rsplit("/", 1)[-1])


def _targets(where: str, domains: Sequence[str]) -> tuple[list[str], list[Period]]:
    """The domains with the named place, and among them those with most of the named years."""
    if where in domains:
        return [where], []
    where = _SPAN.sub(lambda span: f"{span[1]}-{span[1][: 4 - len(span[2])]}{span[2]}", where)
    words = [word for word in re.split(r"[\s,/]+", where) if word.casefold() not in ("the", "in")]
    years = [word for word in words if Period.find(word) or _SHORT_DECADE.fullmatch(word)]
    place = " ".join(word for word in words if word not in years)
    fitting = list(domains)
    if place:
        fitting = find_domains(place, domains) or find_domains(place.replace(".", ""), domains)
    if not years:
        return fitting if place else [], []
    short = _SHORT_DECADE.fullmatch(years[0])
    spellings = [f"{century}{short[1]}s" for century in range(15, 21)] if short else years[:1]
    asked = [period for period in map(Period.find, spellings) if period]
    if not any(map(period_of, fitting)):
        return fitting, asked[-2:-1] or asked
    shared = {name: _years_shared(name, asked) for name in fitting}
    # Of periods that share as many years, the one that has least else.
    best = max(shared.values())
    return [name for name in fitting if shared[name] == best and best[0]], asked


def _years_shared(name: str, asked: Sequence[Period]) -> tuple[int, int]:
    own = period_of(name)
    return (max(map(own.overlap, asked)), own.first - own.last) if own else (0, 0)
