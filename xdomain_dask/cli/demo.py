"""``xdomain demo``: a real study of the State of the Union addresses, built on the spot."""

from __future__ import annotations

import os
import shlex
import tempfile

import xdomain_dask as xd
from xdomain_dask.cli.command import Args, argument, command
from xdomain_dask.cli.options import (
    CLUSTER,
    JSON,
)
from xdomain_dask.cli.output import format_table, records, say, write, write_json

EARLY, LATE = "1946-1989", "1990-2026"
QUERIES = ["trillion", "kids", "Qaida", "Russia", "Iraq", "seniors"]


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
    found = study.bridge(LATE, EARLY).counterparts(QUERIES, k=3)
    if args.json:
        write_json(records(found))
    else:
        answers = found.groupby("query", sort=False).agg(
            **{f"in {EARLY}": ("term", ", ".join), "confidence": ("confidence", "first")}
        )
        write("\n" + format_table(answers.reset_index(names=f"in {LATE}")))
    say(f"\nAsk your own:\n  xdomain ask {shlex.quote(study.url)} 'terrorists in 1960' --explain")
