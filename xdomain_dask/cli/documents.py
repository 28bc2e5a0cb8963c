"""Commands about whole documents: similar, search, compare and translate."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser
from typing import TYPE_CHECKING

import xdomain_dask as xd
from xdomain_dask.cli import options
from xdomain_dask.cli.options import Args, Commands
from xdomain_dask.cli.output import cited, format_table, save, show, write, write_json

if TYPE_CHECKING:
    import pandas as pd

INDENT = " " * 6
TEXT_HELP = 'some words, with "phrases", starts such as immigra* and alternatives with |'


def add_commands(commands: Commands) -> None:
    summary = "Find the articles of another domain that are most like one article or text."
    parser = options.add_question(commands, "similar", similar, summary)
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--id", help="an article of the base")
    given.add_argument("--text", help=f"{TEXT_HELP}; or a whole article")
    given.add_argument("--file", help="a file with one article, in any format that build reads")
    _add_matching(parser)
    add = parser.add_argument_group("expansions").add_argument
    add("--expansions", action="store_true", help="list what each word counts as, not the articles")
    add("--without", action="append", metavar="EXPANSION", help="strike one out; can be repeated")
    add("--add", action="append", metavar="WORD=QUERY", help="add one to a word; can be repeated")
    add = parser.add_argument_group("results").add_argument
    add("--target-years", metavar="YEARS", help="only articles of these years")
    add("--target-where", action="append", metavar="FIELD=VALUE", help="or with this value")
    options.add_filters(parser)
    options.add_output(parser)

    summary = "Find the articles of one domain that best match some words."
    parser = options.add_question(commands, "search", search, summary)
    parser.add_argument("text", nargs="+", metavar="TEXT", help=TEXT_HELP)
    parser.add_argument("--domain", required=True, metavar="A", help="the domain to look in")
    options.add_count(parser, 10)
    options.add_filters(parser)
    options.add_output(parser)

    summary = "Find the best matches of every article, on Dask."
    parser = options.add_question(commands, "compare", compare, summary)
    parser.add_argument(
        "--out", required=True, metavar="URL", help="a Parquet dataset, or Zarr if it ends in .zarr"
    )
    _add_matching(parser)
    parser.add_argument("--block-size", type=int, metavar="N", help="base articles for each task")
    parser.add_argument("--json", action="store_true", help="print the summary as a JSON object")
    options.add_cluster(parser)

    summary = "Rewrite a text in another domain's terms."
    parser = options.add_question(commands, "translate", translate, summary)
    parser.add_argument("text", nargs="+", metavar="TEXT")
    options.add_bridge(parser)
    options.add_output(parser, "one JSON object")


def _add_matching(parser: ArgumentParser) -> None:
    options.add_bridge(parser)
    options.add_count(parser, 10)
    parser.add_argument(
        "--metric-weight",
        type=float,
        default=0.0,
        metavar="W",
        help="from 0 (default) to 1: the share of the score that comes from the learned metric",
    )


def _bridge(args: Args) -> xd.Bridge:
    return options.open_study(args).bridge(args.base, args.target)


def similar(args: Args) -> None:
    adding: dict[str, list[str]] = {}
    for text in args.add or ():
        word, query = options.split_assignment(text, "--add", "WORD=QUERY")
        adding.setdefault(word, []).append(query)
    given = {name: getattr(args, name) for name in ("id", "text", "file", "without")}
    given |= {"adding": adding, **options.filters(args)}
    if args.expansions:
        show(_bridge(args).expansions(**given), args)
    else:
        found = _bridge(args).similar_documents(k=args.k, metric_weight=args.metric_weight, **given)
        show(found, args, _format_articles)


def search(args: Args) -> None:
    study, text = options.open_study(args), " ".join(args.text)
    show(study.search(text, args.domain, args.k, **options.filters(args)), args, _format_articles)


def _format_articles(found: pd.DataFrame) -> str:
    """Each row of the table, and below it the snippet with its matches in «guillemets»."""
    heading, *rows = format_table(found.loc[:, :"matches"]).split("\n")
    lines = [heading]
    for row, snippet, marks in zip(rows, found["snippet"], found["marks"], strict=True):
        for start, stop in reversed(marks):
            snippet = f"{snippet[:start]}«{snippet[start:stop]}»{snippet[stop:]}"
        lines += row, textwrap.fill(snippet, 100, initial_indent=INDENT, subsequent_indent=INDENT)
    return "\n".join(lines)


def compare(args: Args) -> None:
    done = xd.compare(
        _bridge(args),
        args.out,
        k=args.k,
        metric_weight=args.metric_weight,
        block_size=args.block_size,
        workers=args.workers,
        scheduler=args.scheduler,
        storage_options=options.storage_options(args),
        progress=not args.quiet,
    )
    if args.json:
        write_json(done)
    else:
        write(f"{done['matches']:,} matches of {done['articles']:,} articles are in {done['out']}")


def translate(args: Args) -> None:
    import pandas as pd

    study, text = options.open_study(args), " ".join(args.text)
    bridge = study.bridge(args.base, args.target)
    found = {"text": text, "translation": bridge.translate(text)}
    domains = {"base": bridge.base, "target": bridge.target}
    save(cited(pd.DataFrame([found]), study, "translate", **domains), args)
    if args.json:
        write_json(found)
    else:
        write(found["translation"])
