"""Questions in the paper's own form: "telstra in the 1980s", "canberra in USA"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdomain_dask.errors import InputError, UnknownNameError
from xdomain_dask.text.domains import Period, list_names, match_domains

if TYPE_CHECKING:
    from xdomain_dask.study.study import Study

_QUESTION = re.compile(
    r"(?:(?:who|what)\s+(?:was|is|were|are)\s+(?:the\s+)?)?(?P<term>.+)"
    r"\s+(?:in|during|of)\s+(?P<where>.+?)[\s?.]*",
    re.IGNORECASE,
)
_SHORT_DECADE = re.compile(r"'?(\d0)'?s")


@dataclass(frozen=True)
class Reading:
    term: str
    base: str
    target: str


def read_question(study: Study, question: str, base: str | None) -> Reading:
    """The term and its target, and as base the domain that uses the term most."""
    term, where = _split(question, study.domains)
    targets = _targets(where, study.domains)
    if len(targets) > 1:
        raise UnknownNameError(f"{where!r} could mean {list_names(targets)}. Name one of them.")
    (target,) = targets
    if base is None:
        base = _likeliest_base(study, term, target)
    return Reading(term, study.domain(base).name, target)


def _split(question: str, domains: Sequence[str]) -> tuple[str, str]:
    # Both a term and a place may hold "in" or "of", so try each, and the last first.
    rest, tail = " ".join(question.split()), ""
    first_try = None
    while found := _QUESTION.fullmatch(rest):
        where = found["where"] + tail
        if _targets(where, domains):
            return found["term"].strip("\"'“”"), where
        first_try = first_try or where
        rest, tail = found["term"], rest[found.end("term") : found.end("where")] + tail
    if first_try:
        raise UnknownNameError(f"No domain fits {first_try!r}. They are {list_names(domains)}.")
    raise InputError(
        f'Cannot read the question {question!r}. Ask "TERM in DOMAIN", where the domain is a '
        f"year, a decade or one of {list_names(domains)}."
    )


def _targets(where: str, domains: Sequence[str]) -> list[str]:
    """The domains with the named place, and among them those with most of the named years."""
    if where in domains:
        return [where]
    words = [word for word in re.split(r"[\s,/]+", where) if word.casefold() not in ("the", "in")]
    years = [word for word in words if Period.find(word) or _SHORT_DECADE.fullmatch(word)]
    place = " ".join(word for word in words if word not in years)
    fitting = list(domains)
    if place:
        fitting = match_domains(place, domains) or match_domains(place.replace(".", ""), domains)
    if not years:
        return fitting if place else []
    short = _SHORT_DECADE.fullmatch(years[0])
    spellings = [f"{century}{short[1]}s" for century in range(15, 21)] if short else years[:1]
    asked = [period for period in map(Period.find, spellings) if period]
    shared = {name: _years_shared(name, asked) for name in fitting}
    # Of periods that share as many years, the one that has least else.
    return [name for name in fitting if shared[name] == max(shared.values()) and shared[name][0]]


def _years_shared(name: str, asked: Sequence[Period]) -> tuple[int, int]:
    own = Period.find(name.rsplit("/", 1)[-1])
    return (max(map(own.overlap, asked)), own.first - own.last) if own else (0, 0)


def _likeliest_base(study: Study, term: str, target: str) -> str:
    bases = [study.domain(base) for base, to in study.bridges if to == target]
    if not bases:
        raise UnknownNameError(
            f"No bridge leads into {target}. Build one with --pair BASE:{target}."
        )
    frequencies = {
        domain.name: domain.vocabulary.frequencies[found]
        for domain in bases
        if (found := domain.find(term)) is not None
    }
    if not frequencies:
        try:
            bases[-1].id_of(term)
        except UnknownNameError as error:
            others = list_names([domain.name for domain in bases[:-1]])
            also = f" Nor is it a term of {others}." if others else ""
            raise UnknownNameError(f"{error}{also}") from None
    return max(frequencies, key=frequencies.__getitem__)
