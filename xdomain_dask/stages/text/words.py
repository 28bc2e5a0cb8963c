"""The words stage: one numbering of a domain's words, and its text in that numbering."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.kinds.words import BLOCK_TOKENS, WordText, block_bounds, block_spans
from xdomain_dask.store.writer import Part
from xdomain_dask.text.codes import after_break, number_of, with_breaks
from xdomain_dask.text.encoding import offsets_of
from xdomain_dask.text.lexicon import build_lexicon, sum_counts
from xdomain_dask.text.tokens import RULES_VERSION

# One task adds up the counts of this many tokens in about a second.
TOKENS_A_SUM = 1 << 24


def run(build: BuildContext, inputs: BuildInputs) -> None:
    def make(domain: str) -> None:
        catalog = build.contents.get("catalog", domain)
        # The digest covers the text alone, so other files, ids or periods around it change nothing.
        build.make("words", domain, {"text": catalog.info["digest"]}, partial(_fill, catalog))

    build.runner.each(make, build.contents.snapshot.domains)


def count_sums(tokens: int) -> int:
    """How many tasks add up a domain's counts of forms."""
    return math.ceil(tokens / TOKENS_A_SUM)


def _fill(catalog: Artifact, job: Job) -> Json:
    shares = min(len(catalog.info["shards"]), count_sums(catalog.info["tokens"]))
    # The plan names only the text. An earlier attempt may have had it in other shards.
    names = [f"forms-{catalog.checksum}-{share}-of-{shares}" for share in range(shares)]
    summed = job.prepare({n: partial(_sum_forms, catalog, i, shares) for i, n in enumerate(names)})
    info = job.one("lexicon", partial(_write_lexicon, catalog, summed))
    lexicon, bounds = job.writer.so_far(["lexicon"]), info["bounds"]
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
    places = catalog.places.read() if catalog.artifact.info["dropped"] else None
    for number in range(share, len(catalog.shards), shares):
        shard = catalog.shards[number]
        if places is None:
            yield shard.form_counts()
        else:
            yield shard.tokens().select(places[places[:, 0] == number, 1]).count_forms()


def _write_lexicon(source: Artifact, summed: Artifact, part: Part) -> Json:
    catalog = Catalog(source)
    words, forms = build_lexicon(sum_counts(map(summed.table, summed.manifest["parts"])))
    WordText.write_lexicon(part, words, forms)
    tokens = catalog.headings["tokens"].to_numpy()
    return {"words": len(words), "tokens": int(tokens.sum()), "bounds": block_bounds(tokens)}


def _write_blocks(
    catalog: Artifact, lexicon: Artifact, span: range, bounds: list[int], part: Part
) -> None:
    first = bounds[span.start]
    positions = np.arange(first, bounds[span.stop])
    pieces = [shard.tokens().select(rows) for shard, rows in Catalog(catalog).by_shard(positions)]

    known = WordText(lexicon).forms()
    rows = pc.index_in(pa.concat_arrays([piece.forms for piece in pieces]), known["form"])
    form_codes = known["code"].to_numpy()[rows.to_numpy()]
    form_starts = offsets_of(np.array([len(piece.forms) for piece in pieces]))
    codes = np.concatenate(
        [
            with_breaks(form_codes[start:][number_of(piece.codes)], after_break(piece.codes))
            for piece, start in zip(pieces, form_starts, strict=False)
        ]
    )
    offsets = offsets_of(np.concatenate([np.diff(piece.offsets) for piece in pieces]))
    for number in span:
        inside = offsets[bounds[number] - first : bounds[number + 1] - first + 1]
        WordText.write_block(part, number, codes[inside[0] : inside[-1]], inside - inside[0])


def _cost(work: Workload) -> list[Cost]:
    passes = (
        text_pass(
            s, s.spans(4) + count_sums(s.tokens) + 1, memory=12, stored=1.8, ns=45, ns_a_word=400
        )
        for s in work.domains
    )
    return [cost._replace(serial=3 * cost.serial) for cost in passes]


STAGE = Stage(
    name="words",
    makes=("words",),
    needs=("catalog",),
    version=3,
    parameters={"tokenizer": RULES_VERSION, "block_tokens": BLOCK_TOKENS},
    cost=_cost,
    run=run,
)
