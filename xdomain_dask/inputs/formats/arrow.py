"""Arrow files: Feather, and the datasets that Hugging Face's ``save_to_disk`` writes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.parquet import MAX_PIECE_ROWS, batch_rows
from xdomain_dask.inputs.formats.tables import check_columns
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import Piece, Source
from xdomain_dask.inputs.streams import Stream, random_access, reporting_damage

_FILE_MARK = b"ARROW1"
# The JSON files beside a dataset's rows, each with a key that no file of articles has.
_NOTE_KEYS = {"state": b'"_data_files"', "dataset_info": b'"features"', "dataset_dict": b'"splits"'}


def read_arrow(stream: Stream, source: Source) -> Iterator[Piece]:
    is_stream = not stream.peek(6).startswith(_FILE_MARK)
    with random_access(stream) as file, reporting_damage(source, "Arrow"):
        reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
        batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        names = [name for name in reader.schema.names if not name.startswith("__")]
        check_columns(names, None, source)
        line = 1
        for batch in batches:
            source.count_unpacked(batch.nbytes, is_declared=True)
            batch.validate(full=True)
            batch = _with_label_names(batch).select(names)
            for start in range(0, batch.num_rows, MAX_PIECE_ROWS):
                part = batch.slice(start, MAX_PIECE_ROWS)
                yield Piece(source, part.nbytes, partial(batch_rows, part, line + start, source))
            line += batch.num_rows


def _with_label_names(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A dataset stores a ClassLabel as its number, or -1 for none, and the names in its schema."""
    notes = json.loads((batch.schema.metadata or {}).get(b"huggingface", "{}"))
    for name, feature in notes.get("info", {}).get("features", {}).items():
        if name in batch.schema.names and isinstance(feature, dict) and "names" in feature:
            numbers = pc.if_else(pc.less(batch[name], 0), None, batch[name])
            labels = pa.array(feature["names"]).take(numbers)
            batch = batch.set_column(batch.schema.get_field_index(name), name, labels)
    return batch


def _skip_notes(stream: Stream, source: Source) -> Iterator[Skipped]:
    yield Skipped(source.name, "notes about a saved dataset")


def _is_notes(head: bytes, source: Source) -> bool:
    name = re.search(r"(?:^|/)(\w+)\.json$", source.path.lower())
    return bool(name and name[1] in _NOTE_KEYS and _NOTE_KEYS[name[1]] in head)


ARROW = Format(
    "arrow",
    ("feather", "arrows", "ipc"),
    read_arrow,
    lambda head, _: head.startswith(_FILE_MARK + b"\0"),
    is_binary=True,
)
DATASET_NOTES = Format("", ("json",), _skip_notes, _is_notes)
