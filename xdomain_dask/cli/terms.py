"""Commands about terms: counterparts, ask, timeline, changes and evaluate."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

import xdomain_dask as xd
from xdomain_dask.cli import options
from xdomain_dask.cli.options import METHODS, Args, Commands
from xdomain_dask.cli.output import records, say, show, write, write_json

if TYPE_CHECKING:
    import pandas as pd


def add_commands(commands: Commands) -> None:
    summary = "Find what plays a term's role in another domain."
    parser = options.add_question(commands, "counterparts", counterparts, summary)
    parser.add_argument("terms", nargs="+", metavar="TERM", help="quote a name of several words")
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
    parser.add_argument("term", metavar="TERM")
    parser.add_argument("--base", required=True, metavar="A", help="the domain that you know")
    _add_ranking(parser, k=1)

    summary = "Rank the terms whose role changed most, and those that appeared or vanished."
    parser = options.add_question(commands, "changes", changes, summary)
    options.add_bridge(parser)
    options.add_count(parser, 20)
    parser.add_argument("--kind", choices=["changed", "appeared", "vanished"], help="only these")
    options.add_output(parser)

    parser = options.add_question(commands, "evaluate", evaluate, "Score a study on a gold set.")
    parser.add_argument("gold", metavar="GOLD.csv")
    parser.add_argument(
        "--method", action="append", choices=METHODS, help="repeat it to compare with the first"
    )
    parser.add_argument("--rows", action="store_true", help="show each question, not the summary")
    options.add_output(parser)


def _add_ranking(parser: ArgumentParser, *, k: int, explain: bool = False) -> None:
    options.add_count(parser, k)
    parser.add_argument("--method", choices=METHODS, default="fused", help="default: fused")
    if explain:
        parser.add_argument("--explain", action="store_true", help="show why the first one fits")
    options.add_output(parser)


def counterparts(args: Args) -> None:
    bridge = options.open_study(args).bridge(args.base, args.target)
    terms = args.terms if len(args.terms) > 1 else args.terms[0]
    _show_answers(
        bridge.counterparts(terms, k=args.k, method=args.method), bridge, args.terms, args
    )


def ask(args: Args) -> None:
    study = options.open_study(args)
    found = study.ask(" ".join(args.question), k=args.k, method=args.method, base=args.base)
    term, base, target = found.loc[0, ["query", "base", "target"]]
    (say if args.json else write)(f"{term} of {base}, in {target}:")
    if not args.json:
        found = found.drop(columns=["query", "base", "target"])
    _show_answers(found, study.bridge(base, target), [term], args)


def _show_answers(found: pd.DataFrame, bridge: xd.Bridge, terms: list[str], args: Args) -> None:
    if not args.explain:
        show(found, args)
        return
    firsts = found[found["rank"] == 1]
    why = [bridge.explain(*pair) for pair in zip(terms, firsts["term"], strict=True)]
    if args.json:
        rows = records(found)
        for row, explanation in zip(firsts.index, why, strict=True):
            rows[row]["explanation"] = explanation.to_dict()
        write_json(rows)
    else:
        show(found, args)
        for explanation in why:
            write(f"\n{explanation}")


def timeline(args: Args) -> None:
    study = options.open_study(args)
    show(study.timeline(args.term, args.base, k=args.k, method=args.method), args)


def changes(args: Args) -> None:
    bridge = options.open_study(args).bridge(args.base, args.target)
    show(bridge.changes(k=args.k, kind=args.kind), args)


def evaluate(args: Args) -> None:
    evaluation = options.open_study(args).evaluate(args.gold, method=args.method or "fused")
    show(evaluation.rows if args.rows else evaluation.summary, args)
