"""Making a snapshot again from its stored articles, with its trained vectors kept.

This is all that ``upgrade``, ``annotate`` and ``remove`` do to a study. The root is written only
afterwards, so the old snapshot answers until then, and a killed run goes on where it stopped.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from xdomain_dask.config import Settings
from xdomain_dask.errors import SettingsError
from xdomain_dask.execution.jobs import BuildContext
from xdomain_dask.execution.runner import Runner
from xdomain_dask.pipeline.request import tokenizer_for
from xdomain_dask.pipeline.stages import KINDS, STAGES, stages_for, up_to
from xdomain_dask.stages.stage import BuildInputs
from xdomain_dask.stages.text.corpus.stored import stored_source
from xdomain_dask.stages.trained import Trained
from xdomain_dask.store.edits import Edits
from xdomain_dask.store.kinds.mappings import Mapping
from xdomain_dask.store.kinds.terms import Vocabulary
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import (
    FEWEST_TERMS,
    Contents,
    Root,
    Snapshot,
    bridge_name,
    stored_folders,
)
from xdomain_dask.text.tokens import Split
from xdomain_dask.version import __version__


def inputs_like(snapshot: Snapshot, tokenizer: str | Split | None) -> BuildInputs:
    """The settings and the tokenizer that a snapshot was built with."""
    settings = Settings.stored(snapshot.settings)
    inputs = BuildInputs(settings, tokenizer_for(settings, tokenizer))
    if inputs.tokenizer.name != settings.corpus.tokenizer:
        raise SettingsError(
            f"The study was built with the tokenizer {settings.corpus.tokenizer}. Pass that."
        )
    return inputs


def rebuild(
    build: BuildContext, inputs: BuildInputs, old: Snapshot, until: str | None = None
) -> Snapshot:
    """Run the stages, up to ``until``, that fill ``build`` as ``old`` was filled."""
    snapshot = build.contents.snapshot
    for stage in up_to(stages_for(inputs.settings, ready_vectors=bool(inputs.vectors)), until):
        with build.runner.progress.stage(stage.name):
            stage.run_in(build, inputs)
        snapshot.stages.append(stage.name)
        if "terms" in stage.makes:
            usable = {name for name in snapshot.domains if _has_enough_terms(name, snapshot, old)}
            snapshot.bridges = [pair for pair in old.bridges if usable.issuperset(pair)]
    return snapshot


def new_context(
    store: Objects, inputs: BuildInputs, runner: Runner, earlier: Sequence[Contents] = ()
) -> BuildContext:
    contents = Contents(store, Snapshot(__version__, asdict(inputs.settings)))
    return BuildContext(contents, runner, earlier, stored=stored_folders(store, KINDS))


def last_stage(snapshot: Snapshot) -> str:
    """Where to stop for an unfinished snapshot. Vectors from an unfinished stage are kept too."""
    done = {*snapshot.stages, *{"embeddings"} & snapshot.artifacts.keys()}
    return next(stage.part_of or stage.name for stage in reversed(STAGES) if stage.name in done)


def apply_edits(
    study: Contents, root: Root, inputs: BuildInputs, edits: Edits, runner: Runner
) -> Root:
    """The root with the study's current snapshot made again under ``edits``."""
    source = stored_source(study, inputs.partition, edits.removed_keys)
    inputs = replace(
        inputs,
        source=source,
        edits=edits,
        trained=Trained.of(study),
        anchors=_own_anchors(study),
        replace=inputs.replace or bool(source.pieces),
    )
    build = new_context(study.objects, inputs, runner, [study])
    if root.finished:
        return replace(root, finished=rebuild(build, inputs, study.snapshot))
    return replace(
        root, building=rebuild(build, inputs, study.snapshot, last_stage(study.snapshot))
    )


def _has_enough_terms(domain: str, snapshot: Snapshot, old: Snapshot) -> bool:
    """Whether a domain keeps its bridges. A removal may leave it too little to map."""
    return snapshot.domains[domain]["terms"] >= min(
        FEWEST_TERMS, old.domains.get(domain, {}).get("terms", 0)
    )


def _own_anchors(study: Contents) -> list[tuple[str, str]] | None:
    """The user's anchors, if any, as the study's first bridge holds them."""
    for pair in study.snapshot.bridges[:1]:
        name = bridge_name(*pair)
        if study.has("mappings", name) and Mapping(study.get("mappings", name)).has_own_anchors:
            base, target = (Vocabulary(study.get("terms", domain)).terms for domain in pair)
            ids = Mapping(study.get("mappings", name)).anchors
            return list(zip(base[ids[:, 0]].tolist(), target[ids[:, 1]].tolist(), strict=True))
    return None
