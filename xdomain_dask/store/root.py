"""The root of a study: its format version, and which artifacts make it up."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from xdomain_dask.errors import DamagedStoreError, NotBuiltError, StoreError
from xdomain_dask.store.artifact import PLAN, Artifact
from xdomain_dask.store.checksums import Json, parse, seal, unseal
from xdomain_dask.store.lease import LEASE
from xdomain_dask.store.objects import Objects

FORMAT = "xdomain-dask"
FORMAT_VERSION = 3
ROOT = "study.json"
ARTIFACT_KEY = re.compile(r"[0-9a-f]{16}")
KIND = re.compile(r"[a-z]+")
# A domain with fewer terms has nothing to train on. It gets vectors only if a --pair names it.
FEWEST_TERMS = 20


def bridge_name(base: str, target: str) -> str:
    """The name under which a bridge's artifacts are listed."""
    return f"{base} → {target}"


def joint_name(base: str, target: str) -> str:
    """One joint space serves both directions. Its sides are in the order of their names."""
    return " + ".join(sorted([base, target]))


@dataclass
class Snapshot:
    """One build's result: what it was asked for, what it found and the artifacts it made."""

    package_version: str
    settings: Json
    corpus: Json = field(default_factory=dict)
    domains: dict[str, Json] = field(default_factory=dict)
    bridges: list[list[str]] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    # kind → name → [folder, the manifest's checksum]
    artifacts: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    @property
    def prepared_domains(self) -> list[str]:
        """The domains that get vectors, contexts and a tree, so that any pair can be asked."""
        used = {name for pair in self.bridges for name in pair}
        return [
            name
            for name, size in self.domains.items()
            if name in used or size["terms"] >= FEWEST_TERMS
        ]

    @property
    def folders(self) -> set[str]:
        return {folder for names in self.artifacts.values() for folder, _ in names.values()}

    def includes(self, other: Snapshot) -> bool:
        """Whether ``other`` made nothing that this snapshot lacks."""
        return all(self.artifacts.get(kind) == names for kind, names in other.artifacts.items())


@dataclass(frozen=True)
class Contents:
    """A snapshot together with the store that holds it."""

    objects: Objects
    snapshot: Snapshot
    _opened: dict[tuple[str, ...], Artifact] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy, since other jobs go on adding to the snapshot; and without the manifests read.
        artifacts = {kind: dict(names) for kind, names in list(self.snapshot.artifacts.items())}
        artifacts.pop("shards", None)
        return Contents, (self.objects, replace(self.snapshot, corpus={}, artifacts=artifacts))

    def has(self, kind: str, name: str = "") -> bool:
        return name in self.snapshot.artifacts.get(kind, {})

    def get(self, kind: str, name: str = "") -> Artifact:
        if not self.has(kind, name):
            raise NotBuiltError(f"{self.objects} has no {kind} for {name or 'its domains'}.")
        folder, checksum = self.snapshot.artifacts[kind][name]
        return self._opened.setdefault((folder, checksum), Artifact(self.objects, folder, checksum))

    def all(self, kind: str) -> list[Artifact]:
        """The artifacts of a kind. Those that are numbered come in the order of their numbers."""
        names = sorted(self.snapshot.artifacts.get(kind, ()), key=lambda name: name.zfill(9))
        return [self.get(kind, name) for name in names]

    def add(self, kind: str, name: str, artifact: Artifact) -> None:
        self._opened[artifact.folder, artifact.checksum] = artifact
        self.snapshot.artifacts.setdefault(kind, {})[name] = [artifact.folder, artifact.checksum]

    def __iter__(self) -> Iterator[Artifact]:
        for kind, names in self.snapshot.artifacts.items():
            yield from (self.get(kind, name) for name in names)


@dataclass
class Root:
    """The snapshot that answers questions, and the one that a build has not finished yet.

    ``retired`` snapshots, newest first, hold the domains that have left the study.
    """

    finished: Snapshot | None = None
    building: Snapshot | None = None
    retired: list[Snapshot] = field(default_factory=list)
    format_version = FORMAT_VERSION

    @property
    def snapshots(self) -> list[Snapshot]:
        """Newest first."""
        return [snapshot for snapshot in (self.building, self.finished) if snapshot]

    @property
    def current(self) -> Snapshot | None:
        """The snapshot that questions use, once its articles have been read."""
        snapshot = self.finished or self.building
        return snapshot if snapshot and snapshot.stages else None

    def left_behind_by(self, snapshot: Snapshot) -> list[Snapshot]:
        """The snapshots to keep for their domains that ``snapshot`` and all newer ones lack."""
        kept, held = [], set(snapshot.domains)
        for older in (*self.snapshots, *self.retired):
            # An unfinished build that never came to training is quick to make again.
            is_costly = older is not self.building or "embeddings" in older.artifacts
            if is_costly and not held.issuperset(older.domains):
                kept.append(older)
                held.update(older.domains)
        return kept

    @property
    def retired_domains(self) -> list[str]:
        """The domains that have left the study, and whose artifacts it still keeps."""
        present = {name for snapshot in self.snapshots for name in snapshot.domains}
        return sorted({name for snapshot in self.retired for name in snapshot.domains} - present)


def read_root(objects: Objects) -> Root:
    return parse_root(objects, objects.get(ROOT))


def parse_root(objects: Objects, data: bytes | None, oldest: int = FORMAT_VERSION) -> Root:
    """The root in ``data``, whose format must be no older than ``oldest``."""
    if data is None and not _holds_artifacts(objects):
        raise StoreError(
            f"There is no study at {objects}: it has no {ROOT}. "
            "Check the path, or make one with `xdomain build`."
        )
    _check_version(objects, parse(data) or {}, oldest)
    document = unseal(data)
    if document is None:
        raise DamagedStoreError(
            f"{objects.name(ROOT)} is {'missing' if data is None else 'damaged'}. "
            "Run the study's build command again to repair it."
        )
    finished, building = (document[key] for key in ("finished", "building"))
    return Root(
        finished and Snapshot(**finished),
        building and Snapshot(**building),
        [Snapshot(**snapshot) for snapshot in document.get("retired", [])],
    )


def write_root(objects: Objects, root: Root) -> None:
    objects.put(ROOT, seal({**asdict(root), "format": FORMAT, "format_version": FORMAT_VERSION}))


def root_to_build_on(objects: Objects) -> Root:
    """The root of an existing study, or an empty one. Refuses a place that holds other files."""
    data = objects.get(ROOT)
    document = parse(data) or {}
    if unseal(data):
        return parse_root(objects, data)
    if document.get("format") == FORMAT:
        _check_version(objects, document, oldest=1)  # No upgrade can read a damaged root.
    harmless = (LEASE, f"{ROOT}.", ".DS_Store")  # A killed first write leaves a partial root.
    others = [name for name in objects.children() if not name.startswith(harmless)]
    if others and document.get("format") != FORMAT and not _holds_artifacts(objects):
        shown = ", ".join(others[:3]) + (", ..." if len(others) > 3 else "")
        raise StoreError(
            f"{objects} is not a study and already holds other files ({shown}). "
            "Nothing was changed. Give --store a new or empty folder."
        )
    return Root()


def stored_folders(objects: Objects, kinds: Collection[str]) -> set[str]:
    """The folders of all artifacts, finished or not, and of nothing that is not an artifact."""
    return {*_artifact_folders(objects, [name for name in objects.children() if name in kinds])}


def unused_among(folders: Collection[str], snapshots: Iterable[Snapshot]) -> list[str]:
    return sorted({*folders}.difference(*(snapshot.folders for snapshot in snapshots)))


def _artifact_folders(objects: Objects, kinds: list[str]) -> list[str]:
    return [
        f"{kind}/{key}"
        for kind, keys in zip(kinds, objects.each(objects.children, kinds), strict=True)
        for key in keys
        if ARTIFACT_KEY.fullmatch(key)
    ]


def _holds_artifacts(objects: Objects) -> bool:
    try:
        folders = _artifact_folders(objects, [*filter(KIND.fullmatch, objects.children())][:50])
    except StoreError:  # Not every store can be listed.
        return False
    return any(unseal(objects.get(f"{folder}/{PLAN}")) for folder in folders)


def _check_version(objects: Objects, document: Json, oldest: int) -> None:
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise StoreError(
            f"{objects.name(ROOT)} has format version {version}, and this xdomain-dask reads up "
            f"to version {FORMAT_VERSION}. Upgrade xdomain-dask."
        )
    if isinstance(version, int) and version < oldest:
        raise StoreError(
            f"{objects} is a study of format {version}, and this release reads format "
            f"{FORMAT_VERSION}. Run `xdomain upgrade {objects}` once. It needs no input files and "
            "trains nothing, and with --out NEW it leaves the original untouched."
        )
