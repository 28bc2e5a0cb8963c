"""ProQuest's text downloads, which are refused so that none passes for one long article."""

from __future__ import annotations

import re
from typing import NoReturn

from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.source import Source
from xdomain_dask.inputs.streams import Stream

_MARK = re.compile(rb"[\r\n](?:ProQuest document ID|Document \d+ of \d+[\r\n])")


def _refuse(stream: Stream, source: Source) -> NoReturn:
    raise source.error(
        None,
        "this is a ProQuest download of several articles, which is not read. "
        "Export them as a table with a column for the full text.",
        "If it is one article of prose, pass --format text.",
    )


PROQUEST = Format("", (), _refuse, lambda head, _: b"ument" in head and _MARK.search(head))
