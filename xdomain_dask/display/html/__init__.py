"""HTML for notebooks and reports, from the templates in this folder. They escape every value."""

from __future__ import annotations

from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from xdomain_dask.redaction import public_name


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.html").render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "rows": _rows,
        "thousands": "{:,}".format,
        "fixed": _fixed,
        "public_name": public_name,
    }
    return environment


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """A table's rows, with None for a missing value."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _fixed(number: float, decimals: int = 2) -> str:
    return f"{number:z.{decimals}f}"
