"""The study's one list of phrases."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part


def write_phrases(part: Part, phrases: Sequence[str]) -> None:
    part.table("phrases", pa.table({"phrase": pa.array(phrases, pa.string())}))


def read_phrases(phrases: Artifact | None) -> list[str]:
    """A phrase that left with its articles is empty, so that the others keep their numbers."""
    return phrases.table("phrases")["phrase"].to_pylist() if phrases else []
