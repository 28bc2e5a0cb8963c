"""Commands about a query's uses: frequency, concordance, article, collocates and senses."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from xdomain_dask.cli import options
from xdomain_dask.cli.command import Args, argument, command
from xdomain_dask.cli.options import (
    COUNT,
    FILTERS,
    OUTPUT,
    QUERY_HELP,
    STUDY,
    call,
)
from xdomain_dask.cli.output import aligned, cited, format_table, save, say, show, write, write_json
from xdomain_dask.errors import counted

if TYPE_CHECKING:
    import pandas as pd

QUERY = argument("query", metavar="QUERY", help=QUERY_HELP)
ANY_DOMAIN = argument("--domain", metavar="A", help="only this domain")
ONE_DOMAIN = argument("--domain", required=True, metavar="A", help="the domain to look in")


@command(
    "Study.frequency",
    STUDY,
    argument("queries", nargs="+", metavar="QUERY", help=QUERY_HELP),
    argument("--per", help="domain, year, or a field"),
    argument("--plot", metavar="FILE", help="also draw it, as .png, .svg or .pdf"),
    ANY_DOMAIN,
    FILTERS,
    OUTPUT,
)
def frequency(args: Args) -> None:
    """Count how often queries are used, by domain, year or field."""
    found = call(args, queries=options.one_or_many(args.queries))
    if args.plot:
        from xdomain_dask.display.exports import export_picture
        from xdomain_dask.display.plots.frequency import draw_frequency

        access = options.storage_options_for(args.plot, args)
        export_picture(args.plot, draw_frequency(found, args.per), access)
    show(found, args)


@command(
    "Study.concordance",
    STUDY,
    QUERY,
    COUNT,
    argument(
        "--sort",
        choices=["date", "left", "right", "random"],
        help="by date, by the words to one side, or a sample from all over",
    ),
    argument("--width", metavar="N", help="characters on each side"),
    ANY_DOMAIN,
    FILTERS,
    OUTPUT,
)
def concordance(args: Args) -> None:
    """List a query's uses, each with its line and its article's id."""
    found = call(args)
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


@command(
    "Study.article",
    STUDY,
    argument("id", metavar="ID"),
    argument("--domain", metavar="A", help="where two domains have the id"),
    options.output("one JSON object"),
)
def article(args: Args) -> None:
    """Print one article."""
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


@command(
    "Study.collocates",
    STUDY,
    QUERY,
    argument("--versus", metavar="B", help="show what it gained and lost against B"),
    COUNT,
    ONE_DOMAIN,
    FILTERS,
    OUTPUT,
)
def collocates(args: Args) -> None:
    """List the words that stand near a query, or those that it gained and lost."""
    show(call(args), args)


@command("Study.senses", STUDY, QUERY, ONE_DOMAIN, FILTERS, OUTPUT)
def senses(args: Args) -> None:
    """Split a query's uses into senses, each with cue words for --near."""
    show(call(args), args, _format_senses)


def _format_senses(found: pd.DataFrame) -> str:
    wrapper = textwrap.TextWrapper(100, initial_indent=" " * 3, subsequent_indent=" " * 5)
    lines = []
    for row in found.itertuples():
        lines.append(f"{row.sense}. {row.share:.0%}, about {row.uses:,} uses: {row.cues}")
        for id, passage in zip(row.ids, row.passages, strict=True):
            lines.append(wrapper.fill(f"[{id}] {passage}"))
    return "\n".join(lines)
