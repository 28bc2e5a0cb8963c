"""Tells the turns of the person whom an article is filed under from other people's.

An article filed under "Howard, John" may label him ``MR HOWARD``, ``PRIME MINISTER`` or ``PM``.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.store.kinds.turns import NOBODY, Turns
from xdomain_dask.text.tokens import fold
from xdomain_dask.text.turns import is_questioner

_TITLES = frozenset({"dr", "hon", "mp", "mr", "ms", "senator", "sir", "the"})


def others_turns(domain: Domain, field: str = "speaker") -> NDArray[np.bool_]:
    """For each turn, whether its label is of someone whom the article's ``field`` does not name.

    A turn without a label is taken to be the named person's, as a whole speech is.
    """
    return domain.cached(("others' turns", field), lambda: _others_turns(domain, field))


def _others_turns(domain: Domain, field: str) -> NDArray[np.bool_]:
    turns, column = Turns(domain.positions.artifact), domain.fields.column(field.casefold())
    labelled = np.flatnonzero(turns.speakers != NOBODY)
    # A pair is one label in one article.
    pairs, pair_of_turn = np.unique(
        turns.articles[labelled] * len(turns.names) + turns.speakers[labelled], return_inverse=True
    )
    pair_words = np.bincount(pair_of_turn, np.diff(turns.starts)[labelled]).tolist()
    words_by_article: dict[int, Counter[int]] = defaultdict(Counter)
    for pair, words in zip(pairs.tolist(), pair_words, strict=True):
        article, speaker = divmod(pair, len(turns.names))
        words_by_article[article][speaker] = words

    articles_by_person = defaultdict(list)
    for article, value in zip(column.articles.tolist(), column.codes.tolist(), strict=True):
        if article in words_by_article:
            articles_by_person[column.values[value]].append(article)
    own_pairs: list[int] = []
    for person, articles in articles_by_person.items():
        transcripts = [words_by_article[article] for article in articles]
        for article, own in zip(
            articles, own_labels(person, transcripts, turns.names), strict=True
        ):
            own_pairs += (article * len(turns.names) + speaker for speaker in own)

    is_other = np.zeros(len(turns), bool)
    is_other[labelled] = ~np.isin(pairs, own_pairs)[pair_of_turn]
    return is_other


def own_labels(person: str, transcripts: list[Counter[int]], names: list[str]) -> list[set[int]]:
    """For each of a person's transcripts, the labels that stand for that person.

    A transcript counts the words of each label, which is an index into ``names``. The person's
    labels are those that give the name, and the label of the office: the one that says most in
    the transcripts where no label gives the name, with its initials.

    >>> names = ["PRIME MINISTER", "JOURNALIST", "PM", "MR HOWARD", "MRS HOWARD"]
    >>> transcripts = [Counter({0: 90, 1: 99}), Counter({1: 5, 2: 20, 4: 7}), Counter({3: 9})]
    >>> own_labels("Howard, John", transcripts, names)
    [{0}, {2}, {3}]
    """
    words = {label: _words(names[label]) for transcript in transcripts for label in transcript}
    named = {label for label in words if _gives_name(words[label], person)}
    answering = {label for label in words if not is_questioner(names[label])}
    totals: Counter[int] = Counter()
    for transcript in transcripts:
        if named.isdisjoint(transcript):
            totals.update({label: transcript[label] for label in answering & transcript.keys()})
    office = words[totals.most_common(1)[0][0]] if totals else []
    offices = {label for label in answering if office and _is_same_office(words[label], office)}
    known_words = {*_words(person), *office, _initials(office), *_TITLES}
    certain = offices | {label for label in named if known_words.issuperset(words[label])}

    # MRS HOWARD or BOB HAWKE is the person only where no certain label is. With no such label
    # either, the one who says most is, since initials and badly scanned labels are common.
    return [
        certain & transcript.keys()
        or named & transcript.keys()
        or answering & {transcript.most_common(1)[0][0]}
        for transcript in transcripts
    ]


def _words(name: str) -> list[str]:
    return re.findall(r"\w+", fold(name))


def _gives_name(label: list[str], person: str) -> bool:
    """The label ends in the surname, which stands before a comma or else last."""
    surname = _words(person.partition(",")[0])[-1:]
    return bool(surname) and label[-1:] == surname


def _is_same_office(one: list[str], other: list[str]) -> bool:
    shorter, longer = sorted([one, other], key=len)
    return longer in (shorter, ["the", *shorter]) or "".join(shorter) == _initials(longer)


def _initials(words: list[str]) -> str:
    return "".join(word[0] for word in words if word != "the")
