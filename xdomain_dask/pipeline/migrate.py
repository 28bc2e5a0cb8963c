"""``upgrade``: the only code that knows the store's formats 1 and 2.

It reads the articles, settings, anchors, phrase list, terms and vectors, which those two formats
lay out alike. Today's stages derive everything else.
"""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from xdomain_dask.config import Settings
from xdomain_dask.errors import StoreError, counted, warn
from xdomain_dask.execution.progress import ShowProgress
from xdomain_dask.execution.runner import Runner
from xdomain_dask.inputs import Article, Batch, Rejection
from xdomain_dask.inputs.dates import parse_date
from xdomain_dask.pipeline.rebuild import inputs_like, last_stage, new_context, rebuild
from xdomain_dask.pipeline.run import make_runner
from xdomain_dask.pipeline.stages import KINDS
from xdomain_dask.stages.source import Piece, Source
from xdomain_dask.stages.text.corpus.history import file_keys
from xdomain_dask.stages.text.corpus.stored import place_in, unstored_counts
from xdomain_dask.stages.trained import PhraseList, Trained
from xdomain_dask.store.artifact import PLAN, Artifact
from xdomain_dask.store.checksums import checksum, parse, to_json
from xdomain_dask.store.lease import LEASE, Lease
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import (
    FORMAT_VERSION,
    ROOT,
    Contents,
    Root,
    Snapshot,
    bridge_name,
    parse_root,
    read_root,
    root_to_build_on,
    stored_folders,
    unused_among,
    write_root,
)
from xdomain_dask.study.study import Study
from xdomain_dask.text.dates import year_range
from xdomain_dask.text.domains import Partition
from xdomain_dask.text.tokens import Split
from xdomain_dask.urls import redact

Path = str | os.PathLike[str]
ALL_KINDS = (*KINDS, "things")
# The default of those formats. A study that recorded it takes today's stricter one.
OLD_REJECTED_SHARE = 0.25


def upgrade(
    store: Path,
    out: Path | None = None,
    *,
    tokenizer: str | Split | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    out_storage_options: Mapping[str, Any] | None = None,
    progress: ShowProgress = True,
) -> Study:
    """Bring a study from an earlier release to the current format, with no input or training.

    Its articles, fields, settings, anchors and vectors stay as they are. If it is interrupted,
    the original is still whole, and the same call goes on from there.

    Parameters
    ----------
    out
        A new folder or URL for the upgraded study. The original is then only read.
    tokenizer
        The function that the study was built with, if it was your own.
    out_storage_options
        For fsspec, if ``out`` needs others than ``storage_options``.
    workers, scheduler, storage_options, progress
        As for ``build``.
    """
    source = Objects.at(store, storage_options)
    target = Objects.at(out or store, out_storage_options or storage_options)
    parse_root(source, source.get(ROOT), oldest=1)  # Before anything is written.
    if target != source:
        root_to_build_on(target)
    runner = make_runner(target, workers, scheduler, progress)
    with Lease(target, runner.progress.tell) as lease, runner.cluster:
        old = parse_root(source, data := source.get(ROOT), oldest=1)
        is_old = (parse(data) or {})["format_version"] < FORMAT_VERSION
        if target != source and root_to_build_on(target).snapshots:
            _check_same_study(read_root(target), old, target)
        elif is_old or target != source:
            new = _upgraded_root(source, old, target, tokenizer, runner) if is_old else old
            if target != source:
                _copy_files(source, target, leaving_out=ALL_KINDS if is_old else ())
            lease.check()
            write_root(target, new)
        _delete_old_artifacts(target)
    return Study(target, tokenizer)


def _upgraded_root(
    source: Objects, old: Root, target: Objects, tokenizer: str | Split | None, runner: Runner
) -> Root:
    def upgraded(snapshot: Snapshot, until: str | None) -> Snapshot:
        inputs = inputs_like(replace(snapshot, settings=_settings(snapshot)), tokenizer)
        study = Contents(source, snapshot)
        trained = _trained(study)
        inputs = replace(inputs, trained=trained, anchors=_own_anchors(study))
        if "corpus" in snapshot.stages:
            inputs = replace(inputs, source=_articles(study, inputs.partition))
        else:
            inputs = replace(inputs, vectors=dict.fromkeys(snapshot.domains, ""))
        new = rebuild(new_context(target, inputs, runner), inputs, snapshot, until)
        new.corpus["upgraded_from"] = trained.origin
        if lost := _count_articles(snapshot) - _count_articles(new):
            warn(
                f"This release sets aside {counted(lost, 'article')} that the study had, such as "
                "those with no words. `xdomain status --rejected` lists them."
            )
        return new

    finished, building = old.finished and upgraded(old.finished, None), old.building
    if building and building.stages:
        building = upgraded(building, last_stage(building))
    elif building:  # It has read nothing yet.
        empty = Snapshot(building.package_version, asdict(Settings.stored(_settings(building))))
        building = None if finished else empty
    # Nothing reads a retired snapshot but the build that brings its domains back.
    return Root(finished, building, [upgraded(snapshot, "embeddings") for snapshot in old.retired])


def _settings(snapshot: Snapshot) -> dict[str, Any]:
    corpus = dict(snapshot.settings["corpus"])
    if corpus.get("max_rejected_share") == OLD_REJECTED_SHARE:
        del corpus["max_rejected_share"]
    # Its tree was exact, and the answers of the cluster method depend on that.
    hierarchy = snapshot.settings["hierarchy"] | {"exact_terms": 0}
    return snapshot.settings | {"corpus": corpus, "hierarchy": hierarchy}


def _count_articles(snapshot: Snapshot) -> int:
    return sum(domain["articles"] for domain in snapshot.domains.values())


def _check_same_study(existing: Root, old: Root, target: Objects) -> None:
    """A finished upgrade may be asked for again, but no other study may be overwritten."""
    origin = checksum(to_json(sorted(old.snapshots[-1].folders)))
    if existing != old and existing.snapshots[-1].corpus.get("upgraded_from") != origin:
        raise StoreError(f"{target} holds another study. Give --out a new or empty folder.")


def _copy_files(source: Objects, target: Objects, leaving_out: tuple[str, ...]) -> None:
    """Copy what else lies in the study's folder, such as the results of ``compare``."""
    try:
        names = [n for n in source.children() if not n.startswith((ROOT, LEASE))]
        paths = [path for name in names if name not in leaving_out for path in source.find(name)]
    except StoreError:
        if leaving_out:  # A web server need not list its files, and the upgrade needs none.
            return
        raise
    outside = [path for path in paths if not f"{source.url}/{path}".startswith(f"{target.url}/")]
    target.each(lambda path: target.put(path, source.get(path) or b""), outside)


def _delete_old_artifacts(store: Objects) -> None:
    """Unused artifacts of the current format stay, since an unfinished build may need them."""
    root = read_root(store)

    def delete_if_old(folder: str) -> None:
        if "parameters" not in (parse(store.get(f"{folder}/{PLAN}")) or {}).get("code", {}):
            store.delete(folder)

    folders = stored_folders(store, ALL_KINDS)
    store.each(delete_if_old, unused_among(folders, [*root.snapshots, *root.retired]))
    if not store.find("things"):
        store.delete("things")


def _trained(study: Contents) -> Trained:
    domains, pairs = (study.snapshot.artifacts.get(kind, ()) for kind in ("embeddings", "joint"))
    arrays = {("embeddings", name): ["vectors"] for name in domains}
    arrays |= {("joint", name): ["vectors-0", "vectors-1"] for name in pairs}
    phrase_list = None
    if study.has("phrases"):
        phrases = study.get("phrases").table("phrases")["phrase"].to_pylist()
        phrase_list = PhraseList(phrases, checksum(to_json(phrases)))
    return Trained(
        phrase_list,
        {name: partial(_read_terms, study.get("terms", name)) for name in domains},
        {
            space: [partial(_read_array, study.get(*space), name) for name in names]
            for space, names in arrays.items()
        },
        study.snapshot.folders,
    )


def _read_array(artifact: Artifact, name: str) -> Any:
    return artifact.array(name).read()


def _read_terms(artifact: Artifact) -> list[str]:
    return _read_array(artifact, "terms").tolist()


def _own_anchors(study: Contents) -> list[tuple[str, str]] | None:
    for pair in study.snapshot.bridges[:1]:
        mapping = study.has("mappings", name := bridge_name(*pair)) and study.get("mappings", name)
        if mapping and mapping.plan["anchors"] != checksum(to_json(None)):
            base, target = (_read_terms(study.get("terms", domain)) for domain in pair)
            return [(base[row], target[other]) for row, other in _read_array(mapping, "anchors")]
    return None


def _articles(study: Contents, partition: Partition) -> Source:
    """A piece for each old one. Batches are numbered as the catalogs list them, to keep order."""
    corpus, shards = study.snapshot.corpus, defaultdict(list)
    listed = (
        (folder, name, place_in(domain, partition))
        for domain in study.snapshot.domains
        for folder, _, name in study.get("catalog", domain).info["shards"]
    )
    for number, (folder, name, place) in enumerate(listed):
        shards[folder].append((number, name, place))
    pieces = []
    for artifact, lines_before in zip(study.all("shards"), corpus["lines_before"], strict=True):
        plan = artifact.plan
        files = plan["piece"]["files"] if isinstance(plan["piece"], dict) else []
        pieces.append(
            Piece(
                partial(_read_piece, artifact, shards[artifact.folder]),
                [artifact.checksum, shards[artifact.folder]],
                asdict(Settings.stored(plan).input),
                sequence=0,
                lines_before=lines_before,
                files=list(map(file_keys, files)),
                counts=unstored_counts(artifact.info),
            )
        )
    skipped = [[redact(name), reason] for name, reason in corpus["skipped_files"]]
    inputs = list(map(redact, corpus.get("inputs", ())))
    return Source(pieces, skipped, inputs, already=replace(study.snapshot, corpus={}))


def _read_piece(piece: Artifact, shards: list[tuple[int, str, str | None]]) -> Iterator[Batch]:
    for number, name, place in shards:
        headings, bodies = (piece.table(f"{name}.{n}").to_pylist() for n in ("headings", "bodies"))
        rows = zip(headings, bodies, strict=True)
        yield Batch(number, [_article(heading | body, place) for heading, body in rows])
    records = (r for name in piece.info["rejected_tables"] for r in piece.table(name).to_pylist())
    rejected = [
        Rejection(redact(r["source"]), r["line"], r["reason"], r["detail"]) for r in records
    ]
    yield Batch(-1, rejected=rejected)


def _article(row: Mapping[str, Any], place: str | None) -> Article:
    fields, source, date = json.loads(row["fields"]), redact(row["source"]), row["date"]
    # A span of years was stored as its first year.
    if date and (span := parse_date(fields.get("date_as_written"), order="dmy")):
        date = span if year_range(span)[0] == int(date[:4]) else date
    # A text file's id is its name, and an article with no id was named after its text.
    id = row["id"].replace(row["source"], source) if row["id"] else f"{row['hash']:016x}"
    return Article(id, row["text"], date, row["title"], fields, place, source, row["line"])
