"""The corpus stage: articles in, token shards and a catalog for each domain out. No shuffle."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from xdomain_dask.config import Settings
from xdomain_dask.errors import InputError, XDomainWarning
from xdomain_dask.execution.workshop import Task, Workshop
from xdomain_dask.stages.corpus.catalog import write_catalog
from xdomain_dask.stages.corpus.shards import write_shards
from xdomain_dask.stages.corpus.sources import Piece, Source
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.corpus import rejected_records
from xdomain_dask.store.draft import Draft
from xdomain_dask.text.domains import Partition
from xdomain_dask.text.tokens import Tokenizer

UNSEGMENTED_SHARE = 0.1


def run(
    shop: Workshop, source: Source, settings: Settings, partition: Partition, tokenizer: Tokenizer
) -> None:
    edition = shop.contents.edition
    artifacts = _read(shop, source.pieces, settings, partition, tokenizer)
    skipped = [*source.skipped, *(each for piece in artifacts for each in piece.info["skipped"])]
    edition.corpus = _tally(source.pieces, artifacts)
    edition.corpus |= {"inputs": source.inputs, "skipped_files": skipped}
    if skipped:
        shop.runner.progress.tell(
            f"Skipped {len(skipped):,} with no articles, first {skipped[0][0]}: {skipped[0][1]}. "
            "`xdomain status` lists them."
        )
    _check_rejected(shop, settings.corpus.max_rejected_share)

    shards = _shards_by_domain(source.pieces, artifacts)
    _check_not_empty(shards, partition, edition.corpus)

    def make_catalog(domain: str) -> Json:
        plan: Json = {
            "shards": shards[domain],
            "tokenizer": tokenizer.name,
            "drop_reprints": settings.corpus.drop_reprints,
        }
        write = partial(write_catalog, **plan)
        return shop.make("catalog", domain, plan, lambda job: job.one("catalog", write)).info

    names = sorted(shards)
    for name, info in zip(names, shop.runner.each(make_catalog, names), strict=True):
        edition.domains[name] = {key: info[key] for key in ("articles", "tokens", "reprints")}
        if info["dropped"]:
            rejected = edition.corpus["rejected"]
            rejected["exact reprint"] = rejected.get("exact reprint", 0) + info["dropped"]
        _warn(name, info, edition.corpus["unsegmented"].get(name, 0))


def _read(
    shop: Workshop,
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

    def open_draft(piece: Piece) -> Draft:
        draft = Draft(shop.contents.objects, "shards", {**shared, "piece": piece.fingerprint})
        if draft.finished is None:
            draft.start()
        return draft

    drafts = shop.runner.each(open_draft, pieces)
    waiting = [
        (piece, draft)
        for piece, draft in zip(pieces, drafts, strict=True)
        if "shards" not in draft.receipts
    ]
    tasks = [
        Task(draft.part("shards"), partial(write_shards, piece.read, partition, tokenizer))
        for piece, draft in waiting
    ]
    if tasks:
        receipts = _compute(shop, tasks, [piece.records for piece, _ in waiting])
        for (_, draft), receipt in zip(waiting, receipts, strict=True):
            draft.add(receipt)

    artifacts = shop.runner.each(
        lambda draft: draft.finished or draft.finish(draft.receipts["shards"]["info"]), drafts
    )
    for number, artifact in enumerate(artifacts):
        shop.contents.add("shards", str(number), artifact)
    return artifacts


def _identity(tokenizer: Tokenizer) -> str:
    if not tokenizer.is_users:
        return tokenizer.name
    from dask.tokenize import tokenize

    return tokenizer.name + tokenize(tokenizer.split)


def corpus(task: Task, *records: Any) -> Any:
    """The dashboard names a bag's tasks after their function."""
    return task(*records)


def _compute(shop: Workshop, tasks: list[Task], records: list[Any]) -> list[Json]:
    import dask.bag
    from dask.delayed import Delayed, delayed

    client = shop.runner.cluster.client
    if records[0] is None:
        bag = dask.bag.from_sequence(tasks, partition_size=1)
        work = bag.map_partitions(lambda tasks: corpus(*tasks), token="corpus").to_delayed(
            optimize_graph=False
        )
    else:
        held = (
            r if isinstance(r, Delayed) else client.scatter([r], hash=False)[0] for r in records
        )
        work = [delayed(corpus)(task, each) for task, each in zip(tasks, held, strict=True)]
    # The graph names every input file, and Dask's advice on large graphs does not apply to that.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        futures = client.compute(work, optimize_graph=False)  # Fusing would rename the tasks.
    return shop.runner.gather(futures)


def _tally(pieces: Sequence[Piece], artifacts: Sequence[Artifact]) -> Json:
    infos = [artifact.info for artifact in artifacts]
    years = [year for info in infos for year in info["years"]]
    lines_before = [0]
    for piece, earlier in zip(pieces[1:], infos, strict=False):
        lines_before.append(lines_before[-1] + earlier["lines"] if piece.continues else 0)
    return {
        "read": sum(info["read"] for info in infos),
        "outside": sum(info["outside"] for info in infos),
        "rejected": dict(sum((Counter(info["rejected"]) for info in infos), Counter())),
        "unsegmented": dict(sum((Counter(info["unsegmented"]) for info in infos), Counter())),
        "years": [min(years), max(years)] if years else [],
        "lines_before": lines_before,
    }


def _shards_by_domain(
    pieces: Sequence[Piece], artifacts: Sequence[Artifact]
) -> dict[str, list[list[str]]]:
    """Each domain's shards, in input order."""
    found = [
        ((piece.sequence, batch), domain, [artifact.folder, artifact.checksum, name])
        for piece, artifact in zip(pieces, artifacts, strict=True)
        for domain, batch, name in artifact.info["shards"]
    ]
    shards = defaultdict(list)
    for _, domain, shard in sorted(found):
        shards[domain].append(shard)
    return shards


def _check_rejected(shop: Workshop, most: float) -> None:
    tally = shop.contents.edition.corpus
    rejected, read = Counter[str](tally["rejected"]), tally["read"]
    if not read:
        raise InputError("The input holds no records. Check that the files are not empty.")
    if not rejected:
        return
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejected.most_common())
    first = next(rejected_records(shop.contents))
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
    shop.runner.progress.tell(f"{summary} `xdomain status --rejected` lists them all.")


def _check_not_empty(shards: dict[str, Any], partition: Partition, tally: Json) -> None:
    filled = {name.rsplit("/", 1)[-1] for name in shards}
    empty = [str(period) for period in partition.periods if str(period) not in filled]
    if not shards or (empty and not partition.step):
        first, last = tally["years"]
        raise InputError(
            f"No article falls in {' or '.join(empty)}. The articles' dates run from {first} "
            f"to {last}. Change --period, or check --date-field."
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
            f"{catalog['renamed']:,} articles of {domain} repeat an earlier id. All are kept, with "
            "#2, #3, ... after the id. If another field holds the ids, name it with --id-field.",
            XDomainWarning,
            stacklevel=2,
        )
