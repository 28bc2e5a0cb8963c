"""What declares a stage. Order, `--until`, the dry run and staleness follow from these values."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from xdomain_dask.config import Settings
from xdomain_dask.execution.jobs import BuildContext
from xdomain_dask.stages.costs import Cost, Workload
from xdomain_dask.stages.source import Source
from xdomain_dask.stages.trained import Trained
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.edits import Edits
from xdomain_dask.text.domains import Partition
from xdomain_dask.text.tokens import Tokenizer


@dataclass(frozen=True, repr=False)
class BuildInputs:
    """What a build works from, besides the store. It has no ``repr``, which could show secrets.

    With ``trained``, the build takes its phrases, terms and vectors from there, and trains nothing.
    With ``replace``, it may leave out articles that the study has.
    """

    settings: Settings
    tokenizer: Tokenizer
    source: Source | None = None
    vectors: Mapping[str, str] = field(default_factory=dict)
    anchors: str | os.PathLike[str] | Sequence[tuple[str, str]] | None = None
    input_options: Mapping[str, Any] | None = None
    refresh_phrases: bool = False
    replace: bool = False
    edits: Edits = field(default_factory=Edits)
    trained: Trained | None = None

    def prepared(self, bridges: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
        """The bridges whose work the build does. That of others waits for their first question."""
        domains = self.settings.domains
        return bridges if domains.pairs or domains.prepare_bridges or self.anchors else []

    @property
    def partition(self) -> Partition:
        domains = self.settings.domains
        if not (domains.periods or domains.every or domains.by):
            return Partition()  # Words can be counted in one domain that holds every article.
        return Partition.parse(domains.periods, domains.every, domains.by)


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One step of a build.

    Attributes
    ----------
    makes, needs
        Kinds of artifact. A stage is left out of a build that makes none of a kind it needs.
    settings
        The groups of settings that it reads. ``run`` puts the values that matter in its plans.
    version
        Raise it when the same plan would give another result or layout.
    parameters
        The fixed values that its result depends on, as JSON. They go into each of its plans under
        these keys, so a changed value makes its artifacts stale and a renamed constant does not.
    cost
        For each of its domains or bridges.
    check
        Refuses what could not work, once the vocabularies are known and before any training.
    is_wanted
        Whether a build with these settings has the stage at all.
    part_of
        ``--until`` that stage includes this one.
    to_lower
        The settings to advise when a task does not fit its worker.
    """

    name: str
    makes: tuple[str, ...]
    needs: tuple[str, ...]
    settings: tuple[str, ...] = ()
    version: int
    parameters: Mapping[str, Any] = field(default_factory=dict)
    cost: Callable[[Workload], list[Cost]]
    run: Callable[[BuildContext, BuildInputs], None]
    check: Callable[[BuildContext, BuildInputs], None] | None = None
    is_wanted: Callable[[Settings], bool] = lambda _: True
    part_of: str | None = None
    to_lower: str | None = None

    @property
    def code(self) -> Json:
        """What every plan of this stage says of the code, so that other code never reuses it."""
        return {"version": self.version, "parameters": dict(self.parameters)}

    def run_in(self, build: BuildContext, inputs: BuildInputs) -> None:
        self.run(replace(build, code=self.code), inputs)
