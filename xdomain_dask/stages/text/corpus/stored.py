"""A study's own articles as the input of its next snapshot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from xdomain_dask.inputs import Batch, Rejection
from xdomain_dask.stages.source import Piece, Source, StoredPiece
from xdomain_dask.stages.text.corpus.pieces import read_files, read_keys
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.shards import Shard, read_rejected
from xdomain_dask.store.root import Contents
from xdomain_dask.text.domains import Partition


def stored_source(
    study: Contents, partition: Partition, removed: Sequence[int], added: Source | None = None
) -> Source:
    """The study's pieces, followed by the ``added`` ones.

    A piece stays as it is, unless it holds one of the ``removed`` keys and must be read again.
    """
    corpus, artifacts = study.snapshot.corpus, study.all("shards")
    removed_keys = np.array(removed, np.uint64)

    def is_affected(piece: Artifact) -> bool:
        keys = read_keys([piece] if removed else [], "text", "heading", "position")
        return bool(np.isin(keys, removed_keys).any())

    kept, pieces = [], []
    places = map(StoredPiece, artifacts, corpus["sequences"], corpus["lines_before"])
    for stored, affected in zip(places, study.objects.each(is_affected, artifacts), strict=True):
        if affected:
            pieces.append(_piece_of(stored, partition))
        else:
            kept.append(stored)
    added, first = added or Source([]), max(corpus["sequences"]) + 1
    pieces += (replace(piece, sequence=first + piece.sequence) for piece in added.pieces)
    return replace(added, pieces=pieces, kept=kept, added_to=artifacts, already=study.snapshot)


def place_in(domain: str, partition: Partition) -> str | None:
    """The value of ``--by`` that a domain's name starts with."""
    return partition.by and (domain.rpartition("/")[0] if partition.needs_date else domain)


def unstored_counts(info: Json) -> dict[str, int]:
    """The figures of a piece that cannot be counted again from what it stores."""
    counts = {name: info.get(name, 0) for name in ("outside", "unwanted", "lines", "removed")}
    return counts | {"read": counts["outside"]}


def _piece_of(stored: StoredPiece, partition: Partition) -> Piece:
    artifact = stored.artifact
    return Piece(
        partial(_read, artifact, partition),
        artifact.checksum,
        artifact.plan["input"],
        stored.sequence,
        lines_before=stored.lines_before,
        files=read_files(artifact),
        counts=unstored_counts(artifact.info),
    )


def _read(piece: Artifact, partition: Partition) -> Iterator[Batch]:
    for domain, number, name in piece.info["shards"]:
        place = place_in(domain, partition)
        yield Batch(number, [replace(a, place=place) for a in Shard(piece, name).articles()])
    yield Batch(-1, rejected=[Rejection(**record) for record in read_rejected(piece)])
