"""Serving the explorer to browsers."""

from __future__ import annotations

import asyncio
import errno
import ipaddress
import signal
import socket
import warnings
from collections.abc import Callable

import psutil
from panel.io.server import get_server
from panel.io.state import state

import xdomain_dask as xd
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.explorer.component import STATIC, Explorer
from xdomain_dask.explorer.site import Site

# The same port each time, so that bookmarks last.
USUAL_PORT = 8790


def serve(study: xd.Study, host: str, port: int | None, started: Callable[[str], None]) -> None:
    """Serve until interrupted. ``started`` is given the URL."""
    site = Site(study)
    title = (
        site.capabilities.name
    )  # A study that cannot be read fails here, and not in the browser.
    port, listening = _free_port(host, port)
    if not listening.is_loopback:
        warnings.warn(
            f"The explorer has no password. Anyone who can reach port {port} of {host} can read "
            "every article of this study. Leave out --host to keep it to this machine.",
            xd.XDomainWarning,
            stacklevel=2,
        )
    names = _names(host, listening)
    window = (STATIC / "window.html").read_text(encoding="utf-8")

    def page() -> Explorer:
        state.curdoc.template = window  # type: ignore[union-attr, assignment]
        return Explorer(site, fills_window=True)

    async def run() -> None:
        # Only pages of these origins may connect, which keeps other sites from reading the study.
        origins = [f"{name}:{port}" for name in names]
        server = get_server(page, port, host, origins, title=title, location=False)
        # Panel's own handler of Ctrl-C stops the loop under us, which ends in a traceback.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        server.start()
        started(f"http://{origins[0]}/")
        # The first screen is worked out while the browser starts.
        await asyncio.to_thread(site.reply, {"want": "part", "part": "starters"})
        await asyncio.Event().wait()

    asyncio.run(run())


def _free_port(host: str, port: int | None) -> tuple[int, ipaddress.IPv4Address]:
    """The port to use, and the address that ``host`` stands for."""
    if port is not None and not 0 <= port <= 65535:
        raise SettingsError(f"--port must be from 0 to 65535, not {port}.")
    try:
        with socket.create_server((host, USUAL_PORT if port is None else port)) as probe:
            address, port = probe.getsockname()
    except (OSError, TypeError) as error:
        if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return _free_port(host, 0)
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SettingsError(
            f"Cannot listen on port {USUAL_PORT if port is None else port} of {quoted(host)}: "
            f"{cause}. Choose another --port, or a name or IPv4 address of this machine as --host."
        ) from None
    assert port is not None
    return port, ipaddress.IPv4Address(address)


def _names(host: str, listening: ipaddress.IPv4Address) -> list[str]:
    """What a reader may call this server, with the best name first."""
    if not listening.is_unspecified:
        return [host, str(listening), "localhost"]
    cards = psutil.net_if_addrs().values()
    addresses = [each.address for card in cards for each in card if each.family == socket.AF_INET]
    return ["localhost", socket.gethostname(), socket.getfqdn(), *addresses]
