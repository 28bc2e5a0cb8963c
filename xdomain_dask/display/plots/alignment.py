"""Two documents, with their matched terms linked."""

from __future__ import annotations

import numpy as np
import pandas as pd

from xdomain_dask.display.plots.picture import BLUE, FAINT, INK, ORANGE, Picture, Sheet, shorten
from xdomain_dask.errors import InputError

HEADING_HEIGHT, TERM_HEIGHT, LINK_LENGTH = 0.65, 0.25, 2.0
THICKEST = 7.0
SAME_WORD = "#a9afb7"


def draw_alignment(
    pairs: pd.DataFrame, left: tuple[str, str], right: tuple[str, str], k: int
) -> Picture:
    """The ``k`` heaviest of ``pairs``, which has ``base_term``, ``target_term`` and ``weight``."""
    pairs = pairs[pairs["weight"] > 0]
    if pairs.empty:
        raise InputError(
            "These two documents have no matched terms to draw. Try method='transport', "
            "which links every term to its nearest."
        )
    shown = pairs.nlargest(k, "weight")
    # The left runs from the heaviest down. The right follows its partners, so few links cross.
    starts, base_terms = pd.factorize(shown["base_term"])
    target_terms = (
        pd.Series(starts).groupby(shown["target_term"].to_numpy()).mean().sort_values().index
    )
    ends = target_terms.get_indexer(shown["target_term"])

    sheet = Sheet()
    x = _column_width(sheet, left, base_terms)
    rows = max(len(base_terms), len(target_terms))
    left_ys = _draw_column(sheet, x, rows, left, base_terms, BLUE, "right")
    right_ys = _draw_column(sheet, x + LINK_LENGTH, rows, right, target_terms, ORANGE, "left")
    along = np.linspace(0, 1, 30)
    eased = along**2 * (3 - 2 * along)
    for start, end, pair in zip(left_ys[starts], right_ys[ends], shown.itertuples(), strict=True):
        same = pair.base_term.casefold() == pair.target_term.casefold()
        sheet.line(
            x + 0.08 + (LINK_LENGTH - 0.16) * along,
            start + (end - start) * eased,
            SAME_WORD if same else BLUE,
            linewidth=max(0.6, THICKEST * pair.weight / shown["weight"].max()),
            alpha=0.85,
        )

    share = shown["weight"].sum() / pairs["weight"].sum()
    title = f"{len(shown)} of {len(pairs):,} matched pairs, with {share:.0%} of the weight"
    if len(shown) == len(pairs):
        title = "All the matched terms"
    caption = "A thicker link adds more. Grey joins the same word, and blue two different ones."
    width = x + LINK_LENGTH + _column_width(sheet, right, target_terms)
    return sheet.finish(width, HEADING_HEIGHT + TERM_HEIGHT * (rows - 1) + 0.05, title, caption)


def _column_width(sheet: Sheet, heading: tuple[str, str], terms: pd.Index) -> float:
    place, title = map(shorten, heading)
    return max(
        sheet.width_of([place, *map(shorten, terms)]), sheet.width_of([title], weight="bold")
    )


def _draw_column(
    sheet: Sheet,
    x: float,
    rows: int,
    heading: tuple[str, str],
    terms: pd.Index,
    colour: str,
    side: str,
) -> np.ndarray:
    """Returns each term's height on the sheet."""
    sheet.write(x, 0.05, shorten(heading[0]), color=FAINT, ha=side)
    sheet.write(x, 0.28, shorten(heading[1]), color=colour, weight="bold", ha=side)
    ys = HEADING_HEIGHT + TERM_HEIGHT * np.linspace(0, rows - 1, len(terms))
    for y, term in zip(ys, terms, strict=True):
        sheet.write(x, y, shorten(term), color=INK, ha=side)
    return ys
