"""Which terms name one thing: a person's names and titles, and a word's misprints."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

# A word is a title if it stands before both the full name and the surname of this many people.
TITLED_PEOPLE = 3
# The least cosines of their contexts with a surname's. A title is the better sign of one person.
ALIKE_WITH_TITLE, ALIKE_WITH_GIVEN_NAME = 0.25, 0.65
# A surname's usual given name has this share of all that it has.
DOMINANT = 0.7
# Where no title shows a person, the longer name must be the usual one.
USUAL_SHARE = 0.4

SHORTEST_MISPRINT = 5
RARER = 8
ALIKE_WORDS = 0.45
# A scanner makes the same mistakes again and again.
RECURRING = 4
# A doubled letter can make another word, so it needs more likeness than other slips.
SURELY_ALIKE = 0.7

# Words such as "and" and "of" may give an acronym no letter.
LONGEST_LEFT_OUT, ALIKE_ACRONYMS = 3, 0.65

SHORTEST_STEM, LONGEST_ENDING = 3, 3
ALIKE_FORMS = 0.55
# An ending is grammar if it has this share of the commonest one's pairs, unlike "Korea-n".
USUAL_ENDING = 0.25


def find_titles(
    full_names: Iterable[tuple[int, int]], words_before: Callable[[int], set[int]]
) -> set[int]:
    """Words such as "Senator", which precede "Gareth Evans" as they do "Evans".

    ``full_names`` pairs the term of each name of two words with that of its last word.
    """
    people: dict[int, set[int]] = defaultdict(set)
    for full, last in full_names:
        for word in words_before(full) & words_before(last):
            people[word].add(last)
    return {word for word, own in people.items() if len(own) >= TITLED_PEOPLE}


def same_name(
    names: Mapping[int, Sequence[int]],
    surname: int,
    *,
    titles: Collection[int],
    is_person: bool,
    counts: NDArray[np.integer],
    given_names: Collection[int],
    similarity: Callable[[int, int], float],
) -> tuple[list[tuple[int, int]], int | None]:
    """The pairs that are one thing among the names that end in ``surname``, and its full name.

    ``names`` gives each one's words before the last. "Mr Peacock" joins "Peacock". "Andrew
    Peacock" does so only if no other given name is common: "Julie Bishop" is not "Bronwyn Bishop".
    """
    given: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for name, words in names.items():
        last_title = max((i for i, word in enumerate(words) if word in titles), default=-1)
        given[tuple(words[last_title + 1 :])].append(name)
    titled = [name for name in given.pop((), []) if similarity(name, surname) >= ALIKE_WITH_TITLE]
    pairs = [(name, surname) for name in titled]
    # By the word next to the surname, so that a middle name makes no rival.
    leads: dict[int, list[int]] = defaultdict(list)
    for words, own in given.items():
        own.sort(key=lambda name: -counts[name])
        pairs += ((name, own[0]) for name in own[1:])
        leads[words[-1]].append(own[0])
    if not leads:
        return pairs, None
    best = {word: max(own, key=lambda name: counts[name]) for word, own in leads.items()}
    word = max(best, key=lambda each: counts[best[each]])
    full = best[word]
    is_usual = counts[full] >= USUAL_SHARE * counts[surname]
    is_given = word in given_names or counts[full] >= USUAL_SHARE * counts[word]
    if (
        counts[full] >= DOMINANT * counts[list(best.values())].sum()
        and (is_person or (is_usual and is_given))
        and (is_usual or similarity(full, surname) >= ALIKE_WITH_GIVEN_NAME)
    ):
        return [*pairs, (full, surname)], full
    return pairs, None


def find_misprints(
    terms: Sequence[str], counts: NDArray[np.integer], vectors: NDArray[np.floating]
) -> Iterator[tuple[int, int]]:
    """Pairs of a rare word and the frequent one that it misspells. ``terms`` fall in frequency.

    They are used alike, and differ inside by a hyphen or by a slip that the corpus often makes.
    Ends are left alone, since that is where grammar changes a word.
    """
    usual: dict[tuple[str, str], int] = {}
    found: dict[int, tuple[int, tuple[str, str]]] = {}
    for term, word in enumerate(terms):
        if len(word) < SHORTEST_MISPRINT or not word.replace("-", "").isalpha():
            continue
        for start in range(1, len(word) - 1):
            for stop in range(start, min(start + 3, len(word) - 1)):
                key = word[:start], word[stop:]
                other = (
                    usual.setdefault(key, term)
                    if counts[term] >= 2 * counts[-1]
                    else usual.get(key, term)
                )
                if other == term or term in found:
                    continue
                slip = word[start:stop], terms[other][start : len(terms[other]) - len(key[1])]
                if _is_least(*slip) and vectors[term] @ vectors[other] >= ALIKE_WORDS:
                    found[term] = other, slip
    rare = {t: each for t, each in found.items() if RARER * counts[t] <= counts[each[0]]}
    slips = Counter(slip for _, slip in rare.values())
    for term, (other, slip) in found.items():
        is_doubling = _single(terms[term]) == _single(terms[other])
        if (
            "".join(slip) == "-"
            or (is_doubling and vectors[term] @ vectors[other] >= SURELY_ALIKE)
            or (term in rare and slips[slip] >= RECURRING)
        ):
            yield term, other


def find_inflections(
    ids: Mapping[str, int], similarity: Callable[[int, int], float]
) -> list[tuple[int, int]]:
    """Pairs that are used alike, and differ by one of the text's commonest endings.

    >>> find_inflections({"cat": 0, "cats": 1, "new": 2, "news": 3}, lambda a, b: a < 2)
    [(1, 0)]
    """
    by_ending = defaultdict(list)
    for word, longer in ids.items():
        for cut in range(max(SHORTEST_STEM, len(word) - LONGEST_ENDING), len(word)):
            stem = ids.get(word[:cut])
            if (
                stem is not None
                and word[cut:].isalpha()
                and similarity(longer, stem) >= ALIKE_FORMS
            ):
                by_ending[word[cut:]].append((longer, stem))
    most = max(map(len, by_ending.values()), default=0)
    return [
        pair for pairs in by_ending.values() if len(pairs) >= USUAL_ENDING * most for pair in pairs
    ]


def find_acronyms(
    written: Sequence[str], counts: NDArray[np.integer], similarity: Callable[[int, int], float]
) -> Iterator[tuple[int, int]]:
    """Each acronym with the commonest phrase that has those initials and is used alike.

    >>> written = ["GST", "goods and services tax", "AFP", "Anti Fraud Police", "a fine park"]
    >>> list(find_acronyms(written, np.array([9, 5, 9, 5, 1]), lambda a, b: 1.0))
    [(0, 1), (2, 3)]
    """
    by_initials = defaultdict(list)
    for phrase, spelling in enumerate(written):
        if len(words := spelling.replace("-", " ").split()) > 1:
            long = [w for w in words if len(w) > LONGEST_LEFT_OUT or w[0].isupper()] or words
            ends = [words[0], *(w for w in words[1:-1] if w in long), words[-1]]
            for initials in {"".join(w[0] for w in chosen).upper() for chosen in (words, ends)}:
                by_initials[initials].append(phrase)
    for acronym, spelling in enumerate(written):
        phrases = by_initials.get(spelling.replace(".", ""), ())
        if alike := [phrase for phrase in phrases if similarity(acronym, phrase) >= ALIKE_ACRONYMS]:
            yield acronym, max(alike, key=counts.__getitem__)


def _single(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", word)


def _is_least(wrong: str, right: str) -> bool:
    return wrong[:1] != right[:1] and wrong[-1:] != right[-1:]


def join_groups(pairs: Iterable[tuple[int, int]], counts: NDArray[np.integer]) -> NDArray[np.int32]:
    """For each term, the most frequent one of those that the pairs link it to.

    >>> join_groups([(0, 2), (2, 3)], np.array([5, 9, 7, 7])).tolist()
    [2, 1, 2, 2]
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array(list(pairs), int).reshape(-1, 2).T
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(counts), len(counts)))
    _, labels = connected_components(links, directed=False)
    order = np.lexsort((-counts, labels))
    return order[np.flatnonzero(np.diff(labels[order], prepend=-1))][labels].astype(np.int32)
