"""``xdomain report``: one page to send to a colleague."""

from __future__ import annotations

from xdomain_dask.cli.command import Args, argument, command
from xdomain_dask.cli.options import (
    COUNT,
    FILTERS,
    QUERY_HELP,
    STUDY,
    TARGET_FILTERS,
    call,
)
from xdomain_dask.cli.output import say


@command(
    "Study.report",
    STUDY,
    argument("terms", nargs="+", metavar="QUERY", help=QUERY_HELP),
    argument("--out", required=True, metavar="FILE.html", help="the page to write"),
    argument("--base", metavar="A", help="by default, the domain that uses each term most"),
    COUNT,
    FILTERS,
    TARGET_FILTERS,
)
def report(args: Args) -> None:
    """Write one self-contained web page of counterparts, timelines and passages."""
    call(args)
    say("Wrote the report. Open it in a browser: it needs no other file and no network.")
