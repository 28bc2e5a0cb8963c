"""``annotate``: joining a table of new fields to the articles of a built study."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from xdomain_dask.errors import InputError, SettingsError, counted, quoted, warn
from xdomain_dask.execution.progress import ShowProgress
from xdomain_dask.inputs import Table, table_records
from xdomain_dask.pipeline.adding import study_of_articles
from xdomain_dask.pipeline.rebuild import apply_edits, inputs_like
from xdomain_dask.pipeline.run import make_runner
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.edits import Annotation, read_edits, row_key, write_edits
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.lease import Lease
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.on_demand import kept_for
from xdomain_dask.store.root import Contents, read_root, unused_among, write_root
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.filters import field_values, folded
from xdomain_dask.text.tokens import Split

# These belong to the article itself, and questions would never see an added field of that name.
RESERVED = ("id", "date", "title", "text", "turn_speaker")


def annotate(
    store: str | os.PathLike[str],
    table: Table,
    on: str | Sequence[str] = "id",
    *,
    tokenizer: str | Split | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    input_storage_options: Mapping[str, Any] | None = None,
    progress: ShowProgress = True,
) -> dict[str, Any]:
    """Add fields to a study's articles, such as each speaker's party. Nothing is trained.

    Later builds keep the fields, and give them to new articles too. Open the study again to see
    them. A value replaces any that the article had under that name, and an empty cell adds none.

    Parameters
    ----------
    table
        A CSV, TSV, xlsx, Parquet or JSON file, or a pandas DataFrame.
    on
        The column or columns to join on, named as the articles' fields are. Values match in any
        letter case. Every other column becomes a field.
    tokenizer, workers, scheduler, storage_options, input_storage_options, progress
        As for ``build``.

    Returns
    -------
    dict
        The new ``fields``, the numbers of ``articles`` that got them and of
        ``articles_without`` a row, and the table's ``unmatched`` keys.
    """
    objects = Objects.at(store, storage_options)
    keys = list(map(folded, [on] if isinstance(on, str) else on))
    if not keys:
        raise SettingsError("Name the field to join on, as in --on speaker.")
    read_root(objects)  # Before a lease is written where there may be no study.
    annotation, spellings = _read_annotation(table, keys, input_storage_options or storage_options)
    runner = make_runner(objects, workers, scheduler, progress)
    with Lease(objects, runner.progress.tell) as lease, runner.cluster:
        root = read_root(objects)
        study = study_of_articles(objects, root, "to add fields to.")
        inputs, edits = inputs_like(study.snapshot, tokenizer), read_edits(objects, root)
        report = _try_out(annotation, spellings, study)
        # The table goes last, where it has the last word, and the same one is not kept twice.
        earlier = [other for other in edits.annotations if other != annotation]
        edits = replace(edits, annotations=[*earlier, annotation])
        new = apply_edits(study, root, inputs, edits, runner)
        lease.check()
        write_edits(objects, edits)
        write_root(objects, new)
        outdated = {a.folder for a in kept_for(study)}
        outdated -= {a.folder for a in kept_for(Contents(objects, new.current or study.snapshot))}
        stale = unused_among(study.snapshot.folders | outdated, [*new.snapshots, *new.retired])
        objects.each(objects.delete, stale)
    if unmatched := report["unmatched"]:
        warn(
            f"{counted(len(unmatched), 'key')} of the table matched no article: "
            f"{list_names([*map(quoted, unmatched)])}."
        )
    return report


def article_records(study: Contents, domain: str) -> Iterator[Json]:
    """Each article's fields, with its id, date and title."""
    catalog = Catalog(study.get("catalog", domain))
    headings = catalog.headings.select(["id", "date", "title"]).to_pylist()
    return (fields | heading for fields, heading in zip(catalog.fields(), headings, strict=True))


def _read_annotation(
    table: Table, on: list[str], storage_options: Mapping[str, Any] | None
) -> tuple[Annotation, dict[str, str]]:
    """The annotation, and each of its keys as the table spells it."""
    rows: dict[str, Json] = {}
    spellings: dict[str, str] = {}
    numbers: dict[str, int] = {}
    records = table_records(table, storage_options)
    columns = [*dict.fromkeys(name for record in records for name in record)]
    if lacking := [name for name in on if name not in map(folded, columns)]:
        raise InputError(
            f"The table has no column {quoted(lacking[0])}, only {list_names(columns, 30)}. Name "
            "the one to join on with --on."
        )
    if reserved := [c for c in columns if folded(c) in RESERVED and folded(c) not in on]:
        raise InputError(
            f"An article's {quoted(reserved[0])} cannot be changed. Rename that column of the "
            "table, or delete it."
        )
    for number, row in enumerate(records, 1):
        record = {name: value for name, value in row.items() if value is not None}
        values = {folded(name): value for name, value in field_values(record)}
        fields = {name: value for name, value in record.items() if folded(name) not in on}
        if lacking := [name for name in on if name not in values]:
            raise InputError(f"Row {number} of the table has no {quoted(lacking[0])}. Fill it in.")
        key = row_key(key_values := [values[name] for name in on])
        spellings.setdefault(key, " / ".join(key_values))
        if rows.setdefault(key, fields) != fields:
            raise InputError(
                f"Rows {numbers[key]} and {number} of the table give {quoted(spellings[key])} "
                "different values. Keep one of them, or join on more columns."
            )
        numbers.setdefault(key, number)
    if not any(rows.values()):
        raise InputError(f"The table has no values to add besides {list_names(on)}.")
    return Annotation(on, rows), spellings


def _try_out(annotation: Annotation, spellings: Mapping[str, str], study: Contents) -> Json:
    """What the annotation would do. One that matches no article is refused."""
    keys: set[str] = set()
    names: set[str] = set()
    matched = total = 0
    for domain in study.snapshot.domains:
        for record in article_records(study, domain):
            keys.update(spelt := list(annotation.keys_of(record)))
            names.update(name for name, value in record.items() if value is not None)
            matched += any(key in annotation.rows for key in spelt)
            total += 1
    joined_on = list_names([*map(quoted, annotation.on)])
    if not keys:
        raise InputError(
            f"No article has {joined_on}. Give --on one of their fields, and head the table's "
            f"column with that name: {list_names(sorted(names), 30)}."
        )
    if not matched:
        raise InputError(
            f"No row of the table matches an article. Its {joined_on} is like "
            f"{quoted(next(iter(spellings.values())))}, and theirs like {quoted(min(keys))}."
        )
    return {
        "fields": list(dict.fromkeys(name for row in annotation.rows.values() for name in row)),
        "articles": matched,
        "articles_without": total - matched,
        "unmatched": [spelling for key, spelling in spellings.items() if key not in keys],
    }
