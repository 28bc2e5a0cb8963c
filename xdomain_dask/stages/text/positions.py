"""The positions stage: where every word stands, and the articles' fields, for any query to use."""

from __future__ import annotations

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds import fields, lemmas, positions, turns
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.kinds.words import MOST_BLOCKS_A_TASK, WordText, block_spans
from xdomain_dask.store.writer import Part
from xdomain_dask.text.encoding import offsets_of

# The fields of this many articles fit in a task as Python objects.
ARTICLES_A_TASK = 100_000


def run(build: BuildContext, inputs: BuildInputs) -> None:
    def make(job: tuple[str, str]) -> None:
        kind, domain = job
        words, catalog = (build.contents.get(source, domain) for source in ("words", "catalog"))
        if kind == "positions":
            build.make(kind, domain, {"words": words.checksum}, partial(_index, words, catalog))
        else:
            build.make(kind, domain, {"catalog": catalog.checksum}, partial(_fields, catalog))

    build.runner.each(make, [(k, d) for k in STAGE.makes for d in build.contents.snapshot.domains])


def _index(words: Artifact, catalog: Artifact, job: Job) -> Json:
    job.one("lexicon", partial(_write_lexicon, words, catalog))
    write = partial(_write_segment, words, catalog, job.writer.so_far(["lexicon"]))
    spans = block_spans(len(WordText(words)), tasks=1)
    done = job.run({f"segment-{n}": partial(write, n, span) for n, span in enumerate(spans)})
    return {"bounds": np.cumsum([0, *(info["tokens"] for info in done)]).tolist()}


def _write_lexicon(words: Artifact, source: Artifact, part: Part) -> None:
    catalog = Catalog(source)
    starts = offsets_of(catalog.column("tokens").to_numpy())
    positions.write_lexicon(part, WordText(words).lexicon(["word"])[0], starts)
    turns.write_turns(part, starts, *_tags(catalog, "turns", np.arange(len(catalog)), starts))


def _write_segment(
    words: Artifact, catalog: Artifact, lexicon: Artifact, number: int, span: range, part: Part
) -> Json:
    text, index = WordText(words), positions.Positions(lexicon)
    codes = np.concatenate([text.block(block).codes for block in span])
    articles = np.arange(text.bounds[span.start], text.bounds[span.stop])
    positions.write_segment(part, index, number, codes, articles)
    places, values = _tags(Catalog(catalog), "lemmas", articles, index.starts)
    if len(places):
        lemmas.write_lemmas(part, number, places, values, index.starts)
    return {"tokens": len(codes), "lemmatised": bool(len(places))}


def _tags(
    catalog: Catalog, kind: str, articles: NDArray[np.integer], starts: NDArray[np.int64]
) -> tuple[NDArray[np.int64], pa.Array]:
    """The places and the values of these articles' turns or lemmas."""
    lists = pa.concat_arrays([shard.tags(kind, rows) for shard, rows in catalog.by_shard(articles)])
    tokens, values = lists.flatten().flatten()
    return np.repeat(starts[articles], lists.value_lengths()) + tokens.to_numpy(), values


def _fields(catalog: Artifact, job: Job) -> Json:
    starts = range(0, len(Catalog(catalog)), ARTICLES_A_TASK)
    shares = job.prepare({f"share-{n}": partial(_write_share, catalog, n) for n in starts})
    return job.one("columns", partial(_write_columns, catalog, shares))


def _write_share(source: Artifact, start: int, part: Part) -> Json:
    catalog = Catalog(source)
    chosen = np.arange(start, min(start + ARTICLES_A_TASK, len(catalog)))
    others = catalog.fields(chosen)
    headings = catalog.headings.select(["id", "date", "title"]).take(chosen).to_pylist()
    records = (other | heading for other, heading in zip(others, headings, strict=True))
    return fields.write_share(part, zip(chosen.tolist(), records, strict=True))


def _write_columns(catalog: Artifact, shares: Artifact, part: Part) -> Json:
    return fields.write_columns(part, shares, Catalog(catalog).column("date").to_pylist())


def _cost(work: Workload) -> list[Cost]:
    sizes = work.sizes.values()
    return [
        text_pass(size, size.spans(1) + 3, memory=28, stored=3.9, ns=115, ns_a_word=250)
        for size in sizes
    ]


STAGE = Stage(
    name="positions",
    makes=("positions", "fields"),
    needs=("catalog", "words"),
    version=4,
    parameters={
        "words_a_page": positions.WORDS_A_PAGE,
        "segment_blocks": MOST_BLOCKS_A_TASK,
        "most_fields": fields.MOST_FIELDS,
        "longest_value": fields.LONGEST_VALUE,
    },
    cost=_cost,
    run=run,
    part_of="words",
)
