"""Printing: results to stdout, everything else to stderr."""

from __future__ import annotations

import json
import re
import sys
import unicodedata
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from xdomain_dask.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

WIDEST_CELL = 70
# Articles may hold escape sequences, which a terminal would obey.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    print(_CONTROL.sub(" ", message), file=sys.stderr)


def write(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(_CONTROL.sub(" ", text).encode(encoding, "backslashreplace").decode(encoding))


def write_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as JSON objects, with null for a missing value."""
    return json.loads(table.to_json(orient="records", double_precision=8))


def show(table: pd.DataFrame, args: Namespace) -> None:
    """Print a result as the flags of :func:`options.add_output` ask."""
    if args.save:
        from xdomain_dask.study.exports import SPREADSHEETS, export_table

        if not args.save.lower().endswith(SPREADSHEETS):
            raise SettingsError(f"--save {args.save} must end in {', '.join(SPREADSHEETS)}.")
        export_table(args.save, table)
    if args.json:
        write_json(records(table))
    else:
        write(format_table(table))


def format_table(table: pd.DataFrame, *, widest: int = WIDEST_CELL) -> str:
    """Numbers to the right and text to the left. A column with nothing in it is left out."""
    columns = []
    for name, values in table.items():
        cells = [
            "" if missing else _cell(value, widest)
            for value, missing in zip(values.tolist(), values.isna(), strict=True)
        ]
        if any(cells) or not cells:
            cells.insert(0, str(name))
            room = _room(cells)
            to_right = values.dtype.kind in "iuf"
            columns.append(
                [" " * n + c if to_right else c + " " * n for c, n in zip(cells, room, strict=True)]
            )
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cell(value: Any, widest: int) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    text = " ".join(str(value).split())
    return text if len(text) <= widest else text[: widest - 1] + "…"


def _room(cells: list[str]) -> list[int]:
    widths = [sum(map(_width, cell)) for cell in cells]
    widest = max(widths)
    return [widest - width for width in widths]


def _width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
