"""Running the stages of a build in order, and switching the study over when all are done."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property

from xdomain_dask.errors import StoreError
from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.progress import Progress
from xdomain_dask.execution.workshop import Runner, Workshop
from xdomain_dask.pipeline.bridges import assign_anchors, choose_bridges
from xdomain_dask.pipeline.planning import measured_plan, quick_plan
from xdomain_dask.pipeline.request import Request
from xdomain_dask.stages import (
    contexts,
    corpus,
    documents,
    embeddings,
    hierarchy,
    index,
    mappings,
    phrases,
    rankings,
    terms,
    vectors,
    words,
)
from xdomain_dask.stages.corpus.sources import Source
from xdomain_dask.store.lease import Lease
from xdomain_dask.store.root import (
    Contents,
    Edition,
    Root,
    delete_unused,
    root_to_build_on,
    write_root,
)
from xdomain_dask.text.anchor_files import read_anchor_pairs
from xdomain_dask.version import __version__


def run_build(
    request: Request, source: Source | None, cluster: Cluster, progress: Progress
) -> None:
    store = request.store
    with Lease(store, progress.tell) as lease, cluster:
        before = root_to_build_on(store)
        if not before.editions:
            quick_plan(request, source, cluster.capacity()).check()
        edition = Edition(__version__, asdict(request.settings))
        earlier = [Contents(store, old) for old in before.editions]
        shop = Workshop(Contents(store, edition), Runner(cluster, progress), earlier)
        steps = _Steps(request, source, shop).by_stage()

        def record(root: Root) -> None:
            lease.check()
            write_root(store, root)

        # A failure leaves the finished edition answering, and shows `status` how far this one got.
        unfinished = Root(before.finished, edition)
        record(replace(before, building=before.building or edition))
        try:
            for stage in request.stages:
                with progress.stage(stage):
                    steps[stage]()
                edition.stages.append(stage)
                record(unfinished)
        except BaseException:
            with suppress(StoreError):
                record(unfinished)
            raise
        if request.stages == request.all_stages:
            record(Root(finished=edition))
            delete_unused(store, edition)
        elif before.finished and before.finished.includes(edition):
            record(Root(finished=before.finished))


class _Steps:
    def __init__(self, request: Request, source: Source | None, shop: Workshop) -> None:
        self._request, self._source, self._shop = request, source, shop
        self._settings = request.settings
        self._edition = shop.contents.edition

    def by_stage(self) -> dict[str, Callable[[], None]]:
        shop, settings = self._shop, self._settings
        return {
            "corpus": self._corpus,
            "words": self._words,
            "phrases": lambda: phrases.run(
                shop, settings.phrases, refresh=self._request.refresh_phrases
            ),
            "terms": lambda: terms.run(shop, settings.terms),
            "embeddings": self._import_vectors if self._request.vectors else self._train,
            "contexts": lambda: contexts.run(shop, settings.contexts),
            "hierarchy": lambda: hierarchy.run(
                shop, settings.hierarchy, prepared=settings.mappings.prepare
            ),
            "mappings": lambda: mappings.run(shop, settings.mappings, self._anchors),
            "rankings": lambda: rankings.run(shop, settings.rankings),
            "index": lambda: index.run(shop),
            "documents": lambda: documents.run(shop, settings.documents, self._request.tokenizer),
        }

    @cached_property
    def _anchors(self) -> mappings.GivenAnchors:
        given = self._request.anchors
        if given is None:
            return {}
        if isinstance(given, str | os.PathLike):
            given = read_anchor_pairs(os.fspath(given), self._request.input_options)
        return assign_anchors([(base, target) for base, target in given], self._edition.bridges)

    def _corpus(self) -> None:
        assert self._source is not None
        request = self._request
        corpus.run(self._shop, self._source, self._settings, request.partition, request.tokenizer)

    def _words(self) -> None:
        self._edition.bridges = choose_bridges([*self._edition.domains], self._settings.domains)
        words.run(self._shop)

    def _train(self) -> None:
        mappings.check_anchors(self._shop, self._settings.mappings, self._anchors)
        measured_plan(self._request, self._edition, self._shop.runner.cluster.capacity()).check()
        embeddings.run(self._shop, self._settings.embeddings)

    def _import_vectors(self) -> None:
        request = self._request
        self._edition.bridges = choose_bridges([*request.vectors], self._settings.domains)
        vectors.run(self._shop, request.vectors, request.input_options)
        mappings.check_anchors(self._shop, self._settings.mappings, self._anchors)
