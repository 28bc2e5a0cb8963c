"""The stretch of an article that best shows why it was found, with the matches marked."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.offsets import LocatedArticle, Span, around, one_line
from xdomain_dask.retrieval.search import Expansion

# A snippet is about two sentences, with at least a few words beyond its outer matches.
WINDOW_WORDS = 30
SNIPPET_CHARACTERS = 260
LEAST_REACH = 40
SHOWN_MATCHES = 8
# The best window is chosen among this many uses of each word, at a cost that is their square.
COMPARED_USES = 100

Matches = Sequence[tuple[Expansion, float]]


def snippet_of(
    domain: Domain, position: int, text: str, matches: Matches
) -> tuple[str, list[Span]]:
    """An article that matches only by its title shows its beginning."""
    matches = matches[:SHOWN_MATCHES]
    places: list[tuple[int, int, int]] = []
    for number, (expansion, _) in enumerate(matches):
        start, stop = expansion.uses.articles.searchsorted([position, position + 1])
        uses = expansion.uses[start : min(stop, start + COMPARED_USES)]
        places += zip(uses.firsts.tolist(), uses.lasts.tolist(), [number] * len(uses), strict=True)
    if not places:
        return _excerpt(text, [])
    firsts, lasts, numbers = np.array(sorted(places)).T
    # Each word counts once in a window, and its repeats only break ties.
    inside = (firsts >= firsts[:, None]) & (firsts < firsts[:, None] + WINDOW_WORDS)
    counts = inside.astype(float) @ np.eye(len(matches))[numbers]
    best = inside[(counts**0.1 @ [gain for _, gain in matches]).argmax()]
    located = LocatedArticle(domain, position, text)
    spans = located.spans(firsts[best].tolist(), lasts[best].tolist())
    return _excerpt(located.text, spans)


def _excerpt(text: str, spans: list[Span]) -> tuple[str, list[Span]]:
    """
    >>> _excerpt("We saw the boat\\n people, and  boats.", [(11, 23), (17, 23), (30, 35)])
    ('We saw the boat people, and boats.', [(11, 22), (28, 33)])
    """
    if not spans:
        opening = around(text, (0, 0), SNIPPET_CHARACTERS)[2]
        return opening.lstrip() + "…" * (len(text) > SNIPPET_CHARACTERS), []
    joined = [min(spans)]
    for start, stop in sorted(spans):
        if start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(stop, joined[-1][1])
        else:
            joined.append((start, stop))
    first, last = joined[0][0], joined[-1][1]
    reach = max((SNIPPET_CHARACTERS - (last - first)) // 2, LEAST_REACH)
    before, _, after = around(text, (first, last), reach)
    snippet, marks, copied = "…" * (first > reach) + before, [], first
    for start, stop in joined:
        snippet += one_line(text[copied:start])
        match, copied = one_line(text[start:stop]), stop
        marks.append((len(snippet), len(snippet) + len(match)))
        snippet += match
    return snippet + after + "…" * (last + reach < len(text)), marks
