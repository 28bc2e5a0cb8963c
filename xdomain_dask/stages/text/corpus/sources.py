"""Cutting the user's input into pieces, each read by one task."""

from __future__ import annotations

import os
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd

from xdomain_dask.config import Settings
from xdomain_dask.errors import InputError, counted, quoted
from xdomain_dask.inputs import (
    Batch,
    InputFile,
    InputSettings,
    Table,
    Unit,
    find_files,
    frame_records,
    plan_units,
    read_records,
    read_unit,
)
from xdomain_dask.stages.source import Piece, Source
from xdomain_dask.stages.text.corpus.catalogues import CatalogueChoice
from xdomain_dask.stages.text.corpus.history import FileKeys, History, as_recorded, file_keys
from xdomain_dask.text.domains import Partition
from xdomain_dask.urls import redact

# A slice of a DataFrame travels to its worker whole, and this many rows keep that small.
ROWS_PER_PIECE = 20_000


def open_source(
    inputs: Any,
    settings: Settings,
    partition: Partition,
    *,
    storage_options: Mapping[str, Any] | None,
    store: str,
    metadata: Table | None = None,
    history: History | None = None,
    add: bool = False,
    replace: bool = False,
) -> Source:
    """Pieces for paths or URLs, a pandas or Dask DataFrame, a Dask bag, or a list of records."""
    needs: dict[str, Any] = {"by": partition.by, "need_date": partition.needs_date}
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    history = history or History()
    choice = CatalogueChoice(metadata, history, settings.input, storage_options, add, replace)

    def from_records(parts: Sequence[tuple[str, Any]]) -> Source:
        catalogue, origin = choice.for_records()
        digest, recorded = catalogue.digest if catalogue else "", as_recorded(origin)
        read = partial(_read_records, settings=settings.input, catalogue=catalogue, **needs)
        reading = asdict(settings.input) | recorded
        pieces = [
            Piece(read, [n, token + digest], reading, n, continues=n > 0, records=records)
            for n, (token, records) in enumerate(parts)
        ]
        return Source(pieces, notes=choice.notes([origin]), catalogue=recorded)

    if hasattr(inputs, "to_delayed"):
        # Nothing short of reading a lazy collection shows that it is unchanged.
        return from_records([(uuid.uuid4().hex, part) for part in inputs.to_delayed()])
    if not isinstance(inputs, pd.DataFrame):
        inputs = _listed(inputs)
    if isinstance(inputs, pd.DataFrame) or isinstance(inputs[0], Mapping):
        from dask.tokenize import tokenize

        rows = inputs.iloc if isinstance(inputs, pd.DataFrame) else inputs
        slices = (rows[i : i + ROWS_PER_PIECE] for i in range(0, len(inputs), ROWS_PER_PIECE))
        return from_records([(tokenize(part), part) for part in slices])

    paths = list(map(os.fspath, inputs))
    listing = find_files(paths, storage_options, exclude=store)
    keys = dict(zip(listing.files, _file_keys(Unit(tuple(listing.files), 0)), strict=True))
    listing, origins = choice.for_files(listing, keys)
    keys = {file: keys[file] for file in listing.files}
    if add:
        readings = {file: settings.input for file in keys if not history.has_read(keys[file])}
    else:
        chosen = history.settings_by_file([*keys.values()], settings.input, insist=replace)
        readings = dict(zip(keys, chosen, strict=True))
    pieces: list[Piece] = []
    for (reading, origin), run in groupby(readings, lambda f: (readings[f], origins.get(f))):
        first = pieces[-1].sequence + 1 if pieces else 0
        units = plan_units(
            list(run),
            reading,
            block_bytes=settings.corpus.block_bytes,
            storage_options=storage_options,
        )
        read = partial(read_unit, settings=reading, storage_options=storage_options, **needs)
        pieces += (
            Piece(
                partial(read, unit),
                unit.fingerprint(),
                asdict(reading) | as_recorded(origin),
                first + unit.sequence,
                size=unit.size,
                continues=unit.start > 0,
                files=[keys[file] for file in unit.files],
            )
            for unit in units
        )
    skipped = list(map(list, listing.skipped))
    notes = _notes(readings, settings.input) + choice.notes([*map(origins.get, readings)])
    for_later = as_recorded(choice.for_later([*origins.values()]))
    return Source(pieces, skipped, list(map(redact, paths)), notes, for_later)


def _file_keys(unit: Unit) -> list[FileKeys]:
    return list(map(file_keys, unit.fingerprint()["files"]))


def _notes(readings: Mapping[InputFile, InputSettings], asked: InputSettings) -> list[str]:
    """A line for each group of files that is read otherwise than the command says."""
    examples, notes = {reading: file.name for file, reading in readings.items()}, []
    for reading, files in Counter(readings.values()).items():
        if flags := [
            f"--{name.replace('_', '-')} {quoted(value) if value else 'unset'}"
            for name, value in asdict(reading).items()
            if value != getattr(asked, name)
        ]:
            notes.append(
                f"Reading {counted(files, 'file')}, such as {examples[reading]}, as the study did "
                f"before: {', '.join(flags)}. With --replace, your flags hold for every file."
            )
    return notes


def _listed(inputs: Any) -> list[Any]:
    listed = list(inputs) if hasattr(inputs, "__iter__") and not isinstance(inputs, Mapping) else []
    kinds = Mapping if listed and isinstance(listed[0], Mapping) else str | os.PathLike
    if not listed or not all(isinstance(item, kinds) for item in listed):
        raise InputError(
            f"Cannot read articles from {quoted(inputs)}. Give paths or URLs, a pandas or Dask "
            "DataFrame, a Dask bag, or a list of dicts."
        )
    return listed


def _read_records(records: Any, **options: Any) -> Iterator[Batch]:
    if isinstance(records, pd.DataFrame):
        return read_records(frame_records(records), source="the DataFrame", **options)
    return read_records(records, source="the records", **options)
