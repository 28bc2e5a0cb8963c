"""Questions in the paper's own form: "telstra in the 1980s", "canberra in USA"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.no_uses import FilteredOutError, years_of
from xdomain_dask.corpus.resolver import selection_of
from xdomain_dask.errors import (
    InputError,
    NotBuiltError,
    UnknownNameError,
    XDomainError,
    quoted,
    warn,
)
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.study.places import find_domains
from xdomain_dask.text.domains import Period, list_names
from xdomain_dask.text.filters import Filters, Years
from xdomain_dask.text.grammar import check_query, has_operators

_OPENING = re.compile(r"(?:who|what)\s+(?:was|is|were|are)\s+(?:the\s+)?(?=\S)", re.IGNORECASE)
_JOINT = re.compile(r'["“„][^"“”„]*["”“]|(?<= )(?P<word>in|during|of)(?= )', re.IGNORECASE)
_SHORT_DECADE = re.compile(r"['’]?(\d0)['’]?s")
_SPAN = re.compile(r"\b(\d{4}) ?(?:[-–]|to) ?(\d{4}|\d\d)\b")
_BETWEEN = re.compile(r"(?: in)? (?:between|from) (\d{4}) (?:and|to) (\d{4})$", re.IGNORECASE)
_FILLERS = ("the", "in")


@dataclass(frozen=True)
class Question:
    """What :meth:`Study.ask` makes of a question.

    Attributes
    ----------
    base, target
        The domains' names. Without a ``target``, the text named none, and is all ``query``.
    target_years
        Of the years that were named, those in which the target has articles; or else empty.
    """

    query: str
    base: str | None = None
    target: str | None = None
    target_years: str = ""


@dataclass(frozen=True)
class _Ending:
    """The end of a question: the domains that fit it equally well, and the years that it names."""

    text: str
    targets: list[str]
    years: Years | None = None


def parse_question(
    question: str, domains: dict[str, Domain], bases: Sequence[Domain], filters: Filters
) -> Question:
    text, joints = _split(question)
    # Both a term and a place may hold "in" or "of", so each is tried, and the last first.
    for joint in joints:
        ending = _read_ending(text[joint.end() + 1 :], list(domains))
        if ending.targets:
            query = text[: joint.start()].strip(" '")
            query = query if has_operators(bare := query.strip('"“”„')) else bare
            base, target = _choose_domains(query, ending, bases, filters)
            years = ending.years and _searched_years(ending, domains[target], domains)
            return Question(query, base.name, target, str(years or ""))
        if ending.years and joint["word"].casefold() != "of":
            raise UnknownNameError(
                f"No domain fits {quoted(ending.text)}. They are {list_names(list(domains))}."
            )
    return Question(question.strip(), bases[0].name if len(bases) == 1 else None)


def why_no_target(question: str, domains: Sequence[str]) -> XDomainError:
    text, joints = _split(question)
    if joints:
        ending = quoted(text[joints[0].end() + 1 :])
        return UnknownNameError(f"No domain fits {ending}. They are {list_names(domains)}.")
    return InputError(
        f'Cannot read the question {quoted(question)}. Ask "TERM in DOMAIN", where the domain is '
        f"a year, a decade or one of {list_names(domains)}."
    )


def years_filter(question: Question, target: Domain) -> Years | None:
    """The years to keep of the target, or None if those of the question keep all of it."""
    if not question.target_years or not target.has_text:
        return None
    years = Years.of(question.target_years)
    return None if selection_of(target, Filters(years)).is_whole else years


def likeliest_base(bases: Sequence[Domain], query: str, filters: Filters) -> Domain:
    """The domain that uses the query most, for its size."""
    if len(bases) == 1:
        return bases[0]
    frequencies, failures = {}, []
    for domain in bases:
        try:
            frequencies[domain] = ResolvedQuery(domain, query, filters).frequency
        except (UnknownNameError, NotBuiltError) as error:
            failures.append(error)
    if not frequencies:
        nowhere = f"No base has the term {quoted(query)}. " * (not filters)
        # A filter's complaint says most where the query itself is used.
        error_shown = max(reversed(failures), key=lambda error: isinstance(error, FilteredOutError))
        message = f"{nowhere}{error_shown}"
        raise type(error_shown)(message, suggestions=error_shown.suggestions) from None
    return max(frequencies, key=frequencies.__getitem__)


def _split(question: str) -> tuple[str, list[re.Match[str]]]:
    """The question without its opening, and each "in" or "of" outside quotes, the last first."""
    text = " ".join(check_query(question).split()).rstrip("?. ")
    text = _BETWEEN.sub(r" in \1-\2", text)
    text = text[opening.end() :] if (opening := _OPENING.match(text)) else text
    return text, [joint for joint in _JOINT.finditer(text) if joint["word"]][::-1]


def _read_ending(text: str, domains: Sequence[str]) -> _Ending:
    """The domains with the named place, and among them those with most of the named years."""
    if text in domains:
        period = _period_of(text)
        return _Ending(text, [text], Years.of(period) if period else None)
    spans = _SPAN.sub(lambda span: f"{span[1]}-{span[1][: 4 - len(span[2])]}{span[2]}", text)
    spans = re.sub(r"(?<=[\ds]),? (?:and|or) (?=(?:the |in )*['’]?\d)", " ", spans)
    words = [word for word in re.split(r"[\s,/]+", spans) if word.casefold() not in _FILLERS]
    times = [word for word in words if Period.find(word) or _SHORT_DECADE.fullmatch(word)]
    place = " ".join(word for word in words if word not in times)
    fitting = list(domains)
    if place:
        fitting = find_domains(place, domains) or find_domains(place.replace(".", ""), domains)
    if not times or not fitting:
        return _Ending(text, fitting if place else [])
    years = Years.of([_in_full(time, fitting) for time in times], "the years")
    if not any(map(_period_of, fitting)):
        return _Ending(text, fitting, years)
    # Of periods that share as many years, the one that has least else is the best.
    fits = {name: (_years_shared(name, years), -_years_shared(name, None)) for name in fitting}
    best = max(fits.values())
    return _Ending(text, [name for name in fitting if fits[name] == best and best[0]], years)


def _in_full(time: str, domains: Sequence[str]) -> str:
    """A decade such as "the 80s" lies in the century that fits best, or else in the twentieth."""
    if not (short := _SHORT_DECADE.fullmatch(time)):
        return time
    decades = [f"{century}{short[1]}s" for century in (19, 20, 18, 17, 16, 15)]
    return max(decades, key=lambda d: max(_years_shared(name, Years.of(d)) for name in domains))


def _period_of(domain: str) -> Period | None:
    return Period.find(domain.rsplit("/", 1)[-1])


def _years_shared(domain: str, years: Years | None) -> int:
    """How many of the domain's years are among ``years``, or how many it has."""
    period = _period_of(domain)
    return sum(map(period.overlap, years.periods if years else [period])) if period else 0


def _choose_domains(
    query: str, ending: _Ending, bases: Sequence[Domain], filters: Filters
) -> tuple[Domain, str]:
    """Where two domains fit the question, the query's own is the base and the other the target."""
    if len({*map(_period_of, ending.targets)}) > 1:
        raise _ambiguous(ending)
    if len(ending.targets) == 1 and len(bases) > 1:
        bases = [base for base in bases if base.name != ending.targets[0]]
    base = likeliest_base(bases, query, filters)
    others = [name for name in ending.targets if name != base.name] or ending.targets
    if len(others) > 1:
        raise _ambiguous(ending)
    return base, others[0]


def _ambiguous(ending: _Ending) -> UnknownNameError:
    return UnknownNameError(
        f"{quoted(ending.text)} could mean {list_names(ending.targets)}. A question searches one "
        "domain, so name one of them."
    )


def _searched_years(ending: _Ending, target: Domain, domains: dict[str, Domain]) -> Years | None:
    """The named years that the target can answer for. Any difference is an error, or is said."""
    assert ending.years is not None
    period = _period_of(target.name)
    if not target.has_text:
        if not period or _years_shared(target.name, ending.years) < _years_shared(
            target.name, None
        ):
            warn(f"All of {target.name} was searched, since imported vectors have no dates.")
        return Years.of(period) if period else None
    selection = selection_of(target, Filters(ending.years))
    if not selection.articles.any():
        held = years_of([selection_of(target, Filters())])
        raise FilteredOutError(
            f"{target.name} has no article dated within {ending.years}. Its articles are of the "
            f"years {list_names([*map(str, held.periods)]) or 'unknown'}."
        )
    searched = years_of([selection])
    missed = Years.covering(set(ending.years) - set(searched))
    place = target.name.rpartition("/")[0]
    elsewhere = [
        name
        for name in domains
        if name != target.name and name.rpartition("/")[0] == place and _years_shared(name, missed)
    ]
    skips_one = any(not set(searched) & set(Years.of(named)) for named in ending.years.periods)
    if elsewhere and skips_one:
        raise _ambiguous(_Ending(ending.text, sorted([target.name, *elsewhere])))
    if elsewhere:
        warn(
            f"Only {searched} was searched, since a question searches one domain. Ask again for "
            f"{missed}, in {list_names(elsewhere)}."
        )
    elif skips_one:
        warn(f"Only {searched} was searched, since {target.name} has no article of {missed}.")
    return searched
