"""The researcher's own work on a study, in a JSON file that lies outside the study."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import locket
import msgspec
import platformdirs

from xdomain_dask.errors import InputError, StoreError


class _Record(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A mistyped name in a file edited by hand is refused, since the next save would drop it."""


class Excerpt(_Record):
    """An article, or the use at ``start`` in it. It holds all that its citation needs.

    ``fingerprint`` and ``python`` name the study and the call by which it was found.
    """

    id: str
    domain: str
    title: str = ""
    date: str = ""
    fields: dict[str, Any] = {}
    start: int | None = None
    before: str = ""
    match: str = ""
    after: str = ""
    turn_speaker: str = ""
    note: str = ""
    fingerprint: str = ""
    python: str = ""
    address: str = ""

    @property
    def key(self) -> str:
        return excerpt_key(self.id, self.start)

    @property
    def quote(self) -> str:
        return " ".join(f"{self.before}{self.match}{self.after}".split())


class Mark(_Record):
    """A judgment of one counterpart, for one question with its filters."""

    base: str
    target: str
    query: str
    term: str
    right: bool
    filters: dict[str, Any] = {}
    fingerprint: str = ""
    python: str = ""
    address: str = ""

    @property
    def question(self) -> tuple[Any, ...]:
        return self.base, self.target, self.query, self.filters


class Notes(_Record):
    """``subcorpora`` holds the arguments of ``study.select``, and ``word_lists`` queries."""

    archive: str = ""
    article_address: str = ""
    kept: list[Excerpt] = []
    marks: list[Mark] = []
    word_lists: dict[str, list[str]] = {}
    subcorpora: dict[str, dict[str, Any]] = {}


class NotesFile:
    """It is read for each request, so all tabs and all explorers of the study see one list."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()

    @classmethod
    def default(cls, study_name: str, study_url: str) -> NotesFile:
        """The file is named by the study's place, since a rebuild changes its fingerprint."""
        place = hashlib.sha256(os.fsencode(study_url)).hexdigest()[:8]
        name = re.sub(r"[^\w.-]", "_", study_name)[:60]
        return cls(platformdirs.user_data_path("xdomain", False) / f"{name}-{place}.json")

    def read(self) -> Notes:
        try:
            return msgspec.json.decode(self.path.read_text(encoding="utf-8-sig"), type=Notes)
        except FileNotFoundError:
            return Notes()
        except (OSError, UnicodeError, msgspec.DecodeError) as error:
            raise InputError(
                f"Cannot read your notes in {self.path}: {error}. The file is left as it is. "
                "Mend it, or choose another with --notes."
            ) from None

    @contextmanager
    def editing(self) -> Iterator[Notes]:
        """Change the notes under a lock, and replace the file in one step."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with locket.lock_file(f"{self.path}.lock"):
                yield (notes := self.read())
                self._write(notes)
        except OSError as error:
            raise StoreError(
                f"Cannot save your notes in {self.path}: {error.strerror}. Make room there, or "
                "choose another file with --notes."
            ) from None

    def _write(self, notes: Notes) -> None:
        # A temporary file can be read by its owner alone, and the notes keep that mode.
        with tempfile.NamedTemporaryFile(dir=self.path.parent, suffix=".tmp", delete=False) as file:
            file.write(msgspec.json.format(msgspec.json.encode(notes)) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, self.path)


def excerpt_key(article_id: str, start: int | None = None) -> str:
    return f"{'' if start is None else start}:{article_id}"
