"""The researcher's kept lines, word lists and marks, and the files that they can be saved as."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from xdomain_dask.explorer import citations, saving
from xdomain_dask.explorer.citations import Citation
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.notes import Mark
from xdomain_dask.explorer.page import Page
from xdomain_dask.explorer.state import ViewState

Files = dict[str, Callable[[], bytes]]
GOLD_FILTERS = ("near", "years", "where", "target_years", "target_where")


def lay_out(state: ViewState, context: Context) -> Page:
    cited = [context.cite(excerpt) for excerpt in context.notes.kept]
    files = citation_files("kept", cited)
    for ending in saving.TABLE_ENDINGS:
        files[f"kept.{ending}"] = partial(_table_file, _kept_rows, cited, ending)
        files[f"marks.{ending}"] = partial(_table_file, _mark_rows, context.notes.marks, ending)

    right = [mark for mark in context.notes.marks if mark.right and _fits_gold_set(mark, context)]
    files["gold.csv"] = partial(_table_file, _gold_rows, right, "csv")
    anchors = {}
    for base, target in dict.fromkeys((mark.base, mark.target) for mark in right):
        name = anchors[base, target] = f"anchors-{saving.file_stem(base, 'to', target)}.csv"
        marks = [mark for mark in right if (mark.base, mark.target) == (base, target)]
        files[name] = partial(_table_file, _anchor_rows, marks, "csv")
    values = {"citations": cited, "anchors": anchors, "exported_marks": len(right)}
    return Page("notes", "Notes", {}, values, files)


def citation_files(stem: str, cited: Sequence[Citation]) -> Files:
    def encoded(ending: str) -> bytes:
        return citations.FORMATS[ending](cited).encode(errors="replace")

    return {f"{stem}.{ending}": partial(encoded, ending) for ending in citations.FORMATS}


def _fits_gold_set(mark: Mark, context: Context) -> bool:
    """A gold set names domains and no subcorpora, and holds one value for each of its filters."""
    return {mark.base, mark.target} <= {*context.capabilities.domains} and all(
        name in GOLD_FILTERS and (isinstance(value, str) or len(value) == 1)
        for name, value in mark.filters.items()
    )


def _table_file(to_rows: Callable[[Any], list[dict[str, Any]]], records: Any, ending: str) -> bytes:
    return saving.table_file(pd.DataFrame(to_rows(records)), ending)


def _kept_rows(cited: Sequence[Citation]) -> list[dict[str, Any]]:
    return [
        {
            "id": citation.excerpt.id,
            "date": citation.excerpt.date,
            "speaker": "; ".join(citation.speakers),
            "title": citation.title,
            "turn_speaker": citation.excerpt.turn_speaker,
            "quote": citation.excerpt.quote,
            "note": citation.excerpt.note,
            "citation": citation.text,
            "domain": citation.excerpt.domain,
            "fields": citation.excerpt.fields,
            "study": citation.study,
            "fingerprint": citation.excerpt.fingerprint,
            "python": citation.excerpt.python,
        }
        for citation in cited
    ]


def _mark_rows(marks: Sequence[Mark]) -> list[dict[str, Any]]:
    columns = "base", "target", "query", "term", "right", "filters", "fingerprint", "python"
    return [{column: getattr(mark, column) for column in columns} for mark in marks]


def _gold_rows(marks: Sequence[Mark]) -> list[dict[str, Any]]:
    """A row for each question, with all its right answers, as ``xdomain evaluate`` reads it."""
    rows: dict[str, dict[str, Any]] = {}
    for mark in marks:
        filters = {n: v[0] if isinstance(v, list) else v for n, v in mark.filters.items()}
        first = {"base": mark.base, "target": mark.target, "query": mark.query, "answers": ""}
        row = rows.setdefault(repr(mark.question), first | filters)
        row["answers"] = "|".join(filter(None, [row["answers"], mark.term]))
    return list(rows.values())


def _anchor_rows(marks: Sequence[Mark]) -> list[dict[str, Any]]:
    pairs = dict.fromkeys((mark.query.strip('"'), mark.term) for mark in marks)
    return [{"base": query, "target": term} for query, term in pairs]
