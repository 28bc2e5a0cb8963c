"""Commands about terms: counterparts, ask, timeline, changes and evaluate."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import xdomain_dask as xd
from xdomain_dask.cli import options
from xdomain_dask.cli.options import METHODS, QUERY_HELP, Args, Commands
from xdomain_dask.cli.output import format_table, records, save, say, show, write, write_json
from xdomain_dask.errors import counted

if TYPE_CHECKING:
    import pandas as pd

CHOSEN = ("query", "base", "target", "target_years")
OF_THE_QUERY = ("base_uses", "base_articles")


def add_commands(commands: Commands) -> None:
    summary = "Find what plays a term's role in another domain."
    parser = options.add_question(commands, "counterparts", counterparts, summary)
    parser.add_argument("terms", nargs="+", metavar="QUERY", help=QUERY_HELP)
    options.add_bridge(parser)
    _add_ranking(parser, k=10, explain=True)

    summary = 'Ask for a counterpart in words, as in "TERM in the 1980s".'
    parser = options.add_question(commands, "ask", ask, summary)
    parser.add_argument("question", nargs="+", metavar="QUESTION")
    parser.add_argument(
        "--base", metavar="A", help="by default, the domain that uses the term most"
    )
    _add_ranking(parser, k=10, explain=True)

    summary = "Follow a term's counterpart through every domain."
    parser = options.add_question(commands, "timeline", timeline, summary)
    parser.add_argument("term", metavar="QUERY", help=QUERY_HELP)
    parser.add_argument("--base", required=True, metavar="A", help="the domain that you know")
    _add_ranking(parser, k=1)

    summary = "Rank the words whose meaning moved most, and the terms that appeared or vanished."
    parser = options.add_question(commands, "changes", changes, summary)
    options.add_bridge(parser)
    options.add_count(parser, 20)
    parser.add_argument("--kind", choices=["changed", "appeared", "vanished"], help="only these")
    parser.add_argument(
        "--terms", nargs="+", action="extend", metavar="QUERY", help="score these, however rare"
    )
    parser.add_argument("--names", action="store_true", help="let names be among the changed")
    parser.add_argument("--passages", action="store_true", help="print a passage from each side")
    options.add_output(parser)

    parser = options.add_question(commands, "evaluate", evaluate, "Score a study on a gold set.")
    parser.add_argument("gold", metavar="GOLD.csv")
    parser.add_argument(
        "--method", action="append", choices=METHODS, help="repeat it to compare with the first"
    )
    parser.add_argument("--rows", action="store_true", help="show each question, not the summary")
    options.add_filters(parser, target=True)
    options.add_output(parser)


def _add_ranking(parser: ArgumentParser, *, k: int, explain: bool = False) -> None:
    options.add_count(parser, k)
    parser.add_argument("--method", choices=METHODS, default="fused", help="default: fused")
    if explain:
        parser.add_argument("--explain", action="store_true", help="show why the first one fits")
    options.add_filters(parser, target=True)
    options.add_output(parser)


def counterparts(args: Args) -> int:
    bridge = options.open_study(args).bridge(args.base, args.target)
    terms, filters = args.terms if len(args.terms) > 1 else args.terms[0], options.filters(args)
    found = bridge.counterparts(terms, k=args.k, method=args.method, **filters)
    _show_answers(found, bridge, filters, args)
    return int(found["rank"].isna().all())


def ask(args: Args) -> None:
    study, filters = options.open_study(args), options.filters(args)
    question = " ".join(args.question)
    found = study.ask(question, k=args.k, method=args.method, base=args.base, **filters)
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
    table = found.drop(columns=["count", *OF_THE_QUERY], errors="ignore").rename(columns=names)
    lines = [format_table(table[[*table.columns.drop("note"), "note"]])]
    if "base_uses" in found:
        asked = found.dropna(subset="base_uses")
        for row in (asked.drop_duplicates("query") if "query" in found else asked[:1]).itertuples():
            lines.append(
                f"{getattr(row, 'query', 'The query')}: {counted(row.base_uses, 'use')} in "
                f"{counted(row.base_articles, 'article')}."
            )
    return "\n".join(lines)


def timeline(args: Args) -> None:
    study, filters = options.open_study(args), options.filters(args)
    found = study.timeline(args.term, args.base, k=args.k, method=args.method, **filters)
    show(found, args, format_answers)


def changes(args: Args) -> None:
    bridge = options.open_study(args).bridge(args.base, args.target)
    found = bridge.changes(args.k, args.kind, args.terms, args.names)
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


def evaluate(args: Args) -> None:
    study, method = options.open_study(args), args.method or "fused"
    evaluation = study.evaluate(args.gold, method=method, **options.filters(args))
    show(evaluation.rows if args.rows else evaluation.summary, args)
