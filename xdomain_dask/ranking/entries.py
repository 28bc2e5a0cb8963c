"""A bridge's possible answers: the target's terms, and after them its readings."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus import case_variants, resolver
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.methods import ranking
from xdomain_dask.methods.ranking import Scores
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.store.kinds.aliases import AliasGroups, CaseVariant, CaseVariantContexts
from xdomain_dask.text.encoding import concatenated_ranges

_BANDS = 12
# An induced vector lies nearer to everything than a trained one does.
INDUCED_HUBNESS = 0.2


class Entries:
    """Without ``aliases``, as for the paper's methods, each term is a thing of its own."""

    def __init__(self, ranker: Ranker, aliases: AliasGroups | None) -> None:
        self._ranker, self._target, self.aliases = ranker, ranker.target, aliases
        self.terms = len(ranker.target.vocabulary)
        self.readings = aliases.readings if aliases else {}
        self.added = aliases.added if aliases else []

    @classmethod
    def of(cls, ranker: Ranker, method: str) -> Entries:
        aliases = ranker.target.aliases if method == "fused" else None
        key = "entries", ranker.target.name, aliases is None
        return ranker.base.cached(key, lambda: cls(ranker, aliases))

    @cached_property
    def heads(self) -> NDArray[np.int32]:
        return self.aliases.heads if self.aliases else np.arange(self.terms, dtype=np.int32)

    @cached_property
    def replaced(self) -> NDArray[np.intp]:
        """The terms whose readings all have entries of their own."""
        whole = [t for t, own in self.readings.items() if all(r.entry != t for r in own)]
        return np.array(whole, np.intp)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return self._with_readings(self._target.vocabulary.counts, "uses")

    @cached_property
    def articles(self) -> NDArray[np.int64]:
        return self._with_readings(self._target.index.articles_with_term, "articles")

    @cached_property
    def log_frequencies(self) -> Scores:
        """Of each entry's head."""
        return np.log(
            self.counts[self.heads] / (self._target.vocabulary.tokens or 1), dtype=np.float32
        )

    def reading(self, entry: int) -> CaseVariant | None:
        if entry >= self.terms:
            return self.added[entry - self.terms]
        return next((each for each in self.readings.get(entry, ()) if each.entry == entry), None)

    def written(self, entry: int) -> str:
        is_term = entry < self.terms
        return (
            self._target.vocabulary.written[entry]
            if is_term
            else self.added[entry - self.terms].written
        )

    def name(self, head: int) -> str:
        return (self.aliases and self.aliases.name(head)) or self.written(head)

    def members(self, head: int) -> list[int]:
        return self.aliases.members(head) if self.aliases else [head]

    def uses(self, entry: int) -> Occurrences:
        reading = self.reading(entry)
        uses = resolver.uses_of_term(self._target, reading.term if reading else entry)
        return case_variants.in_case(self._target, uses, reading.case) if reading else uses

    def reading_cosines(self, channel: str, contexts: NDArray, weights: NDArray) -> Scores:
        """Of a query's contexts, in the target's ids and of unit length, with each reading's."""
        theirs, scales = self._reading_contexts[channel]
        starts = theirs.contexts.searchsorted(contexts)
        sizes = theirs.contexts.searchsorted(contexts, side="right") - starts
        rows = concatenated_ranges(starts, sizes)
        products = theirs.weights[rows] * np.repeat(weights, sizes)
        return (np.bincount(theirs.rows[rows], products, len(scales)) * scales).astype(np.float32)

    @cached_property
    def reading_priors(self) -> dict[str, Scores]:
        base, in_base = self._ranker.base, []
        for reading in self.added:
            term = int(self._ranker.same_in_base[reading.term])
            theirs = base.aliases.readings.get(term) if base.aliases else None
            if theirs:
                in_base.append(sum(each.uses for each in theirs if each.case == reading.case))
            else:
                share = base.vocabulary.capitals[term] if term >= 0 else 0
                share = share if reading.case or term < 0 else 1 - share
                in_base.append(share * base.vocabulary.counts[term])
        return self.priors_for(self.counts[self.terms :], np.array(in_base))

    def priors_for(self, counts: NDArray, counts_in_base: NDArray) -> dict[str, Scores]:
        """For what is no stored term. Its hubness is that of terms as frequent."""
        tokens, base_tokens = self._target.vocabulary.tokens, self._ranker.base.vocabulary.tokens
        assert tokens
        assert base_tokens
        usual = np.interp(np.log(counts), *self._usual_hubness)
        return {
            "hubness": (usual - INDUCED_HUBNESS).astype(np.float32),
            "prominence": ranking.prominence_signal(counts, tokens, counts_in_base, base_tokens),
        }

    @cached_property
    def _usual_hubness(self) -> tuple[list[np.floating], list[np.floating]]:
        edges = np.unique(np.geomspace(1, self.terms, _BANDS).astype(int))
        sizes, hubness = np.log(self._target.vocabulary.counts), self._ranker.priors["hubness"]
        bands = [slice(*ends) for ends in pairwise([0, *edges])][::-1]
        return [sizes[band].mean() for band in bands], [np.median(hubness[band]) for band in bands]

    @cached_property
    def _reading_contexts(self) -> dict[str, tuple[CaseVariantContexts, NDArray[np.float64]]]:
        assert self.aliases
        found = {}
        for channel in ranking.CONTEXT_WEIGHTS:
            theirs = self.aliases.contexts(channel)
            squares = theirs.weights**2 * (self._ranker.same_in_base[theirs.contexts] >= 0)
            lengths = np.sqrt(np.bincount(theirs.rows, squares, len(self.added)))
            found[channel] = theirs, 1 / lengths.clip(min=1e-9)
        return found

    def _with_readings(self, of_terms: NDArray[np.int64], figure: str) -> NDArray[np.int64]:
        figures = np.append(of_terms, np.zeros(len(self.added), np.int64))
        for own in self.readings.values():
            figures[[each.entry for each in own]] = [getattr(each, figure) for each in own]
        return figures
