"""The corpus stage: articles in, token shards and a catalog for each domain out. No shuffle."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from xdomain_dask.errors import counted
from xdomain_dask.execution.jobs import BuildContext, Task
from xdomain_dask.stages.costs import MB, Cost, Workload
from xdomain_dask.stages.source import Piece, Source, StoredPiece
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.stages.text.corpus import checks
from xdomain_dask.stages.text.corpus.catalog import write_catalog
from xdomain_dask.stages.text.corpus.pieces import write_piece
from xdomain_dask.stages.text.corpus.shards import PARAMETERS, check_domains, write_shards
from xdomain_dask.stages.text.corpus.stored import place_in
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.writer import ArtifactWriter
from xdomain_dask.text.domains import Partition, place_key, usual_spellings
from xdomain_dask.text.tokens import Tokenizer


def run(build: BuildContext, inputs: BuildInputs) -> None:
    source, snapshot = inputs.source, build.contents.snapshot
    assert source is not None
    for note in source.notes:
        build.runner.progress.tell(note)
    build.runner.each(build.check_intact, source.added_to)
    read = _placed(source.pieces, _read(build, inputs, source))
    new = [stored for stored, piece in zip(read, source.pieces, strict=True) if piece.is_input]
    new_artifacts = [stored.artifact for stored in new]
    # An addition that brings nothing new leaves the study exactly as it was.
    if source.added_to and all(a.info.get("repeated") and not _adds(a) for a in new_artifacts):
        read = read[: len(read) - len(new)]
        source = replace(source, inputs=[], skipped=[], catalogue={})
    pieces = sorted([*source.kept, *read], key=lambda stored: stored.sequence)
    _record(build, inputs, source, pieces)
    if not inputs.trained:
        _check_input(build, inputs, source, new_artifacts, first_piece=len(pieces) - len(new))

    spell = _speller([stored.artifact for stored in read], source.already.domains, inputs.partition)
    shards = _shards_by_domain(pieces, spell)
    if not inputs.trained:
        checks.check_periods(shards, inputs.partition, snapshot.corpus)
    check_domains(shards, inputs.settings.domains.max_domains)
    unsegmented: Counter[str] = Counter()
    for name, count in snapshot.corpus["unsegmented"].items():
        unsegmented[spell(name)] += count

    names, edits = sorted(shards), inputs.edits.digest("annotations", "removed_ids")
    catalogs = build.runner.each(lambda n: _make_catalog(build, inputs, edits, n, shards[n]), names)
    for name, info in zip(names, catalogs, strict=True):
        snapshot.domains[name] = {key: info[key] for key in ("articles", "tokens", "reprints")}
        if info["dropped"]:
            rejected = snapshot.corpus["rejected"]
            rejected["exact reprint"] = rejected.get("exact reprint", 0) + info["dropped"]
        if not inputs.trained:
            checks.warn_of_domain(name, info, unsegmented[name])


def _adds(piece: Artifact) -> bool:
    return bool(piece.info["shards"] or piece.info["rejected"])


def _record(
    build: BuildContext, inputs: BuildInputs, source: Source, pieces: Sequence[StoredPiece]
) -> None:
    """Put the pieces into the snapshot, with what became of their records."""
    artifacts, earlier = [stored.artifact for stored in pieces], source.already.corpus
    for number, artifact in enumerate(artifacts):
        build.contents.add("shards", str(number), artifact)
    inside = (file for artifact in artifacts for file in artifact.info["skipped"])
    skipped = dict([*earlier.get("skipped_files", ()), *source.skipped, *inside])
    build.contents.snapshot.corpus = {
        **_tally(artifacts),
        **{key: earlier[key] for key in earlier.keys() & {"metadata"}},
        **source.catalogue,
        "inputs": list(dict.fromkeys([*earlier.get("inputs", ()), *source.inputs])),
        "skipped_files": list(map(list, skipped.items())),
        "sequences": [stored.sequence for stored in pieces],
        "lines_before": [stored.lines_before for stored in pieces],
        "removed": inputs.edits.removed_count,
        "edited": bool(inputs.edits),
    }


def _check_input(
    build: BuildContext, inputs: BuildInputs, source: Source, new: list[Artifact], first_piece: int
) -> None:
    """Refuse or describe the ``new`` pieces, whatever the study that they are added to holds."""
    tell, tally = build.runner.progress.tell, _tally(new)
    if not new and source.added_to:
        tell("The study has all of this input already.")
        return
    if skipped := [*source.skipped, *(file for piece in new for file in piece.info["skipped"])]:
        tell(
            f"Skipped {len(skipped):,} with no articles, first {skipped[0][0]}: {skipped[0][1]}. "
            "`xdomain status` lists them."
        )
    if tally["repeated"]:
        tell(f"Passed over {counted(tally['repeated'], 'article')} that the study has already.")
    if tally["removed"]:
        tell(f"Left out {counted(tally['removed'], 'article')} that `xdomain remove` took out.")
    most = inputs.settings.corpus.max_rejected_share
    if summary := checks.check_rejected(build.contents, tally, first_piece, most):
        tell(summary)
    examples = [piece.info["unwanted_example"] for piece in new]
    checks.check_wanted(tally, examples, inputs.settings.input.where)


def _make_catalog(
    build: BuildContext, inputs: BuildInputs, edits: str, domain: str, shards: list[list[str]]
) -> Json:
    recipe: Json = {
        "shards": shards,
        "tokenizer": inputs.tokenizer.name,
        "drop_reprints": inputs.settings.corpus.drop_reprints,
    }
    plan = recipe | {"edits": edits}
    write = partial(write_catalog, domain=domain, edits=inputs.edits, **recipe)
    return build.make("catalog", domain, plan, lambda job: job.one("catalog", write)).info


def _read(build: BuildContext, inputs: BuildInputs, source: Source) -> list[Artifact]:
    """One artifact for each piece of input, reading only those that changed."""
    shared = {
        "partition": asdict(inputs.partition),
        "tokenizer": _identity(inputs.tokenizer),
        "removed": inputs.edits.digest("removed_keys"),
        "added_to": checksum(to_json([artifact.checksum for artifact in source.added_to])),
    }

    def open_writer(piece: Piece) -> ArtifactWriter:
        # The fingerprint names files, and a name may be that of an article removed later.
        plan = {**shared, "input": piece.settings, "piece": checksum(to_json(piece.fingerprint))}
        writer = build.writer("shards", plan)
        if writer.finished is None:
            writer.start()
        return writer

    def task(piece: Piece, writer: ArtifactWriter) -> Task:
        most_domains = inputs.settings.domains.max_domains
        write = partial(write_shards, inputs.partition, inputs.tokenizer, most_domains)
        screened_by = inputs.edits.removed_keys, source.added_to if piece.is_input else []
        write = partial(write_piece, write, replace(piece, records=None), *screened_by)
        return Task(writer.part("shards"), write)

    writers = build.runner.each(open_writer, source.pieces)
    waiting = [p for p in zip(source.pieces, writers, strict=True) if "shards" not in p[1].receipts]
    for is_input in (False, True):  # Stored pieces never come with records, and input may.
        if group := [(piece, writer) for piece, writer in waiting if piece.is_input == is_input]:
            receipts = _compute(build, [task(*p) for p in group], [p.records for p, _ in group])
            for (_, writer), receipt in zip(group, receipts, strict=True):
                writer.add(receipt)
    return build.runner.each(
        lambda writer: writer.finished or writer.finish(writer.receipts["shards"]["info"]), writers
    )


def _identity(tokenizer: Tokenizer) -> str:
    if not tokenizer.is_users:
        return tokenizer.name
    from dask.tokenize import tokenize

    return tokenizer.name + tokenize(tokenizer.split)


def corpus(task: Task, *records: Any) -> Any:
    """The dashboard names a bag's tasks after their function."""
    return task(*records)


def _compute(build: BuildContext, tasks: list[Task], records: list[Any]) -> list[Json]:
    import dask.bag
    from dask.delayed import Delayed, delayed

    client = build.runner.cluster.client
    if records[0] is None:
        bag = dask.bag.from_sequence(tasks, partition_size=1)
        work = bag.map_partitions(lambda tasks: corpus(*tasks), token="corpus").to_delayed(
            optimize_graph=False
        )
    elif isinstance(records[0], Delayed):
        work = [delayed(corpus)(task, part) for task, part in zip(tasks, records, strict=True)]
    else:
        calls = [partial(task, part) for task, part in zip(tasks, records, strict=True)]
        return build.runner.feed("corpus", calls)
    # The graph names every input file, and Dask's advice on large graphs does not apply to that.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        futures = client.compute(work, optimize_graph=False)  # Fusing would rename the tasks.
    return build.runner.gather(futures)


def _placed(pieces: Sequence[Piece], artifacts: Sequence[Artifact]) -> list[StoredPiece]:
    placed, lines = [], 0
    for piece, artifact in zip(pieces, artifacts, strict=True):
        before = lines if piece.continues else piece.lines_before
        placed.append(StoredPiece(artifact, piece.sequence, before))
        lines = before + artifact.info["lines"]
    return placed


def _tally(artifacts: Sequence[Artifact]) -> Json:
    infos = [artifact.info for artifact in artifacts]
    years = [year for info in infos for year in info["years"]]
    counts = "read", "outside", "unwanted", "removed", "repeated"
    return {
        **{name: sum(info.get(name, 0) for info in infos) for name in counts},
        "rejected": dict(sum((Counter(info["rejected"]) for info in infos), Counter())),
        "unsegmented": dict(sum((Counter(info["unsegmented"]) for info in infos), Counter())),
        "years": [min(years), max(years)] if years else [],
    }


def _speller(
    artifacts: Sequence[Artifact], existing: Iterable[str], partition: Partition
) -> Callable[[str], str]:
    """From a domain's name in any letter case to its one name, which an addition never changes."""
    uses = sum((Counter(artifact.info["places"]) for artifact in artifacts), Counter[str]())
    places = (place_in(name, partition) or "" for name in existing)
    usual = usual_spellings(uses) | {place_key(place): place for place in places}

    def spell(name: str) -> str:
        place = place_in(name, partition) or ""
        return usual.get(place_key(place), place) + name[len(place) :]

    return spell


def _shards_by_domain(
    pieces: Sequence[StoredPiece], spell: Callable[[str], str]
) -> dict[str, list[list[str]]]:
    """Each domain's shards, in input order."""
    listed = [
        ((sequence, batch), spell(domain), [artifact.folder, artifact.checksum, name])
        for artifact, sequence, _ in pieces
        for domain, batch, name in artifact.info["shards"]
    ]
    shards = defaultdict(list)
    for _, domain, shard in sorted(listed):
        shards[domain].append(shard)
    return shards


def _cost(work: Workload) -> list[Cost]:
    tokens = sum(size.tokens for size in work.domains)
    seconds = work.reading_seconds + 2.5e-7 * tokens
    # Starting the workers, and then the catalog of the largest domain.
    serial = 2 + 6e-9 * max((size.tokens for size in work.domains), default=0)
    tasks = work.pieces + len(work.sizes)
    return [Cost(tasks, min(60 * MB, 60 * tokens), 4.2 * tokens, seconds + serial, serial)]


STAGE = Stage(
    name="corpus",
    makes=("shards", "catalog"),
    needs=(),
    settings=("input", "domains", "corpus"),
    version=7,
    parameters=PARAMETERS,
    cost=_cost,
    run=run,
    to_lower="input.max_record_bytes",
)
