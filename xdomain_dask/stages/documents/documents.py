"""The documents stage: the metric of a domain's articles, from labels or from passages."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from xdomain_dask.config import DocumentSettings
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods import documents
from xdomain_dask.methods.metric import Scatter, learn_metric, merge, scatter
from xdomain_dask.stages.costs import MB, Cost, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.documents import ArticleMetric, ArticleVectors
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part
from xdomain_dask.text.filters import folded

PASSAGE_WORDS = 100  # Long enough to have a subject, and an article still has several.
SAMPLED_BLOCKS = 3  # Some 15,000 passages: plenty for a few hundred dimensions.
CENTRE_ARTICLES = 2000  # The centre is a mean of whole articles, which is not that of passages.


def run(build: BuildContext, inputs: BuildInputs) -> None:
    build.each_domain(partial(_make, build, inputs.settings.documents))


def _make(build: BuildContext, settings: DocumentSettings, name: str) -> None:
    contents = build.contents
    sources = ["articles", "embeddings", *(["fields"] if settings.label_field else [])]
    plan = {
        "built_on": [contents.get(kind, name).checksum for kind in sources],
        "prepared": contents.snapshot.settings["mappings"]["prepare"],
        "label_field": settings.label_field,
        "shrinkage": settings.shrinkage,
    }

    def fill(job: Job) -> Json:
        figures = job.one("metric", partial(_write_metric, contents, name, settings))
        bounds = contents.get("articles", name).info["bounds"]
        write = partial(_write_places, contents, name, job.writer.so_far(["metric"]))
        job.run(
            {f"segment-{n}": partial(write, n, *span) for n, span in enumerate(pairwise(bounds))}
        )
        return {**figures, "bounds": bounds}

    build.make("documents", name, plan, fill)


def _write_metric(contents: Contents, name: str, settings: DocumentSettings, part: Part) -> Json:
    domain = Domain(contents, name, None)
    vectors, field = ArticleVectors(domain.artifact("articles")), settings.label_field
    parts = _by_label(domain, vectors, field) if field else _by_article(domain, vectors, settings)
    summary = reduce(lambda first, second: merge([first, second]), parts)
    components = learn_metric(summary, shrinkage=settings.shrinkage)
    centre = documents.mean_vectors(vectors.sample(CENTRE_ARTICLES), domain.space).mean(axis=0)
    ArticleMetric.write_space(part, centre, components)
    return {"clusters": len(summary.sizes), "members": int(summary.sizes.sum())}


def _by_label(domain: Domain, vectors: ArticleVectors, field: str) -> Iterator[Scatter]:
    labels = _labels(domain, field)
    for start, stop in pairwise(vectors.bounds):
        labelled = np.flatnonzero(labels[start:stop] >= 0)
        means = documents.mean_vectors(vectors.read(start, stop)[labelled], domain.space)
        yield scatter(means, labels[start:stop][labelled])


def _labels(domain: Domain, field: str) -> NDArray[np.int64]:
    """A number for each article's value, or list of values, of ``field``; -1 if it has none."""
    column, labels = domain.fields.column(folded(field)), np.full(len(domain.catalog), -1)
    values = pd.Series(column.codes).groupby(column.articles).agg(tuple)
    if values.is_unique:
        raise SettingsError(
            f"No two articles of {domain.name} share a value of {quoted(field)}, so it cannot be "
            f"documents.label_field. Their fields are: {', '.join(domain.fields.names) or 'none'}. "
            "Choose another, or none; the finished stages are kept."
        )
    labels[values.index] = values.factorize()[0]
    return labels


def _by_article(
    domain: Domain, vectors: ArticleVectors, settings: DocumentSettings
) -> Iterator[Scatter]:
    """An article's passages form a cluster. A short article gives its two halves."""
    text = TermText.of(domain.contents, domain.name)
    for number in np.unique(np.linspace(0, len(text) - 1, SAMPLED_BLOCKS).astype(int)):
        block = text.block(number)
        lengths, article = np.diff(block.offsets), block.article_of
        pieces = np.maximum(lengths // PASSAGE_WORDS, 2)
        place = np.arange(len(article)) - block.offsets[article]
        firsts = np.cumsum(pieces) - pieces
        passage = firsts[article] + place * pieces[article] // lengths[article]
        known = block.words >= 0
        entries = np.ones(known.sum(), np.float32), (passage[known], block.words[known])
        counts = csr_array(entries, shape=(pieces.sum(), len(vectors.weights)))
        passages = documents.article_vectors(counts, vectors.weights, terms=settings.terms)
        owners = text.words.bounds[number] + np.repeat(np.arange(len(pieces)), pieces)
        filled = np.flatnonzero(np.diff(passages.indptr))
        yield scatter(documents.mean_vectors(passages[filled], domain.space), owners[filled])


def _write_places(
    contents: Contents, name: str, metric: Artifact, number: int, start: int, stop: int, part: Part
) -> None:
    domain = Domain(contents, name, None)
    articles = ArticleVectors(domain.artifact("articles")).read(start, stop)
    placed = ArticleMetric(metric).space.place(documents.mean_vectors(articles, domain.space))
    ArticleMetric.write_segment(part, number, documents.rounded(placed, documents.ARTICLE_STEP))


def _cost(work: Workload) -> list[Cost]:
    return [
        Cost(
            tasks=1 + size.spans(2),
            memory=50 * MB + 4 * size.vector_bytes + 8 * size.span_tokens,
            stored=size.tokens / 2,
            seconds=3e-7 * min(size.tokens, 2_000_000) + 3e-8 * size.tokens,
        )
        for size in work.domains
    ]


STAGE = Stage(
    name="documents",
    makes=("documents",),
    needs=("fields", "articles", "embeddings"),
    settings=("documents",),
    version=4,
    parameters={"metric": [PASSAGE_WORDS, SAMPLED_BLOCKS, CENTRE_ARTICLES]},
    cost=_cost,
    run=run,
)
