"""What a study remembers of its input files: which ones it has read, and with what settings."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from xdomain_dask.config import Settings
from xdomain_dask.errors import DamagedStoreError
from xdomain_dask.inputs import InputSettings
from xdomain_dask.stages.text.corpus.identity import file_name, hash_of
from xdomain_dask.stages.text.corpus.pieces import read_files
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.root import Contents

FileKeys = tuple[int, ...]


def file_keys(row: Sequence[Any]) -> FileKeys:
    """Checksums of a file's address, of its state, and of what stays the same when it moves.

    ``row`` is from a unit's fingerprint. The address itself is not stored, since it may be private.
    """
    address, name, size, stamp = row
    return hash_of(address), hash_of(address, size, stamp), hash_of(file_name(name), size)


class Origin(NamedTuple):
    """Where a catalogue was, without secrets, and any ``obstacle`` to opening it again.

    A ``checksum`` tells apart the catalogues that have no address.
    """

    address: str
    obstacle: str = ""
    checksum: str = ""


@dataclass
class History:
    """``readings`` has the settings of each file, under both its address and its name and size.

    ``catalogues`` has the files' catalogues likewise, and ``catalogue`` is the one for new input.
    """

    states: set[int] = field(default_factory=set)
    readings: dict[int, InputSettings] = field(default_factory=dict)
    main: InputSettings = field(default_factory=InputSettings)
    catalogues: dict[int, Origin | None] = field(default_factory=dict)
    all_catalogues: set[Origin] = field(default_factory=set)
    catalogue: Origin | None = None

    @classmethod
    def of(cls, study: Contents) -> History:
        history = cls(main=_input_settings(study.snapshot.settings["input"]))
        history.catalogue = history._note_catalogue(study.snapshot.corpus)

        def recall(piece: Artifact) -> None:
            with suppress(DamagedStoreError):  # The build that repairs it must be able to start.
                settings = _input_settings(piece.plan["input"])
                catalogue = history._note_catalogue(piece.plan["input"])
                for address, state, name in read_files(piece):
                    history.states.add(state)
                    history.readings[address] = history.readings[name] = settings
                    history.catalogues[address] = history.catalogues[name] = catalogue

        study.objects.each(recall, study.all("shards"))
        return history

    def has_read(self, file: FileKeys) -> bool:
        return file[1] in self.states

    def knows(self, file: FileKeys) -> bool:
        """Whether the study has read this file, even if it has changed or moved since."""
        return file[0] in self.readings or file[2] in self.readings

    def catalogue_of(self, file: FileKeys) -> Origin | None:
        return self.catalogues.get(file[0], self.catalogues.get(file[2], self.catalogue))

    def _note_catalogue(self, recorded: Json) -> Origin | None:
        if "metadata" not in recorded:
            return None
        self.all_catalogues.add(origin := Origin(*recorded["metadata"]))
        return origin

    def settings_by_file(
        self, files: Sequence[FileKeys], asked: InputSettings, *, insist: bool
    ) -> list[InputSettings]:
        """How to read each file, when the command's flags are ``asked``.

        No one set of flags describes a study whose additions had their own, so there each file is
        read as before. A flag with a value that is new to the study holds for all files, and so
        does every flag if the user ``insist``s.
        """
        used = {self.main, *self.readings.values()}
        if len(used) == 1:
            return [asked] * len(files)
        unset, main, flags = asdict(InputSettings()), asdict(self.main), asdict(asked)

        def recalled(before: InputSettings) -> InputSettings:
            def holds(name: str) -> bool:
                if name == "where":  # Leaving out the study's own --where must widen it.
                    return flags[name] in ((), main[name]) and before.where != main[name]
                familiar = () if insist else (getattr(reading, name) for reading in used)
                return flags[name] in (unset[name], *familiar)

            kept = {name: getattr(before, name) for name in filter(holds, flags)}
            return InputSettings(**flags | kept)

        settings = {before: recalled(before) for before in used}
        earlier = (self.readings.get(file[0]) or self.readings.get(file[2]) for file in files)
        return [settings[before] if before else asked for before in earlier]


def as_recorded(catalogue: Origin | None) -> Json:
    """What a piece's settings, or a snapshot, hold of a catalogue."""
    return {"metadata": list(catalogue)} if catalogue else {}


def _input_settings(recorded: Json) -> InputSettings:
    return Settings.stored({"input": recorded}).input
