"""Markdown: one article in each file, whose YAML or TOML front matter gives its fields."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from typing import Any

import yaml

from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.json_values import as_record
from xdomain_dask.inputs.formats.text_files import read_text
from xdomain_dask.inputs.source import Document, Record, Row, Source
from xdomain_dask.inputs.streams import Stream

# Without a name on its first line, text between two rules is no front matter.
_FRONT_MATTER = re.compile(
    r"""\s*(---|\+\+\+)[ \t]*\n((?:\s*#.*\n)*\s*["']?\w[\w .-]*["']? *[:=](?s:.*?))"""
    r"\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
_DATED_OR_TITLED = re.compile(rb"(?i)\s*---\s(?:[^-]|-(?!--)){0,2000}?(?<![^\r\n])(?:date|title):")
_LINK = re.compile(r"""!?\[([^\[\]]*)\]\((?:[^()\s]|\([^()\s]*\))*+(?: "[^"\n]*")?\)""")


def read_markdown(stream: Stream, source: Source) -> Iterator[Row]:
    (row,) = read_text(stream, source)
    if not isinstance(row, Document):
        yield row
        return
    text = row.fields["text"].replace("\r\n", "\n").replace("\r", "\n")
    match = _FRONT_MATTER.match(text)
    try:
        row = as_record(_parse(match[2], is_toml=match[1] == "+++") if match else {}, 1, source)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        row = source.reject(1, "invalid front matter", " ".join(str(error).split()))
    if isinstance(row, Record):
        body = text[match.end() :] if match else text
        row = Document(1, row.fields | {"text": _LINK.sub(r"\1", body)})
    yield row


def _parse(front_matter: str, *, is_toml: bool) -> Any:
    if is_toml:
        return tomllib.loads(front_matter)
    # A few aliases can stand for billions of values.
    if "*" in front_matter and any(isinstance(t, yaml.AliasToken) for t in yaml.scan(front_matter)):
        raise ValueError("it repeats a value with *, which is not read; write the value out")
    # This loader keeps each value as written, so the country NO does not become false.
    return yaml.load(front_matter, yaml.BaseLoader)


MARKDOWN = Format(
    "markdown",
    ("md", "mdx", "qmd", "rmd"),
    read_markdown,
    lambda head, _: _DATED_OR_TITLED.match(head),
    is_divisible=False,
)
