"""The articles stage: each article as a sparse vector of its most telling terms."""

from __future__ import annotations

from functools import partial

import numpy as np

from xdomain_dask.config import DocumentSettings
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.term_counts import count_terms
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods import documents
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.documents import ArticleVectors
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part
from xdomain_dask.text.tokens import Tokenizer


def run(build: BuildContext, inputs: BuildInputs) -> None:
    make = partial(_make, build, inputs.settings.documents, inputs.tokenizer)
    build.runner.each(make, build.contents.snapshot.prepared_domains)


def _make(build: BuildContext, settings: DocumentSettings, tokenizer: Tokenizer, name: str) -> None:
    contents = build.contents
    domain = Domain(contents, name, None)
    titles = domain.artifact("catalog").info["titles"]
    plan = {
        "built_on": [domain.artifact(kind).checksum for kind in ("terms", "index")],
        "titles": titles,
        "terms": settings.terms,
        "title_weight": settings.title_weight,
    }

    def fill(job: Job) -> Json:
        segments = range(len(domain.index.bounds) - 1)
        counted = job.prepare(
            {f"titles-{n}": partial(_write_titles, contents, name, tokenizer, n) for n in segments}
        )
        job.one("weights", partial(_write_weights, contents, name, settings, counted))
        earlier = job.writer.so_far(["weights", *counted.manifest["parts"]])
        write = partial(_write_segment, contents, name, settings, earlier)
        job.run({f"segment-{n}": partial(write, n) for n in segments})
        return {"bounds": domain.index.bounds, "terms": len(domain.vocabulary)}

    build.make("articles", name, plan, fill)


def _write_titles(
    contents: Contents, name: str, tokenizer: Tokenizer, number: int, part: Part
) -> None:
    domain = Domain(contents, name, tokenizer)
    start, stop = domain.index.bounds[number : number + 2]
    titles = domain.catalog.column("title")[start:stop].to_pylist()
    part.sparse(part.name, count_terms(domain, titles))


def _write_weights(
    contents: Contents, name: str, settings: DocumentSettings, titles: Artifact, part: Part
) -> None:
    domain = Domain(contents, name, None)
    in_titles = np.zeros(len(domain.vocabulary), np.int64)
    for segment in titles.manifest["parts"] if settings.title_weight else ():
        terms = titles.array(f"{segment}/indices").read()
        in_titles += np.bincount(terms, minlength=len(in_titles))
    # A word can be rare in the bodies and yet head every other article, as "untitled" does.
    spread = np.maximum(domain.index.articles_with_term, in_titles)
    weights = documents.term_weights(domain.vocabulary.counts, spread, domain.index.bounds[-1])
    ArticleVectors.write_weights(part, weights)


def _write_segment(
    contents: Contents,
    name: str,
    settings: DocumentSettings,
    earlier: Artifact,
    number: int,
    part: Part,
) -> None:
    weights = ArticleVectors(earlier).weights
    bodies = Domain(contents, name, None).index.segment(number).T.tocsr().astype(np.float32)
    titles = earlier.sparse(f"titles-{number}").read(len(weights))
    counts = documents.with_titles(bodies, titles, most=settings.title_weight)
    vectors = documents.article_vectors(counts, weights, terms=settings.terms)
    ArticleVectors.write_segment(part, number, vectors)


def _cost(work: Workload) -> list[Cost]:
    return [
        text_pass(s, 2 * s.spans(2) + 1, memory=22, stored=0.7, ns=45, ns_a_word=150)
        for s in work.domains
    ]


STAGE = Stage(
    name="articles",
    makes=("articles",),
    needs=("catalog", "terms", "index"),
    settings=("documents",),
    version=1,
    parameters={
        "term weights": [documents.COUNT_POWER, documents.BURST_POWER, documents.TITLE_SHARE],
        "kept terms": [documents.LEAST_TERMS, documents.KEPT_ENERGY, documents.ARTICLE_STEP],
    },
    cost=_cost,
    run=run,
)
