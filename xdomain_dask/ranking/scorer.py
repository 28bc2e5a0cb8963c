"""One query's scores against a target: for its terms, and for any set of uses there."""

from __future__ import annotations

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.alacarte import frequent_means
from xdomain_dask.corpus.cooccurrence import Contexts
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods import ranking
from xdomain_dask.methods.alacarte import fit_induction, mean_contexts
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.ranking import Scores, top_k
from xdomain_dask.ranking.entries import Entries
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.ranker import Ranker

# An answer much rarer than the query seldom plays its role.
RARER = 0.08
# What is mentioned beside the query may be what it replaced, or was compared with.
MENTIONED = 0.3
# "CHECK AGAINST DELIVERY" shares its contexts with whoever the headings name.
HEADING = 0.3


class Scorer:
    def __init__(
        self,
        ranker: Ranker,
        asked: ResolvedQuery,
        method: str = "fused",
        *,
        exclude_self: bool = False,
    ) -> None:
        self.ranker, self.asked, self.method = ranker, asked, method
        self.exclude_self = exclude_self
        self.entries = Entries.of(ranker, method)

    def scores(self) -> Scores:
        """For every entry of the target; minus infinity for a term that readings replace."""
        if self.method != "fused":
            return self.ranker.space(self.method) @ self.vector
        total = np.empty(len(self.entries.heads), np.float32)
        of_terms = total[: self.entries.terms]
        np.add(self._likeness["map"], self.ranker.prior, out=of_terms)
        for channel in self._carried:
            of_terms += self._likeness[f"contexts {channel}"]
        if self.entries.added:
            total[self.entries.terms :] = sum(self._of_readings.values())
            total[self.entries.replaced] = -np.inf
        for values in self._of_things.values():
            total += values
        total[self._spelt_alike] += self.spelling
        return total

    def signals(self, entries: NDArray[np.integer]) -> dict[str, Scores]:
        """The parts of these entries' fused scores."""
        is_reading, signals = entries >= self.entries.terms, {}
        for name, of_terms in (self._likeness | self.ranker.priors).items():
            signals[name] = of_terms.take(entries, mode="clip")
            if is_reading.any():
                rows = entries[is_reading] - self.entries.terms
                signals[name][is_reading] = self._of_readings[name][rows]
        if self.ranker.base.has_text:
            signals["spelling"] = np.isin(entries, self._spelt_alike) * self.spelling
        signals |= {name: values[entries] for name, values in self._of_things.items()}
        return {name: own for name, own in signals.items() if name != "heading" or own.any()}

    def rarity(self, log_frequencies: Scores, own: NDArray[np.integer]) -> Scores:
        """What an answer loses for being rarer than the query.

        Its ``own`` spelling may halve with a change of subject, and only beyond that is it dying
        out. So an ordinary word gets back what it lost in prominence for the same fall.
        """
        signal = log_frequencies - np.float32(np.log(self.asked.frequency))
        fall = signal[own]
        np.minimum(signal, 0, out=signal)
        regained = -fall.clip(-1, 0) * (1 - self.asked.capitals)
        signal[own] = np.minimum(fall + np.log(2), 0) + regained
        signal *= np.float32(RARER)
        return signal

    def context_signals(self, contexts: Contexts) -> dict[str, Scores]:
        """The contexts' parts of the score, for each row of the target's ``contexts``."""
        signals = {}
        for channel, (ids, weights) in self._carried.items():
            theirs = contexts[channel]
            ours = np.zeros(theirs.shape[1], np.float32)
            ours[ids] = weights
            rows = np.repeat(np.arange(theirs.shape[0]), np.diff(theirs.indptr))
            shared = theirs.data * (self.ranker.same_in_base[theirs.indices] >= 0)
            lengths = np.sqrt(np.bincount(rows, shared**2, theirs.shape[0])).clip(min=1e-9)
            cosines = (theirs @ ours / lengths).astype(np.float32)
            signals[f"contexts {channel}"] = ranking.context_signal(channel, cosines)
        return signals

    def shared_contexts(self, contexts: Contexts, k: int) -> tuple[NDArray, NDArray, NDArray]:
        """The ``k`` of one row's contexts that add most: their ids, channels and amounts."""
        found, signals = [], self.context_signals(contexts)
        for channel, (ids, weights) in self._carried.items():
            theirs = contexts[channel]
            both, here, there = np.intersect1d(ids, theirs.indices, return_indices=True)
            parts = weights[here] * theirs.data[there]
            adds = signals[f"contexts {channel}"] * parts / parts.sum()
            found.append((both, np.full(len(both), channel), adds))
        ids, channels, adds = map(np.concatenate, zip(*found, strict=True))
        best = top_k(adds, k)
        return ids[best], channels[best], adds[best].astype(float)

    @cached_property
    def vector(self) -> NDArray[np.float32]:
        """The query in the space of :meth:`Ranker.space`. Uses get theirs from their contexts."""
        ranker, base, method = self.ranker, self.ranker.base, self.method
        if self.asked.term is not None:
            return ranker.vectors(np.array([self.asked.term]), method)[0]
        means = frequent_means(base)
        induction = base.cached(
            ("induction", ranker.target.name, method),
            lambda: fit_induction(means, ranker.vectors(np.arange(len(means)), method)),
        )
        return unit_rows(mean_contexts(self.asked.contexts["near"], base.space) @ induction)[0]

    @cached_property
    def own(self) -> NDArray[np.intp]:
        """The target's entries that are the query itself, under any of its names."""
        own, base = set(self._spelt_alike.tolist()), self.ranker.base
        if base.aliases and self.entries.aliases and (entry := self.asked.entry) is not None:
            members = base.aliases.members(int(base.aliases.heads[entry]))
            names = [
                m for m in members if m < len(base.vocabulary) and " " in base.vocabulary.terms[m]
            ]
            own |= {*self.ranker.same_in_target[names].tolist()} - {-1}
        return np.array(sorted(own), np.intp)

    @cached_property
    def _spelt_alike(self) -> NDArray[np.intp]:
        target, asked = self.ranker.target, self.asked
        if asked.stored is not None:
            terms = {int(self.ranker.same_in_target[asked.stored])} - {-1}
        else:
            terms = {term for each in asked.spellings for term in vocabulary_matches(target, each)}
        found: list[int] = []
        for term in terms:
            if readings := self.entries.readings.get(term):
                case = asked.reading.case if asked.reading else None
                found += (
                    each.entry
                    for each in readings
                    if (
                        each.case == case
                        if asked.reading
                        else bool(each.case) == (asked.capitals > 0.5)
                    )
                )
            elif not asked.reading or bool(asked.reading.case) == (
                target.vocabulary.capitals[term] > 0.5
            ):
                found.append(term)
        return np.array(sorted(found), np.intp)

    @cached_property
    def _of_things(self) -> dict[str, Scores]:
        if not self.entries.aliases:
            return {}
        signals = {"rarity": self.rarity(self.entries.log_frequencies, self._spelt_alike)}
        if len(headings := self.entries.aliases.headings) and not self._asks_for_heading:
            signals["heading"] = np.zeros_like(signals["rarity"])
            signals["heading"][headings] = -HEADING
            signals["heading"][self._spelt_alike] = 0
        if self.exclude_self:
            contexts, weights = self._carried["near"]
            signals["mentioned"] = np.zeros_like(signals["rarity"])
            signals["mentioned"][contexts] = MENTIONED * np.sqrt(weights)
        return signals

    @property
    def _asks_for_heading(self) -> bool:
        aliases, entry = self.ranker.base.aliases, self.asked.entry
        if not aliases or entry is None:
            return False
        return any(each in aliases.headings for each in aliases.members(int(aliases.heads[entry])))

    @cached_property
    def _of_readings(self) -> dict[str, Scores]:
        entries = self.entries
        assert entries.aliases
        vectors = entries.aliases.vectors.reshape(len(entries.added), -1)
        signals = {"map": vectors @ self.vector}
        for channel, carried in self._carried.items():
            cosines = entries.reading_cosines(channel, *carried)
            signals[f"contexts {channel}"] = ranking.context_signal(channel, cosines)
        return signals | entries.reading_priors

    @cached_property
    def spelling(self) -> np.float32:
        """What the query's own spelling adds."""
        if not self.ranker.base.has_text:
            return np.float32(0)
        return ranking.spelling_signal(np.array([self.asked.capitals], np.float32))[0]

    @cached_property
    def _carried(self) -> dict[str, tuple[NDArray[np.int32], NDArray[np.float32]]]:
        """For each channel, the query's shared contexts in the target's ids, at unit length."""
        carried = {}
        for match in self.ranker.matches:
            if self.asked.term is None:
                row = self.asked.contexts[match.channel]
                contexts, weights = row.indices, row.data
            else:
                _, contexts, weights = match.base.by_term.take([self.asked.term])
            contexts = self.ranker.same_in_target[contexts]
            weights = weights[contexts >= 0].astype(np.float32)
            carried[match.channel] = contexts[contexts >= 0], weights / np.linalg.norm(weights)
        return carried

    @cached_property
    def _likeness(self) -> dict[str, Scores]:
        signals = {"map": self.ranker.space("fused") @ self.vector}
        for match in self.ranker.matches:
            cosines = match.cosines_of(*self._carried[match.channel])
            signals[f"contexts {match.channel}"] = ranking.context_signal(match.channel, cosines)
        return signals


def vocabulary_matches(domain: Domain, spelling: str) -> set[int]:
    """The terms that a spelling with prefixes stands for."""
    ids = domain.vocabulary.ids
    if "*" not in spelling:
        return {ids[spelling]} if spelling in ids else set()
    if " " not in spelling:
        index = domain.positions
        words = map(index.spelling, index.numbers(spelling[:-1], is_prefix=True))
        return {ids[word] for word in words if word in ids}
    pattern = re.compile(re.escape(spelling).replace(r"\*", r"\S*"))
    return {term for written, term in ids.items() if pattern.fullmatch(written)}
