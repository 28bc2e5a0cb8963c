"""The templates, and what they may call. They escape every value."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from xdomain_dask.errors import counted
from xdomain_dask.explorer import formatting, queries
from xdomain_dask.explorer.calls import literal
from xdomain_dask.explorer.notes import excerpt_key
from xdomain_dask.explorer.state import FILTER_LABELS, ViewState


def render(template: str, values: Mapping[str, Any]) -> Markup:
    return Markup(_environment().get_template(f"{template}.html").render(values))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.globals |= {
        "formatting": formatting,
        "queries": queries,
        "excerpt_key": excerpt_key,
        "ViewState": ViewState,
        "FILTER_LABELS": FILTER_LABELS,
    }
    environment.filters |= {
        "rows": formatting.rows,
        "long_date": formatting.long_date,
        "real_value": formatting.real_value,
        "thousands": lambda number: f"{int(number):,}",
        "percent": "{:.0%}".format,
        "counted": counted,
        "literal": literal,
        "as_tuple": tuple,
        "in_page_words": formatting.in_page_words,
    }
    return environment
