"""The documents stage: each domain's article vectors and metric, and each bridge's hubs."""

from __future__ import annotations

from functools import partial

import numpy as np

from xdomain_dask.config import DocumentSettings
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.term_counts import count_terms
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods import documents
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.retrieval.matcher import HUB_SAMPLE_ARTICLES, HUB_SAMPLE_TERMS, Matcher
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.documents import metric
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.kinds.documents import ArticleVectors, HubDiscounts
from xdomain_dask.store.root import Contents, bridge_name
from xdomain_dask.store.writer import Part
from xdomain_dask.text.tokens import Tokenizer


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings, tokenizer = inputs.settings.documents, inputs.tokenizer

    def make(domain: str) -> None:
        _make_vectors(build, domain, settings, tokenizer)
        metric.make(build, domain, settings)

    build.each_domain(make)
    build.each_bridge(partial(_make_discounts, build))


def _make_vectors(
    build: BuildContext, name: str, settings: DocumentSettings, tokenizer: Tokenizer
) -> None:
    contents = build.contents
    domain = Domain(contents, name, None)
    with build.client_memory:
        titles = checksum(to_json(_titles(domain)))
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

    build.make("documents", name, plan, fill)


def _titles(domain: Domain, start: int = 0, stop: int | None = None) -> list[str | None]:
    return domain.catalog.column("title")[start:stop].to_pylist()


def _write_titles(
    contents: Contents, name: str, tokenizer: Tokenizer, number: int, part: Part
) -> None:
    domain = Domain(contents, name, tokenizer)
    titles = _titles(domain, *domain.index.bounds[number : number + 2])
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


def _make_discounts(build: BuildContext, base: str, target: str) -> None:
    contents, name = build.contents, bridge_name(base, target)
    targets = contents.get("documents", target)
    sources = contents.get("documents", base), targets, contents.get("rankings", name)
    plan = {"built_on": [artifact.checksum for artifact in sources]}

    def fill(job: Job) -> Json:
        job.one("sample", partial(_write_sample, contents, base, target))
        write = partial(_write_discounts, targets, job.writer.so_far(["sample"]))
        segments = len(targets.info["bounds"]) - 1
        job.run({f"discounts-{n}": partial(write, n) for n in range(segments)})
        return {"segments": segments}

    build.make("documents", name, plan, fill)


def _write_sample(contents: Contents, base: str, target: str, part: Part) -> None:
    HubDiscounts.write_sample(part, Matcher(DomainPair.between(contents, base, target)).hub_sample)


def _write_discounts(targets: Artifact, earlier: Artifact, number: int, part: Part) -> None:
    vectors = ArticleVectors(targets)
    articles = vectors.read(*vectors.bounds[number : number + 2])
    sample = HubDiscounts(earlier).read_sample(articles.shape[1])
    HubDiscounts.write_discounts(part, number, documents.hub_discounts(articles, sample))


def _cost(work: Workload) -> list[Cost]:
    domains = [text_pass(s, s.spans(2) + 1, memory=24, stored=0.8, ns=450) for s in work.domains]
    return domains + [
        Cost(
            tasks=1 + target.spans(2),
            memory=2 * target.vector_bytes + 12 * target.context_entries,
            stored=500_000,
            seconds=min(base.terms, HUB_SAMPLE_TERMS) * target.terms * 7e-8,
        )
        for base, target in work.pairs
    ]


STAGE = Stage(
    name="documents",
    makes=("documents",),
    needs=("catalog", "fields", "index", "embeddings", "rankings"),
    settings=("documents",),
    version=3,
    parameters={
        "term weights": [documents.COUNT_POWER, documents.BURST_POWER, documents.TITLE_SHARE],
        "kept terms": [documents.LEAST_TERMS, documents.KEPT_ENERGY, documents.ARTICLE_STEP],
        "hubs": [documents.HUB_NEIGHBOURS, documents.HUB_STRENGTH],
        "hub sample": [HUB_SAMPLE_ARTICLES, HUB_SAMPLE_TERMS],
        "metric": [metric.PASSAGE_WORDS, metric.SAMPLED_BLOCKS, metric.CENTRE_ARTICLES],
    },
    cost=_cost,
    run=run,
)
