"""The passages stage: the pretrained encoder's vectors of each article's passages, for search."""

from __future__ import annotations

import math
from functools import partial
from itertools import pairwise

import numpy as np

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.encodings import encode
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods.encoder import MAX_TOKENS, PASSAGE_BYTES, passage_spans
from xdomain_dask.stages.costs import BYTES_A_TOKEN, MB, Cost, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.kinds.encodings import PassageVectors
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part

# Some twenty seconds of work, which is all that a killed task loses.
PASSAGES_A_TASK = 1000


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents, most = build.contents, inputs.settings.encoder.passages_per_article
    with_titles = inputs.settings.documents.title_weight > 0

    def make(name: str) -> None:
        catalog = Domain(contents, name, None).catalog
        with build.client_memory:
            # Not the catalog's own checksum, or adding a field would encode everything again.
            read = catalog.keys()["text"].tolist(), catalog.column("title").to_pylist()
            texts = checksum(to_json(read))
        plan: Json = {"encoder": contents.get("encoder").checksum, "texts": texts}
        plan |= {"passages_per_article": most, "with_titles": with_titles}

        def fill(job: Job) -> Json:
            sizes = np.ceil(catalog.column("tokens").to_numpy() * BYTES_A_TOKEN / PASSAGE_BYTES)
            tasks = np.cumsum(sizes.clip(1, most)) // PASSAGES_A_TASK
            bounds = [*np.unique(tasks, return_index=True)[1].tolist(), len(tasks)]
            write = partial(_write_segment, contents, name, most, with_titles)
            spans = enumerate(pairwise(bounds))
            job.run({f"segment-{n}": partial(write, range(*span)) for n, span in spans})
            return {"segments": len(bounds) - 1}

        build.make("passages", name, plan, fill)

    build.runner.each(make, list(contents.snapshot.domains))


def _write_segment(
    contents: Contents, name: str, most: int, with_titles: bool, positions: range, part: Part
) -> None:
    """An article's title is read with its first passage."""
    domain, texts, places = Domain(contents, name, None), [], []
    for position, article in zip(positions, domain.catalog.articles(positions), strict=True):
        title = f"{article['title']}\n" if with_titles and article["title"] else ""
        for start, stop in passage_spans(article["text"], most):
            texts.append(("" if start else title) + article["text"][start:stop])
            places.append((position, start, stop))
    PassageVectors.write_segment(part, encode(domain, texts), places)


def _cost(work: Workload) -> list[Cost]:
    """For all-MiniLM-L6-v2 and whole articles, since their lengths are not known here."""
    passages = (size.tokens * BYTES_A_TOKEN / PASSAGE_BYTES for size in work.domains)
    return [Cost(math.ceil(n / PASSAGES_A_TASK), 400 * MB, 780 * n, 0.02 * n) for n in passages]


STAGE = Stage(
    name="passages",
    makes=("passages",),
    needs=("catalog", "encoder"),
    settings=("encoder", "documents"),
    version=1,
    parameters={
        "most tokens": MAX_TOKENS,
        "passage bytes": PASSAGE_BYTES,
        "passages a task": PASSAGES_A_TASK,
    },
    cost=_cost,
    run=run,
    is_wanted=lambda settings: settings.encoder.passages_per_article > 0,
)
