"""The articles that a build works from, cut into pieces that one task reads each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xdomain_dask.inputs import Batch
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.root import Snapshot


@dataclass(frozen=True)
class Piece:
    """What one task reads.

    Attributes
    ----------
    read
        Yields its batches: from files, from the store, or from ``records`` if they are given.
    fingerprint, settings
        What it holds, and the input settings that it is read with, as JSON.
    sequence
        Batches are in input order when sorted by this and their own number.
    continues, lines_before
        Its lines count from its own start: after those of the piece before, or after so many.
    files
        The checksums of the files that it comes from, as ``history.file_keys`` gives them.
    counts
        For stored articles that are read again: the records that left nothing to read.
    """

    read: Callable[..., Iterator[Batch]]
    fingerprint: Any
    settings: Json
    sequence: int
    size: int = 0
    continues: bool = False
    lines_before: int = 0
    records: Any = None
    files: Sequence[Sequence[int]] = ()
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def is_input(self) -> bool:
        return not self.counts

    def read_here(self) -> Iterator[Batch]:
        """The batches, read in this process."""
        if self.records is None:
            return self.read()
        is_lazy = hasattr(self.records, "compute")
        return self.read(self.records.compute(scheduler="sync") if is_lazy else self.records)


class StoredPiece(NamedTuple):
    """A piece that has been read, and its place in the input."""

    artifact: Artifact
    sequence: int
    lines_before: int


@dataclass(frozen=True)
class Source:
    """The articles that a build works from.

    Attributes
    ----------
    pieces, kept
        The pieces to read, and those of the study that stay as they are.
    inputs
        The paths and URLs as the user gave them, without secrets, for citing.
    notes
        What to tell the user about how the files are read.
    catalogue
        What the snapshot records of the catalogue that later input is read with, if there is one.
    already, added_to
        The snapshot whose articles are kept, and all its pieces. A plain build keeps none.
    """

    pieces: list[Piece]
    skipped: list[list[str]] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    catalogue: Json = field(default_factory=dict)
    kept: list[StoredPiece] = field(default_factory=list)
    already: Snapshot = field(default_factory=lambda: Snapshot("", {}))
    added_to: list[Artifact] = field(default_factory=list)
