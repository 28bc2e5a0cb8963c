"""Reading test sets of counterparts, in our layout and in the two public ones."""

from __future__ import annotations

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from xdomain_dask.errors import InputError, XDomainWarning
from xdomain_dask.text.domains import Period, match_domains
from xdomain_dask.text.readers import read_table
from xdomain_dask.urls import redact

COLUMNS = ("base", "target", "query", "answers")
WORD_AND_YEAR = re.compile(r"(.+)-(\d{4})")

Rows = list[tuple[int, list[str]]]
# A query and its year, then its answer and that one's year.
Dated = tuple[str, str, str, str]


@dataclass(frozen=True)
class Question:
    base: str
    target: str
    query: str
    answers: tuple[str, ...]


def read_gold(path: str | os.PathLike[str], domains: Sequence[str]) -> list[Question]:
    """The questions in a file. Years are placed in ``domains``."""
    name = redact(os.fspath(path))
    rows = [(line, [c.strip() for c in cells]) for line, cells in read_table(os.fspath(path))]
    for position, (_, cells) in enumerate(rows):
        if {*COLUMNS} <= {cell.casefold() for cell in cells} and rows[position + 1 :]:
            return list(_from_columns(name, cells, rows[position + 1 :]))
    if any(len(cells) == 2 and all(map(WORD_AND_YEAR.fullmatch, cells)) for _, cells in rows[:2]):
        return _by_domain(name, _from_word_years(name, rows), domains)
    if len(rows) > 1 and all(Period.find(cells[0]) for _, cells in rows[1:]):
        return _by_domain(name, _from_roles(rows), domains)
    raise InputError(
        f"Cannot read {name} as a gold set. Give the columns {','.join(COLUMNS)}; or rows like "
        "word-2012,word-1987; or a table with years down the first column and a role in each other."
    )


def _from_columns(name: str, header: list[str], rows: Rows) -> Iterator[Question]:
    places = [[cell.casefold() for cell in header].index(column) for column in COLUMNS]
    for line, cells in rows:
        base, target, query, answers = values = [cells[i] if i < len(cells) else "" for i in places]
        if not all(values):
            raise InputError(
                f"{name}, line {line}: the cell for {COLUMNS[values.index('')]} is empty. "
                "Fill it in, or delete the row."
            )
        yield Question(base, target, query, _alternatives(answers))


def _from_word_years(name: str, rows: Rows) -> Iterator[Dated]:
    for position, (line, cells) in enumerate(rows):
        found = [WORD_AND_YEAR.fullmatch(cell) for cell in cells]
        if len(found) == 2 and found[0] and found[1]:
            yield found[0][1], found[0][2], found[1][1], found[1][2]
        elif position:  # The first row may be a header.
            raise InputError(
                f"{name}, line {line}: cannot read {','.join(cells)!r}. "
                "Write each row as word-2012,word-1987."
            )


def _from_roles(rows: Rows) -> Iterator[Dated]:
    years = [cells for _, cells in rows if Period.find(cells[0])]
    for ours, theirs in permutations(years, 2):
        for queries, answers in zip(ours[1:], theirs[1:], strict=False):
            if answers:
                yield from (
                    (query, ours[0], answers, theirs[0]) for query in _alternatives(queries)
                )


def _by_domain(name: str, pairs: Iterable[Dated], domains: Sequence[str]) -> list[Question]:
    """One question for a query and a bridge. Whatever is right in any of its years is right."""
    placed: dict[str, list[str]] = {}
    answers: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    total = left_out = 0
    for query, query_year, answer, answer_year in pairs:
        for year in {query_year, answer_year} - placed.keys():
            placed[year] = match_domains(year, domains)
        base, target = placed[query_year], placed[answer_year]
        total += 1
        if len(base) == len(target) == 1 and base != target:
            answers[base[0], target[0], query] |= dict.fromkeys(_alternatives(answer))
        else:
            left_out += 1
    summary = (
        f"{left_out:,} of the {total:,} pairs in {name} do not lead from one period to another"
    )
    if not answers:
        raise InputError(f"{summary}. The study's domains are {', '.join(domains)}.")
    if left_out:
        warnings.warn(f"{summary} of this study, and are left out.", XDomainWarning, stacklevel=4)
    return [Question(*asked, tuple(right)) for asked, right in answers.items()]


def _alternatives(cell: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in cell.split("|") if part.strip())
