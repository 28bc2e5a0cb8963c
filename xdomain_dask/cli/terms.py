"""Commands about terms: counterparts, ask, timeline, changes and evaluate."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import xdomain_dask as xd
from xdomain_dask.cli import options
from xdomain_dask.cli.command import Args, argument, command, together
from xdomain_dask.cli.options import (
    BRIDGE,
    COUNT,
    FILTERS,
    METHODS,
    OUTPUT,
    QUERY_HELP,
    STUDY,
    TARGET_FILTERS,
    call,
)
from xdomain_dask.cli.output import format_table, records, save, say, show, write, write_json
from xdomain_dask.errors import counted

if TYPE_CHECKING:
    import pandas as pd

CHOSEN = ("query", "base", "target", "target_years")
OF_THE_QUERY = ("base_uses", "base_articles")
METHOD = argument("--method", choices=METHODS, help="how to rank")
RANKING = together(COUNT, METHOD, FILTERS, TARGET_FILTERS, OUTPUT)
EXPLAIN = argument("--explain", action="store_true", help="show why the first one fits")


@command(
    "Bridge.counterparts",
    STUDY,
    argument("terms", nargs="+", metavar="QUERY", help=QUERY_HELP),
    BRIDGE,
    EXPLAIN,
    RANKING,
)
def counterparts(args: Args) -> int:
    """Find what plays a term's role in another domain."""
    found = call(args, term=options.one_or_many(args.terms))
    _show_answers(found, options.open_bridge(args), options.filters(args), args)
    return int(found["rank"].isna().all())


@command(
    "Study.ask",
    STUDY,
    argument("question", nargs="+", metavar="QUESTION"),
    argument("--base", metavar="A", help="by default, the domain that uses the term most"),
    EXPLAIN,
    RANKING,
)
def ask(args: Args) -> None:
    """Ask for a counterpart in words, as in "TERM in the 1980s"."""
    study, filters = options.open_study(args), options.filters(args)
    found = call(args, question=" ".join(args.question))
    query, base, target, years = found.loc[0, list(CHOSEN)]
    within = f"{years} of {target}" if years else target
    (say if args.json else write)(f"{query} of {base}, in {within}:")
    filters |= {"target_years": years or None}
    _show_answers(found, study.bridge(base, target), filters, args, hidden=CHOSEN)


def _show_answers(
    found: pd.DataFrame,
    bridge: xd.Bridge,
    filters: dict[str, Any],
    args: Args,
    hidden: Sequence[str] = (),
) -> None:
    firsts = found[found["rank"].isin([1] if args.explain else [])]
    queries = firsts["query"] if "query" in firsts else args.terms[: len(firsts)]
    why = [bridge.explain(*pair, **filters) for pair in zip(queries, firsts["term"], strict=True)]
    save(found, args)
    if args.json:
        rows = records(found)
        for row, explanation in zip(firsts.index, why, strict=True):
            rows[row]["explanation"] = explanation.to_dict()
        write_json(rows)
        return
    write(format_answers(found.drop(columns=list(hidden))))
    for explanation in why:
        write(f"\n{explanation}")


def format_answers(found: pd.DataFrame) -> str:
    """What holds for all of a query's rows is said once, below them."""
    names = {"target_uses": "uses", "target_articles": "articles"}
    table = found.drop(
        columns=["count", "few_uses", "doubtful", *OF_THE_QUERY], errors="ignore"
    ).rename(columns=names)
    lines = [format_table(table[[*table.columns.drop("note"), "note"]])]
    if "base_uses" in found:
        answered = found.dropna(subset="base_uses")
        for row in (
            answered.drop_duplicates("query") if "query" in found else answered[:1]
        ).itertuples():
            lines.append(
                f"{getattr(row, 'query', 'The query')}: {counted(row.base_uses, 'use')} in "
                f"{counted(row.base_articles, 'article')}."
            )
    return "\n".join(lines)


@command(
    "Study.timeline",
    STUDY,
    argument("term", metavar="QUERY", help=QUERY_HELP),
    argument("--base", required=True, metavar="A", help="the domain that you know"),
    RANKING,
)
def timeline(args: Args) -> None:
    """Follow a term's counterpart through every domain."""
    show(call(args), args, format_answers)


@command(
    "Bridge.changes",
    STUDY,
    BRIDGE,
    COUNT,
    argument("--kind", choices=["changed", "appeared", "vanished"], help="only these"),
    argument(
        "--terms", nargs="+", action="extend", metavar="QUERY", help="score these, however rare"
    ),
    argument("--names", action="store_true", help="let names be among the changed"),
    argument("--passages", action="store_true", help="print a passage from each side"),
    FILTERS,
    OUTPUT,
)
def changes(args: Args) -> None:
    """Rank the words whose meaning moved most, and the terms that appeared or vanished."""
    found, bridge = call(args), options.open_bridge(args)
    show(found, args, partial(_format_passages, bridge) if args.passages else _format_changes)


def _format_changes(found: pd.DataFrame) -> str:
    return format_table(found.drop(columns=found.filter(regex="_(id|passage)$").columns))


def _format_passages(bridge: xd.Bridge, found: pd.DataFrame) -> str:
    lines = []
    for row in found.to_dict("records"):
        lines.append(f"{row['kind']} {row['rank']}. {row['term']}  {row['note']}".rstrip())
        for side, contexts in (("base", "lost"), ("target", "gained")):
            if passage := row[f"{side}_passage"]:
                filled = textwrap.fill(f"[{row[f'{side}_id']}] {passage}", 96)
                lines.append(f"  {getattr(bridge, side)}: {row[contexts]}")
                lines.append(textwrap.indent(filled, "    "))
    return "\n".join(lines)


@command(
    "Study.evaluate",
    STUDY,
    argument("gold", metavar="GOLD.csv"),
    argument(
        "--method", action="append", choices=METHODS, help="repeat it to compare with the first"
    ),
    argument("--rows", action="store_true", help="show each question, not the summary"),
    FILTERS,
    TARGET_FILTERS,
    OUTPUT,
)
def evaluate(args: Args) -> None:
    """Score a study on a gold set."""
    evaluation = call(args)
    show(evaluation.rows if args.rows else evaluation.summary, args)
