"""Gathering what a report shows."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Sequence

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.display.report import Section
from xdomain_dask.errors import quoted, warn
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.redaction import public_name
from xdomain_dask.study.terms.counterparts import CANNOT_ASK, Request
from xdomain_dask.study.terms.explanation import explain
from xdomain_dask.study.terms.question_parser import likeliest_base
from xdomain_dask.study.terms.timeline import follow
from xdomain_dask.study.usage.passages import find_passages

PASSAGES_A_SIDE = 2


def gather(
    bases: Sequence[Domain],
    pairs_from: Callable[[Domain], dict[str, DomainPair | None]],
    queries: Sequence[str],
    request: Request,
) -> tuple[list[Section], dict[str, str]]:
    """A section for each query that can be asked, and why each other one cannot."""
    # Every query is looked up first, so that a misspelt one costs no wait.
    asked, failures = [], {}
    for query in dict.fromkeys(queries):
        try:
            asked.append(
                ResolvedQuery(likeliest_base(bases, query, request.filters), query, request.filters)
            )
        except CANNOT_ASK as error:
            failures[quoted(query)] = error
    if not asked:
        raise next(iter(failures.values()))
    for why in failures.values():
        warn(f"Left out of the report: {why}", stacklevel=3)
    sections = [_section(each, pairs_from(each.domain), request) for each in asked]
    return sections, {query: str(error) for query, error in failures.items()}


def command(url: str, queries: Sequence[str], out: str, base: str | None, request: Request) -> str:
    """The command that makes the page again."""
    url = public_name(url)
    options = ["--out", os.path.basename(public_name(out)), "-k", str(request.k)]
    given = {"base": base, **request.as_arguments(), "method": None}
    for name, value in given.items():
        flag = f"--{name.replace('_', '-')}"
        for each in filter(None, value if isinstance(value, list) else [value]):
            options.append(flag if each is True else f"{flag}={each}")
    if any(query.startswith("-") for query in queries):
        return shlex.join(["xdomain", "report", *options, "--", url, *queries])
    return shlex.join(["xdomain", "report", url, *queries, *options])


def _section(
    asked: ResolvedQuery, pairs: dict[str, DomainPair | None], request: Request
) -> Section:
    timeline = follow(asked, pairs, request)
    answers = [
        (found, explain(pair, asked, found["term"].iloc[0], request, passages=PASSAGES_A_SIDE))
        for name, found in timeline[timeline["score"].notna()].groupby("domain", sort=False)
        if (pair := pairs[str(name)])
    ]
    passages = find_passages(asked, k=PASSAGES_A_SIDE) if asked.domain.has_text else None
    return Section(asked.written, asked.domain.name, timeline, passages, answers)
