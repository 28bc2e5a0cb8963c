"""The documents stage: each domain's article vectors and metric, and each bridge's translation."""

from __future__ import annotations

from functools import partial

import numpy as np

from xdomain_dask.config import DocumentSettings
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.methods import documents
from xdomain_dask.methods.translation import translation_table
from xdomain_dask.stages import document_metric
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.documents import ArticleVectors
from xdomain_dask.store.draft import Part
from xdomain_dask.store.root import Contents, bridge_name
from xdomain_dask.study.domain import Domain
from xdomain_dask.study.ranker import Ranker
from xdomain_dask.study.term_counts import count_terms
from xdomain_dask.text.tokens import Tokenizer

HUB_SAMPLE = 1000


def run(shop: Workshop, settings: DocumentSettings, tokenizer: Tokenizer) -> None:
    def make(domain: str) -> None:
        _make_vectors(shop, domain, settings, tokenizer)
        document_metric.make(shop, domain, settings)

    shop.each_domain(make)
    shop.each_bridge(partial(_make_translation, shop))


def _make_vectors(
    shop: Workshop, name: str, settings: DocumentSettings, tokenizer: Tokenizer
) -> None:
    contents = shop.contents
    domain = Domain(contents, name, None)
    with shop.client_memory:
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
        earlier = job.draft.so_far(["weights", *counted.manifest["parts"]])
        write = partial(_write_segment, contents, name, settings, earlier)
        job.run({f"segment-{n}": partial(write, n) for n in segments})
        return {"bounds": domain.index.bounds, "terms": len(domain.vocabulary)}

    shop.make("documents", name, plan, fill)


def _titles(domain: Domain, start: int = 0, stop: int | None = None) -> list[str | None]:
    return domain.catalog.artifact.table("headings", ["title"])[0][start:stop].to_pylist()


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
    part.array("weights", weights)


def _write_segment(
    contents: Contents,
    name: str,
    settings: DocumentSettings,
    earlier: Artifact,
    number: int,
    part: Part,
) -> None:
    weights = earlier.array("weights").read()
    bodies = Domain(contents, name, None).index.segment(number).T.tocsr().astype(np.float32)
    titles = earlier.sparse(f"titles-{number}").read(len(weights))
    counts = documents.with_titles(bodies, titles, most=settings.title_weight)
    vectors = documents.article_vectors(counts, weights, terms=settings.terms)
    part.sparse(f"{part.name}/by_article", vectors)
    part.sparse(f"{part.name}/by_term", vectors.T.tocsr())


def _make_translation(shop: Workshop, base: str, target: str) -> None:
    contents, name = shop.contents, bridge_name(base, target)
    ours, theirs = (contents.get("documents", domain) for domain in (base, target))
    plan = {"built_on": [a.checksum for a in (ours, theirs, contents.get("rankings", name))]}

    def fill(job: Job) -> Json:
        job.one("table", partial(_write_table, contents, base, target))
        write = partial(_write_discounts, theirs, job.draft.so_far(["table"]))
        segments = len(theirs.info["bounds"]) - 1
        job.run({f"discounts-{n}": partial(write, n) for n in range(segments)})
        return {"segments": segments, "target_terms": theirs.info["terms"]}

    shop.make("documents", name, plan, fill)


def _write_table(contents: Contents, base_name: str, target_name: str, part: Part) -> None:
    base, target = Domain(contents, base_name, None), Domain(contents, target_name, None)
    ranker = Ranker(base, target)
    table = translation_table(
        ranker.table.ids.read(),
        ranker.table.scores.read(),
        ranker.table.confidence.read()[:, 0],
        ranker.same_in_target,
        base_counts=base.vocabulary.counts,
        target_counts=target.vocabulary.counts,
    )
    vectors = ArticleVectors(base.artifact("documents"))
    chosen = np.unique(np.linspace(0, len(vectors) - 1, HUB_SAMPLE).astype(int))
    sample = documents.translated(vectors.take(chosen), table)
    part.sparse("table", table)
    part.sparse("sample", documents.rounded(sample, documents.QUERY_STEP))


def _write_discounts(targets: Artifact, earlier: Artifact, number: int, part: Part) -> None:
    vectors = ArticleVectors(targets)
    articles = vectors.read(*vectors.bounds[number : number + 2])
    sample = earlier.sparse("sample").read(articles.shape[1])
    part.array(part.name, documents.hub_discounts(articles, sample))
