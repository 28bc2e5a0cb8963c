"""A part's table or picture as a file that says what was asked."""

from __future__ import annotations

import io
import tempfile
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import xdomain_dask as xd
from xdomain_dask.explorer.calls import Call
from xdomain_dask.explorer.capabilities import study_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("xlsx", "csv")
PICTURES = ("png", "svg", "pdf")
CAPTION_LETTERS_AN_INCH = 16


def table_file(table: pd.DataFrame, call: Call, study: xd.Study, ending: str) -> bytes:
    table = table.copy()
    source = {
        "study": study_name(study),
        "fingerprint": study.fingerprint,
        "version": xd.__version__,
    }
    rows = {"rows": len(table), "total": table.attrs.get("uses", len(table))}
    table.attrs["asked"] = table.attrs.get("asked", {}) | source | rows | {"python": call.code}
    with tempfile.TemporaryDirectory() as folder:
        xd.save(table, path := Path(folder, f"table.{ending}"))
        return path.read_bytes()


def picture_file(call: Call, study: xd.Study, ending: str) -> bytes:
    figure: Figure = call.run(study)
    source = f"{study_name(study)}, fingerprint {study.fingerprint}, xdomain {xd.__version__}"
    width = round(CAPTION_LETTERS_AN_INCH * figure.get_figwidth())
    caption = "\n".join(textwrap.fill(line, width) for line in (call.code, source))
    # The picture's own labels have the fonts for its script.
    family = figure.axes[0].texts[0].get_fontfamily()
    left = 0.25 / figure.get_figwidth()
    figure.text(left, 0, caption, va="top", size=7, color="0.4", family=family, parse_math=False)
    figure.savefig(file := io.BytesIO(), format=ending, dpi="figure", bbox_inches="tight")
    return file.getvalue()
