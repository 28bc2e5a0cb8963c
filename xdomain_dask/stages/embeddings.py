"""The embeddings stage: skip-gram for each domain, as one task and one checkpoint an epoch."""

from __future__ import annotations

import math
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.config import EmbeddingSettings
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.methods.skipgram import Weights, shuffled_passages, train_epoch
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Part
from xdomain_dask.store.root import joint_name
from xdomain_dask.store.text import TermText
from xdomain_dask.text.encoding import offsets_of

BLOCKS_SHUFFLED_TOGETHER = 32
# In the other occurrences the phrase's words are trained, so "bob hawke" costs "hawke" little.
PHRASE_SHARE = 0.5
# gensim's one feeding thread cannot keep more busy.
MOST_THREADS = 12


def run(shop: Workshop, settings: EmbeddingSettings) -> None:
    edition = shop.contents.edition
    spaces = {("embeddings", name): [name] for name in edition.bridged_domains}
    if settings.joint:
        spaces |= {("joint", joint_name(*pair)): sorted(pair) for pair in edition.bridges}
    shared = {k: v for k, v in asdict(settings).items() if k not in ("threads", "joint")}
    cores = _Cores(shop, settings.threads)

    def make(space: tuple[str, str]) -> None:
        texts = [TermText.of(shop.contents, name) for name in spaces[space]]
        recipe = {**shared, "epochs": settings.epochs_for(sum(t.words.tokens for t in texts))}
        plan = {"terms": [text.terms.checksum for text in texts], "settings": recipe}
        shop.make(*space, plan, partial(_fill, texts, recipe, cores))

    shop.runner.each(make, spaces)


class _Cores:
    """Shares the cluster's cores among the trainings by the work each has left.

    Dask cannot see gensim's threads. Without this, one large domain would finish on one core.
    """

    def __init__(self, shop: Workshop, fixed: int | None) -> None:
        self._cluster, self._fixed = shop.runner.cluster, fixed
        self.tokens_left: dict[str, int] = {}

    def threads_for(self, training: str) -> int:
        if self._fixed:
            return self._fixed
        self._cluster.client  # noqa: B018  While it starts, the other trainings enter their work.
        capacity = self._cluster.capacity()
        share = self.tokens_left[training] / sum(list(self.tokens_left.values()))
        wanted = math.ceil(capacity.threads * share - 0.05)
        return max(1, min(wanted, capacity.threads_on_one_host, MOST_THREADS))


def _fill(texts: list[TermText], recipe: Json, cores: _Cores, job: Job) -> Json:
    draft, tokens = job.draft, sum(text.words.tokens for text in texts)
    epochs = recipe["epochs"]
    names = [f"epoch-{epoch}" for epoch in range(epochs)]
    done = max((epoch + 1 for epoch in range(epochs) if names[epoch] in draft.receipts), default=0)
    job.scratch += names
    with job.expecting(epochs - done):
        for epoch in range(done, epochs):
            left = cores.tokens_left[draft.folder] = tokens * (epochs - epoch)
            before = draft.so_far([names[epoch - 1]]) if epoch else None
            train = partial(_train, texts, recipe, epoch, before, cores.threads_for(draft.folder))
            job.run({names[epoch]: train}, priority=left)
            if epoch:
                draft.discard(names[epoch - 1])
    cores.tokens_left.pop(draft.folder, None)
    return job.one("vectors", partial(_write_vectors, texts, draft.so_far(names[-1:])))


def _joined_vocabulary(
    texts: Sequence[TermText],
) -> tuple[NDArray[np.int64], list[NDArray[np.int32]]]:
    """The counts of one space's terms, and where each text's terms stand among them."""
    if len(texts) == 1:
        counts = texts[0].vocabulary.counts
        return counts, [np.arange(len(counts), dtype=np.int32)]
    _, ids = np.unique(np.concatenate([t.vocabulary.terms for t in texts]), return_inverse=True)
    counts = np.bincount(ids, np.concatenate([text.vocabulary.counts for text in texts]))
    splits = np.cumsum([len(text.vocabulary) for text in texts])[:-1]
    return counts.astype(np.int64), np.split(ids.astype(np.int32), splits)


def _passages(
    texts: Sequence[TermText], ids: Sequence[NDArray[np.int32]], rng: np.random.Generator
) -> Iterator[NDArray[np.int32]]:
    blocks = [(which, number) for which, text in enumerate(texts) for number in range(len(text))]
    shuffled = rng.permutation(blocks)
    for group in np.array_split(shuffled, math.ceil(len(blocks) / BLOCKS_SHUFFLED_TOGETHER)):
        terms, lengths = [], []
        for which, number in group.tolist():
            block = texts[which].block(number)
            merged, offsets = block.merged(rng.random(len(block.phrases)) < PHRASE_SHARE)
            terms.append(ids[which][merged])
            lengths.append(np.diff(offsets))
        yield from shuffled_passages(
            np.concatenate(terms), offsets_of(np.concatenate(lengths)), rng
        )


def _train(
    texts: list[TermText],
    recipe: Json,
    epoch: int,
    before: Artifact | None,
    threads: int,
    part: Part,
) -> Json:
    counts, ids = _joined_vocabulary(texts)
    trained = _checkpoint_info(before)["tokens_trained"] if before else []
    weights, seen = train_epoch(
        _passages(texts, ids, np.random.default_rng([recipe["seed"], epoch])),
        counts,
        _load(before) if before else None,
        tokens=trained[-1] if trained else sum(text.words.tokens for text in texts),
        epoch=epoch,
        threads=threads,
        **recipe,
    )
    # Threads make two attempts differ, so each writes to a path of its own.
    attempt = f"{part.name}-{uuid.uuid4().hex[:8]}"
    part.array(f"{attempt}/vectors", weights.vectors)
    part.array(f"{attempt}/outputs", weights.outputs)
    return {"attempt": attempt, "tokens_trained": [*trained, seen]}


def _checkpoint_info(checkpoint: Artifact) -> Json:
    (name,) = checkpoint.manifest["parts"]
    return checkpoint.part_info(name)


def _load(checkpoint: Artifact) -> Weights:
    attempt = _checkpoint_info(checkpoint)["attempt"]
    return Weights(*(checkpoint.array(f"{attempt}/{n}").read() for n in ("vectors", "outputs")))


def _write_vectors(texts: list[TermText], checkpoint: Artifact, part: Part) -> Json:
    vectors = _load(checkpoint).vectors
    if len(texts) == 1:
        part.array("vectors", vectors)
    else:
        for side, ids in enumerate(_joined_vocabulary(texts)[1]):
            part.array(f"vectors-{side}", vectors[ids])
    trained = _checkpoint_info(checkpoint)["tokens_trained"]
    return {"terms": len(vectors), "dimensions": vectors.shape[1], "tokens_trained": trained}
