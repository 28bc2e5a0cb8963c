"""The embeddings stage: skip-gram for each domain, in one part or several, saved every epoch."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from xdomain_dask.execution.cores import Allocation, CoreAllocator, Demand
from xdomain_dask.execution.jobs import BuildContext, Job, Task
from xdomain_dask.execution.runner import Runner
from xdomain_dask.methods.skipgram import Weights, train_epoch
from xdomain_dask.stages.costs import Cost, Size, Workload
from xdomain_dask.stages.models.training.cost import training_cost
from xdomain_dask.stages.models.training.rounds import Range, SharedEpoch, joined, most_parts
from xdomain_dask.stages.models.training.text import SpaceText
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, unseal
from xdomain_dask.store.kinds.embeddings import write_vectors
from xdomain_dask.store.kinds.joint import write_side
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.root import joint_name
from xdomain_dask.store.writer import PLAN, Part

Space = tuple[str, str]


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings = inputs.settings.embeddings
    snapshot = build.contents.snapshot
    domains = {("embeddings", name): [name] for name in snapshot.prepared_domains}
    if settings.joint:
        domains |= {("joint", joint_name(*pair)): sorted(pair) for pair in snapshot.bridges}
    texts = {
        space: SpaceText(tuple(TermText.of(build.contents, name) for name in names))
        for space, names in domains.items()
    }
    tokens = {
        space: sum(snapshot.domains[name]["tokens"] for name in names)
        for space, names in domains.items()
    }
    allocator = CoreAllocator(
        build.runner.cluster, {s: n * settings.epochs_for(n) for s, n in tokens.items()}
    )
    recipe = {k: v for k, v in asdict(settings).items() if k not in ("threads", "joint", "parts")}

    def make(space: Space) -> None:
        with allocator.entered(space):
            text = texts[space]
            # Parts that were not asked for follow from the cluster, which is no reason to retrain.
            plan: Json = {"parts": settings.parts} if settings.parts else {}
            plan["terms"] = [own.terms.checksum for own in text.texts]
            epochs = (
                settings.epochs
                or _earlier_default_epochs(build, space, plan, recipe)
                or settings.epochs_for(text.tokens)
            )
            plan["settings"] = recipe | {"epochs": epochs}
            worth = partial(most_parts, text.tokens, epochs)
            hire = partial(allocator.hire, space, Demand(worth, settings.parts, settings.threads))
            build.make(*space, plan, _Training(text, plan["settings"], build.runner, hire).fill)

    build.runner.each(make, texts)


def _earlier_default_epochs(
    build: BuildContext, space: Space, plan: Json, recipe: Json
) -> int | None:
    """The default when this very space was trained, so that a new default retrains nothing."""
    for earlier in build.earlier:
        if earlier.has(*space) and not earlier.snapshot.settings["embeddings"]["epochs"]:
            stored = unseal(earlier.objects.get(f"{earlier.get(*space).folder}/{PLAN}")) or {}
            same_input = all(stored.get(key) == plan.get(key) for key in ("terms", "parts"))
            if same_input and stored["settings"] | {"epochs": None} == recipe:
                return int(stored["settings"]["epochs"])
    return None


@dataclass(frozen=True)
class _Training:
    """A checkpoint holds the weights alone, so each epoch can have another crew."""

    text: SpaceText
    recipe: Json
    runner: Runner
    hire: Callable[[float], Allocation]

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
        left = self.text.tokens * (self.recipe["epochs"] - epoch)
        allocation = self.hire(left)

        def submit(name: str, seat: int, call: Callable[..., Any], *arguments: Any) -> Any:
            return self.runner.start(
                name, call, *arguments, priority=left, workers=allocation.seats[seat]
            )

        if allocation.parts == 1:
            write = partial(_train_alone, self.text, self.recipe, epoch, allocation.threads, before)
            saved = submit("embeddings-train", 0, Task(part, write))
        else:
            shared = SharedEpoch(
                self.text, self.recipe, epoch, allocation.parts, allocation.threads
            )
            ranges, read = self._run_rounds(shared, submit, before)
            write = partial(_save_ranges, before, read, allocation.parts)
            saved = submit("embeddings-save", 0, Task(part, write), *ranges)
        return self.runner.gather([saved], counted=False)[0]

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
    # Threads make two attempts differ, so each writes to a path of its own.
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
    if len(text.texts) == 1:
        write_vectors(part, vectors)
    else:
        for side, ids in enumerate(text.vocabulary[1]):
            write_side(part, side, vectors[ids])
    history = {key: info[key] for key in ("tokens_trained", "parts")}
    return {"terms": len(vectors), "dimensions": vectors.shape[1], **history}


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
    version=1,
    cost=_cost,
    run=run,
    to_lower="terms.max_terms or embeddings.dimensions",
)
