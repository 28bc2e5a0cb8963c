"""``xdomain explore``: the explorer, in a browser."""

from __future__ import annotations

import contextlib
import threading
import webbrowser

from xdomain_dask.cli.command import Args, argument, command
from xdomain_dask.cli.options import ACCESS, open_study
from xdomain_dask.cli.output import say


@command(
    None,
    argument(
        "store",
        nargs="?",
        metavar="STORE",
        help="the study's folder or URL; without one, the page builds a study from your files",
    ),
    ACCESS,
    argument(
        "--notes", metavar="FILE.json", help="keep your notes here (default: your data folder)"
    ),
    argument(
        "--port", type=int, metavar="N", help="default 8790, or any free port if that is taken"
    ),
    argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="listen here, such as 0.0.0.0 in a container (default: this machine only)",
    ),
    argument("--no-browser", action="store_true", help="only print the address"),
)
def explore(args: Args) -> None:
    """Build a study, ask it questions and cite what you find, in a browser."""
    from xdomain_dask.explorer.server import serve
    from xdomain_dask.explorer.site import Site

    def started(url: str, single_use_url: str) -> None:
        print(url, flush=True)
        say("The explorer is running at this address. Press Ctrl-C to stop it.")
        if not args.no_browser:  # A text browser would block until it is closed.
            threading.Thread(target=webbrowser.open, args=[single_use_url], daemon=True).start()

    site = Site(open_study(args) if args.store else None, args.notes)
    with contextlib.suppress(KeyboardInterrupt):
        serve(site, args.host, args.port, started)
