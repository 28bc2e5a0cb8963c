"""Printing: results to stdout, everything else to stderr."""

from __future__ import annotations

import json
import re
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import xdomain_dask as xd
from xdomain_dask.cli.options import storage_options_for
from xdomain_dask.redaction import redact

if TYPE_CHECKING:
    import pandas as pd

WIDEST_CELL = 70
# Articles may hold escape sequences, which a terminal would obey.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    print(_CONTROL.sub(" ", redact(message)), file=sys.stderr)


def write(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(_CONTROL.sub(" ", text).encode(encoding, "backslashreplace").decode(encoding))


def write_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as JSON objects, with null for a missing value."""
    return json.loads(table.to_json(orient="records", double_precision=8))


def cited(table: pd.DataFrame, study: xd.Study, call: str, **arguments: Any) -> pd.DataFrame:
    """A table that a command put together, with what was asked."""
    from xdomain_dask.display.exports import question

    table.attrs["asked"] = question(study.url, study.fingerprint, call, **arguments)
    return table


def save(table: pd.DataFrame, args: Namespace) -> None:
    if args.save:
        xd.save(table, args.save, storage_options=storage_options_for(args.save, args))


def show(
    table: pd.DataFrame, args: Namespace, as_text: Callable[[pd.DataFrame], str] | None = None
) -> None:
    """Print a result as the flags of ``options.OUTPUT`` ask.

    ``as_text`` lays it out for the terminal, if not as a plain table.
    """
    save(table, args)
    if args.json:
        write_json(records(table))
    elif text := (as_text or format_table)(table):
        write(text)
    say_total(table)


def say_total(table: pd.DataFrame) -> None:
    """If the table is only a part of the result, say how many rows there are in all."""
    from xdomain_dask.display.exports import describe_part

    if part := describe_part(table):
        say(f"These are {part}. -k sets how many are shown.")


def format_table(table: pd.DataFrame, *, widest: int = WIDEST_CELL) -> str:
    """Numbers to the right and text to the left. A column with nothing in it is left out."""
    columns = []
    for name, values in table.items():
        most = 1000 if name == "note" else widest  # A note's remedy is at its end.
        cells = [
            "" if missing else _cell(value, most)
            for value, missing in zip(values.tolist(), values.isna(), strict=True)
        ]
        if any(cells) or not cells:
            columns.append(aligned([str(name), *cells], to_right=values.dtype.kind in "iuf"))
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def aligned(cells: list[str], *, to_right: bool = False) -> list[str]:
    """Padded to one width on a terminal."""
    from wcwidth import width

    widths = list(map(width, cells))
    widest = max(widths, default=0)
    pads = (" " * (widest - taken) for taken in widths)
    return [pad + cell if to_right else cell + pad for cell, pad in zip(cells, pads, strict=True)]


def _cell(value: Any, widest: int) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    text = " ".join((", ".join(value) if isinstance(value, list) else str(value)).split())
    return text if len(text) <= widest else text[: widest - 1] + "…"
