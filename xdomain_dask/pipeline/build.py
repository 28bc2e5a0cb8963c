"""``build``: from articles or ready vectors to a study."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

from xdomain_dask.config import Settings, load_settings
from xdomain_dask.errors import SettingsError
from xdomain_dask.execution.progress import ShowProgress
from xdomain_dask.inputs import Table, find_files
from xdomain_dask.inputs.settings import conditions
from xdomain_dask.pipeline.adding import check_addition, study_of_articles
from xdomain_dask.pipeline.planning import sampled_plan
from xdomain_dask.pipeline.request import Request, tokenizer_for
from xdomain_dask.pipeline.run import make_runner, run_build
from xdomain_dask.stages.stage import BuildInputs
from xdomain_dask.stages.text.corpus.history import History
from xdomain_dask.stages.text.corpus.sources import open_source
from xdomain_dask.stages.text.corpus.stored import stored_source
from xdomain_dask.store.edits import read_edits
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, root_to_build_on
from xdomain_dask.study.study import Study
from xdomain_dask.text.tokens import Split, Tokenizer
from xdomain_dask.urls import protocol_of

Path = str | os.PathLike[str]
NOTHING_TO_ADD_TO = "to add to. Check the path, or build without --add."


def build(
    inputs: Any = None,
    store: Path | None = None,
    *,
    periods: Sequence[str] | None = None,
    every: str | None = None,
    by: str | None = None,
    pairs: Sequence[str | tuple[str, str]] | None = None,
    text_field: str | None = None,
    date_field: str | None = None,
    metadata: Table | None = None,
    where: Mapping[str, Any] | Sequence[str] | None = None,
    tokenizer: str | Split | None = None,
    vectors: Mapping[str, Path] | None = None,
    anchors: Path | Sequence[tuple[str, str]] | None = None,
    preset: str | None = None,
    joint: bool | None = None,
    encoder: Path | None = None,
    config: Path | Mapping[str, Any] | None = None,
    add: bool = False,
    replace: bool = False,
    until: str | None = None,
    dry_run: bool = False,
    refresh_phrases: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    input_storage_options: Mapping[str, Any] | None = None,
    progress: ShowProgress = True,
) -> Any:
    """Build a study, or do only what is missing, stale or damaged in an existing one.

    Runs on the caller's Dask client if there is one, else on a local cluster that it closes.

    Parameters
    ----------
    inputs
        Files, folders, globs or URLs; a pandas or Dask DataFrame; a Dask bag or a list of dicts.
    store
        A folder or any fsspec URL.
    periods, every, by
        How articles fall into domains: periods such as ``"1983-1991"``, steps such as ``"5y"``,
        and a field such as ``"country"``. They can be combined.
    pairs
        The bridges to prepare, each ``"BASE:TARGET"`` or a tuple. ``*`` is every domain. Any
        other is worked out when it is first asked, and then kept.
    text_field, date_field
        Where a record has its text and date, if not under a usual name.
    metadata
        A catalogue, as a file or a DataFrame, whose rows give the date and other fields of each
        file that it names, or of each article whose id it has. The study remembers a file, and
        later builds read it again. ``"none"`` reads the input without one.
    where
        Keep only the records with these values, as in ``{"speaker": "Hawke*"}``.
    tokenizer
        ``"standard"``, ``"whitespace"``, ``"japanese"``, or a function from a text to its tokens.
    vectors
        Domain name → vector file, in place of ``inputs``.
    anchors
        A file of ``base target`` lines, or such pairs, in place of the shared frequent terms.
    preset
        ``"paper"`` for the first paper to the letter, or ``"thorough"`` for longer training.
    joint
        Also train the paper's baseline with no map.
    encoder
        A pretrained sentence encoder that helps counterparts and search: its folder, or its name
        on the Hugging Face Hub, from where it is downloaded. It needs the extra ``[encoder]``.
    config
        A TOML file, or a mapping such as ``{"embeddings": {"epochs": 20}}``. It overrides the
        preset, and the other arguments override it.
    add
        Keep the study's articles and settings, and add the articles that it lacks. Only the
        domains that grow are trained again.
    replace
        Allow the build to leave out articles that the study has. Without it, such a build stops.
    until
        Stop after this stage. ``"corpus"`` stops after tokenizing, and ``"counts"`` as soon as
        the study can find counterparts and search, before any training.
    dry_run
        Write nothing, and return a ``Plan`` of each stage's tasks, memory, bytes and time.
    refresh_phrases
        Learn the phrase list again from all the domains, and train them again.
    workers, scheduler
        The size of a local cluster, or the address of a running one.
    storage_options, input_storage_options
        For fsspec. Inputs with the store's protocol use its options, unless given their own.
    progress
        Show progress on stderr, or pass each event to this function.

    Returns
    -------
    Study, or Plan for a dry run
    """
    if store is None:
        raise SettingsError("Say where to keep the study: give store, a folder or a URL.")
    if add and replace:
        raise SettingsError("--add keeps all the study's articles, so it cannot go with --replace.")
    if isinstance(pairs, str):
        pairs = [pairs]
    chosen = tokenizer and Tokenizer.of(tokenizer)
    arguments: dict[str, dict[str, Any]] = {
        "domains": {
            "periods": periods,
            "every": every,
            "by": by,
            "pairs": pairs and [p if isinstance(p, str) else ":".join(map(str, p)) for p in pairs],
        },
        "input": {
            "text_field": text_field,
            "date_field": date_field,
            "where": conditions(where) or None,
        },
        "corpus": {"tokenizer": chosen and chosen.name},
        "embeddings": {"joint": joint},
        "encoder": {"model": encoder and os.fspath(encoder)},
    }
    passed = {
        g: {k: v for k, v in group.items() if v is not None} for g, group in arguments.items()
    }
    objects = Objects.at(store, storage_options)
    root = root_to_build_on(objects)
    added_to = study_of_articles(objects, root, NOTHING_TO_ADD_TO) if add else None
    stored = Settings.stored(added_to.snapshot.settings) if added_to else Settings()
    settings = load_settings(preset, config, stored).updated(passed, "the arguments")

    files = {name: os.fspath(file) for name, file in (vectors or {}).items()}
    if input_storage_options is None and _shares_protocol(objects, [*files.values()] or inputs):
        input_storage_options = storage_options
    if (inputs is None) == (not files):
        raise SettingsError(
            "Give either the articles to read or --vectors NAME=FILE, and not both."
        )
    if files and metadata is not None:
        raise SettingsError("--metadata describes articles, so it cannot go with --vectors.")
    build_inputs = BuildInputs(
        settings=settings,
        tokenizer=tokenizer_for(settings, tokenizer),
        vectors=files,
        anchors=anchors,
        input_options=input_storage_options,
        refresh_phrases=refresh_phrases,
        replace=replace,
        edits=read_edits(objects, root),
    )
    if added_to:
        check_addition(added_to, stored, build_inputs)
    request = Request(objects, build_inputs, until)
    runner = make_runner(objects, workers, scheduler, progress, writes=not dry_run)

    if files:
        find_files([*files.values()], input_storage_options)
    else:
        source = open_source(
            inputs,
            settings,
            build_inputs.partition,
            storage_options=input_storage_options,
            store=objects.url,
            metadata=metadata,
            history=History.of(Contents(objects, root.current)) if root.current else None,
            add=add,
            replace=replace,
        )
        if added_to:
            removed = build_inputs.edits.removed_keys
            source = stored_source(added_to, build_inputs.partition, removed, source)
        request = Request(objects, dataclasses.replace(build_inputs, source=source), until)
    if dry_run:
        with runner.cluster:
            return sampled_plan(request, runner.cluster.capacity())
    run_build(request, runner, root)
    return Study(objects, tokenizer)


def _shares_protocol(store: Objects, inputs: Any) -> bool:
    """Whether the store's options suit the inputs. A local store has no use for any itself."""
    first = inputs[0] if isinstance(inputs, list | tuple) and inputs else inputs
    return store.is_local or (
        isinstance(first, str) and protocol_of(first) == protocol_of(store.url)
    )
