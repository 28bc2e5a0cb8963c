"""``xdomain demo``: a real study of the State of the Union addresses, built on the spot."""

from __future__ import annotations

import os
import shlex
import tempfile

import xdomain_dask as xd
from xdomain_dask.cli.command import Args, argument, command
from xdomain_dask.cli.options import CLUSTER, JSON
from xdomain_dask.cli.output import format_table, records, say, write, write_json

EARLY, LATE = "1946-1980", "1981-2026"
# The last two show how answers fail: one has no counterpart, and one gets a related term.
QUERIES = ["Iraq", "Russia", "trillion", "kids", "terrorists", "Internet", "middle class"]


@command(
    None,
    argument("--store", metavar="URL", help="by default, a new temporary folder"),
    JSON,
    CLUSTER,
)
def demo(args: Args) -> None:
    """Build a small study of State of the Union addresses, and ask it a few things."""
    store = args.store or os.path.join(tempfile.mkdtemp(prefix="xdomain-"), "sotu.study")
    study = xd.build(
        xd.demo_articles(),
        store,
        periods=[EARLY, LATE],
        workers=args.workers,
        scheduler=args.scheduler,
        progress=not args.quiet,
    )
    counterparts = study.bridge(LATE, EARLY).counterparts(QUERIES, k=3)
    if args.json:
        write_json(records(counterparts))
    else:
        answers = counterparts.groupby("query", sort=False).agg(
            **{f"in {EARLY}": ("term", ", ".join), "confidence": ("confidence", "first")}
        )
        write("\n" + format_table(answers.reset_index(names=f"in {LATE}")))
    quoted_store = shlex.quote(study.url)
    say(
        "\nA counterpart is a term that is used alike, and even a confident one can be wrong.\n"
        "Read the evidence, and ask your own questions:\n"
        f"  xdomain ask {quoted_store} 'Iraq in 1965-1969' --explain\n"
        f"  xdomain explore {quoted_store}"
    )
