"""Commands about a query's uses: frequency, concordance, article, collocates and senses."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser
from typing import TYPE_CHECKING

from xdomain_dask.cli import options
from xdomain_dask.cli.options import QUERY_HELP, Args, Commands
from xdomain_dask.cli.output import aligned, cited, format_table, save, say, show, write, write_json
from xdomain_dask.errors import counted

if TYPE_CHECKING:
    import pandas as pd


def add_commands(commands: Commands) -> None:
    summary = "Count how often queries are used, by domain, year or field."
    parser = options.add_question(commands, "frequency", frequency, summary)
    parser.add_argument("queries", nargs="+", metavar="QUERY", help=QUERY_HELP)
    parser.add_argument("--per", default="domain", help="domain (default), year, or a field")
    parser.add_argument("--plot", metavar="FILE", help="also draw it, as .png, .svg or .pdf")
    _add_scope(parser)

    summary = "List a query's uses, each with its line and its article's id."
    parser = options.add_question(commands, "concordance", concordance, summary)
    parser.add_argument("query", metavar="QUERY", help=QUERY_HELP)
    options.add_count(parser, 50)
    parser.add_argument(
        "--sort",
        choices=["date", "left", "right", "random"],
        default="date",
        help="by date (default), by the words to one side, or a sample from all over",
    )
    parser.add_argument("--width", type=int, default=45, metavar="N", help="characters a side")
    _add_scope(parser)

    parser = options.add_question(commands, "article", article, "Print one article.")
    parser.add_argument("id", metavar="ID")
    parser.add_argument("--domain", metavar="A", help="where two domains have the id")
    options.add_output(parser, "one JSON object")

    summary = "List the words that stand near a query, or those that it gained and lost."
    parser = options.add_question(commands, "collocates", collocates, summary)
    parser.add_argument("query", metavar="QUERY", help=QUERY_HELP)
    parser.add_argument("--versus", metavar="B", help="show what it gained and lost against B")
    options.add_count(parser, 20)
    _add_scope(parser, required=True)

    summary = "Split a query's uses into senses, each with cue words for --near."
    parser = options.add_question(commands, "senses", senses, summary)
    parser.add_argument("query", metavar="QUERY", help=QUERY_HELP)
    _add_scope(parser, required=True)


def _add_scope(parser: ArgumentParser, *, required: bool = False) -> None:
    scope = "the domain to look in" if required else "only this domain"
    parser.add_argument("--domain", required=required, metavar="A", help=scope)
    options.add_filters(parser)
    options.add_output(parser)


def frequency(args: Args) -> None:
    queries = args.queries if len(args.queries) > 1 else args.queries[0]
    found = options.open_study(args).frequency(
        queries, args.per, args.domain, **options.filters(args)
    )
    if args.plot:
        from xdomain_dask.display.exports import export_picture
        from xdomain_dask.display.plots.frequency import draw_frequency

        access = options.storage_options_for(args.plot, args)
        export_picture(args.plot, draw_frequency(found, args.per), access)
    show(found, args)


def concordance(args: Args) -> None:
    found = options.open_study(args).concordance(
        args.query, args.domain, args.k, args.sort, width=args.width, **options.filters(args)
    )
    show(found, args, _format_lines)
    uses, articles = found.attrs["uses"], found.attrs["articles"]
    say(f"{len(found):,} of {counted(uses, 'use')}, in {counted(articles, 'article')}")


def _format_lines(found: pd.DataFrame) -> str:
    # Lines, so that what stood against the match, such as a comma, still does.
    befores = aligned(found["before"].tolist(), to_right=True)
    lines = map("".join, zip(befores, found["match"], found["after"], strict=True))
    headings = format_table(found[["date", "id"]]).split("\n")
    rows = zip(aligned(headings), ["", *lines], strict=True)
    return "\n".join(f"{heading}  {line}".rstrip() for heading, line in rows)


def article(args: Args) -> None:
    import pandas as pd

    study = options.open_study(args)
    found = study.article(args.id, domain=args.domain)
    heading = {key: found[key] for key in ("id", "domain", "date", "title")}
    heading = heading | {key: v for key, v in found["fields"].items() if key not in heading}
    table = pd.DataFrame([{**heading, "text": found["text"]}])
    save(cited(table, study, "article", id=args.id), args)
    if args.json:
        write_json(found)
    else:
        lines = (f"{key}: {value}" for key, value in heading.items() if value is not None)
        write("\n".join([*lines, "", found["text"]]))


def collocates(args: Args) -> None:
    study = options.open_study(args)
    found = study.collocates(args.query, args.domain, args.versus, args.k, **options.filters(args))
    show(found, args)


def senses(args: Args) -> None:
    found = options.open_study(args).senses(args.query, args.domain, **options.filters(args))
    show(found, args, _format_senses)


def _format_senses(found: pd.DataFrame) -> str:
    wrapper = textwrap.TextWrapper(100, initial_indent=" " * 3, subsequent_indent=" " * 5)
    lines = []
    for row in found.itertuples():
        lines.append(f"{row.sense}. {row.share:.0%}, about {row.uses:,} uses: {row.cues}")
        for id, passage in zip(row.ids, row.passages, strict=True):
            lines.append(wrapper.fill(f"[{id}] {passage}"))
    return "\n".join(lines)
