"""Cut a list of files into units of about equal work, one for each task."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from xdomain_dask import urls
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.inputs.companions import last_companions
from xdomain_dask.inputs.formats import FORMATS, archives, formats_for, json_lines, parquet
from xdomain_dask.inputs.listing import InputFile, query_digest
from xdomain_dask.inputs.names import ending_of, is_compressed
from xdomain_dask.inputs.paths import compile_pattern
from xdomain_dask.inputs.settings import InputSettings
from xdomain_dask.inputs.source import ReadOptions, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, StorageOptions, is_http, open_stream
from xdomain_dask.inputs.values import printable

# Compressed prose unpacks to about this many times its size.
_TYPICAL_COMPRESSION = 3
# Each stripe unpacks the whole file, and beyond this many that outweighs its share of the work.
_MAX_STRIPES = 8
_SLOW_TO_UNPACK = (".bz2", ".tbz", ".tbz2", ".xz", ".txz")
# Opening a file takes about as long as reading and tokenizing this many bytes.
_LOCAL_OPENING_BYTES, _REMOTE_OPENING_BYTES = 2_000, 200_000


@dataclass(frozen=True)
class Unit:
    """What one task reads: whole files, or a part of one file.

    Attributes
    ----------
    size
        An estimate of the work, in uncompressed bytes.
    sequence
        Batches sorted by (``sequence``, ``Batch.number``) are in input order.
    start, stop
        A byte range of a JSON Lines file: the lines that start in it, numbered from its start.
    row_groups
        The first row group of a Parquet file, and the one after the last.
    stripe, stripes
        Only the batches whose number leaves this remainder, of a file that cannot be cut.
    """

    files: tuple[InputFile, ...]
    size: int
    sequence: int = 0
    start: int = 0
    stop: int | None = None
    row_groups: tuple[int, int] | None = None
    stripe: int = 0
    stripes: int = 1

    def fingerprint(self) -> dict[str, Any]:
        """What decides the unit's content, in JSON types and without credentials."""
        described = [
            [file.catalogue and file.catalogue.digest, list(map(list, file.serials))]
            for file in self.files
        ]
        return {
            "catalogue and serials": described if any(map(any, described)) else [],
            "files": [
                [_address(file.url), file.name, file.size, file.stamp] for file in self.files
            ],
            "bytes": [self.start, self.stop],
            "row_groups": list(self.row_groups or ()),
            "stripe": [self.stripe, self.stripes],
        }


def _address(url: str) -> str:
    return printable(urls.redact(url)) + query_digest(url)


def plan_units(
    files: Sequence[InputFile],
    settings: InputSettings,
    *,
    block_bytes: int,
    max_stripes: int = _MAX_STRIPES,
    storage_options: StorageOptions = None,
) -> list[Unit]:
    """Group small files and divide large ones, into units of about ``block_bytes`` uncompressed.

    At most ``max_stripes`` units share a file that cannot be cut.
    """
    if settings.format and not formats_for(settings.format):
        names = ", ".join(sorted(format.name for format in FORMATS if format.name))
        raise SettingsError(f"--format must be one of {names}, not {quoted(settings.format)}.")
    if settings.path_pattern:
        compile_pattern(settings.path_pattern)  # refuse a mistyped one before any task starts
    units: list[Unit] = []
    sequence = -1
    for group in _groups(files, block_bytes):
        whole = Unit(tuple(group), sum(map(_work, group)))
        parts = [whole]
        if len(group) == 1 and _content_bytes(group[0]) > block_bytes:
            parts = _divide(whole, settings, block_bytes, max_stripes, storage_options)
        for part in parts:
            sequence += part.stripe == 0
            units.append(replace(part, sequence=sequence))
    return units


def _content_bytes(file: InputFile) -> int:
    is_packed = any(format.is_packed for format in formats_for(ending_of(file.name)))
    return file.size * (_TYPICAL_COMPRESSION if is_packed or is_compressed(file.name) else 1)


def _work(file: InputFile) -> int:
    opening = _REMOTE_OPENING_BYTES if "://" in file.url else _LOCAL_OPENING_BYTES
    return _content_bytes(file) + opening


def _groups(files: Sequence[InputFile], block_bytes: int) -> Iterator[list[InputFile]]:
    """A file's own name decides whether a group ends there, so a new file moves few others."""
    group: list[InputFile] = []
    total = open_until = 0
    last = last_companions([file.path for file in files])
    for position, file in enumerate(files):
        work = _work(file)
        is_full = work > block_bytes or total + work > 2 * block_bytes
        if group and is_full and open_until < position:
            yield group
            group, total = [], 0
        group.append(file)
        total += work
        open_until = max(open_until, last[position])
        chance = zlib.crc32(file.name.encode()) / 2**32
        if 2 * total >= block_bytes and chance < 2 * work / block_bytes and open_until == position:
            yield group
            group, total = [], 0
    if group:
        yield group


def _divide(
    whole: Unit,
    settings: InputSettings,
    block_bytes: int,
    max_stripes: int,
    storage_options: StorageOptions,
) -> list[Unit]:
    (file,) = whole.files
    source = Source(file.name, file.name, ReadOptions(settings))
    formats = [] if ending_of(file.name) in archives.ENDINGS else formats_for(source.ending)
    if formats and not formats[-1].is_divisible:
        return [whole]
    can_seek = not is_http(file.url) and not file.packed
    if can_seek and (parquet.PARQUET in formats or json_lines.JSON_LINES in formats):
        with open_stream(file.url, source, storage_options) as stream:
            head = stream.peek(HEAD_BYTES)
            if parquet.PARQUET.sniff(head, source):
                sizes = parquet.row_group_sizes(stream, source)
                whole = replace(whole, size=sum(sizes))
                if len(sizes) >= min(max_stripes, math.sqrt(whole.size / block_bytes)):
                    return list(_row_groups(whole, sizes, block_bytes)) or [whole]
            elif json_lines.can_be_cut(head, source):
                return _byte_ranges(whole, file.size, block_bytes)
    # The number of workers must not change the units, so this weighs a small machine's repeated
    # unpacking against a cluster's idle workers.
    most = min(max_stripes, 2) if file.name.lower().endswith(_SLOW_TO_UNPACK) else max_stripes
    count = min(most, math.ceil(math.sqrt(_content_bytes(file) / block_bytes)))
    return [replace(whole, size=whole.size // count, stripe=i, stripes=count) for i in range(count)]


def _byte_ranges(whole: Unit, size: int, block_bytes: int) -> list[Unit]:
    count = math.ceil(size / block_bytes)
    edges = [size * i // count for i in range(count + 1)]
    return [replace(whole, size=b - a, start=a, stop=b) for a, b in pairwise(edges)]


def _row_groups(whole: Unit, sizes: list[int], block_bytes: int) -> Iterator[Unit]:
    first = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total >= block_bytes or stop == len(sizes):
            yield replace(whole, size=total, row_groups=(first, stop))
            first, total = stop, 0
