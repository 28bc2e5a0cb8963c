"""What ``build --add`` takes over from the study: the pieces of input that it has read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from xdomain_dask.errors import InputError
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.root import Contents


@dataclass(frozen=True)
class AlreadyRead:
    """Empty for a build that adds to nothing. ``shards`` are each domain's, in input order."""

    pieces: list[Artifact] = field(default_factory=list)
    fingerprints: list[Any] = field(default_factory=list)
    shards: dict[str, list[list[str]]] = field(default_factory=dict)
    tally: Json = field(default_factory=dict)
    domains: Json = field(default_factory=dict)

    @classmethod
    def by(cls, study: Contents) -> AlreadyRead:
        snapshot, each = study.snapshot, study.objects.each
        pieces = [study.get("shards", str(n)) for n in range(len(snapshot.artifacts["shards"]))]
        catalogs = each(lambda name: study.get("catalog", name).info, [*snapshot.domains])
        return cls(
            pieces,
            each(lambda piece: piece.plan["piece"], pieces),
            {name: info["shards"] for name, info in zip(snapshot.domains, catalogs, strict=True)},
            snapshot.corpus,
            snapshot.domains,
        )

    def new_files(self, units: Iterable[Any]) -> Sequence[Any]:
        """The units' files that the study has not read. One that has changed since is refused."""
        listed = (each["files"] for each in self.fingerprints if isinstance(each, dict))
        known = {url: state for files in listed for url, _, *state in files}
        new = {}
        for unit in units:
            for file, (url, _, *state) in zip(unit.files, unit.fingerprint()["files"], strict=True):
                if url not in known:
                    new[url] = file
                elif known[url] != state:
                    raise InputError(
                        f"The study has read {url}, which has changed since, so adding it would "
                        "repeat its articles. Build from all the files, without --add."
                    )
        return list(new.values())
