"""``remove``: taking articles out of a study, with every trace of their text."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xdomain_dask.errors import SettingsError, StoreError, UnknownNameError, quoted
from xdomain_dask.execution.progress import ShowProgress
from xdomain_dask.pipeline.adding import study_of_articles
from xdomain_dask.pipeline.annotate import article_records
from xdomain_dask.pipeline.rebuild import apply_edits, inputs_like
from xdomain_dask.pipeline.run import make_runner
from xdomain_dask.stages.text.corpus.identity import file_name, hash_of, stored_keys
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.edits import EDITS, Annotation, Edits, read_edits, write_edits
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.lease import Lease
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import (
    ROOT,
    Contents,
    Root,
    read_root,
    stored_folders,
    unused_among,
    write_root,
)
from xdomain_dask.text.domains import list_names, resolve_domain
from xdomain_dask.text.tokens import Split

CANNOT_UNDO = (
    "The vectors of other words were trained with these articles. To train them anew, run the "
    "build command with --refresh-phrases.",
    "Your input files, copies and backups of the study, a bucket's earlier versions, and results "
    "that you saved, such as those of `compare`, are unchanged.",
)


def remove(
    store: str | os.PathLike[str],
    ids: str | Iterable[str],
    *,
    domain: str | None = None,
    tokenizer: str | Split | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    progress: ShowProgress = True,
) -> dict[str, Any]:
    """Take articles out of a study, for a takedown or a mistake. Nothing is trained.

    Afterwards no object in the store holds their text, or a name that only they had, and later
    builds leave them out. An unfinished rebuild and the domains that have left the study are
    deleted too, since they may hold the text. If it is interrupted, make the same call again.

    Parameters
    ----------
    ids
        One id or several, as results show them.
    domain
        Where to look, if articles of several domains have the same id.
    tokenizer, workers, scheduler, storage_options, progress
        As for ``build``.

    Returns
    -------
    dict
        The ids ``removed``, the ids of remaining articles with the ``same_text``, the
        ``pruned_domains``, and what it ``cannot_undo``.
    """
    objects = Objects.at(store, storage_options)
    wanted = list(dict.fromkeys(map(str, [ids] if isinstance(ids, str | int) else ids)))
    if not wanted:
        raise SettingsError("Give the ids of the articles to remove.")
    read_root(objects)  # Before a lease is written where there may be no study.
    runner = make_runner(objects, workers, scheduler, progress)
    with Lease(objects, runner.progress.tell) as lease, runner.cluster:
        root = read_root(objects)
        study = study_of_articles(objects, root, "to remove any from.")
        inputs, edits = inputs_like(study.snapshot, tokenizer), read_edits(objects, root)
        articles = _articles(study)
        chosen = _choose(articles, wanted, domain)
        if len(chosen) == len(articles):
            raise SettingsError(f"That is every article of the study. Delete {objects} itself.")
        remaining = articles.drop(index=chosen.index)
        headings = [
            *_headings(study, chosen),
            *_former_headings(root, study, edits, wanted, chosen),
        ]
        edits = _with_removed(edits, study, chosen, remaining, headings, wanted)
        # First, so that no build brings the articles back, even if this one is killed.
        write_edits(objects, edits)
        cleared = Root(root.finished, None if root.finished else root.building)
        new = apply_edits(study, cleared, replace(inputs, replace=True), edits, runner)
        _forget_files(new.snapshots[0].corpus, headings)
        lease.check()
        write_root(objects, new)
        _delete_all_else(objects, new)
    same_text = remaining["id"][remaining["text"].isin(chosen["text"])].tolist()
    notes = [*CANNOT_UNDO]
    if same_text:
        notes.append(f"The same text is still in the study as {list_names(same_text)}.")
    pruned = root.retired_domains
    return {
        "removed": wanted,
        "same_text": same_text,
        "pruned_domains": pruned,
        "cannot_undo": notes,
    }


def _articles(study: Contents) -> pd.DataFrame:
    """Each article's ``domain``, ``position``, ``id`` and keys."""
    tables = {name: Catalog(study.get("catalog", name)).keys() for name in study.snapshot.domains}
    return pd.concat(tables, names=["domain", "position"]).reset_index()


def _choose(articles: pd.DataFrame, wanted: list[str], domain: str | None) -> pd.DataFrame:
    chosen = articles[articles["id"].isin(wanted)]
    if domain is not None:
        return chosen[chosen["domain"] == resolve_domain(domain, articles["domain"].unique())]
    for id in chosen["id"][chosen["id"].duplicated()]:
        names = chosen["domain"][chosen["id"] == id].tolist()
        raise SettingsError(
            f"Articles of {list_names(names)} have the id {quoted(id)}. Nothing was removed. "
            "Choose one with --domain."
        )
    return chosen


def _headings(study: Contents, chosen: pd.DataFrame) -> Iterator[Json]:
    """The stored headings of the chosen articles, and of the reprints that they stood for."""
    for name, positions in chosen.groupby("domain")["position"]:
        catalog = Catalog(study.get("catalog", str(name)))
        originals, reprints = (
            [row for shard, rows in groups for row in shard.headings().take(rows).to_pylist()]
            for groups in (catalog.by_shard(positions), catalog.reprints())
        )
        texts = {row["hash"] for row in originals}
        yield from (row for row in (*originals, *reprints) if row["hash"] in texts)


def _former_headings(
    root: Root, study: Contents, edits: Edits, wanted: list[str], chosen: pd.DataFrame
) -> Iterator[Json]:
    """The headings of wanted articles that only an unfinished or a retired snapshot holds."""
    found, removed = set(chosen["id"]), set(edits.removed_ids)
    missing = [id for id in wanted if id not in found and hash_of(id) not in removed]
    for snapshot in (*root.snapshots, *root.retired):
        if missing and snapshot is not study.snapshot and "corpus" in snapshot.stages:
            articles = _articles(other := Contents(study.objects, snapshot))
            yield from _headings(other, held := articles[articles["id"].isin(missing)])
            missing = sorted(set(missing) - set(held["id"]))
    if missing:
        raise UnknownNameError(
            f"No article has the id{'s' * (len(missing) > 1)} "
            f"{list_names([*map(quoted, missing)], 5)}. Nothing was removed."
        )


def _with_removed(
    edits: Edits,
    study: Contents,
    chosen: pd.DataFrame,
    remaining: pd.DataFrame,
    headings: list[Json],
    wanted: list[str],
) -> Edits:
    """Record every key of the articles that no remaining article shares."""
    keys = np.array([key for heading in headings for key in stored_keys(heading)], np.uint64)
    keys = np.setdiff1d(keys[keys > 0], remaining[["text", "heading"]].to_numpy())
    new_ids = set(map(hash_of, chosen["domain"], chosen["id"])).difference(edits.removed_ids)
    return Edits(
        _without_rows(edits.annotations, study, chosen),
        removed_keys=sorted({*edits.removed_keys, *keys.tolist()}),
        removed_ids=sorted({*edits.removed_ids, *new_ids, *map(hash_of, wanted)}),
        removed_count=edits.removed_count + len(new_ids),
    )


def _without_rows(
    annotations: list[Annotation], study: Contents, chosen: pd.DataFrame
) -> list[Annotation]:
    """The annotations without the rows that only the chosen articles match."""
    leaving = set(zip(chosen["domain"], chosen["position"], strict=True))
    matched: dict[tuple[int, bool], set[str]] = defaultdict(set)
    for domain in study.snapshot.domains if annotations else ():
        for position, record in enumerate(article_records(study, domain)):
            for number, annotation in enumerate(annotations):
                matched[number, (domain, position) in leaving].update(annotation.keys_of(record))
    unused = [matched[number, True] - matched[number, False] for number in range(len(annotations))]
    return [
        replace(annotation, rows={k: row for k, row in annotation.rows.items() if k not in keys})
        for annotation, keys in zip(annotations, unused, strict=True)
    ]


def _forget_files(corpus: Json, headings: list[Json]) -> None:
    """Stop citing an input that was itself one of the articles, since its name is their id."""
    names = {file_name(row["source"]) for row in headings if row["id"] == row["source"]}
    corpus["inputs"] = [path for path in corpus["inputs"] if file_name(path) not in names]


def _delete_all_else(objects: Objects, root: Root) -> None:
    def leftovers() -> list[str]:
        names = objects.children()
        unfinished_writes = [name for name in names if name.startswith((f"{ROOT}.", f"{EDITS}."))]
        return [*unused_among(stored_folders(objects, names), root.snapshots), *unfinished_writes]

    objects.each(objects.delete, leftovers())
    if left := leftovers():  # A bucket that forbids deleting may not say so.
        raise StoreError(
            f"The study no longer shows the articles, but {objects.name(left[0])} could not be "
            "deleted and may hold their text. Allow deleting there, and run this again."
        )
