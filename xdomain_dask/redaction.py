"""Keeping credentials, and this machine's paths, out of what is shown or saved."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

# In these protocols, what stands before an @ is a container, a repository or part of a file name.
_NO_LOGIN = "abfs", "abfss", "az", "wasb", "wasbs", "github", "file", "memory", "tar", "zip"
_LOGIN = re.compile(
    r"(?<=://)"
    + "".join(rf"(?<!\b{protocol}://)" for protocol in _NO_LOGIN)
    # A password may hold a slash, as AWS keys do. Digits alone after the colon are a port.
    + r"(?:[^\s/:@?\[]*:(?!:|\d*(?:[/?\s]|$))(?:(?!://)[^\s@])*@(?:[^\s/?]*@)?|[^\s/?]*@)",
    re.IGNORECASE,
)
_IN_URL = r"""(?:(?!::\w+://)[^\s'"])"""
# Except on the web, a ? with no = after it is a glob's. Punctuation at the end is the sentence's.
_QUERY = re.compile(
    rf"(?:(https?://{_IN_URL}*?)(?:\?|#(?={_IN_URL}*=))|(://{_IN_URL}*?)[?#](?={_IN_URL}*=))"
    rf"{_IN_URL}*(?<![.,:;)?])",
    re.IGNORECASE,
)


def redact(text: str, url: str = "") -> str:
    """Remove passwords, tokens and signed queries from every URL in ``text``.

    A library's message may quote only a part of ``url``, so its login is removed anywhere.

    >>> redact("zip://*.txt::https://ann:secret@example.org/news.zip?signature=abc")
    'zip://*.txt::https://example.org/news.zip'
    >>> redact("Invalid bucket name 'token@news'", "s3://token@news/1984.csv")
    "Invalid bucket name 'news'"
    """
    text = _QUERY.sub(r"\1\2", _LOGIN.sub("", text))
    for login in _LOGIN.findall(url):
        for piece in (login, login.rpartition("/")[2], login.partition("/")[0]):
            if len(piece) > 1:
                text = text.replace(piece, "").replace(unquote(piece), "")
    return text


def public_name(url: str | os.PathLike[str]) -> str:
    """How a report or a saved table names a file or a study: with no folder of this machine.

    >>> public_name("/home/ann/news.study"), public_name("/home/ann/news/19*/*.txt")
    ('news.study', 'news/19*/*.txt')
    >>> public_name("zip://*.txt::/home/ann/news.zip"), public_name("s3://archive/news.study")
    ('zip://*.txt::news.zip', 's3://archive/news.study')
    """
    outer, chained, innermost = redact(os.fspath(url)).rpartition("::")
    path = innermost.removeprefix("file://")
    if "://" in path:
        return outer + chained + path
    parts = re.split(r"[/\\]", path.rstrip("/\\"))
    first_glob = next((n for n, part in enumerate(parts) if "*" in part), len(parts))
    return outer + chained + "/".join(parts[max(first_glob - 1, 0) :])
