"""``preview``: what a build would read, and periods to divide it by. It needs no cluster."""

from __future__ import annotations

import os
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xdomain_dask.config import Settings, load_settings
from xdomain_dask.corpus.candidate_pool import TRUSTED_TOKENS
from xdomain_dask.inputs import Article, Batch, Rejection
from xdomain_dask.stages.text.corpus.sources import Source, open_source
from xdomain_dask.text.domains import Partition, Period
from xdomain_dask.text.filters import field_values

# Small pieces let a sample reach into all parts of a large input.
PREVIEW_BLOCK_BYTES = 4_000_000
EXAMPLE_ARTICLES = 5
EXAMPLE_VALUES = 5
# Bridges grow with the square of the periods, and a period should be well above the least size.
MOST_SUGGESTED_PERIODS = 5
WORDS_A_SUGGESTED_PERIOD = 4 * TRUSTED_TOKENS

Path = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Preview:
    """What was read. Words are counted roughly, by the spaces between them.

    Attributes
    ----------
    kept, words
        How many articles can be used, and their words.
    years
        The ``articles`` and ``words`` of each ``year``. It is empty if no article has a date.
    periods
        Suggested periods, with about as many words each.
    fields
        Each ``field``, its numbers of ``articles`` and ``values``, and the ``commonest``.
    articles
        The ``id``, ``date``, ``title`` and ``text`` of a few articles.
    rejected, skipped_files
        What a build by periods would set aside, and why.
    share_read
        Below 1 if time ran out, so that all of the above describes a sample.
    """

    kept: int
    words: int
    years: pd.DataFrame
    periods: list[str]
    fields: pd.DataFrame
    articles: pd.DataFrame
    rejected: pd.DataFrame
    skipped_files: dict[str, str]
    share_read: float

    def __repr__(self) -> str:
        sample = f" in {self.share_read:.0%} of the input" if self.share_read < 1 else ""
        return (
            f"<Preview{sample}: {self.kept:,} articles, {len(self.rejected):,} set aside; "
            f"periods {', '.join(self.periods) or 'none'}>"
        )


def preview(
    inputs: Any,
    *,
    metadata: Path | pd.DataFrame | None = None,
    text_field: str | None = None,
    date_field: str | None = None,
    config: Path | Mapping[str, Any] | None = None,
    seconds: float = 20,
    storage_options: Mapping[str, Any] | None = None,
) -> Preview:
    """Read the input as :func:`build` would, for about ``seconds`` at most, and write nothing."""
    reading = {"text_field": text_field, "date_field": date_field}
    arguments = {
        "input": {name: value for name, value in reading.items() if value},
        "corpus": {"block_bytes": PREVIEW_BLOCK_BYTES},
    }
    settings = load_settings(None, config, Settings()).updated(arguments, "the arguments")
    # An archive with no dates at all can still be counted, and divided by a field.
    for partition in (Partition(step=1), Partition()):
        source = open_source(
            inputs,
            settings,
            partition,
            storage_options=storage_options,
            store="",
            metadata=metadata,
        )
        if (result := _read(source, seconds)).kept:
            break
    return result


def suggest_periods(words_by_year: Mapping[int, int], scale: float = 1) -> list[str]:
    """Consecutive periods with about as many words each. ``scale`` is the input over the sample.

    >>> suggest_periods({1980: 50, 1981: 50, 1990: 40, 1995: 60})
    ['1980-1981', '1982-1995']
    """
    if not (years := sorted(words_by_year)):
        return []
    so_far = np.cumsum([words_by_year[year] for year in years])
    count = np.clip(scale * so_far[-1] // WORDS_A_SUGGESTED_PERIOD, 2, MOST_SUGGESTED_PERIODS)
    shares = np.arange(1, count) / count * so_far[-1] if len(years) > 1 else []
    lasts = sorted({years[np.abs(so_far[:-1] - share).argmin()] for share in shares} | {years[-1]})
    firsts = [years[0], *(last + 1 for last in lasts[:-1])]
    return [str(Period(first, last)) for first, last in zip(firsts, lasts, strict=True)]


class _Tally:
    """The running counts of the batches that have been read."""

    def __init__(self) -> None:
        self.articles, self.words = Counter[int | None](), Counter[int | None]()
        self.values: dict[str, Counter[str]] = defaultdict(Counter)
        self.articles_with = Counter[str]()
        self.examples: list[Article] = []
        self.rejected: list[Rejection] = []
        self.skipped: dict[str, str] = {}

    def add(self, batch: Batch, *, knows_lines: bool) -> None:
        for article in batch.articles:
            year = int(article.date[:4]) if article.date else None
            self.articles[year] += 1
            self.words[year] += len(article.text.split())
            pairs = list(field_values(article.fields))
            self.articles_with.update({name for name, _ in pairs})
            for name, value in pairs:
                self.values[name][value] += 1
        self.examples += batch.articles[: EXAMPLE_ARTICLES - len(self.examples)]
        self.rejected += (r if knows_lines else replace(r, line=0) for r in batch.rejected)
        self.skipped |= dict(batch.skipped)

    def years(self) -> pd.DataFrame:
        rows = [(y, self.articles[y], self.words[y]) for y in sorted(filter(None, self.articles))]
        return pd.DataFrame(rows, columns=["year", "articles", "words"])

    def fields(self) -> pd.DataFrame:
        rows = [
            (
                name,
                self.articles_with[name],
                len(counts),
                [*dict(counts.most_common(EXAMPLE_VALUES))],
            )
            for name, counts in sorted(self.values.items())
        ]
        return pd.DataFrame(rows, columns=["field", "articles", "values", "commonest"])


def _read(source: Source, seconds: float) -> Preview:
    deadline, tally = time.monotonic() + seconds, _Tally()
    sizes = [piece.size or 1 for piece in source.pieces]
    size_read = 0.0
    for count, number in enumerate(_spread_order(len(sizes))):
        if count and time.monotonic() > deadline:
            break
        piece, characters = source.pieces[number], 0
        for batch_count, batch in enumerate(piece.read_here()):
            if batch_count and time.monotonic() > deadline:
                size_read += min(characters, sizes[number] - 1)
                break
            # A piece from the middle of a file counts its lines from its own start.
            tally.add(batch, knows_lines=not piece.continues)
            characters += sum(len(article.text) for article in batch.articles)
        else:
            size_read += sizes[number]
    share, years = max(size_read, 1) / max(sum(sizes), 1), tally.years()
    examples = [(a.id or a.source, a.date, a.title, a.text) for a in tally.examples]
    rejected = [*map(astuple, tally.rejected)]
    return Preview(
        kept=tally.articles.total(),
        words=tally.words.total(),
        years=years,
        periods=suggest_periods(dict(zip(years["year"], years["words"], strict=True)), 1 / share),
        fields=tally.fields(),
        articles=pd.DataFrame(examples, columns=["id", "date", "title", "text"]),
        rejected=pd.DataFrame(rejected, columns=["source", "line", "reason", "detail"]),
        skipped_files={pair[0]: pair[1] for pair in source.skipped} | tally.skipped,
        share_read=share,
    )


def _spread_order(count: int) -> Sequence[int]:
    """The first and the last, and then the others so that any start of the order is spread out.

    >>> _spread_order(6)
    [0, 5, 4, 2, 1, 3]
    """
    return sorted(range(count), key=lambda n: (0 < n < count - 1, f"{n:032b}"[::-1]))
