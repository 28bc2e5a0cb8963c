"""The explorer in a notebook. It opens no port: requests travel over Jupyter's own connection."""

from __future__ import annotations

import asyncio
import base64
from typing import Any, ClassVar

import panel as pn
import param
from panel.custom import JSComponent

from xdomain_dask.explorer import assets
from xdomain_dask.explorer.site import Site


class Explorer(JSComponent):
    """A Panel component that carries requests and replies between a browser and a `Site`."""

    address = param.String(doc="The view that is shown. It follows the reader.")

    _esm = assets.script("notebook")
    _stylesheets: ClassVar[list[str]] = [assets.stylesheet()]

    def __init__(self, site: Site, **params: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, **params)
        self._site = site

    async def _handle_msg(self, request: Any) -> None:  # type: ignore[override]
        reply = await asyncio.to_thread(self._site.reply, request)
        if "content" in reply:
            reply["content"] = base64.b64encode(reply["content"]).decode()
        self._send_msg({"id": request["id"], **reply})


def in_notebook(site: Site, address: str) -> Explorer:
    pn.extension(inline=True)  # Panel would otherwise fetch its scripts from the internet.
    return Explorer(site, address=address)
