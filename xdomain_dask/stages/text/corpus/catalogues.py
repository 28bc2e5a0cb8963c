"""Which ``--metadata`` catalogue describes each input: the one given, or the one used before."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from xdomain_dask.errors import InputError, XDomainError, counted
from xdomain_dask.inputs import InputFile, InputSettings, Table, read_catalogue, with_catalogue
from xdomain_dask.inputs.catalogue import Catalogue
from xdomain_dask.inputs.listing import Listing, query_digest
from xdomain_dask.inputs.user_tables import UnrelatedCatalogueError
from xdomain_dask.stages.text.corpus.history import FileKeys, History, Origin
from xdomain_dask.urls import absolute, redact

# The value of --metadata that asks for no catalogue, whatever the study was read with.
NO_CATALOGUE = "none"
_REMEDY = f"To read without a catalogue, give --metadata {NO_CATALOGUE}."
_ONE_FOR_ALL = "give one table that describes all the articles as --metadata, with --replace"
_SEVERAL = f"The study has several catalogues. To keep their fields, {_ONE_FOR_ALL}. {_REMEDY}"


@dataclass(frozen=True)
class CatalogueChoice:
    """A build's ``--metadata``, if it has any, and what else decides on the catalogues."""

    metadata: Table | None
    history: History
    settings: InputSettings
    storage_options: Mapping[str, Any] | None
    add: bool
    replace: bool

    def for_records(self) -> tuple[Catalogue | None, Origin | None]:
        """One catalogue for all of a DataFrame or other records, which have no addresses."""
        if self._is_declined:
            return None, None
        if self._has_several and not self.add and (self.metadata is None or not self.replace):
            raise InputError(_SEVERAL)
        if self.metadata is not None:
            return self._read(self.metadata), origin_of(self.metadata)
        if origin := self.history.catalogue:
            with self._reopening(origin, is_needed=not self.add):
                return self._read(origin.address), origin
        return None, None

    def for_files(
        self, listing: Listing, keys: Mapping[InputFile, FileKeys]
    ) -> tuple[Listing, dict[InputFile, Origin]]:
        """The listing without any catalogue's own file, and with each other file's catalogue."""
        asked = None if self.metadata is None or self._is_declined else origin_of(self.metadata)
        urls = {origin.address for origin in self.history.all_catalogues if not origin.obstacle}
        if isinstance(self.metadata, str | os.PathLike) and asked:
            urls.add(absolute(self.metadata))
        files = [file for file in listing.files if file.url not in urls]
        described, skipped = dict(zip(files, files, strict=True)), list(listing.skipped)
        earlier = {} if self._is_declined else self._earlier_catalogues(files, keys, asked)
        origins: dict[InputFile, Origin] = {}

        def describe(group: list[InputFile], table: Table, origin: Origin) -> None:
            part = with_catalogue(Listing(group, []), table, self.settings, self.storage_options)
            described.update(zip(part.files, part.files, strict=True))
            origins.update(dict.fromkeys(group, origin))
            if origin == asked or not self.add:  # The other rows describe what the study has.
                skipped.extend(part.skipped)

        if asked:
            assert self.metadata is not None
            if earlier and len(earlier) == len(files):
                raise InputError(f"--metadata names none of the files. {_SEVERAL}")
            describe([file for file in files if file not in earlier], self.metadata, asked)
        for origin in dict.fromkeys(earlier.values()):
            group = [file for file in earlier if earlier[file] == origin]
            with self._reopening(origin, any(self.history.knows(keys[file]) for file in group)):
                describe(group, origin.address, origin)
        return replace(listing, files=[*described.values()], skipped=skipped), origins

    def for_later(self, used: list[Origin]) -> Origin | None:
        """Of the catalogues ``used``, the one for input that a later build is the first to read."""
        preferred = self.history.catalogue if self.metadata is None else origin_of(self.metadata)
        return preferred if preferred in used else next(reversed(used), None)

    def notes(self, origins: list[Origin | None]) -> list[str]:
        """A line for each catalogue that is used although the command does not name it."""
        asked = None if self.metadata is None else origin_of(self.metadata)
        return [
            f"Reading {counted(count, 'input')} with --metadata {origin.address}, as the study did "
            "before."
            for origin, count in Counter(filter(None, origins)).items()
            if origin != asked
        ]

    def _earlier_catalogues(
        self, files: list[InputFile], keys: Mapping[InputFile, FileKeys], asked: Origin | None
    ) -> dict[InputFile, Origin]:
        """The files to read with a catalogue that the command does not name."""
        history = self.history
        if self.metadata is None:
            unread = (file for file in files if not (self.add and history.has_read(keys[file])))
            recalled = ((file, history.catalogue_of(keys[file])) for file in unread)
            return {file: origin for file, origin in recalled if origin}
        if self.add or self.replace or history.all_catalogues <= {asked}:
            return {}
        catalogue = read_catalogue(self.metadata, self.settings, self.storage_options, files)
        named = {file for file in files if catalogue.row_of_file(file.path)}
        if not named and not self._has_several:  # A table of ids takes the place of the only one.
            return {}
        known = (file for file in files if file not in named and history.knows(keys[file]))
        recalled = ((file, history.catalogue_of(keys[file])) for file in known)
        return {file: origin for file, origin in recalled if origin and origin != asked}

    @contextmanager
    def _reopening(self, origin: Origin, is_needed: bool) -> Iterator[None]:
        """Refuse a catalogue that is gone. Unless ``is_needed``, it may describe nothing here."""
        is_plain = self.metadata is None and (self.add or not self._has_several)
        remedy = "give it again as --metadata" if is_plain else _ONE_FOR_ALL
        opening = f"The study was read with a catalogue, {origin.address}, which"
        closing = f"To keep its dates and fields, {remedy}. {_REMEDY}"
        if origin.obstacle:
            raise InputError(f"{opening} it cannot open again: {origin.obstacle}. {closing}")
        try:
            yield
        except XDomainError as error:
            if is_needed or not isinstance(error, UnrelatedCatalogueError):
                raise InputError(f"{opening} cannot be used now. {error} {closing}") from error

    def _read(self, table: Table) -> Catalogue:
        return read_catalogue(table, self.settings, self.storage_options)

    @property
    def _is_declined(self) -> bool:
        return isinstance(self.metadata, str) and self.metadata == NO_CATALOGUE

    @property
    def _has_several(self) -> bool:
        return len(self.history.all_catalogues) > 1


def origin_of(table: Table) -> Origin:
    if isinstance(table, pd.DataFrame):
        from dask.tokenize import tokenize

        return Origin("a DataFrame", "only files are remembered", tokenize(table))
    url = absolute(table)
    if redact(url) == url:
        return Origin(url)
    return Origin(redact(url), "an address's login and query are never stored", query_digest(url))
