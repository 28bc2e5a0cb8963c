"""The embeddings stage: skip-gram for each domain, in one part or several, saved every epoch."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.execution.jobs import BuildContext, Job, Task
from xdomain_dask.execution.runner import Runner
from xdomain_dask.execution.workers import across_hosts
from xdomain_dask.methods.skipgram import FINAL_RATE, PASSAGE_TOKENS, Weights, train_epoch
from xdomain_dask.stages.costs import Cost, Size, Workload
from xdomain_dask.stages.models.training import rounds
from xdomain_dask.stages.models.training.cost import training_cost
from xdomain_dask.stages.models.training.rounds import Range, SharedEpoch, count_parts, joined
from xdomain_dask.stages.models.training.text import (
    BLOCKS_SHUFFLED_TOGETHER,
    PHRASE_SHARE,
    STRIPS_PER_SLICE,
    SpaceText,
)
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.stages.trained import ReadTerms, ReadVectors
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.embeddings import write_vectors
from xdomain_dask.store.kinds.joint import write_side
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.root import joint_name
from xdomain_dask.store.writer import Part

Space = tuple[str, str]


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings = inputs.settings.embeddings
    snapshot = build.contents.snapshot
    domains = {("embeddings", name): [name] for name in snapshot.prepared_domains}
    if settings.joint:
        domains |= {("joint", joint_name(*pair)): sorted(pair) for pair in snapshot.bridges}
    if inputs.trained:
        domains = {
            space: names for space, names in domains.items() if space in inputs.trained.vectors
        }
    texts = {
        space: SpaceText(tuple(TermText.of(build.contents, name) for name in names))
        for space, names in domains.items()
    }
    parts = {space: settings.parts or count_parts(text.tokens) for space, text in texts.items()}
    first_worker = dict(zip(parts, accumulate(parts.values(), initial=0), strict=False))

    def make(space: Space) -> None:
        text = texts[space]
        # Unset epochs and parts stay unset in the plan, so that a new default retrains nothing.
        plan = {"terms": [side.terms.checksum for side in text.texts], "settings": settings.recipe}
        if trained := inputs.trained:
            sides = [trained.terms[name] for name in domains[space]], trained.vectors[space]
            copy = partial(_copy_vectors, text, *sides)
            build.make(*space, plan, lambda job: job.one("vectors", copy))
            return
        recipe = settings.recipe | {"epochs": settings.epochs_for(text.tokens)}
        del recipe["parts"]
        threads = settings.threads or 1  # gensim repeats a training exactly only on one thread.
        places = first_worker[space], sum(parts.values())
        training = _Training(text, recipe, parts[space], threads, *places, build.runner)
        build.make(*space, plan, training.fill)

    build.runner.each(make, texts)


@dataclass(frozen=True)
class _Training:
    """One space's training. Its parts prefer consecutive workers, from ``first_worker`` on."""

    text: SpaceText
    recipe: Json
    parts: int
    threads: int
    first_worker: int
    parts_of_all: int
    runner: Runner

    def fill(self, job: Job) -> Json:
        writer, epochs = job.writer, self.recipe["epochs"]
        names = [f"epoch-{epoch}" for epoch in range(epochs)]
        done = max((n + 1 for n in range(epochs) if names[n] in writer.receipts), default=0)
        job.scratch += names
        self.runner.progress.update(planned=epochs - done)
        for epoch in range(done, epochs):
            before = writer.so_far([names[epoch - 1]]) if epoch else None
            writer.add(self._epoch(epoch, before, writer.part(names[epoch], is_scratch=True)))
            self.runner.progress.update(done=1)
            if epoch:
                writer.discard(names[epoch - 1])
        return job.one("vectors", partial(_write_vectors, self.text, writer.so_far(names[-1:])))

    def _epoch(self, epoch: int, before: Artifact | None, part: Part) -> Json:
        """Train one epoch, and return its checkpoint's receipt."""
        # The training with most work left goes first, so that all end at about the same time.
        priority = self.text.tokens * (self.recipe["epochs"] - epoch)
        addresses = across_hosts(self.runner.cluster.workers())
        if self.parts == 1:
            # With too few workers for all, a training takes whichever is free first.
            own = addresses if len(addresses) >= self.parts_of_all else []
            write = partial(_train_alone, self.text, self.recipe, epoch, self.threads, before)
            saved = self._submit(own, priority, "embeddings-train", 0, Task(part, write))
        else:
            shared = SharedEpoch(self.text, self.recipe, epoch, self.parts, self.threads)
            submit = partial(self._submit, addresses, priority)
            ranges, read = self._run_rounds(shared, submit, before)
            write = partial(_save_ranges, before, read, self.parts)
            saved = submit("embeddings-save", 0, Task(part, write), *ranges)
        return self.runner.gather([saved], counted=False)[0]

    def _submit(self, addresses: list[str], priority: int, name: str, part: int, *call: Any) -> Any:
        # Left to itself, Dask would crowd the parts onto the workers that hold the weights.
        preferred = addresses and [addresses[(self.first_worker + part) % len(addresses)]]
        return self.runner.start(name, *call, priority=priority, workers=preferred)

    def _run_rounds(
        self, shared: SharedEpoch, submit: Callable[..., Any], before: Artifact | None
    ) -> tuple[list[Any], int]:
        """The futures of the last ranges, and the tokens read. Only such counts come back here."""
        runner, read = self.runner, 0
        running: list[Any] = []
        runner.progress.update(planned=shared.count_steps())
        # A round is submitted while the one before runs, so that no worker waits for the client.
        for ranges, counts in shared.rounds(submit, partial(_load, before) if before else None):  # noqa: B007
            read += sum(runner.gather(running, counted=False))
            runner.progress.update(done=bool(running))
            running = counts
        read += sum(runner.gather(running, counted=False))
        runner.progress.update(done=1)
        return ranges, read


def _train_alone(
    text: SpaceText, recipe: Json, epoch: int, threads: int, before: Artifact | None, part: Part
) -> Json:
    weights, read = train_epoch(
        text.passages([recipe["seed"], epoch]),
        text.counts,
        _load(before) if before else None,
        tokens=_checkpoint_info(before)["tokens_trained"][-1] if before else text.tokens,
        epoch=epoch,
        threads=threads,
        **recipe,
    )
    return _save(weights, before, read, 1, part)


def _save_ranges(
    before: Artifact | None, read: int, parts: int, part: Part, *ranges: Range
) -> Json:
    return _save(joined(*ranges), before, read, parts, part)


def _save(weights: Weights, before: Artifact | None, read: int, parts: int, part: Part) -> Json:
    # With several threads two attempts differ, so each writes to a path of its own.
    attempt = f"{part.name}-{uuid.uuid4().hex[:8]}"
    part.array(f"{attempt}/vectors", weights.vectors)
    part.array(f"{attempt}/outputs", weights.outputs)
    earlier = _checkpoint_info(before) if before else {}
    return {
        "attempt": attempt,
        "tokens_trained": [*earlier.get("tokens_trained", []), read],
        "parts": [*earlier.get("parts", []), parts],
    }


def _checkpoint_info(checkpoint: Artifact) -> Json:
    (name,) = checkpoint.manifest["parts"]
    return checkpoint.part_info(name)


def _load(checkpoint: Artifact) -> Weights:
    attempt = _checkpoint_info(checkpoint)["attempt"]
    return Weights(*(checkpoint.array(f"{attempt}/{n}").read() for n in ("vectors", "outputs")))


def _write_vectors(text: SpaceText, checkpoint: Artifact, part: Part) -> Json:
    info = _checkpoint_info(checkpoint)
    vectors = checkpoint.array(f"{info['attempt']}/vectors").read()
    _write_sides(part, [vectors[ids] for ids in text.vocabulary[1]])
    history = {key: info[key] for key in ("tokens_trained", "parts")}
    return {"terms": len(vectors), "dimensions": vectors.shape[1], **history}


def _copy_vectors(
    text: SpaceText, terms: list[ReadTerms], vectors: list[ReadVectors], part: Part
) -> Json:
    """Give each term the vector that it had before."""
    sides = []
    for side, read_terms, read_vectors in zip(text.texts, terms, vectors, strict=True):
        rows = {term: row for row, term in enumerate(read_terms())}
        sides.append(read_vectors()[[rows[term] for term in side.vocabulary.terms.tolist()]])
    _write_sides(part, sides)
    return {"terms": len(text.counts), "dimensions": sides[0].shape[1]}


def _write_sides(part: Part, sides: list[NDArray[np.float32]]) -> None:
    if len(sides) == 1:
        write_vectors(part, sides[0])
    else:
        for number, vectors in enumerate(sides):
            write_side(part, number, vectors)


def _cost(work: Workload) -> list[Cost]:
    trained = work.domains
    if work.settings.embeddings.joint:
        pairs = ([work.sizes[name] for name in pair] for pair in {*map(frozenset, work.bridges)})
        trained += (Size.of_text(a.tokens + b.tokens, work.settings) for a, b in pairs)
    return [training_cost(size, work.settings.embeddings) for size in trained]


STAGE = Stage(
    name="embeddings",
    makes=("embeddings", "joint"),
    needs=("words", "terms"),
    settings=("embeddings",),
    version=2,
    parameters={
        "passage_tokens": PASSAGE_TOKENS,
        "final_rate": FINAL_RATE,
        "phrase_share": PHRASE_SHARE,
        "shuffled_blocks": BLOCKS_SHUFFLED_TOGETHER,
        "strips_per_slice": STRIPS_PER_SLICE,
        "rounds": [rounds.ROUNDS_PER_PART, rounds.MOST_ROUNDS, rounds.MOST_SLICE_TOKENS],
        "lead": [rounds.LEAD_SHARE, rounds.MOST_LEAD_TOKENS],
    },
    cost=_cost,
    run=run,
    to_lower="terms.max_terms or embeddings.dimensions",
)
