"""Giving each thing one row in a list of terms."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

import pandas as pd

# Two listed words are forms of one if, after a stem of so many letters, each has a short ending.
SHORTEST_SHARED_STEM, LONGEST_LISTED_ENDING = 4, 3
# Shorter initials match a listed term by chance.
SHORTEST_ACRONYM = 3


def without_repeats(terms: pd.DataFrame) -> pd.DataFrame:
    """The :func:`distinct` rows of a table by spelling, and one for each ``group`` of aliases."""
    return terms.loc[distinct(terms.drop_duplicates("group").index)]


def distinct(spellings: Iterable[str]) -> list[str]:
    """Leaves out each term that is another form of an earlier one, holds one, or is part of one.

    >>> distinct(["soviet union", "soviet", "former soviet union", "kampuchea", "kampuchean"])
    ['soviet union', 'kampuchea']
    >>> distinct(["millennium development goals", "mdgs", "elektrischen", "elektrischem"])
    ['millennium development goals', 'elektrischen']
    """
    kept, runs_of_kept, stems_of_kept = dict[str, None](), set[str](), set[str]()
    for spelling in spellings:
        runs, stems = runs_of_words(spelling), _stems(spelling)
        is_nested = spelling in runs_of_kept or not kept.keys().isdisjoint(runs)
        is_shorter_form = not stems_of_kept.isdisjoint({spelling} | {spelling[:-1]} & stems)
        if not (is_nested or is_shorter_form or not kept.keys().isdisjoint(stems)):
            kept[spelling] = None
            runs_of_kept |= runs
            stems_of_kept |= stems
    return list(kept)


def runs_of_words(spelling: str) -> set[str]:
    """All runs of its words, and so itself too."""
    words = spelling.split(" ")
    return {" ".join(words[start:stop]) for start, stop in combinations(range(len(words) + 1), 2)}


def _stems(spelling: str) -> set[str]:
    """The spelling without each ending that it may have, and the initials of a long name."""
    words = spelling.split(" ")
    initials = "".join(word[0] for word in words if len(word) > LONGEST_LISTED_ENDING)
    acronyms = {initials, f"{initials}s"} if len(initials) >= SHORTEST_ACRONYM else set()
    endings = range(1, min(LONGEST_LISTED_ENDING, len(spelling) - SHORTEST_SHARED_STEM) + 1)
    return acronyms | {spelling[:-length] for length in endings if spelling[-length:].isalpha()}
