"""What a build was asked for, checked before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdomain_dask.config import Settings
from xdomain_dask.errors import SettingsError
from xdomain_dask.pipeline.bridges import choose_bridges
from xdomain_dask.pipeline.stages import stages_for, up_to
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.objects import Objects
from xdomain_dask.text.domains import Partition
from xdomain_dask.text.tokens import Split, Tokenizer


@dataclass(frozen=True, repr=False)
class Request:
    store: Objects
    inputs: BuildInputs
    until: str | None = None

    def __post_init__(self) -> None:
        vectors, settings = self.inputs.vectors, self.inputs.settings
        domains = settings.domains
        if vectors and (domains.periods or domains.every or domains.by):
            raise SettingsError("Each --vectors file is a domain: drop --period, --every and --by.")
        if vectors and settings.embeddings.joint:
            raise SettingsError("--joint trains on articles, which --vectors files do not have.")
        if vectors and settings.encoder.model:
            raise SettingsError("--encoder needs a study of articles, and not one of --vectors.")
        if self.makes_bridges and not vectors:
            Partition.parse(domains.periods, domains.every, domains.by)

    @property
    def all_stages(self) -> list[Stage]:
        return stages_for(self.inputs.settings, ready_vectors=bool(self.inputs.vectors))

    @property
    def stages(self) -> list[Stage]:
        """The stages that this build runs."""
        return up_to(self.all_stages, self.until)

    @property
    def makes_bridges(self) -> bool:
        """A build that stops before the contexts does not, and may have a single domain."""
        return any({"contexts", "embeddings"} & {*stage.makes} for stage in self.stages)

    def bridges_among(
        self, domains: Sequence[str], tell: Callable[[str], None] = lambda _: None
    ) -> list[list[str]]:
        if not self.makes_bridges:
            return []
        return choose_bridges(domains, self.inputs.settings.domains, tell)


def tokenizer_for(settings: Settings, passed: str | Split | None) -> Tokenizer:
    name = settings.corpus.tokenizer
    if passed is None and ":" in name:
        raise SettingsError(
            f"This study is built with your own tokenizer, {name}. Pass it: tokenizer=..., or "
            "--tokenizer MODULE:FUNCTION."
        )
    return Tokenizer.of(passed or name)
