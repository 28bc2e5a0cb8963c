"""The task that lines up a domain's shards: reprints, unique ids, and a digest of its text."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xdomain_dask.stages.text.corpus.identity import hash_of, heading_key
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.edits import Annotation, Edits, added_fields
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.kinds.shards import Shard, open_shards
from xdomain_dask.store.writer import Part


def write_catalog(
    part: Part,
    *,
    domain: str,
    shards: list[list[str]],
    tokenizer: str,
    drop_reprints: bool,
    edits: Edits,
) -> Json:
    columns = ["id", "date", "title", "tokens", "hash", "text_hash"]
    opened = open_shards(part.objects, shards)
    tables = part.objects.each(lambda shard: shard.headings(columns), opened)
    headings = pa.concat_tables(tables)
    places = np.concatenate(
        [np.column_stack([np.full(len(t), n), np.arange(len(t))]) for n, t in enumerate(tables)]
    ).astype(np.int32)

    is_first = np.zeros(len(headings), bool)
    is_first[np.unique(headings["hash"].to_numpy(), return_index=True)[1]] = True
    reprints = int((~is_first).sum())
    dropped = places[~is_first & drop_reprints]
    if len(dropped):
        headings, places = headings.filter(is_first), places[is_first]

    removed_ids = set(edits.removed_ids)
    ids, renamed = _unique_ids(headings, lambda id: hash_of(domain, id) in removed_ids)
    listed = headings.select(columns[:4]).set_column(0, "id", ids)
    Catalog.write(part, listed, places, dropped)
    heading_keys = map(heading_key, *headings.select(columns[:3]).to_pydict().values())
    Catalog.write_keys(part, headings["text_hash"], np.fromiter(heading_keys, np.uint64))
    if edits.annotations:
        Catalog.write_added(part, list(_added_fields(edits.annotations, opened, listed, places)))
    return {
        "shards": shards,
        "articles": len(headings),
        "tokens": pc.sum(headings["tokens"]).as_py(),
        "reprints": reprints,
        "dropped": reprints if drop_reprints else 0,
        "renamed": renamed,
        "titles": checksum(to_json(headings["title"].to_pylist())),
        "annotated": bool(edits.annotations),
        "digest": checksum(tokenizer.encode() + headings["hash"].to_numpy().tobytes()),
    }


def _added_fields(
    annotations: list[Annotation], shards: list[Shard], headings: pa.Table, places: np.ndarray
) -> Iterator[str]:
    """Each article's added fields, as JSON."""
    for number, shard in enumerate(shards):
        positions = np.flatnonzero(places[:, 0] == number)
        titles = headings.select(["id", "date", "title"]).take(positions).to_pylist()
        for fields, heading in zip(shard.fields(places[positions, 1]), titles, strict=True):
            yield json.dumps(added_fields(annotations, fields | heading))


def _unique_ids(headings: pa.Table, was_removed: Callable[[str], bool]) -> tuple[pa.Array, int]:
    """The ids, made from the text where there is none; and how many given ones had to change.

    No article inherits the id of a removed one, so that ids stay as they were cited.
    """
    given = headings["id"].to_pylist()
    ids, renamed, taken = [], 0, set(given)
    uses: Counter[str] = Counter()
    for given_id, text_hash in zip(given, headings["text_hash"].to_pylist(), strict=True):
        unique = stem = given_id or f"{text_hash:016x}"
        uses[stem] += 1
        if uses[stem] > 1 or was_removed(stem):
            uses[stem] = max(uses[stem], 2)
            while (unique := f"{stem}#{uses[stem]}") in taken or was_removed(unique):
                uses[stem] += 1
            renamed += given_id is not None
        ids.append(unique)
    return pa.array(ids), renamed
