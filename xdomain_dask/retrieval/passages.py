"""What a pretrained encoder adds to a search: how near each article's best passage is to a text."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.checks import check_range
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.encodings import encode, passage_vectors
from xdomain_dask.errors import NotBuiltError
from xdomain_dask.retrieval.search import words_of
from xdomain_dask.text.grammar import has_operators

# The encoder's share of a score, unless the caller gives one. docs/documents.md has the trial.
ENCODER_WEIGHT = 0.5
# An article that has none of the words is a result only if a passage is at least this similar.
LEAST_SIMILARITY = 0.35
# A passage this similar is about the text's subject, whatever words it has.
FITTING_SIMILARITY = 0.5


@dataclass(frozen=True)
class PassageScores:
    """For each of a domain's articles, its best passage's ``similarity`` and (start, stop).

    The similarity is the cosine, scaled so that the domain's median passage has 0 and the text
    itself would have 1. Models differ widely in the cosine that they give unrelated texts.
    """

    similarity: NDArray[np.float32]
    spans: NDArray[np.int32]
    weight: float

    @classmethod
    def of(cls, domain: Domain, text: str, weight: float | None) -> PassageScores | None:
        """None if the encoder has no say. By default it has none on an exact query."""
        passages = passage_vectors(domain)
        if weight is not None:
            check_range(weight, "encoder_weight", 0, 1)
        if weight and passages is None:
            raise NotBuiltError(
                f"The passages of {domain.name} were not encoded. Build the study with --encoder."
            )
        if weight == 0 or passages is None or (weight is None and _is_exact(domain, text)):
            return None
        cosines, articles = passages.vectors @ encode(domain, [text])[0], passages.places[:, 0]
        firsts = np.flatnonzero(np.diff(articles, prepend=-1))
        best = np.lexsort((-cosines, articles))[firsts]
        typical = min(float(np.median(cosines)), 0.99)
        similarity = np.clip((cosines[best] - typical) / (1 - typical), 0, 1)
        return cls(similarity, passages.places[best, 1:], weight or ENCODER_WEIGHT)

    def snippet(self, article: int, text: str) -> str:
        start, stop = self.spans[article].tolist()
        return "…" * bool(start) + " ".join(text[start:stop].split()) + "…" * (stop < len(text))

    def mixed_with(self, word_scores: NDArray[np.floating]) -> NDArray[np.floating]:
        is_result = (word_scores > 0) | (self.similarity >= LEAST_SIMILARITY)
        return is_result * ((1 - self.weight) * word_scores + self.weight * self.similarity)


def _is_exact(domain: Domain, text: str) -> bool:
    """Quotation marks and operators ask for certain words, which an encoder would not respect."""
    return any(mark in text for mark in '"“„') or any(
        has_operators(word.query) for word in words_of(text, [domain])
    )
