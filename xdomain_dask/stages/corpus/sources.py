"""Cutting the user's input into pieces, each read by one task."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from xdomain_dask.config import Settings
from xdomain_dask.errors import InputError
from xdomain_dask.text.domains import Partition
from xdomain_dask.text.readers import (
    Batch,
    find_files,
    frame_records,
    plan_units,
    read_records,
    read_unit,
)
from xdomain_dask.urls import redact

# Every stripe of a file that cannot be split decompresses all of it, so more would only add work.
MOST_STRIPES = 8
ROWS_A_PIECE = 20_000


@dataclass(frozen=True)
class Piece:
    """``read`` yields its batches: from files, or from ``records`` if they are given.

    Batches are in input order when sorted by ``sequence`` and their own number. A piece that
    ``continues`` the one before counts its lines from its own start.
    """

    read: Callable[..., Iterator[Batch]]
    fingerprint: Any
    sequence: int
    size: int = 0
    continues: bool = False
    records: Any = None

    def read_here(self) -> Iterator[Batch]:
        """The batches, read in this process."""
        if self.records is None:
            return self.read()
        is_lazy = hasattr(self.records, "compute")
        return self.read(self.records.compute(scheduler="sync") if is_lazy else self.records)


@dataclass(frozen=True)
class Source:
    pieces: list[Piece]
    skipped: list[list[str]] = field(default_factory=list)
    # The paths and URLs as the user gave them, for citing.
    inputs: list[str] = field(default_factory=list)


def open_source(
    inputs: Any,
    settings: Settings,
    partition: Partition,
    *,
    storage_options: Mapping[str, Any] | None,
    store: str,
    threads: int,
) -> Source:
    """Pieces for paths or URLs, a pandas or Dask DataFrame, a Dask bag, or a list of records."""
    wanted: dict[str, Any] = {
        "settings": settings.input,
        "by": partition.by,
        "need_date": partition.needs_date,
    }
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    if hasattr(inputs, "to_delayed"):
        # Nothing short of reading a lazy collection shows that it is unchanged.
        return _held([(uuid.uuid4().hex, part) for part in inputs.to_delayed()], wanted)
    if not isinstance(inputs, pd.DataFrame):
        inputs = _listed(inputs)
    if isinstance(inputs, pd.DataFrame) or isinstance(inputs[0], Mapping):
        from dask.tokenize import tokenize

        rows = inputs.iloc if isinstance(inputs, pd.DataFrame) else inputs
        slices = (rows[i : i + ROWS_A_PIECE] for i in range(0, len(inputs), ROWS_A_PIECE))
        return _held([(tokenize(records), records) for records in slices], wanted)

    listing = find_files(list(map(os.fspath, inputs)), storage_options, exclude=store)
    units = plan_units(
        listing.files,
        settings.input,
        block_bytes=settings.corpus.block_bytes,
        max_stripes=min(threads, MOST_STRIPES),
        storage_options=storage_options,
    )
    pieces = [
        Piece(
            partial(read_unit, unit, storage_options=storage_options, **wanted),
            unit.fingerprint(),
            unit.sequence,
            size=unit.size,
            continues=unit.start > 0,
        )
        for unit in units
    ]
    given = [redact(os.fspath(each)) for each in inputs]
    return Source(pieces, list(map(list, listing.skipped)), given)


def _listed(inputs: Any) -> list[Any]:
    listed = list(inputs) if hasattr(inputs, "__iter__") and not isinstance(inputs, Mapping) else []
    kinds = Mapping if listed and isinstance(listed[0], Mapping) else str | os.PathLike
    if not listed or not all(isinstance(each, kinds) for each in listed):
        raise InputError(
            f"Cannot read articles from {repr(inputs)[:60]}. Give paths or URLs, a pandas or Dask "
            "DataFrame, a Dask bag, or a list of dicts."
        )
    return listed


def _held(parts: Sequence[tuple[str, Any]], wanted: dict[str, Any]) -> Source:
    read = partial(_read_held, **wanted)
    return Source(
        [
            Piece(read, [number, token], number, continues=number > 0, records=records)
            for number, (token, records) in enumerate(parts)
        ]
    )


def _read_held(records: Any, **wanted: Any) -> Iterator[Batch]:
    if isinstance(records, pd.DataFrame):
        return read_records(frame_records(records), source="the DataFrame", **wanted)
    return read_records(records, source="the records", **wanted)
