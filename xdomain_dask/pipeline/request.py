"""What a build was asked for, checked before anything is written."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xdomain_dask.config import Settings
from xdomain_dask.errors import SettingsError
from xdomain_dask.store.objects import Objects
from xdomain_dask.text.domains import Partition
from xdomain_dask.text.tokens import Tokenizer

STAGES = (
    "corpus",
    "words",
    "phrases",
    "terms",
    "embeddings",
    "contexts",
    "hierarchy",
    "mappings",
    "rankings",
    "index",
    "documents",
)
STAGES_FOR_VECTORS = ("embeddings", "hierarchy", "mappings", "rankings")


@dataclass(frozen=True, repr=False)
class Request:
    store: Objects
    settings: Settings
    tokenizer: Tokenizer
    inputs: Any
    vectors: Mapping[str, str]
    anchors: str | os.PathLike[str] | Sequence[tuple[str, str]] | None
    input_options: Mapping[str, Any] | None
    until: str | None
    refresh_phrases: bool

    def __post_init__(self) -> None:
        if (self.inputs is None) == (not self.vectors):
            raise SettingsError(
                "Give either the articles to read or --vectors NAME=FILE, and not both."
            )
        domains = self.settings.domains
        if self.vectors and (domains.periods or domains.every or domains.by):
            raise SettingsError("Each --vectors file is a domain: drop --period, --every and --by.")
        if self.vectors and self.settings.embeddings.joint:
            raise SettingsError("--joint trains on articles, which --vectors files do not have.")
        if self.until not in (None, *self.all_stages):
            raise SettingsError(
                f"There is no stage {self.until!r}. Choose from {', '.join(self.all_stages)}."
            )

    @property
    def partition(self) -> Partition:
        domains = self.settings.domains
        return Partition.parse(domains.periods, domains.every, domains.by)

    @property
    def all_stages(self) -> tuple[str, ...]:
        return STAGES_FOR_VECTORS if self.vectors else STAGES

    @property
    def stages(self) -> tuple[str, ...]:
        """Those that this build runs."""
        stages = self.all_stages
        return stages[: stages.index(self.until) + 1] if self.until else stages
