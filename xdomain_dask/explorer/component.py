"""The Panel component that carries requests and replies between a browser and a `Site`."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any, ClassVar

import panel as pn
import param
from panel.custom import JSComponent

import xdomain_dask as xd
from xdomain_dask.explorer.site import Site

STATIC = Path(__file__).parent / "static"


class Explorer(JSComponent):
    """One reader's page."""

    address = param.String(doc="The view that is shown. In a notebook it follows the reader.")
    fills_window = param.Boolean(doc="Whether the window's address, history and title are its own.")

    _esm = (STATIC / "explorer.js").read_text(encoding="utf-8")
    _stylesheets: ClassVar[list[str]] = [(STATIC / "explorer.css").read_text(encoding="utf-8")]

    def __init__(self, site: Site, **params: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, **params)
        self._site = site

    async def _handle_msg(self, request: Any) -> None:  # type: ignore[override]
        # In a thread, so that the server can go on loading pages during a long question.
        reply = await asyncio.to_thread(self._site.reply, request)
        self._send_msg({"id": request["id"], **reply})


def in_notebook(study: xd.Study, address: str) -> Explorer:
    pn.extension(inline=True)  # Panel would otherwise fetch its scripts from the internet.
    return Explorer(Site(study), address=address)
