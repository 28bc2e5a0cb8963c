"""Checksums that tell whether two records are the same article, in each sense that matters."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import xxhash

from xdomain_dask.inputs import Article, Rejection
from xdomain_dask.text.domains import place_key

# The catalog makes such an id from the text, so it says nothing more about the article.
_MADE_UP_ID = re.compile("[0-9a-f]{16}")
HEADING_COLUMNS = ["id", "date", "title", "text_hash", "source", "line"]


class Keys(NamedTuple):
    """The checksums of one record. A key that does not apply is 0.

    Attributes
    ----------
    text
        Its text alone.
    heading
        Its id, date and title, which stay the same when its text is corrected.
    position
        Its text, file and line, which tell exact copies apart.
    article
        What ``--add`` compares. It does not change when the article's folder moves.
    entry
        Its file's name and its heading or else its line, which tell a corrected text from new.
    """

    text: int = 0
    heading: int = 0
    position: int = 0
    article: int = 0
    entry: int = 0


def hash_of(*values: object) -> int:
    return xxhash.xxh3_64_intdigest("\0".join(map(str, values)).encode(errors="replace"))


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def heading_key(id: str | None, date: str | None, title: str | None) -> int:
    return hash_of(id, date, title) if id and not _MADE_UP_ID.fullmatch(id) else 0


def stored_keys(heading: Mapping[str, Any]) -> Keys:
    """The first three keys, from the :data:`HEADING_COLUMNS` of a shard."""
    text = heading["text_hash"]
    named = heading_key(heading["id"], heading["date"], heading["title"])
    return Keys(text, named, hash_of(text, heading["source"], heading["line"]))


def article_keys(article: Article) -> Keys:
    text = xxhash.xxh3_64_intdigest(article.text.encode())
    heading = heading_key(article.id, article.date, article.title)
    # A text file's id is its path. With no id, only the fields tell two papers' copies apart.
    name = file_name(str(article.id)) if heading else json.dumps(article.fields, sort_keys=True)
    return Keys(
        text,
        heading,
        position=hash_of(text, article.source, article.line),
        article=hash_of(text, name, article.date, place_key(article.place or "")),
        entry=hash_of(heading or (article.line, article.date), file_name(article.source)),
    )


def rejection_keys(record: Rejection) -> Keys:
    return Keys(article=hash_of(file_name(record.source), record.line, record.reason))
