"""What a table answers, kept with it so that a saved one can be cited and asked again."""

from __future__ import annotations

from typing import Any

import pandas as pd

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.display.exports import question
from xdomain_dask.store.checksums import checksum, to_json
from xdomain_dask.store.root import Contents


def fingerprint(contents: Contents) -> str:
    return checksum(to_json(contents.snapshot.artifacts))


def with_provenance(table: pd.DataFrame, of: Domain, call: str, **arguments: Any) -> pd.DataFrame:
    """``table``, with ``attrs["asked"]``. ``of`` is any domain of its study."""
    known = of.cached("fingerprint", lambda: fingerprint(of.contents))
    table.attrs["asked"] = question(str(of.contents.objects), known, call, **arguments)
    return table
