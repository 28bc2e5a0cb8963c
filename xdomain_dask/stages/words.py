"""The words stage: one numbering of a domain's words, and its text in that numbering."""

from __future__ import annotations

import math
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

TOKENS_A_SUM = 1 << 24


def run(shop: Workshop) -> None:
    def make(domain: str) -> None:
        catalog = shop.contents.get("catalog", domain)
        # The digest covers the text alone, so other files, ids or periods around it change nothing.
        shop.make("words", domain, {"text": catalog.info["digest"]}, partial(_fill, catalog))

    shop.each_domain(make)


def count_sums(tokens: int) -> int:
    """How many tasks add up a domain's counts of forms."""
    return math.ceil(tokens / TOKENS_A_SUM)


def _fill(catalog: Artifact, job: Job) -> Json:
    shares = min(len(catalog.info["shards"]), count_sums(catalog.info["tokens"]))
    summed = job.prepare(
        {f"forms-{i}-of-{shares}": partial(_sum_forms, catalog, i, shares) for i in range(shares)}
    )
    info = job.one("lexicon", partial(_write_lexicon, catalog, summed))
    lexicon, bounds = job.draft.so_far(["lexicon"]), info["bounds"]
    job.run(
        {
            f"blocks-{span.start}": partial(_write_blocks, catalog, lexicon, span, bounds)
            for span in block_spans(len(bounds) - 1)
        }
    )
    return info


def _sum_forms(source: Artifact, share: int, shares: int, part: Part) -> None:
    part.table(part.name, sum_counts(_form_counts(Catalog(source), share, shares)))


def _form_counts(catalog: Catalog, share: int, shares: int) -> Iterator[pa.Table]:
    places = catalog.artifact.array("places").read() if catalog.artifact.info["dropped"] else None
    for number in range(share, len(catalog.shards), shares):
        shard = catalog.shards[number]
        if places is None:
            yield shard.table("forms")
        else:
            yield shard.tokens().select(places[places[:, 0] == number, 1]).count_forms()


def _write_lexicon(source: Artifact, summed: Artifact, part: Part) -> Json:
    catalog = Catalog(source)
    words, forms = build_lexicon(sum_counts(map(summed.table, summed.manifest["parts"])))
    part.table("words", words)
    part.table("forms", forms)
    tokens = catalog.headings["tokens"].to_numpy()
    return {"words": len(words), "tokens": int(tokens.sum()), "bounds": block_bounds(tokens)}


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
