"""Queries that the page puts together, in the library's query language."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

LIST_NAME = re.compile(r"\w[\w-]*")
_QUOTED_OR_LIST = re.compile(rf'"[^"]*"|(?<!\w)@({LIST_NAME.pattern})')
_OPERATOR = re.compile(r"[?*\[\](){}/|@]|\b(?:AND|OR|NOT|NEAR)\b")
MOST_MARKED = 12  # Words of a snippet that are marked again in its article.


def plain(term: str) -> str:
    """A query for exactly this text.

    >>> plain("boat people"), plain("and/or")
    ('boat people', '"and/or"')
    """
    term = " ".join(term.replace('"', " ").split())
    # "Bank of England" could be read as a whole question, about a domain called England.
    needs_quotes = _OPERATOR.search(term) or re.search(" (in|of|during) ", term, re.IGNORECASE)
    return f'"{term}"' if needs_quotes else term


def grouped(query: str) -> str:
    return f"({query})" if _OPERATOR.search(query) else query


def with_word_lists(query: str, word_lists: Mapping[str, Sequence[str]]) -> str:
    """The query with each ``@name`` of a saved word list written out.

    >>> with_word_lists('@boats policy "@boats" @other', {"boats": ["boat people", "refugee*"]})
    '(boat people|refugee*) policy "@boats" @other'
    """

    def written_out(match: re.Match[str]) -> str:
        if match[1] not in word_lists:
            return match[0]
        entries = (f"({e})" if re.search("AND|NOT|NEAR", e) else e for e in word_lists[match[1]])
        return "|".join(entries) if match[0] == query else f"({'|'.join(entries)})"

    return _QUOTED_OR_LIST.sub(written_out, query)


def near(query: str, other: str, window: int) -> str:
    return f"{grouped(query)} NEAR/{window} {grouped(other)}"


def beside(query: str, word: str, side: str, window: int) -> str:
    """The query's uses with a word just ``"before"`` or ``"after"`` them, or else near them.

    >>> beside("Bush|Reagan", "said", "after", 5), beside("tax", "carbon", "", 5)
    ('(Bush|Reagan) said', 'tax NEAR/5 carbon')
    """
    if side == "before":
        gaps = [" ", " * "][:window]  # As in "Treasurer Paul Keating", for the query Keating.
        return "|".join(f"{plain(word)}{gap}{grouped(query)}" for gap in gaps)
    if side == "after":
        return f"{grouped(query)} {plain(word)}"
    return near(query, plain(word), window)


def marked_words(text: str, spans: Iterable[Sequence[int]]) -> str:
    """A query for whatever is marked in a snippet.

    >>> marked_words("Telecom and telecom charges", [(0, 7), (12, 19), (20, 27)])
    'telecom|charges'
    """
    words = dict.fromkeys(plain(text[start:stop].lower()) for start, stop in spans)
    return "|".join(list(words)[:MOST_MARKED])
