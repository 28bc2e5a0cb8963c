"""How a format is declared."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from xdomain_dask.inputs.source import Piece, Row, Source
from xdomain_dask.inputs.streams import Stream


class Member(NamedTuple):
    """A file in an archive. ``content`` lasts until the next member, and is None for a link."""

    name: str
    size: int
    content: Stream | None


@dataclass(frozen=True)
class Format:
    """One kind of file. Declare it beside its reader, and add it to ``formats.FORMATS``.

    Attributes
    ----------
    name
        What ``--format`` calls it, and also an ending. It is empty if the files are not read.
    endings
        The endings of its files' names. Where formats share one, ``sniff`` tells them apart.
    read
        Yields the file's rows. Only an archive yields members.
    sniff
        Whether a file that starts with these bytes is in this format.
    is_binary
        If not, ``read`` and ``sniff`` get UTF-8, whatever the file's encoding.
    is_packed
        Whether a file holds several times its size in text.
    is_divisible
        Whether several tasks gain from sharing one large file.
    """

    name: str
    endings: tuple[str, ...]
    read: Callable[[Stream, Source], Iterable[Row | Piece | Member]]
    sniff: Callable[[bytes, Source], object] = lambda head, source: False
    is_binary: bool = False
    is_packed: bool = False
    is_divisible: bool = True
