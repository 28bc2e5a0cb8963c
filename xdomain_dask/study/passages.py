"""Dated passages that show a term in use, found through the index."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from xdomain_dask.errors import SettingsError
from xdomain_dask.study.domain import Domain
from xdomain_dask.text.tokens import BREAK, LINE_HYPHEN, Tokenizer, mark_line_hyphens, word_of

COLUMNS = ["domain", "id", "date", "title", "passage", "start", "stop"]
REACH = 140  # Characters on each side of the term.
SUPPORT_WORDS = 6
# Articles read for each passage shown, to choose the ones that bear out the shared contexts.
CHOICE = 2
REPRINT_SHARE = 0.7


def find_passages(
    domain: Domain, term: int, *, k: int, contexts: Sequence[str] = ()
) -> pd.DataFrame:
    """Up to ``k`` passages from different articles, best where ``contexts`` stand near the term.

    ``passage[start:stop]`` is the term itself.
    """
    _, positions, uses = domain.index.postings([term])
    lengths = domain.catalog.headings["tokens"].to_numpy()[positions]
    # Articles that are about the term, rather than those that are merely long.
    chosen = positions[
        np.argsort(-uses.astype(float) / np.sqrt(lengths), kind="stable")[: CHOICE * k]
    ]
    words = domain.vocabulary.terms[term].split(" ")
    found = []
    for article in domain.catalog.articles(chosen.tolist()):
        text = mark_line_hyphens(article["text"])
        if best := _best_use(_tokenizer(domain), text, words, set(contexts)):
            support, start, stop = best
            heading = [domain.name, article["id"], article["date"], article["title"]]
            found.append((support, [*heading, *_excerpt(text, start, stop)]))
    found.sort(key=lambda pair: -pair[0])
    rows = [found[i][1] for i in without_reprints([str(row[4]) for _, row in found])[:k]]
    return pd.DataFrame(rows, columns=COLUMNS).sort_values("date", ignore_index=True)


def without_reprints(passages: Sequence[str]) -> list[int]:
    """The places of the passages that do not mostly repeat an earlier one, in runs of three words.

    >>> without_reprints(["We met Mr Hawke in Perth today", "we met Mr. Hawke in Perth", "Hawke"])
    [0, 2]
    """
    kept: dict[int, set[tuple[str, ...]]] = {}
    for place, passage in enumerate(passages):
        words = re.findall(r"\w+", passage.casefold())
        runs = {tuple(words[i : i + 3]) for i in range(max(len(words) - 2, 1))}
        if all(len(runs & earlier) < REPRINT_SHARE * len(runs) for earlier in kept.values()):
            kept[place] = runs
    return list(kept)


def _tokenizer(domain: Domain) -> Tokenizer | None:
    try:
        return domain.tokenizer
    except SettingsError:  # A plain search of the text will do for showing it.
        return None


def _best_use(
    tokenizer: Tokenizer | None, text: str, words: list[str], contexts: Collection[str]
) -> tuple[int, int, int] | None:
    """The number of contexts near the best use, and its bounds."""
    located = [token for token in tokenizer.located(text) if token[0] != BREAK] if tokenizer else []
    spelt = [word_of(form, words.count) for form, _, _ in located]
    uses = [
        (
            len({*spelt[max(0, i - SUPPORT_WORDS) : i + len(words) + SUPPORT_WORDS]} & {*contexts}),
            located[i][1],
            located[i + len(words) - 1][2],
        )
        for i, word in enumerate(spelt)
        if word == words[0] and spelt[i : i + len(words)] == words
    ]
    support, start, stop = max(uses, key=lambda use: use[0], default=(0, 0, len(text)))
    # The bounds so far are those of whole chunks, with their punctuation.
    bare = re.compile(r"\s*".join(map(re.escape, words)), re.IGNORECASE).search(text, start, stop)
    if bare:
        return support, *bare.span()
    return (support, start, stop) if uses else None


def _excerpt(text: str, start: int, stop: int) -> tuple[str, int, int]:
    def tidy(piece: str) -> str:
        return re.sub(r"\s+", " ", piece.replace(LINE_HYPHEN, "-"))

    before, after = tidy(text[max(0, start - REACH) : start]), tidy(text[stop : stop + REACH])
    if start > REACH:
        before = "…" + before[before.find(" ") + 1 :]
    if stop + REACH < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    before, term = before.lstrip(), tidy(text[start:stop])
    return before + term + after.rstrip(), len(before), len(before) + len(term)
