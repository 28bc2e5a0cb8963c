"""Reading test sets of counterparts, in our layout and in the two public ones."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from xdomain_dask.errors import InputError, XDomainError, quoted, warn
from xdomain_dask.inputs import read_table
from xdomain_dask.study.terms.counterparts import Request
from xdomain_dask.text.domains import Period, match_domains
from xdomain_dask.urls import redact

COLUMNS = ("base", "target", "query", "answers")
FILTERS = ("near", "years", "target_years", "where", "target_where")
WORD_AND_YEAR = re.compile(r"(.+)-(\d{4})")
MOST_HEADING_ROWS = 10

Rows = list[tuple[int, list[str]]]
# A query and its year, then its answer and that one's year.
Dated = tuple[str, str, str, str]


@dataclass(frozen=True)
class Question:
    base: str
    target: str
    query: str
    answers: tuple[str, ...]
    filters: tuple[tuple[str, str], ...] = ()


def read_gold(path: str | os.PathLike[str], domains: Sequence[str]) -> list[Question]:
    """The questions in a file. Years are placed in ``domains``."""
    name = redact(os.fspath(path))
    rows = [(line, [c.strip() for c in cells]) for line, cells in read_table(os.fspath(path))]
    for position, (line, cells) in enumerate(rows[:-1]):
        header = [re.sub(r"[\s-]+", "_", cell.casefold()) for cell in cells]
        missing = [column for column in COLUMNS if column not in header]
        if not missing:
            return list(_from_columns(name, header, rows[position + 1 :]))
        if len(missing) == 1:
            raise InputError(
                f"{name}, line {line}: the header has no column {missing[0]}. "
                f"Give the columns {','.join(COLUMNS)}."
            )
    if body := _below_heading(name, rows, lambda cells: len(_word_years(cells)) == 2):
        return _by_domain(name, _from_word_years(name, body), domains)
    if body := _below_heading(name, rows, lambda cells: _year_of(cells) and any(cells[1:])):
        return _by_domain(name, _from_roles(name, body), domains)
    raise InputError(
        f"Cannot read {name} as a gold set. Give the columns {','.join(COLUMNS)}; or rows like "
        "word-2012,word-1987; or a table with years down the first column and a role in each other."
    )


def _below_heading(name: str, rows: Rows, is_data: Callable[[list[str]], object]) -> Rows:
    for position, (line, cells) in enumerate(rows[: MOST_HEADING_ROWS + 1]):
        if is_data(cells):
            if position > 1:  # More than a header, so perhaps a mistyped row.
                message = f"In {name}, the rows above line {line} are taken for a heading."
                warn(message, stacklevel=4)
            return rows[position:]
    return []


def _word_years(cells: list[str]) -> list[re.Match[str]]:
    return list(filter(None, map(WORD_AND_YEAR.fullmatch, cells)))


def _year_of(cells: list[str]) -> str | None:
    year = cells[0].removesuffix(".0")  # As pandas writes a column of years that has gaps.
    return year if Period.find(year) else None


def _from_columns(name: str, header: list[str], rows: Rows) -> Iterator[Question]:
    places = [header.index(column) for column in COLUMNS]
    for line, cells in rows:
        base, target, query, answers = values = [cells[i] if i < len(cells) else "" for i in places]
        if not all(values):
            raise InputError(
                f"{name}, line {line}: the cell for {COLUMNS[values.index('')]} is empty. "
                "Fill it in, or delete the row."
            )
        given = {key: cell for key, cell in zip(header, cells, strict=False) if key in FILTERS}
        # pandas writes a column of years that has gaps as 1990.0.
        filters = {k: v.removesuffix(".0") if "years" in k else v for k, v in given.items() if v}
        try:
            Request.of(**filters)  # type: ignore[arg-type]
        except XDomainError as error:
            raise InputError(f"{name}, line {line}: {error}") from None
        yield Question(base, target, query, _alternatives(answers), tuple(filters.items()))


def _from_word_years(name: str, rows: Rows) -> Iterator[Dated]:
    for line, cells in rows:
        found = _word_years(cells)
        if len(found) != 2:
            raise InputError(
                f"{name}, line {line}: cannot read {quoted(','.join(cells))}. "
                "Write each row as word-2012,word-1987."
            )
        yield found[0][1], found[0][2], found[1][1], found[1][2]


def _from_roles(name: str, rows: Rows) -> Iterator[Dated]:
    years = []
    for line, cells in rows:
        year = _year_of(cells)
        if not year:
            raise InputError(
                f"{name}, line {line}: {quoted(cells[0])} is no year. Start each row with its year."
            )
        years.append([year, *cells[1:]])
    for in_base, in_target in permutations(years, 2):
        for queries, answers in zip(in_base[1:], in_target[1:], strict=False):
            if answers:
                yield from (
                    (query, in_base[0], answers, in_target[0]) for query in _alternatives(queries)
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
        warn(f"{summary} of this study, and are left out.", stacklevel=4)
    return [Question(*asked, tuple(right)) for asked, right in answers.items()]


def _alternatives(cell: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in cell.split("|") if part.strip())
