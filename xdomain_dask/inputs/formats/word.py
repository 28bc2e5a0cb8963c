"""Word files. Nexis Uni hands out its downloads as these, and any other is passed over."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

from xdomain_dask.inputs.formats import nexis
from xdomain_dask.inputs.formats.archives import open_zip
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.xml_trees import elements
from xdomain_dask.inputs.names import ending_of
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import Row, Source
from xdomain_dask.inputs.streams import Stream, random_access, reporting_damage


def read_word(stream: Stream, source: Source) -> Iterator[Row]:
    with random_access(stream) as file, reporting_damage(source, "Word"):
        part = Stream(open_zip(file, source, "Word").open("word/document.xml").read)
        paragraphs = ("".join(each.xpath(".//t/text()")) for _, each in elements(part, source, "p"))
        top = list(islice(paragraphs, 5000))
        if nexis.is_download("\n".join(top)):
            yield from nexis.read_lines(enumerate(chain(top, paragraphs), 1), source)
        else:
            yield Skipped(source.name, "a document: save its text as .txt")


def _is_word(head: bytes, source: Source) -> bool:
    return head.startswith(b"PK") and ending_of(source.path) == "docx"


WORD = Format("docx", (), read_word, _is_word, is_binary=True)
