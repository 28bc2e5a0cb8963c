"""Finding which of a domain's candidates are one thing, and what to call each thing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from xdomain_dask.corpus.candidate_table import CandidateTable
from xdomain_dask.corpus.phrase_candidates import WORD_FRAGMENT_SHARE
from xdomain_dask.corpus.scraps import find_scraps
from xdomain_dask.methods import aliases
from xdomain_dask.methods.contexts import NAME_CAPITALS
from xdomain_dask.text.codes import Case

# A surname has a capital even more often than other names, since it is no ordinary word.
SURNAME_CAPITALS = 0.9
# A name is a person's if a title stands before this share of its uses.
TITLED_SHARE = 0.05
# "Zhao" is "Zhao Ziyang" if that name has so many of its uses, and no other has.
LEADING_SHARE = 0.15
# "The President" and "the Air Force" follow the commonest word so often, and "John" does not.
THING_SHARE = 0.15

Pair = tuple[int, int]


def group_candidates(table: CandidateTable) -> dict[str, Any]:
    """Columns for the store, with a row for each candidate.

    ``canonical_id`` is the commonest alias of the same thing, and ``name_id`` the one to call it
    by. ``group_id`` says which share one row among the answers.
    """
    people = _People(table)
    canonical = aliases.join_groups([*table.wholes.items(), *people.pairs], table.counts)
    names = {first: table.wholes.get(first, first) for first in np.unique(canonical).tolist()}
    for surname in sorted(people.full_names, key=table.counts.__getitem__):
        full = people.full_names[surname]
        names[int(canonical[surname])] = table.wholes.get(full, full)
    name_ids = np.array(
        [people.without_title(names[first]) for first in canonical.tolist()], np.int32
    )
    return {
        "canonical_id": canonical,
        "group_id": canonical,
        "name_id": name_ids,
        "is_person": np.isin(canonical, canonical[people.persons()]),
        "scrap": find_scraps(table, people.is_person)[name_ids],
    }


class _People:
    """People's names and titles, learned from the text alone.

    ``pairs`` are the candidates that name one person, and ``full_names`` has the fullest name of
    each surname that is mostly one person's.
    """

    def __init__(self, table: CandidateTable) -> None:
        self._table = table
        self.pairs: list[Pair] = []
        self.full_names: dict[int, int] = {}
        compared = [*self._ending_in, *chain.from_iterable(self._ending_in.values())]
        vectors = dict(zip(compared, table.vectors(compared), strict=True))

        def similarity(name: int, surname: int) -> float:
            return float(vectors[name] @ vectors[surname])

        for surname, names in self._ending_in.items():
            pairs, full = aliases.same_name(
                names,
                surname,
                titles=self._titles,
                is_person=surname in self.surnames,
                counts=table.counts,
                given_names=self._given_words,
                similarity=similarity,
            )
            self.pairs += pairs
            if full is not None:
                self.full_names[surname] = full
        self.pairs += self._given_names()
        self._fullest = set(self.full_names.values())
        self.pairs += self._descriptions()

    @cached_property
    def surnames(self) -> set[int]:
        return {
            last for last in self._ending_in if self._follows(last) and last not in self._titles
        }

    def is_person(self, name: int) -> bool:
        return name in self._fullest or self._follows(name)

    def persons(self) -> list[int]:
        """The names that take titles, and are not themselves titles or things."""
        names = np.flatnonzero(self._table.capitals > SURNAME_CAPITALS).tolist()
        return [
            name
            for name in names
            if self._table.ngrams[name][-1] not in self._titles
            and self.is_person(name)
            and (name in self.full_names or not self._is_thing(name))
        ]

    def without_title(self, name: int) -> int:
        """The candidate "Jiang Zemin" for "President Jiang Zemin", if it is also used alone."""
        table, ngram = self._table, self._table.ngrams[name]
        for start in range(len(ngram) - 2, 0, -1):
            rest = table.ids.get(" ".join(table.spellings[list(ngram[start:])]))
            if ngram[start - 1] in self._titles and rest is not None:
                return (
                    rest if table.counts[name] < WORD_FRAGMENT_SHARE * table.counts[rest] else name
                )
        return name

    @cached_property
    def _ending_in(self) -> dict[int, dict[int, list[int]]]:
        """For each possible surname, the longer names that end in it, and their other words."""
        table, ending_in = self._table, defaultdict[int, dict[int, list[int]]](dict)
        for name in np.flatnonzero(table.capitals > NAME_CAPITALS).tolist():
            *first, last = table.ngrams[name]
            if first and min(*first, last) >= 0 and table.written[name][0].isupper():
                surname = int(table.in_case[last, Case.TITLE])
                # "Hawke and Keating" ends in a surname, but is not that person's name.
                is_run = table.sample.is_content_word[first[-1]] or table.capitals[first[-1]] > 0.5
                if (
                    table.capitals[surname] > SURNAME_CAPITALS
                    and is_run
                    and not self._is_thing(name)
                ):
                    ending_in[surname][name] = first
        return ending_in

    @cached_property
    def _two_word_names(self) -> list[tuple[int, int, int]]:
        """Each with its first word and its surname."""
        return [
            (name, first[0], surname)
            for surname, names in self._ending_in.items()
            for name, first in names.items()
            if len(first) == 1
        ]

    @cached_property
    def _titles(self) -> set[int]:
        forms = [(name, surname) for name, _, surname in self._two_word_names]
        return aliases.find_titles(forms, lambda name: set(self._capitalised_before(name).tolist()))

    @cached_property
    def _given_words(self) -> set[int]:
        """The words that start several people's names."""
        firsts = Counter(first for _, first, last in self._two_word_names if last in self.surnames)
        return {word for word, people in firsts.items() if people > 1} - self._titles

    def _given_names(self) -> Iterator[Pair]:
        """A given name that is mostly one person's, or a name that comes first and takes titles."""
        table, starting = self._table, Counter[int]()
        for full, first, _ in self._two_word_names:
            starting[first] += table.counts[full]
        for full, first, surname in self._two_word_names:
            given = int(table.in_case[first, Case.TITLE])
            if first in self._titles or table.capitals[given] <= NAME_CAPITALS:
                continue
            share = table.counts[full] / max(table.counts[given], 1)
            comes_first = (
                share > LEADING_SHARE
                and table.counts[full] >= aliases.DOMINANT * starting[first]
                and given not in self.full_names
                and self._follows(given)
            )
            if comes_first or (share > 0.5 and surname in self.surnames):
                self.full_names.setdefault(given, full)
                yield given, full

    def _descriptions(self) -> Iterator[Pair]:
        """Whatever stands just before a full name, as in "Treasurer Wayne Swan", describes it."""
        table = self._table
        for candidate, spelling in enumerate(table.spellings.tolist()):
            words = spelling.split(" ")
            full = table.ids.get(" ".join(words[-2:]), -1) if len(words) > 2 else -1
            if full in self._fullest and table.sample.is_content_word[table.ngrams[candidate][-3]]:
                yield candidate, full

    def _capitalised_before(self, candidate: int) -> Any:
        """Not a word such as "But", which has a capital only as it starts a sentence."""
        table = self._table
        words, cases = table.sample.before(table.places(candidate))
        words = words[(words >= 0) & (cases == Case.TITLE)]
        return words[table.capitals[table.in_case[words, Case.TITLE]] > 0.5]

    def _follows(self, candidate: int) -> bool:
        """Whether a title often stands before it, as before a person's name."""
        titled = sum(word in self._titles for word in self._capitalised_before(candidate).tolist())
        return titled >= max(2, TITLED_SHARE * len(self._table.places(candidate)))

    def _is_thing(self, name: int) -> bool:
        places = self._table.places(name)
        before, _ = self._table.sample.before(places)
        return bool(
            np.count_nonzero(before == self._table.sample.commonest) > THING_SHARE * len(places)
        )
