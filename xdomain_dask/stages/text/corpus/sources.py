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
from xdomain_dask.errors import InputError, quoted
from xdomain_dask.inputs import (
    Batch,
    find_files,
    frame_records,
    plan_units,
    read_records,
    read_unit,
)
from xdomain_dask.stages.text.corpus.adding import AlreadyRead
from xdomain_dask.text.domains import Partition
from xdomain_dask.urls import redact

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
    already: AlreadyRead = field(default_factory=AlreadyRead)


def open_source(
    inputs: Any,
    settings: Settings,
    partition: Partition,
    *,
    storage_options: Mapping[str, Any] | None,
    store: str,
    already: AlreadyRead | None = None,
) -> Source:
    """Pieces for paths or URLs, a pandas or Dask DataFrame, a Dask bag, or a list of records."""
    already = already or AlreadyRead()
    wanted: dict[str, Any] = {
        "settings": settings.input,
        "by": partition.by,
        "need_date": partition.needs_date,
    }
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    if hasattr(inputs, "to_delayed"):
        # Nothing short of reading a lazy collection shows that it is unchanged.
        return _held([(uuid.uuid4().hex, part) for part in inputs.to_delayed()], wanted, already)
    if not isinstance(inputs, pd.DataFrame):
        inputs = _listed(inputs)
    if isinstance(inputs, pd.DataFrame) or isinstance(inputs[0], Mapping):
        from dask.tokenize import tokenize

        rows = inputs.iloc if isinstance(inputs, pd.DataFrame) else inputs
        slices = (rows[i : i + ROWS_A_PIECE] for i in range(0, len(inputs), ROWS_A_PIECE))
        return _held([(tokenize(records), records) for records in slices], wanted, already)

    listing = find_files(list(map(os.fspath, inputs)), storage_options, exclude=store)
    units_of = partial(
        plan_units,
        settings=settings.input,
        block_bytes=settings.corpus.block_bytes,
        storage_options=storage_options,
    )
    units = units_of(listing.files)
    if already.pieces:
        units = units_of(new) if (new := already.new_files(units)) else []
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
    inputs = [redact(os.fspath(each)) for each in inputs]
    return Source(pieces, list(map(list, listing.skipped)), inputs, already)


def _listed(inputs: Any) -> list[Any]:
    listed = list(inputs) if hasattr(inputs, "__iter__") and not isinstance(inputs, Mapping) else []
    kinds = Mapping if listed and isinstance(listed[0], Mapping) else str | os.PathLike
    if not listed or not all(isinstance(each, kinds) for each in listed):
        raise InputError(
            f"Cannot read articles from {quoted(inputs)}. Give paths or URLs, a pandas or Dask "
            "DataFrame, a Dask bag, or a list of dicts."
        )
    return listed


def _held(parts: Sequence[tuple[str, Any]], wanted: dict[str, Any], already: AlreadyRead) -> Source:
    read = partial(_read_held, **wanted)
    pieces = [
        Piece(read, [number, token], number, continues=number > 0, records=records)
        for number, (token, records) in enumerate(parts)
    ]
    new = [piece for piece in pieces if piece.fingerprint not in already.fingerprints]
    return Source(new, already=already)


def _read_held(records: Any, **wanted: Any) -> Iterator[Batch]:
    if isinstance(records, pd.DataFrame):
        return read_records(frame_records(records), source="the DataFrame", **wanted)
    return read_records(records, source="the records", **wanted)
