"""The one place that turns a user's path or URL into a filesystem."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Mapping
from typing import Any

from fsspec import AbstractFileSystem, get_filesystem_class
from fsspec.core import url_to_fs

from xdomain_dask.errors import SettingsError
from xdomain_dask.redaction import redact as redact

EXTRAS = {
    **dict.fromkeys(("s3", "s3a"), "s3"),
    **dict.fromkeys(("gs", "gcs"), "gcs"),
    **dict.fromkeys(("az", "abfs"), "azure"),
}
_BUSY = (429, 500, 502, 503, 504)
_PAUSES = (0.2, 1, 4, 10)


def protocol_of(url: str) -> str:
    """The protocol that holds the bytes, which is the last one in a chained URL."""
    innermost = url.rsplit("::", 1)[-1]
    return innermost.split("://", 1)[0] if "://" in innermost else "file"


def absolute(url: str | os.PathLike[str]) -> str:
    """A URL that means the same to a worker with another working directory.

    A local path has forward slashes on Windows too, as in fsspec's listings.
    """
    url = os.fspath(url)
    if "://" in url and not url.startswith("file://"):
        return url
    path = re.sub(r"^file://(/(?=[A-Za-z]:))?", "", url)
    return os.path.abspath(os.path.expanduser(path)).replace(os.path.sep, "/")


def filesystem(
    url: str, storage_options: Mapping[str, Any] | None = None
) -> tuple[AbstractFileSystem, str]:
    """The filesystem that serves ``url``, and the path on it."""
    _check_extra(protocol_of(url))
    try:
        return url_to_fs(url, **_fsspec_options(url, storage_options or {}))
    except ImportError as error:
        raise SettingsError(f"{url} needs another package: {error}") from error
    except (TypeError, ValueError) as error:
        raise SettingsError(
            f"Cannot open {redact(url)}: {redact(str(error), url).rstrip('.')}. "
            "Check the URL and the storage options."
        ) from None  # The original may quote a secret.


def _check_extra(protocol: str) -> None:
    if extra := EXTRAS.get(protocol):
        try:
            get_filesystem_class(protocol)
        except ImportError as error:
            raise SettingsError(
                f"{protocol}:// URLs need the {extra} extra ({error.__cause__ or error}). "
                f"Install xdomain-dask[{extra}]."
            ) from error


def _fsspec_options(url: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Options go to the protocol that holds the bytes, unless listed under another's name.

    In a chained URL fsspec would hand them to the first one, and so ignore a custom endpoint.
    """
    protocol = protocol_of(url)
    links = [link.partition("://")[0] for link in url.split("::")] if "::" in url else []
    by_link = {name: settings[name] for name in links if isinstance(settings.get(name), Mapping)}
    if protocol == "file":
        return by_link
    options = {k: v for k, v in settings.items() if k not in by_link} | {
        **by_link.get(protocol, {})
    }
    if protocol in EXTRAS:
        # A cached listing hides what workers have written since.
        options.setdefault("use_listings_cache", False)
    if EXTRAS.get(protocol) == "s3":
        # With more, s3fs asks for an object's size before each read. We overlap requests ourselves.
        options.setdefault("max_concurrency", 1)
    if EXTRAS.get(protocol) == "gcs" and options.pop("anon", False):
        options["token"] = "anon"  # gcsfs would ignore `anon`, and go looking for credentials.
    if protocol in ("http", "https"):
        options.setdefault("get_client", _web_client)
    return by_link | {protocol: options} if links else options


async def _web_client(**settings: Any) -> Any:
    """aiohttp's defaults end any download after five minutes, and ignore HTTPS_PROXY."""
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=300)
    defaults: dict[str, Any] = {"timeout": timeout, "trust_env": True, "middlewares": (_retrying,)}
    return aiohttp.ClientSession(**defaults | settings)


async def _retrying(request: Any, send: Any) -> Any:
    for pause in _PAUSES:
        response = await send(request)
        if response.status not in _BUSY:
            return response
        response.release()
        asked = response.headers.get("Retry-After", "")
        await asyncio.sleep(min(int(asked), 60) if asked.isdecimal() else pause)
    return await send(request)
