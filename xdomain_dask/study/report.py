"""One self-contained page of counterparts, timelines and passages, to send to a colleague."""

from __future__ import annotations

import base64
import datetime
import json
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from xdomain_dask.errors import InputError, SettingsError, UnknownNameError
from xdomain_dask.study.bridge import check_count
from xdomain_dask.study.explanation import Explanation
from xdomain_dask.study.exports import writing
from xdomain_dask.study.html import render
from xdomain_dask.study.plots.timeline import draw_timeline
from xdomain_dask.urls import redact
from xdomain_dask.version import __version__

if TYPE_CHECKING:
    from xdomain_dask.study.study import Study

PASSAGES = 2
PICTURED = 3


@dataclass(frozen=True)
class Section:
    """One term's part of the page. ``picture`` is a PNG in base 64."""

    term: str
    base: str
    picture: str
    picture_width: int
    passages: pd.DataFrame | None
    answers: list[tuple[pd.DataFrame, Explanation]]


def write_report(study: Study, terms: Sequence[str], out: str, *, base: str | None, k: int) -> None:
    check_count(k)
    if not terms:
        raise InputError("The list of terms is empty. Give at least one.")
    if not out.lower().endswith((".html", ".htm")):
        raise SettingsError(f"A report is a web page, so {redact(out)} must end in .html.")
    # Every term is looked up first, so that a misspelt one costs no wait.
    bases = {term: _base_for(study, term, base) for term in terms}
    page = render(
        "report",
        sections=[_section(study, term, home, k) for term, home in bases.items()],
        status=study.status(),
        fingerprint=study.fingerprint,
        settings=_as_toml(study.settings),
        command=_command(study, terms, out, base, k),
        version=__version__,
        today=datetime.date.today(),
    )
    with writing(out) as file:
        file.write(page.encode(errors="replace"))


def _base_for(study: Study, term: str, base: str | None) -> str:
    """``base`` if given, and else the domain that uses the term most."""
    names = [base] if base else dict.fromkeys(name for name, _ in study.bridges)
    frequencies, unknown = {}, []
    for domain in map(study.domain, names):
        if (found := domain.find(term) if isinstance(term, str) else None) is None:
            unknown.append(domain)
        else:
            frequencies[domain.name] = domain.vocabulary.frequencies[found]
    if not frequencies:
        try:
            unknown[-1].id_of(term)
        except UnknownNameError as error:
            nowhere = f"No base has the term {term!r}. " * (len(unknown) > 1)
            raise UnknownNameError(f"{nowhere}{error}") from None
    return max(frequencies, key=frequencies.__getitem__)


def _section(study: Study, term: str, base: str, k: int) -> Section:
    timeline = study.timeline(term, base, k=k)
    picture = draw_timeline(timeline[timeline["rank"] <= PICTURED], base)
    answers = [
        (found, study.bridge(base, str(to)).explain(term, found["term"].iloc[0], passages=PASSAGES))
        for to, found in timeline.groupby("domain", sort=False)
        if to != base
    ]
    return Section(
        term=answers[0][1].term,
        base=base,
        picture=base64.b64encode(picture.png()).decode(),
        picture_width=picture.shown_width,
        passages=study.passages(term, base, k=PASSAGES) if study.domain(base).has_text else None,
        answers=answers,
    )


def _command(study: Study, terms: Sequence[str], out: str, base: str | None, k: int) -> str:
    options = ["--out", os.path.basename(redact(out)), "-k", str(k)]
    if base:
        options += ["--base", study.domain(base).name]
    if any(term.startswith("-") for term in terms):
        return shlex.join(["xdomain", "report", *options, "--", study.url, *terms])
    return shlex.join(["xdomain", "report", study.url, *terms, *options])


def _as_toml(settings: Mapping[str, Mapping[str, Any]]) -> str:
    """Settings are flat, and JSON writes their values as TOML does. Unset ones are left out.

    >>> print(_as_toml({"domains": {"periods": ["1980-1989"], "by": None}}))
    [domains]
    periods = ["1980-1989"]
    """
    tables = []
    for group, values in settings.items():
        lines = [
            f"{name} = {json.dumps(value, ensure_ascii=False)}"
            for name, value in values.items()
            if value is not None
        ]
        tables.append("\n".join([f"[{group}]", *lines]))
    return "\n\n".join(tables)
