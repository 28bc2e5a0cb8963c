"""Tables and pictures as files that say what was asked, and of which study."""

from __future__ import annotations

import io
import re
import tempfile
import textwrap
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import xdomain_dask as xd
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.explorer.calls import Call
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.page import Part

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_ENDINGS = ("xlsx", "csv")
PICTURE_ENDINGS = ("png", "svg", "pdf")
CAPTION_LETTERS_AN_INCH = 16


def part_file(part: Part, ending: str, context: Context) -> bytes:
    """A saved table has all the rows of its list, whichever page is shown."""
    if ending in PICTURE_ENDINGS and part.picture:
        return _picture_file(part.picture, ending, context)
    if ending not in TABLE_ENDINGS or not part.is_table:
        raise SettingsError(f"{part.title} cannot be saved as {quoted(ending)}.")
    call = part.saved or part.call
    rows = context.value(call)
    if part.paging and "total" in rows.attrs:
        call = part.paging.all_rows(max(rows.attrs["total"], 1))
        rows = context.results.run(call).value
    # A concordance comes as a stream of tables, of which the first says what was asked.
    tables = iter([rows] if isinstance(rows, pd.DataFrame) else rows)
    first = next(tables).copy()
    first.attrs["asked"] = (
        first.attrs.get("asked", {}) | provenance(context) | {"python": call.code}
    )
    return table_file(chain([first], tables), ending)


def table_file(table: Any, ending: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        xd.save(table, path := Path(folder, f"table.{ending}"))
        return path.read_bytes()


def provenance(context: Context) -> dict[str, str]:
    name, study = context.capabilities.name, context.capabilities.study
    return {"study": name, "fingerprint": study.fingerprint, "version": xd.__version__}


def file_stem(*titles: str) -> str:
    """
    >>> file_stem("Obama of 2008-2013", "Counterparts in 1990")
    'obama-of-2008-2013-counterparts-in-1990'
    """
    words = (word for title in titles for word in re.findall(r"\w+", title.lower()))
    return "-".join(words).encode()[:150].decode(errors="ignore")


def _picture_file(call: Call, ending: str, context: Context) -> bytes:
    figure: Figure = context.results.run(call).value
    source = "{study}, fingerprint {fingerprint}, xdomain {version}".format(**provenance(context))
    width = round(CAPTION_LETTERS_AN_INCH * figure.get_figwidth())
    caption = "\n".join(textwrap.fill(line, width) for line in (call.code, source))
    # The picture's own labels have the fonts for its script.
    family = figure.axes[0].texts[0].get_fontfamily()
    left = 0.25 / figure.get_figwidth()
    figure.text(left, 0, caption, va="top", size=7, color="0.4", family=family, parse_math=False)
    figure.savefig(file := io.BytesIO(), format=ending, dpi="figure", bbox_inches="tight")
    return file.getvalue()
