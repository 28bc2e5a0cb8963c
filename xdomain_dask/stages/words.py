"""The words stage: one numbering of a domain's words, and its text in that numbering."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.corpus import Catalog, ragged_table
from xdomain_dask.store.draft import Part
from xdomain_dask.store.text import block_bounds, block_spans
from xdomain_dask.text.encoding import offsets_of
from xdomain_dask.text.lexicon import build_lexicon, sum_counts


def run(shop: Workshop) -> None:
    def make(domain: str) -> None:
        catalog = shop.contents.get("catalog", domain)
        # The digest covers the text alone, so other files, ids or periods around it change nothing.
        shop.make("words", domain, {"text": catalog.info["digest"]}, partial(_fill, catalog))

    shop.each_domain(make)


def _fill(catalog: Artifact, job: Job) -> Json:
    info = job.one("lexicon", partial(_write_lexicon, catalog))
    lexicon, bounds = job.draft.so_far(["lexicon"]), info["bounds"]
    job.run(
        {
            f"blocks-{span.start}": partial(_write_blocks, catalog, lexicon, span, bounds)
            for span in block_spans(len(bounds) - 1)
        }
    )
    return info


def _write_lexicon(source: Artifact, part: Part) -> Json:
    catalog = Catalog(source)
    words, forms = build_lexicon(sum_counts(_form_counts(catalog)))
    part.table("words", words)
    part.table("forms", forms)
    tokens = catalog.headings["tokens"].to_numpy()
    return {"words": len(words), "tokens": int(tokens.sum()), "bounds": block_bounds(tokens)}


def _form_counts(catalog: Catalog) -> Iterator[pa.Table]:
    all_kept = not catalog.artifact.info["dropped"]
    for shard, rows in catalog.by_shard(np.arange(len(catalog))):
        yield shard.table("forms") if all_kept else shard.tokens().select(rows).count_forms()


def _write_blocks(
    catalog: Artifact, lexicon: Artifact, span: range, bounds: list[int], part: Part
) -> None:
    first = bounds[span.start]
    positions = np.arange(first, bounds[span.stop])
    pieces = [shard.tokens().select(rows) for shard, rows in Catalog(catalog).by_shard(positions)]

    known = lexicon.table("forms")
    rows = pc.index_in(pa.concat_arrays([piece.forms for piece in pieces]), known["form"])
    form_codes = known["code"].to_numpy()[rows.to_numpy()]
    form_starts = offsets_of(np.array([len(piece.forms) for piece in pieces]))
    codes = np.concatenate(
        [
            form_codes[start:][piece.codes >> 1] | piece.codes & 1
            for piece, start in zip(pieces, form_starts, strict=False)
        ]
    )
    offsets = offsets_of(np.concatenate([np.diff(piece.offsets) for piece in pieces]))
    for number in span:
        inside = offsets[bounds[number] - first : bounds[number + 1] - first + 1]
        block = ragged_table(codes[inside[0] : inside[-1]], inside - inside[0])
        part.table(f"blocks/{number}", block)
