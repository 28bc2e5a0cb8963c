"""Commands about whole documents: similar, compare and translate."""

from __future__ import annotations

from argparse import ArgumentParser

import xdomain_dask as xd
from xdomain_dask.cli import options
from xdomain_dask.cli.options import Args, Commands
from xdomain_dask.cli.output import show, write, write_json


def add_commands(commands: Commands) -> None:
    summary = "Find the articles of another domain that are most like one article or text."
    parser = options.add_question(commands, "similar", similar, summary)
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--id", help="an article of the base")
    given.add_argument("--text", help="a text in the base's terms")
    given.add_argument("--file", help="a file with one article, in any format that build reads")
    _add_matching(parser)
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
    found = _bridge(args).similar_documents(
        id=args.id, text=args.text, file=args.file, k=args.k, metric_weight=args.metric_weight
    )
    show(found, args)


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
    write(_bridge(args).translate(" ".join(args.text)))
