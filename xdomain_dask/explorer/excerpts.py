"""An article, or the sentence around one use in it, as something to keep and to cite."""

from __future__ import annotations

import re
from typing import Any

from xdomain_dask.explorer import queries
from xdomain_dask.explorer.calls import STUDY, Call
from xdomain_dask.explorer.context import Context
from xdomain_dask.explorer.notes import Excerpt

QUOTED_CHARACTERS = 240  # On each side of a use, if its sentence goes on for longer.
# The full stop of "Mr.", "Hon." or an initial ends no sentence.
_SENTENCE_END = re.compile(
    r"(?:[?!]|(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs|\bHon)\.)['\"’”)]*(?=\s+[^\sa-z]|\s*$)"
    r"|[。？！]|(?=\n\s*\n)"
)
# A quotation must not run on into the words of the next speaker.
_SPEAKER_LABEL = re.compile(r"\b[A-Z][A-Z'’-]+(?: [A-Z][A-Z'’-]+)*:")


def excerpt_of(
    article: dict[str, Any], span: tuple[int, int] | None, call: Call, context: Context
) -> Excerpt:
    """``span`` is the use in the article's text, if any. ``call`` is what found it."""
    excerpt = Excerpt(
        article["id"],
        article["domain"],
        title=article["title"] or "",
        date=article["date"] or "",
        fields=article.get("fields") or {},
        fingerprint=context.capabilities.study.fingerprint,
        python=call.code,
    )
    if span:
        excerpt.start = span[0]
        excerpt.before, excerpt.match, excerpt.after = sentence_around(article["text"], *span)
        if context.capabilities.has_turns:
            excerpt.turn_speaker = _turn_speaker(excerpt, context)
            excerpt.before = excerpt.before.removeprefix(f"{excerpt.turn_speaker}:").lstrip()
    return excerpt


def sentence_around(text: str, start: int, stop: int) -> tuple[str, str, str]:
    """The use, with what its sentence has before and after it. An ellipsis shows a cut.

    >>> sentence_around("It rained. Then Mr. Orlow sank the boat. We swam.", 35, 39)
    ('Then Mr. Orlow sank the ', 'boat', '.')
    >>> sentence_around("PM: A boat came and JOURNALIST: When?", 6, 10)
    ('A ', 'boat', ' came and')
    """
    first, last = max(0, start - QUOTED_CHARACTERS), min(len(text), stop + QUOTED_CHARACTERS)
    ends = [match.end() for match in _SENTENCE_END.finditer(text, first, last + 2)]
    labels = [match.span() for match in _SPEAKER_LABEL.finditer(text, first, last)]
    openings = [place for place in [*ends, *(end for _, end in labels)] if place <= start]
    closings = [place for place in [*ends, *(begin for begin, _ in labels)] if place >= stop]
    before, after = (
        text[max(openings, default=first) : start],
        text[stop : min(closings, default=last)],
    )
    if first and not openings:
        before = "…" + before.split(" ", 1)[-1]
    if last < len(text) and not closings:
        after = after.rsplit(" ", 1)[0] + "…"
    return before.lstrip(), text[start:stop], after.rstrip()


def _turn_speaker(excerpt: Excerpt, context: Context) -> str:
    """Who says the use's words, in an article that marks its speakers' turns."""
    options = {"k": None, "fields": ["turn_speaker"], "offsets": True, "where": {"id": excerpt.id}}
    query = queries.plain(excerpt.match)
    lines = context.value(STUDY.call("concordance", query, excerpt.domain, **options))
    return "".join(lines["turn_speaker"][lines["start"] == excerpt.start].dropna()[:1])
