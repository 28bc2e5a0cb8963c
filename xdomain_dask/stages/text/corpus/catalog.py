"""The task that lines up a domain's shards: reprints, unique ids, and a digest of its text."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xdomain_dask.store.checksums import Json, checksum
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.kinds.shards import open_shards
from xdomain_dask.store.writer import Part


def write_catalog(
    part: Part, *, shards: list[list[str]], tokenizer: str, drop_reprints: bool
) -> Json:
    columns = ["id", "date", "title", "tokens", "hash"]
    tables = part.objects.each(
        lambda shard: shard.headings(columns), open_shards(part.objects, shards)
    )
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

    ids, renamed = _unique_ids(headings)
    Catalog.write(part, headings.drop_columns("hash").set_column(0, "id", ids), places, dropped)
    return {
        "shards": shards,
        "articles": len(headings),
        "tokens": pc.sum(headings["tokens"]).as_py(),
        "reprints": reprints,
        "dropped": reprints if drop_reprints else 0,
        "renamed": renamed,
        "digest": checksum(tokenizer.encode() + headings["hash"].to_numpy().tobytes()),
    }


def _unique_ids(headings: pa.Table) -> tuple[pa.Array, int]:
    """The ids, made from the text where there is none; and how many given ones had to change."""
    inputs = headings["id"].combine_chunks()
    if not inputs.null_count and pc.count_distinct(inputs).as_py() == len(inputs):
        return inputs, 0
    ids, renamed = [], 0
    taken = set(inputs.to_pylist())
    uses: Counter[str] = Counter()
    for own, text_hash in zip(inputs.to_pylist(), headings["hash"].to_pylist(), strict=True):
        unique = stem = own or f"{text_hash:016x}"
        uses[stem] += 1
        if uses[stem] > 1:
            while (unique := f"{stem}#{uses[stem]}") in taken:
                uses[stem] += 1
            renamed += own is not None
        ids.append(unique)
    return pa.array(ids), renamed
