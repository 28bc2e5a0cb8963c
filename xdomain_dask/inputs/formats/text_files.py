"""Plain text: one article in each file."""

from __future__ import annotations

from collections.abc import Iterator

from xdomain_dask.inputs.decoding import whole_text
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.source import Document, Row, Source
from xdomain_dask.inputs.streams import Stream
from xdomain_dask.inputs.values import is_unicode


def read_text(stream: Stream, source: Source) -> Iterator[Row]:
    text = whole_text(stream, source)
    if is_unicode(text):
        yield Document(1, {"text": text})
    else:
        lines = enumerate(text.split("\n"), 1)
        yield source.undecodable(next(number for number, line in lines if not is_unicode(line)))


TEXT = Format("text", ("txt",), read_text, is_divisible=False)
