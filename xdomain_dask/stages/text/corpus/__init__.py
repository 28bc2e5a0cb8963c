"""The corpus stage: articles in, token shards and a catalog for each domain out. No shuffle."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from xdomain_dask.config import Settings
from xdomain_dask.errors import InputError, XDomainWarning, counted, quoted
from xdomain_dask.execution.jobs import BuildContext, Task
from xdomain_dask.stages.costs import MB, Cost, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.stages.text.corpus.catalog import write_catalog
from xdomain_dask.stages.text.corpus.shards import check_domains, write_shards
from xdomain_dask.stages.text.corpus.sources import Piece
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.catalog import rejected_records
from xdomain_dask.store.writer import ArtifactWriter
from xdomain_dask.text.domains import Partition, place_key, usual_spellings
from xdomain_dask.text.tokens import RULES_VERSION, Tokenizer

UNSEGMENTED_SHARE = 0.1


def run(build: BuildContext, inputs: BuildInputs) -> None:
    source, settings, partition = inputs.source, inputs.settings, inputs.partition
    tokenizer = inputs.tokenizer
    assert source is not None
    snapshot = build.contents.snapshot
    already = source.already
    artifacts = _read(build, source.pieces, settings, partition, tokenizer)
    for number, artifact in enumerate([*already.pieces, *artifacts]):
        build.contents.add("shards", str(number), artifact)
    skipped = [*source.skipped, *(each for piece in artifacts for each in piece.info["skipped"])]
    snapshot.corpus = _tally([*already.pieces, *artifacts])
    own: Json = {
        "inputs": [name for name in source.inputs if name not in already.tally.get("inputs", ())],
        "skipped_files": [f for f in skipped if f not in already.tally.get("skipped_files", ())],
        "lines_before": _lines_before(source.pieces, artifacts),
    }
    snapshot.corpus |= {key: [*already.tally.get(key, ()), *new] for key, new in own.items()}
    if already.pieces and not artifacts:
        build.runner.progress.tell("The study has all of this input already.")
    if skipped:
        build.runner.progress.tell(
            f"Skipped {len(skipped):,} with no articles, first {skipped[0][0]}: {skipped[0][1]}. "
            "`xdomain status` lists them."
        )
    _check_rejected(build, settings.corpus.max_rejected_share)
    _warn_of_guesses(artifacts)
    _check_wanted([*already.pieces, *artifacts], settings.input.where)

    spelt = _speller(artifacts, already.shards, partition)
    shards = _shards_by_domain(source.pieces, artifacts, spelt)
    unsegmented: Counter[str] = Counter()
    for name, count in snapshot.corpus["unsegmented"].items():
        unsegmented[spelt(name)] += count
    for domain, kept in already.shards.items():
        shards[domain][:0] = kept
    _check_not_empty(shards, partition, snapshot.corpus)
    check_domains(shards, settings.domains.max_domains)

    def make_catalog(domain: str) -> Json:
        plan: Json = {
            "shards": shards[domain],
            "tokenizer": tokenizer.name,
            "drop_reprints": settings.corpus.drop_reprints,
        }
        write = partial(write_catalog, **plan)
        return build.make("catalog", domain, plan, lambda job: job.one("catalog", write)).info

    names = sorted(shards)
    for name, info in zip(names, build.runner.each(make_catalog, names), strict=True):
        snapshot.domains[name] = {key: info[key] for key in ("articles", "tokens", "reprints")}
        if info["dropped"]:
            rejected = snapshot.corpus["rejected"]
            rejected["exact reprint"] = rejected.get("exact reprint", 0) + info["dropped"]
        _warn(name, info, unsegmented[name])


def _read(
    build: BuildContext,
    pieces: Sequence[Piece],
    settings: Settings,
    partition: Partition,
    tokenizer: Tokenizer,
) -> list[Artifact]:
    """One artifact for each piece of input, reading only those that changed."""
    shared = {
        "input": asdict(settings.input),
        "partition": asdict(partition),
        "tokenizer": _identity(tokenizer),
    }

    def open_draft(piece: Piece) -> ArtifactWriter:
        writer = build.writer("shards", {**shared, "piece": piece.fingerprint})
        if writer.finished is None:
            writer.start()
        return writer

    drafts = build.runner.each(open_draft, pieces)
    waiting = [
        (piece, writer)
        for piece, writer in zip(pieces, drafts, strict=True)
        if "shards" not in writer.receipts
    ]
    write = partial(write_shards, partition, tokenizer, settings.domains.max_domains)
    tasks = [Task(writer.part("shards"), partial(write, piece.read)) for piece, writer in waiting]
    if tasks:
        receipts = _compute(build, tasks, [piece.records for piece, _ in waiting])
        for (_, writer), receipt in zip(waiting, receipts, strict=True):
            writer.add(receipt)

    return build.runner.each(
        lambda writer: writer.finished or writer.finish(writer.receipts["shards"]["info"]), drafts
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
        work = [delayed(corpus)(task, each) for task, each in zip(tasks, records, strict=True)]
    else:
        calls = [partial(task, each) for task, each in zip(tasks, records, strict=True)]
        return build.runner.feed("corpus", calls)
    # The graph names every input file, and Dask's advice on large graphs does not apply to that.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        futures = client.compute(work, optimize_graph=False)  # Fusing would rename the tasks.
    return build.runner.gather(futures)


def _lines_before(pieces: Sequence[Piece], artifacts: Sequence[Artifact]) -> list[int]:
    before = [0]
    for piece, earlier in zip(pieces[1:], artifacts, strict=False):
        before.append(before[-1] + earlier.info["lines"] if piece.continues else 0)
    return before[: len(pieces)]


def _tally(artifacts: Sequence[Artifact]) -> Json:
    infos = [artifact.info for artifact in artifacts]
    years = [year for info in infos for year in info["years"]]
    return {
        "read": sum(info["read"] for info in infos),
        "outside": sum(info["outside"] for info in infos),
        "unwanted": sum(info.get("unwanted", 0) for info in infos),
        "rejected": dict(sum((Counter(info["rejected"]) for info in infos), Counter())),
        "unsegmented": dict(sum((Counter(info["unsegmented"]) for info in infos), Counter())),
        "years": [min(years), max(years)] if years else [],
    }


def _speller(
    artifacts: Sequence[Artifact], existing: Iterable[str], partition: Partition
) -> Callable[[str], str]:
    """From a domain's name in any letter case to its one name, which an addition never changes."""

    def place_of(name: str) -> str:
        return name.rpartition("/")[0] if partition.needs_date else name

    uses = sum((Counter(artifact.info["places"]) for artifact in artifacts), Counter[str]())
    usual = usual_spellings(uses) | {place_key(place): place for place in map(place_of, existing)}
    return lambda name: usual.get(place_key(place := place_of(name)), place) + name[len(place) :]


def _shards_by_domain(
    pieces: Sequence[Piece], artifacts: Sequence[Artifact], spelt: Callable[[str], str]
) -> dict[str, list[list[str]]]:
    """Each domain's shards, in input order."""
    found = [
        ((piece.sequence, batch), spelt(domain), [artifact.folder, artifact.checksum, name])
        for piece, artifact in zip(pieces, artifacts, strict=True)
        for domain, batch, name in artifact.info["shards"]
    ]
    shards = defaultdict(list)
    for _, domain, shard in sorted(found):
        shards[domain].append(shard)
    return shards


def _check_rejected(build: BuildContext, most: float) -> None:
    tally = build.contents.snapshot.corpus
    rejected, read = Counter[str](tally["rejected"]), tally["read"]
    if not read:
        raise InputError("The input holds no records. Check that the files are not empty.")
    if not rejected:
        return
    read -= tally["unwanted"]
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejected.most_common())
    first = next(rejected_records(build.contents))
    summary = (
        f"{rejected.total():,} of {read:,} records were set aside ({reasons}). The first: "
        f"{first['source']}, line {first['line']}: {first['reason']}"
        + (f" ({first['detail']})." if first["detail"] else ".")
    )
    if rejected.total() > most * read or rejected.total() == read:
        raise InputError(
            f"{summary} That is more than {most:.0%}. Check --text-field, --date-field and --by, "
            "or accept it with --set corpus.max_rejected_share=1."
        )
    build.runner.progress.tell(f"{summary} `xdomain status --rejected` lists them all.")


def _check_wanted(artifacts: Sequence[Artifact], where: Sequence[str]) -> None:
    infos = [artifact.info for artifact in artifacts]
    if where and all(
        info["read"] == info["unwanted"] + sum(info["rejected"].values()) for info in infos
    ):
        example = next(filter(None, (info["unwanted_example"] for info in infos)), "nothing")
        raise InputError(
            f"No record has {' and '.join(map(quoted, where))}. The first has {example}. "
            "Correct --where; * stands for any characters."
        )


def _warn_of_guesses(artifacts: Sequence[Artifact]) -> None:
    if names := sorted({name for artifact in artifacts for name in artifact.info["guessed"]}):
        others = f" and {len(names) - 1:,} more" * (len(names) > 1)
        warnings.warn(
            f"Read {names[0]}{others} as Windows-1252, the encoding of Western European text that "
            "is not Unicode. For other languages name the encoding, as in --encoding cp1251.",
            XDomainWarning,
            stacklevel=2,
        )


def _check_not_empty(shards: dict[str, Any], partition: Partition, tally: Json) -> None:
    filled = {name.rsplit("/", 1)[-1] for name in shards}
    empty = [str(period) for period in partition.periods if str(period) not in filled]
    if not shards or (empty and not partition.step):
        first, last = tally["years"]
        raise InputError(
            f"No article falls in {' or '.join(empty)}. The articles' dates run from {first} "
            f"to {last}. Change --period, or check --date-field and any --where."
        )


def _warn(domain: str, catalog: Json, unsegmented: int) -> None:
    if unsegmented > UNSEGMENTED_SHARE * catalog["tokens"]:
        warnings.warn(
            f"The text of {domain} looks unsegmented: it has no spaces between words, so whole "
            "clauses become tokens. Split it first, or use --tokenizer japanese or your own.",
            XDomainWarning,
            stacklevel=2,
        )
    if catalog["renamed"]:
        warnings.warn(
            f"{domain} has {counted(catalog['renamed'], 'article')} with an earlier one's id. All "
            "are kept, with #2, #3, ... after the id. If another field holds the ids, name it with "
            "--id-field.",
            XDomainWarning,
            stacklevel=2,
        )


def _cost(work: Workload) -> list[Cost]:
    tokens = sum(size.tokens for size in work.domains)
    tasks = work.pieces + len(work.sizes)
    return [Cost(tasks, min(150 * MB, 120 * tokens), 4.5 * tokens, 1.5e-6 * tokens)]


STAGE = Stage(
    name="corpus",
    makes=("shards", "catalog"),
    needs=(),
    settings=("input", "domains", "corpus"),
    version=3,
    parameters={"tokenizer": RULES_VERSION},
    cost=_cost,
    run=run,
    to_lower="input.max_record_bytes",
)
