"""The web server of ``xdomain explore``. Without its token it gives nothing of the study."""

from __future__ import annotations

import asyncio
import errno
import ipaddress
import json
import secrets
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from html import escape
from typing import Any
from urllib.parse import quote

from tornado.httpserver import HTTPServer
from tornado.web import Application, HTTPError, RequestHandler

from xdomain_dask.errors import SettingsError, quoted, warn
from xdomain_dask.explorer import assets
from xdomain_dask.explorer.site import Reply, Site

USUAL_PORT = 8790  # The same port each time, so that bookmarks last.
HEADERS = {
    # The page may run only its own script, and may talk only to this server.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Tokens:
    """The token that every request needs, and another that opens the page only once.

    A browser is started with the second, since other users can read its command line.
    """

    def __init__(self) -> None:
        self.lasting = secrets.token_hex(24)
        self.single_use = secrets.token_hex(24)

    def allows(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.lasting.encode())

    def redeem(self, token: str) -> bool:
        """Whether this token opens the page."""
        if secrets.compare_digest(token.encode(), self.single_use.encode()):
            self.single_use = secrets.token_hex(24)
            return True
        return self.allows(token)


class _Handler(RequestHandler):
    def set_default_headers(self) -> None:
        for name, value in HEADERS.items():
            self.set_header(name, value)


class _Window(_Handler):
    """An empty page. Its script keeps the token, so a later visit needs none in the address."""

    def get(self) -> None:
        tokens = self.settings["tokens"]
        is_allowed = tokens.redeem(self.get_query_argument("token", ""))
        self.set_status(200 if is_allowed else 403)
        self.write(assets.window(escape(tokens.lasting) if is_allowed else ""))


class _Asset(_Handler):
    def get(self, ending: str) -> None:
        kind = {"js": "javascript", "css": "css"}[ending]
        self.set_header("Content-Type", f"text/{kind}; charset=utf-8")
        self.write(assets.script("window") if ending == "js" else assets.stylesheet())


class _Requests(_Handler):
    """The token comes in a header. A cookie would also go to every other port of this host."""

    async def post(self) -> None:
        if not self.settings["tokens"].allows(self.request.headers.get("X-Explorer-Token", "")):
            raise HTTPError(403)
        try:
            request = dict(json.loads(self.request.body))
        except (ValueError, TypeError):
            raise HTTPError(400) from None
        reply = await _reply_in_thread(self.settings["site"], request)
        if "content" in reply:
            self.set_header("Content-Type", "application/octet-stream")
            self.set_header("X-File-Name", quote(reply["name"]))
        self.write(reply.get("content", reply))


def serve(site: Site, host: str, port: int | None, started: Callable[[str, str], None]) -> None:
    """Serve until interrupted. ``started`` is given the URL to print, and one to open once."""
    tokens = Tokens()
    routes: Any = [("/", _Window), (r"/explorer\.(js|css)", _Asset), ("/request", _Requests)]
    # Nothing is logged, since an address can hold the token.
    application = Application(routes, site=site, tokens=tokens, log_function=lambda _: None)

    async def run(listener: socket.socket) -> None:
        address, number = listener.getsockname()
        if not ipaddress.ip_address(address).is_loopback:
            warn(
                f"Other machines can reach port {number}, and the token and the articles cross "
                "the network unencrypted. An SSH tunnel to the default --host is safer."
            )
        HTTPServer(application).add_socket(listener)
        url = f"http://{'localhost' if address == '0.0.0.0' else host}:{number}/?token="
        started(url + tokens.lasting, url + tokens.single_use)
        # The first screen is worked out while the browser starts.
        await _reply_in_thread(site, {"want": "part", "part": "starters"})
        await asyncio.Event().wait()

    with _listen(host, port) as listener:
        listener.setblocking(False)
        asyncio.run(run(listener))


async def _reply_in_thread(site: Site, request: dict[str, Any]) -> Reply:
    """A thread for each request: none waits for another, and none delays Ctrl-C."""
    reply: Future[Reply] = Future()
    reply.set_running_or_notify_cancel()
    threading.Thread(target=lambda: reply.set_result(site.reply(request)), daemon=True).start()
    return await asyncio.wrap_future(reply)


def _listen(host: str, port: int | None) -> socket.socket:
    if port is not None and not 0 <= port <= 65535:
        raise SettingsError(f"--port must be from 0 to 65535, not {port}.")
    number = USUAL_PORT if port is None else port
    try:
        return socket.create_server((host, number))
    except (OSError, TypeError) as error:
        if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return _listen(host, 0)
        raise SettingsError(
            f"Cannot listen on port {number} of {quoted(host)}: {error}. "
            "Choose another --port, or a name or IPv4 address of this machine as --host."
        ) from None
