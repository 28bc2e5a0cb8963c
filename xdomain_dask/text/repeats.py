"""Lines that many articles repeat, such as mastheads and licences."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from xdomain_dask.text.markup import ABBREVIATION_STOP, LINE_HYPHEN
from xdomain_dask.text.tokens import Tokenizer, Turns

# Two articles may share a line by quoting each other.
FEWEST_REPEATS = 3
# In text wrapped to a page, only the last line of a paragraph has fewer characters.
SHORT_LINE = 40
_AS_WRITTEN = str.maketrans({ABBREVIATION_STOP: ".", LINE_HYPHEN: "-"})
_EDGES = " \t\xa0¶.,-*"
# One word alone is a speaker's name or a paragraph's end. Some scripts are written without spaces.
_TWO_WORDS = re.compile(r"[^\W\d_]{2}\W++[^\W\d_]|[\u0e00-\u0eff\u3040-\u9fff]{4}")


class RepeatedLine(NamedTuple):
    """``key`` is what its copies share, and ``line`` is one of them as it was written."""

    key: str
    line: str
    articles: int


def _keys(text: str) -> list[str]:
    """Each line without its case and its numbers, which change from issue to issue."""
    lines = text.encode().translate(None, b"0123456789").decode().lower().split("\n")
    return [
        ""
        if len(line) < SHORT_LINE < len(above) and _ends_sentence(above, line)
        else line.strip(_EDGES)
        for above, line in pairwise(["", *lines])
    ]


def _ends_sentence(above: str, line: str) -> bool:
    """In wrapped text, many a paragraph ends with a line such as "United Nations."."""
    return line.rstrip().endswith(".") and above.rstrip()[-1:].isalpha()


def repeated_lines(texts: Sequence[str], share: float) -> list[RepeatedLine]:
    """The lines in ``share`` of the cleaned texts or more, commonest first. Reprints count once.

    >>> texts = [f"The Gazette, No. {n}\\n{news}" for n, news in enumerate(["Rain", "Sun", "Fog"])]
    >>> repeated_lines(texts, 0.5)
    [RepeatedLine(key='the gazette, no', line='The Gazette, No. 0', articles=3)]
    """
    distinct = list(dict.fromkeys(texts))
    counts: Counter[str] = Counter()
    for text in distinct:
        counts.update(set(_keys(text)))
    least = max(FEWEST_REPEATS, share * len(distinct))
    wanted = {key for key, count in counts.items() if count >= least and _TWO_WORDS.search(key)}
    repeated = []
    for text in distinct:
        for key, line in zip(_keys(text), text.split("\n"), strict=True) if wanted else ():
            if key in wanted:
                wanted.remove(key)
                repeated.append(
                    RepeatedLine(key, line.translate(_AS_WRITTEN).strip(" \t¶"), counts[key])
                )
    return sorted(repeated, key=lambda line: (-line.articles, line.key))


def token_ranges(
    text: str, turns: Turns, keys: Collection[str], tokenizer: Tokenizer
) -> Iterator[range]:
    """Where the lines with these keys lie among the text's tokens."""
    text = tokenizer.cleaned(text, turns)
    lines = text.split("\n")
    counted = position = 0
    for number, key in enumerate(_keys(text)):
        if key in keys:
            start = position + tokenizer.count("\n".join(lines[counted:number]))
            counted, position = number + 1, start + tokenizer.count(lines[number])
            yield range(start, position)
