"""The task that stores a piece of input, without removed or repeated articles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.errors import InputError, quoted
from xdomain_dask.inputs import Batch
from xdomain_dask.stages.source import Piece
from xdomain_dask.stages.text.corpus.identity import Keys, article_keys, rejection_keys
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.writer import Part
from xdomain_dask.text.encoding import distinct

KeyArray = NDArray[np.uint64]


def read_keys(pieces: Iterable[Artifact], *names: str) -> KeyArray:
    """The named :class:`Keys` of all the records that the pieces were read from, sorted."""
    tables = (piece.table("seen", names) for piece in pieces)
    columns = [column.to_numpy() for table in tables for column in table.columns]
    keys = distinct(np.concatenate([np.empty(0, np.uint64), *columns]))
    return keys[keys > 0]


def read_files(piece: Artifact) -> list[tuple[int, ...]]:
    return list(zip(*piece.table("files").to_pydict().values(), strict=True))


def write_piece(
    write_shards: Callable[..., Json],
    piece: Piece,
    removed: Sequence[int],
    added_to: Sequence[Artifact],
    part: Part,
    *records: Any,
) -> Json:
    """Store a piece, without the ``removed`` keys or the articles of the pieces ``added_to``."""
    screen = _Screen(piece, removed, added_to)
    info = write_shards(lambda: map(screen.admit, piece.read(*records)), part)
    part.table("seen", _key_table(screen.seen, Keys._fields))
    part.table("files", _key_table([piece.files], ("address", "state", "name")))
    counts = screen.counts + Counter(piece.counts)
    return info | {name: info.get(name, 0) + count for name, count in counts.items()}


class _Screen:
    def __init__(self, piece: Piece, removed: Sequence[int], added_to: Sequence[Artifact]) -> None:
        self._removed = np.array(sorted(removed), np.uint64)
        self._articles, self._entries = (read_keys(added_to, key) for key in ("article", "entry"))
        addresses = {file[0] for earlier in added_to for file in read_files(earlier)}
        self._was_changed = any(file[0] in addresses for file in piece.files)
        self.seen: list[KeyArray] = []
        self.counts: Counter[str] = Counter()

    def admit(self, batch: Batch) -> Batch:
        keys = _key_array(map(article_keys, batch.articles))
        text, heading, position, article, entry = keys.T
        is_removed = _among(np.stack([text, heading, position]), self._removed).any(axis=0)
        is_repeated = _among(article, self._articles) & ~is_removed
        is_new = ~(is_removed | is_repeated)
        # A line number names an article only within the very file that the study has read.
        is_revised = is_new & _among(entry, self._entries) & ((heading > 0) | self._was_changed)
        for revised in compress(batch.articles, is_revised):
            raise InputError(
                f"{revised.source}, line {revised.line}: the study has the article "
                f"{quoted(revised.id or revised.date)} with another text, so adding it would count "
                "it twice. To take the new text, build from all the files without --add. If it is "
                "another article, give it an id of its own."
            )
        # A batch that repeats the study's articles also repeats the records set aside among them.
        rejections = _key_array(map(rejection_keys, batch.rejected))
        is_listed = _among(rejections[:, Keys._fields.index("article")], self._articles)
        is_listed &= is_repeated.any()
        self.seen += keys[is_new], rejections
        self.counts.update(removed=int(is_removed.sum()), repeated=int(is_repeated.sum()))
        return replace(
            batch,
            articles=list(compress(batch.articles, is_new)),
            rejected=list(compress(batch.rejected, ~is_listed)),
        )


def _key_array(keys: Iterable[Keys]) -> KeyArray:
    return np.array(list(keys), np.uint64).reshape(-1, len(Keys._fields))


def _key_table(blocks: Iterable[Any], names: Sequence[str]) -> pa.Table:
    rows = [np.array(block, np.uint64).reshape(-1, len(names)) for block in blocks]
    rows.append(np.empty((0, len(names)), np.uint64))  # A piece may have no batch.
    return pa.table(dict(zip(names, np.concatenate(rows).T, strict=True)))


def _among(keys: KeyArray, ascending: KeyArray) -> NDArray[np.bool_]:
    """``np.isin``, without sorting the study's keys again for each batch."""
    return ascending.searchsorted(keys, "right") > ascending.searchsorted(keys)
