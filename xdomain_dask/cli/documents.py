"""Commands about whole documents: similar, search, compare and translate."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from xdomain_dask.cli import options
from xdomain_dask.cli.command import Args, argument, command, group, one_of, together
from xdomain_dask.cli.options import (
    BRIDGE,
    CLUSTER,
    COUNT,
    FILTERS,
    JSON,
    OUTPUT,
    STUDY,
    call,
)
from xdomain_dask.cli.output import cited, format_table, save, show, write, write_json

if TYPE_CHECKING:
    import pandas as pd

INDENT = " " * 6
BELOW_ROW = ["snippet", "marks", "expansions", "note"]
TEXT_HELP = 'some words, with "phrases", starts such as immigra* and alternatives with |'
METRIC_WEIGHT = argument(
    "--metric-weight",
    metavar="W",
    help="from 0 to 1: the share of the score that comes from the learned metric",
)
ENCODER_WEIGHT = argument(
    "--encoder-weight",
    type=float,
    metavar="W",
    help="from 0 to 1: the share of the score that comes from the study's pretrained encoder",
)
MATCHING = together(BRIDGE, COUNT, METRIC_WEIGHT)


@command(
    "Bridge.similar_documents",
    STUDY,
    one_of(
        argument("--id", help="an article of the base"),
        argument("--text", help=f"{TEXT_HELP}; or a whole article"),
        argument("--file", help="a file with one article, in any format that build reads"),
    ),
    MATCHING,
    ENCODER_WEIGHT,
    group(
        "expansions",
        argument("--expansions", action="store_true", help="list what each word counts as"),
        argument(
            "--without",
            action="append",
            metavar="EXPANSION",
            help="strike one out; can be repeated",
        ),
        argument(
            "--add",
            action="append",
            metavar="WORD=QUERY",
            help="add one to a word; can be repeated",
        ),
    ),
    group(
        "results",
        argument("--target-years", metavar="YEARS", help="only articles of these years"),
        argument(
            "--target-where", action="append", metavar="FIELD=VALUE", help="or with this value"
        ),
    ),
    FILTERS,
    OUTPUT,
)
def similar(args: Args) -> None:
    """Find the articles of another domain that are most like one article or text."""
    adding: dict[str, list[str]] = {}
    for text in args.add or ():
        word, query = options.split_assignment(text, "--add", "WORD=QUERY")
        adding.setdefault(word, []).append(query)
    if args.expansions:
        names = "id", "text", "file", "without", "target_years", "target_where"
        arguments = options.filters(args) | {name: getattr(args, name) for name in names}
        show(options.open_bridge(args).expansions(adding=adding, **arguments), args)
    else:
        show(call(args, adding=adding), args, _format_articles)


@command(
    "Study.search",
    STUDY,
    argument("text", nargs="*", metavar="TEXT", help=TEXT_HELP),
    argument("--id", help="in place of a text: find the articles most like this one"),
    argument("--domain", metavar="A", help="the domain to look in (default: all)"),
    COUNT,
    ENCODER_WEIGHT,
    FILTERS,
    OUTPUT,
)
def search(args: Args) -> None:
    """Find the articles that best match some words, or that are most like one article."""
    show(call(args, text=" ".join(args.text) or None), args, _format_articles)


def _format_articles(table: pd.DataFrame) -> str:
    """Each row of the table, and below it the snippet with its matches in «guillemets»."""
    heading, *rows = format_table(table.drop(columns=BELOW_ROW, errors="ignore")).split("\n")
    lines = [heading]
    for row, article in zip(rows, table.to_dict("records"), strict=True):
        snippet = article["snippet"]
        for start, stop in reversed(article["marks"]):
            snippet = f"{snippet[:start]}«{snippet[start:stop]}»{snippet[stop:]}"
        lines += row, textwrap.fill(snippet, 100, initial_indent=INDENT, subsequent_indent=INDENT)
        if note := article.get("note"):
            lines.append(f"{INDENT}Note: {note}.")
    return "\n".join(lines)


@command(
    "compare",
    STUDY,
    argument(
        "--out", required=True, metavar="URL", help="a Parquet dataset, or Zarr if it ends in .zarr"
    ),
    MATCHING,
    argument("--block-size", type=int, metavar="N", help="base articles for each task"),
    JSON,
    CLUSTER,
)
def compare(args: Args) -> None:
    """Find the best matches of every article, on Dask."""
    summary = call(args, bridge=options.open_bridge(args))
    if args.json:
        write_json(summary)
    else:
        write("{matches:,} matches of {articles:,} articles are in {out}".format_map(summary))


@command(
    "Bridge.translate",
    STUDY,
    argument("text", nargs="+", metavar="TEXT"),
    BRIDGE,
    options.output("one JSON object"),
)
def translate(args: Args) -> None:
    """Rewrite a text in another domain's terms."""
    import pandas as pd

    study, text = options.open_study(args), " ".join(args.text)
    bridge = study.bridge(args.base, args.target)
    result = {"text": text, "translation": bridge.translate(text)}
    domains = {"base": bridge.base, "target": bridge.target}
    save(cited(pd.DataFrame([result]), study, "translate", **domains), args)
    if args.json:
        write_json(result)
    else:
        write(result["translation"])
