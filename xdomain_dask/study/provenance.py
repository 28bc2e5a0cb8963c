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


def with_provenance(
    table: pd.DataFrame, domain: Domain, call: str, /, **arguments: Any
) -> pd.DataFrame:
    """``table``, with ``attrs["asked"]``. ``domain`` is any domain of its study."""
    study_fingerprint = domain.cached("fingerprint", lambda: fingerprint(domain.contents))
    table.attrs["asked"] = question(
        str(domain.contents.objects), study_fingerprint, call, **arguments
    )
    return table
