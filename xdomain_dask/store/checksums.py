"""Checksums of bytes, and JSON documents that carry their own."""

from __future__ import annotations

import json
from typing import Any

import xxhash

Json = dict[str, Any]


def checksum(data: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def to_json(value: Any) -> bytes:
    """The one spelling of ``value``, so that equal values have equal checksums."""
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def seal(document: Json) -> bytes:
    """``document`` with its own checksum, for those that no manifest lists."""
    return to_json({**document, "checksum": checksum(to_json(document))})


def parse(data: bytes | None) -> Json | None:
    """The JSON object in ``data``, or None if there is none."""
    try:
        document = json.loads(data or b"")
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def unseal(data: bytes | None) -> Json | None:
    """What :func:`seal` was given, or None if ``data`` is absent or damaged."""
    document = parse(data)
    if document is None:
        return None
    recorded = document.pop("checksum", None)
    return document if recorded == checksum(to_json(document)) else None
