"""Finding which of a domain's entries are one thing, and each thing's whole name."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.candidate_table import CandidateTable
from xdomain_dask.corpus.case_variants import written_in
from xdomain_dask.methods import aliases, name_completion
from xdomain_dask.methods.contexts import NAME_CAPITALS
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.text.codes import Case
from xdomain_dask.text.tokens import POSSESSIVE

SAMPLED_USES = 60
PROPER = 0.9
TITLED = 0.05
OFFICE = 0.15
AMONG_CAPITALS = 0.85

Pair = tuple[int, int]


def group_candidates(table: CandidateTable) -> dict[str, Any]:
    """The columns ``canonical_id``, ``is_heading``, and the ``name`` of groups that need one."""
    entries, domain = _Entries(table), table.domain
    wholes = dict(entries.wholes())
    same_names, full_names, titles = entries.names()
    people, first_with = set(full_names.values()), dict[str, int]()
    pairs = [
        (entry, entries.ids.get(_plain(whole), first_with.setdefault(_plain(whole), entry)))
        for entry, whole in wholes.items()
    ]
    # Whatever stands before a full name, as in "Treasurer Wayne Swan", only describes its bearer.
    for entry, written in (dict(enumerate(entries.written)) | wholes).items():
        if written.count(" ") > 1:
            person = entries.ids.get(_plain(" ".join(written.split(" ")[-2:])))
            pairs += [(entry, person)] if person in people and person is not None else []
    vocabulary = domain.vocabulary
    misprints = aliases.find_misprints(vocabulary.terms.tolist(), vocabulary.counts, domain.space)
    heads = aliases.join_groups([*pairs, *same_names, *misprints], entries.counts)

    names = {head: whole for head, whole in wholes.items() if heads[head] == head}
    for surname in sorted(full_names, key=lambda entry: entries.counts[entry]):
        full = full_names[surname]
        names[int(heads[surname])] = wholes.get(full, entries.written[full])
    for head in np.flatnonzero(np.bincount(heads) > 1).tolist():
        bare = entries.untitled(names.get(head, entries.written[head]), titles)
        if bare is not None and heads[bare] == head:
            names[head] = entries.written[bare]
    shown = [names.get(candidate) for candidate in range(len(table))]
    return {"canonical_id": heads, "name": shown, "is_heading": entries.headings()}


class _Entries:
    def __init__(self, table: CandidateTable) -> None:
        self._domain = table.domain
        self.ids = table.domain.vocabulary.ids
        self.counts, self.written = table.counts, table.written.tolist()
        self._terms, self._capitals, self._in_case = table.terms, table.capitals, table.in_case
        self.replaced = np.flatnonzero(table.counts == 0)
        self._neighbours = self._sample()

    def wholes(self) -> Iterator[tuple[int, str]]:
        """Each fragment with the whole that it is nearly always part of."""
        vocabulary = self._domain.vocabulary
        for entry in np.setdiff1d(self._neighbours.bound_terms(), self.replaced).tolist():
            own, is_name = self.written[entry], self._capitals[entry] > NAME_CAPITALS
            before, after = name_completion.complete(
                *self._neighbours.of(entry),
                room=name_completion.LONGEST - 1 - own.count(" "),
                is_name=bool(is_name),
                count=int(self.counts[entry]),
                frequencies=vocabulary.frequencies,
            )
            words = [
                [written_in(self.written[w], case) for w, case in side] for side in (before, after)
            ]
            whole = " ".join([*words[0], own, *words[1]]).replace(f" {POSSESSIVE}", POSSESSIVE)
            # An ordinary word can stand alone, unless it is only the end of a stored phrase.
            can_be_fragment = is_name or " " in own or (not after and _plain(whole) in self.ids)
            if (before or after) and can_be_fragment and own[:1].isalpha():
                yield entry, whole

    def names(self) -> tuple[list[Pair], dict[int, int], set[int]]:
        """The pairs of names that are one thing, the full name of those with one, and titles."""
        is_proper = self._capitals > PROPER
        ending_in: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for name in np.flatnonzero(self._capitals[: self._terms] > NAME_CAPITALS).tolist():
            *first, last = (
                self.ids.get(w, -1) for w in self._domain.vocabulary.terms[name].split()
            )
            if first and min(*first, last) >= 0 and self.written[name][0].isupper():
                surname = int(self._in_case[last, Case.TITLE])
                if is_proper[surname]:
                    ending_in[surname][name] = first
        full_names = [(n, last) for last, own in ending_in.items() for n in own if len(own[n]) == 1]
        titles = aliases.find_titles(full_names, self._capitalised_before)
        people = {surname for surname in ending_in if self._takes(titles, surname)}
        bearers = Counter(ending_in[last][name][0] for name, last in full_names if last in people)
        titles |= {word for word, count in bearers.items() if count > 1 and self._is_office(word)}
        given_names = {word for word, count in bearers.items() if count > 1} - titles
        pairs, fullest = [], {}
        for surname, names in ending_in.items():
            own, full = aliases.same_name(
                names,
                surname,
                titles=titles,
                is_person=surname in people,
                counts=self.counts,
                given_names=given_names,
                likeness=self._likeness,
            )
            pairs += own
            if full is not None:
                fullest[surname] = full
        for full, surname in full_names:
            given = int(self._in_case[ending_in[surname][full][0], Case.TITLE])
            if given in titles or not is_proper[given]:
                continue
            # A given name that is mostly one person's, or a surname that comes first.
            share, rest = self.counts[full] / self.counts[[given, surname]]
            is_person = self._takes(titles, given) and rest > name_completion.NAME_SHARE
            if (share > 0.5 and fullest.get(surname) == full) or (is_person and share > TITLED):
                pairs.append((given, full))
                fullest.setdefault(surname, full)
            elif share > 0.5 and surname in people:
                pairs.append((given, full))
                fullest.setdefault(given, full)
        return pairs, fullest, titles

    def untitled(self, name: str, titles: set[int]) -> int | None:
        """The term "Jiang Zemin" for "President Jiang Zemin", if it is also used with no title."""
        words = name.casefold().split(" ")
        for start in range(len(words) - 2, 0, -1):
            title, rest = self.ids.get(words[start - 1]), self.ids.get(" ".join(words[start:]))
            if title in titles and rest is not None:
                others = self._neighbours.of(rest)[0][:, 0] >> 2 != title
                return rest if others.mean() > 1 - name_completion.SURE_SHARE else None
        return None

    def headings(self) -> NDArray[np.bool_]:
        """Words in capitals among other capitals, and such phrases unless made of acronyms."""
        uses, size = self._neighbours, len(self.written)
        beside = np.c_[uses.before[:, 0], uses.after[:, 0]]
        upper = np.bincount(uses.terms, ((beside >= 0) & (beside & 3 == Case.UPPER)).any(1), size)
        known = np.bincount(uses.terms, (beside >= 0).any(1), size)
        is_upper = np.array([each.isupper() for each in self.written])
        found = is_upper & (upper > AMONG_CAPITALS * known)
        is_acronym = is_upper & ~found
        for entry in np.flatnonzero(is_acronym[: self._terms]).tolist():
            words = self._domain.vocabulary.terms[entry].split(" ")
            found[entry] = not all(is_acronym[self.ids[w]] for w in words if w in self.ids)
        return found

    def _takes(self, titles: set[int], entry: int) -> bool:
        """Whether a title often stands before it, as before a person's name."""
        words = self._neighbours.of(entry)[0][:, 0]
        titled = np.count_nonzero(np.isin(words >> 2, list(titles)) & (words & 3 == Case.TITLE))
        return bool(titled >= max(2, TITLED * len(words)))

    def _is_office(self, word: int) -> bool:
        """Whether the commonest word often precedes it: "the President", but never "the John"."""
        words = self._neighbours.of(int(self._in_case[word, Case.TITLE]))[0][:, 0]
        return bool(np.count_nonzero(words >> 2 == 0) > OFFICE * len(words))

    def _capitalised_before(self, entry: int) -> set[int]:
        words = self._neighbours.of(entry)[0][:, 0]
        return set((words[(words >= 0) & (words & 3 == Case.TITLE)] >> 2).tolist())

    def _likeness(self, name: int, surname: int) -> float:
        if surname >= self._terms:  # A reading has no trained vector, so its share must tell.
            return float(self.counts[name] >= aliases.LEAST_SHARE * self.counts[surname])
        return float(self._domain.space[name] @ self._domain.space[surname])

    def _sample(self) -> name_completion.Neighbours:
        text, rng = TermText.of(self._domain.contents, self._domain.name), np.random.default_rng(0)
        steps, found = np.arange(1, name_completion.REACH + 1), []
        for number in range(len(text)):
            block, cases = text.block(number), text.words.block(number).cases
            known = np.flatnonzero(block.words >= 0)
            telling = np.where(block.after_break, Case.MIXED, cases)[known]
            entries = np.append(self._in_case[block.words[known], telling], block.phrases)
            chosen = rng.random(len(entries)) * self.counts[entries] < SAMPLED_USES
            firsts = np.r_[known, block.phrase_starts][chosen, None]
            lasts = np.r_[known, block.phrase_starts + block.phrase_lengths - 1][chosen, None]
            codes, clauses = block.words << 2 | cases, np.cumsum(block.after_break)
            sides: list[NDArray[np.int32]] = []
            for places in (firsts - steps, lasts + steps):
                inside = places.clip(0, len(codes) - 1)
                joined = (inside == places) & (clauses[inside] == clauses[firsts])
                sides.append(np.where(joined, codes[inside], -1).astype(np.int32))
            found.append((entries[chosen], *sides))
        entries, before, after = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(entries, kind="stable")
        return name_completion.Neighbours(entries[order], before[order], after[order])


def _plain(written: str) -> str:
    return written.casefold().replace(POSSESSIVE, f" {POSSESSIVE}")
