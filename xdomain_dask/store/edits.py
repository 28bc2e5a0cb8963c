"""What ``annotate`` and ``remove`` have changed in a study, which every later build repeats.

It is one object beside the root, so that it outlives every snapshot and a damaged root.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import Any

from xdomain_dask.errors import DamagedStoreError
from xdomain_dask.store.checksums import Json, checksum, seal, to_json, unseal
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Root
from xdomain_dask.text.filters import field_values, folded

EDITS = "edits.json"
EDITS_REMEDY = (
    "It lists the study's removed articles and added fields, which no build can work out. Restore "
    "it from a copy, or build a new study and repeat `xdomain remove` and `annotate`."
)


@dataclass(frozen=True)
class Annotation:
    """Fields to add. ``rows`` has them for each :func:`row_key` of the fields named in ``on``."""

    on: list[str]
    rows: dict[str, Json]

    def keys_of(self, record: Mapping[str, Any]) -> Iterator[str]:
        """The keys that an article's fields spell. A field with several values spells several."""
        held = [(folded(name), value) for name, value in field_values(record)]
        values = ([value for name, value in held if name == key] for key in self.on)
        return map(row_key, product(*values))

    def fields_for(self, record: Mapping[str, Any]) -> Json:
        """The fields to add to an article. If it matches several rows, a field may be a list."""
        values: dict[str, list[Any]] = {}
        for key in self.keys_of(record):
            for name, value in self.rows.get(key, {}).items():
                if value not in values.setdefault(name, []):
                    values[name].append(value)
        return {name: held if len(held) > 1 else held[0] for name, held in values.items()}


def row_key(values: Sequence[str]) -> str:
    """Keys match as ``where`` compares values: in any letter case, and with any spacing."""
    return "\t".join(map(folded, values))


def with_fields(fields: Mapping[str, Any], added: Mapping[str, Any]) -> Json:
    """An added field replaces one that has its name in any letter case.

    >>> with_fields({"Party": "ALP", "type": "speech"}, {"party": "Labor"})
    {'type': 'speech', 'party': 'Labor'}
    """
    replaced = set(map(folded, added))
    return {name: v for name, v in fields.items() if folded(name) not in replaced} | {**added}


def added_fields(annotations: Sequence[Annotation], record: Mapping[str, Any]) -> Json:
    """What the annotations add to an article. One may join on a field that an earlier one added."""
    added: Json = {}
    for annotation in annotations:
        added = with_fields(added, annotation.fields_for(with_fields(record, added)))
    return added


@dataclass(frozen=True)
class Edits:
    """Removed articles are known by checksums alone, since even an id may be someone's name."""

    annotations: list[Annotation] = field(default_factory=list)
    removed_keys: list[int] = field(default_factory=list)
    removed_ids: list[int] = field(default_factory=list)
    removed_count: int = 0

    def __bool__(self) -> bool:
        return bool(self.annotations or self.removed_keys)

    def digest(self, *names: str) -> str:
        """A checksum of the named attributes, for the plans that depend on them."""
        values = asdict(self)
        return checksum(to_json([values[name] for name in names]))


def fault_in_edits(data: bytes | None, root: Root) -> str | None:
    """What is wrong with the stored edits. A study that was never edited has none to miss."""
    if data is not None:
        return None if unseal(data) else "is damaged"
    return "is missing" if was_edited(root) else None


def was_edited(root: Root) -> bool:
    return any(snapshot.corpus.get("edited") for snapshot in root.snapshots)


def read_edits(objects: Objects, root: Root) -> Edits:
    data = objects.get(EDITS)
    if document := unseal(data):
        annotations = [Annotation(**annotation) for annotation in document.pop("annotations")]
        return Edits(annotations, **document)
    if fault := fault_in_edits(data, root):
        raise DamagedStoreError(f"{objects.name(EDITS)} {fault}. {EDITS_REMEDY}")
    return Edits()


def write_edits(objects: Objects, edits: Edits) -> None:
    objects.put(EDITS, seal(asdict(edits)))
