"""The one place that turns a user's path or URL into a filesystem."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs

from xdomain_dask.errors import SettingsError

EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "az": "azure", "abfs": "azure"}


def protocol_of(url: str) -> str:
    """The protocol that holds the bytes, which is the last one in a chained URL."""
    innermost = url.rsplit("::", 1)[-1]
    return innermost.split("://", 1)[0] if "://" in innermost else "file"


def absolute(url: str | os.PathLike[str]) -> str:
    """A URL that means the same to a worker with another working directory."""
    url = os.fspath(url)
    if "://" in url and not url.startswith("file://"):
        return url
    return os.path.abspath(os.path.expanduser(url.removeprefix("file://")))


def redact(text: str) -> str:
    """Remove passwords and signed query strings from any URL in ``text``.

    >>> redact("https://ann:secret@example.org/news.jsonl?signature=abc")
    'https://example.org/news.jsonl'
    """
    text = re.sub(r"(?<=://)[^/\s@]*:[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*=[^\s'\"]*", r"\1", text)


def filesystem(
    url: str, storage_options: Mapping[str, Any] | None = None
) -> tuple[AbstractFileSystem, str]:
    """The filesystem that serves ``url``, and the path on it."""
    protocol = protocol_of(url)
    options = {} if protocol == "file" else dict(storage_options or {})
    if protocol in EXTRAS:
        # A cached listing hides what workers have written since.
        options.setdefault("use_listings_cache", False)
    try:
        return url_to_fs(url, **options)
    except ImportError as error:
        remedy = f"install xdomain-dask[{EXTRAS[protocol]}]" if protocol in EXTRAS else str(error)
        raise SettingsError(f"{protocol}:// URLs need another package: {remedy}") from error
    except (TypeError, ValueError) as error:
        raise SettingsError(
            f"Cannot open {redact(url)}: {redact(str(error))}. "
            "Check the URL and the storage options."
        ) from error
