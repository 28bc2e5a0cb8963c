"""What a table answers, kept with it so that a saved one can be cited and asked again."""

from __future__ import annotations

from typing import Any

import pandas as pd

from xdomain_dask.display.exports import question
from xdomain_dask.scoring.domain import Domain
from xdomain_dask.store.checksums import checksum, to_json
from xdomain_dask.store.root import Contents


def fingerprint(contents: Contents) -> str:
    return checksum(to_json(contents.edition.artifacts))


def stamped(table: pd.DataFrame, of: Domain, call: str, **arguments: Any) -> pd.DataFrame:
    """``table``, with ``attrs["asked"]``. ``of`` is any domain of its study."""
    known = of.remembered("fingerprint", lambda: fingerprint(of.contents))
    table.attrs["asked"] = question(str(of.contents.objects), known, call, **arguments)
    return table
