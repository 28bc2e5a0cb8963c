"""``xdomain report``: one page to send to a colleague."""

from __future__ import annotations

from xdomain_dask.cli import options
from xdomain_dask.cli.options import QUERY_HELP, Args, Commands
from xdomain_dask.cli.output import say


def add_commands(commands: Commands) -> None:
    summary = "Write one self-contained web page of counterparts, timelines and passages."
    parser = options.add_question(commands, "report", report, summary)
    parser.add_argument("terms", nargs="+", metavar="QUERY", help=QUERY_HELP)
    parser.add_argument("--out", required=True, metavar="FILE.html", help="the page to write")
    parser.add_argument(
        "--base", metavar="A", help="by default, the domain that uses each term most"
    )
    options.add_count(parser, 5)
    options.add_filters(parser, target=True)


def report(args: Args) -> None:
    options.open_study(args).report(
        args.terms, args.out, base=args.base, k=args.k, **options.filters(args)
    )
    say("Wrote the report. Open it in a browser: it needs no other file and no network.")
