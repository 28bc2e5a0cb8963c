"""The signals. Each is one number for each candidate, which says how well it fits the query.

To add one, write its function here and give it a weight in ``weights.py``.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.candidate_pool import FullPool
from xdomain_dask.corpus.cooccurrence import contexts_of
from xdomain_dask.corpus.encodings import encode, name_vectors
from xdomain_dask.methods.contexts import CHANNELS
from xdomain_dask.methods.spelling import dice, signatures
from xdomain_dask.ranking.candidates import Candidates, Columns
from xdomain_dask.ranking.field_spread import spread_similarity
from xdomain_dask.ranking.similarity import combined
from xdomain_dask.text.grammar import spellings

# Under the target's filters, so many of the best get their contexts counted again, each from so
# many uses. More would slow a question, and change few answers.
RECOUNTED, USES_TO_RECOUNT = 24, 150

# Unrelated words share up to this much of their pairs of letters.
CHANCE_DICE = 0.4

# It returns None where the signal has nothing to say about this question.
Values = Callable[[Candidates, Columns], NDArray[Any] | None]


class Step(Enum):
    """For which candidates a signal is computed, in order to draw the shortlist.

    Then all the signals are computed for the shortlist.
    """

    PRIOR = "for all of them, once for every query to a pair"
    SCREEN = "for all of them"
    RERANK = "for none"


class Signal(NamedTuple):
    values: Values
    step: Step


SIGNALS: dict[str, Signal] = {}


def signal(name: str, step: Step = Step.RERANK) -> Callable[[Values], Values]:
    def declare(values: Values) -> Values:
        SIGNALS[name] = Signal(values, step)
        return values

    return declare


def _column(name: str) -> Values:
    return lambda _, columns: columns[name]


# These are computed in similarity.py.
signal("hubness", Step.PRIOR)(_column("hubness"))
for _channel in CHANNELS:
    signal(f"contexts {_channel.name}", Step.SCREEN)(_column(f"contexts {_channel.name}"))


@signal("map", Step.SCREEN)
def by_map(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """The cosine with the mapped query. Where there are contexts, they draw the shortlist alone.

    That changes hardly any answer, and saves a pass over all the vectors.
    """
    if "map" in columns or columns is candidates.stored_columns:
        return columns.get("map")
    return candidates.vectors(columns["id"]) @ candidates.mapped.vector


@signal("prominence", Step.PRIOR)
def prominence(_: Candidates, columns: Columns) -> NDArray[Any]:
    """How much more typical the candidate is of the target than of the base."""
    return columns["log_ratio"].clip(-1, 3)


@signal("few uses", Step.PRIOR)
def few_uses(_: Candidates, columns: Columns) -> NDArray[Any]:
    """A candidate with few uses can look similar by chance."""
    return 1 / np.sqrt(np.maximum(columns["count"], 1))


@signal("spelling")
def spelling(_: Candidates, columns: Columns) -> NDArray[Any]:
    """For the query's own spelling. Words keep their roles, but a name may be someone else's."""
    return columns["is_query"]


@signal("scrap", Step.SCREEN)
def scrap(candidates: Candidates, columns: Columns) -> NDArray[Any]:
    """A number, a heading, a part of names or a scanning error answers only one of its own kind."""
    query = candidates.query
    kind = query.pool.scraps[query.candidate] if query.candidate is not None else 0
    return (columns["scrap"] != 0) & (columns["scrap"] != kind) & ~columns["is_query"]


@signal("induced", Step.PRIOR)
def induced(candidates: Candidates, columns: Columns) -> NDArray[Any]:
    """For a candidate that is no term. Its vector is induced, and so lies nearer to everything."""
    return columns["id"] >= candidates.pool.terms


@signal("phrase for phrase", Step.SCREEN)
def phrase_for_phrase(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """What takes several words to say in one domain usually does in the other."""
    return columns["is_phrase"] if " " in candidates.query.spelling else None


@signal("capitals")
def capitals(candidates: Candidates, columns: Columns) -> NDArray[Any]:
    """How far the two differ in their shares of capitals. A name is answered by a name."""
    return np.abs(columns["capitals"] - np.float32(candidates.query.capitals))


@signal("person")
def person(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """A person is answered by a person, and not by the office, which has the same contexts."""
    query, pool = candidates.query, candidates.pool
    assert isinstance(pool, FullPool)
    assert isinstance(query.pool, FullPool)
    if query.candidate is None or not query.pool.is_person[query.candidate]:
        return None
    return pool.is_person.take(columns["id"], mode="clip") & columns["is_stored"]


@signal("similar spelling")
def similar_spelling(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """For another spelling of the query's word, as "Werth" is of "Wert"."""
    if candidates.as_renamed or not candidates.query.spelling:
        return None
    assert isinstance(candidates.pool, FullPool)
    stored = candidates.pool.signatures.take(columns["id"], axis=1, mode="clip")
    shared = dice(signatures([candidates.query.spelling]), stored) - np.float32(CHANCE_DICE)
    return np.maximum(shared, 0) * columns["is_stored"] * ~columns["is_query"]


@signal("shared words")
def shared_words(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """For a phrase around the query, or a part of it, which is used alike but says nothing new."""
    if not (query := candidates.query.spelling):
        return None
    others = candidates.pool.spellings.take(columns["id"], mode="clip").tolist()
    padded = f" {query} "
    overlaps = [
        (query in s and padded in f" {s} ") or (s in query and f" {s} " in padded) for s in others
    ]
    own_groups = candidates.group_ids(candidates.same_spelling)
    is_other = ~np.isin(columns["group_id"], own_groups)
    return np.array(overlaps) & is_other & columns["is_stored"]


@signal("field spread")
def field_spread(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """How far the same values of a field, such as the same countries, use both."""
    return spread_similarity(candidates.pair, candidates.query, columns["id"])


@signal("encoder")
def encoder(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """How much more alike a pretrained encoder finds the two names than it finds the others.

    This is today's knowledge, and no evidence from the archive. The query's own spelling gets
    as much as the best of the others, so that the encoder cannot displace it.
    """
    query, names = candidates.query, name_vectors(candidates.pair.target)
    if names is None or candidates.as_renamed or not query.spelling:
        return None
    if query.candidate is not None and (own := name_vectors(query.domain)) is not None:
        vector = own.take(query.pool.name_ids[[query.candidate]])[0]
    else:
        vector = encode(query.domain, [query.written])[0]
    cosines = names.take(candidates.pool.name_ids.take(columns["id"], mode="clip")) @ vector
    is_other = ~np.isin(columns["group_id"], list(candidates.query_groups))
    is_other &= columns["is_stored"]
    gains = (cosines - np.median(cosines)) * is_other
    return np.where(columns["is_query"], gains.max(), gains)


@signal("cue")
def cue(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """How strongly the words that the user gave as ``near`` stand by the candidate too."""
    query, target = candidates.query, candidates.pair.target
    if query.filters.near is None:
        return None
    words = " ".join(spellings(query.filters.near, query.domain.tokenizer)).split()
    cues = np.unique([target.vocabulary.ids[w] for w in words if w in target.vocabulary.ids])
    if not len(cues):
        return None
    cosines = candidates.mapped.to_stored("near", cues, np.full(len(cues), len(cues) ** -0.5))
    return cosines.take(columns["id"], mode="clip") * columns["is_stored"]


@signal("concentration")
def concentration(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """How much more the chosen articles use the candidate than the whole target does."""
    if candidates.chosen is None:
        return None
    expected = columns["count"] * candidates.chosen.words / candidates.pair.target.vocabulary.tokens
    return np.log(columns["chosen_count"] / expected).clip(-4, 1)


@signal("filtered contexts")
def filtered_contexts(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """What the contexts' signals gain when they are counted in the chosen articles alone.

    Only the best candidates are counted again. The others get what the worst quarter of those do.
    """
    if candidates.chosen is None:
        return None
    best = np.argsort(-columns["score"], kind="stable")[:RECOUNTED]
    groups = [candidates.occurrences(c).sample(USES_TO_RECOUNT) for c in columns["id"][best]]
    recounted = candidates.mapped.to_contexts(contexts_of(candidates.pair.target, groups))
    gains = combined(
        {name: values - columns[name][best] for name, values in recounted.items()},
        candidates.mapped.weights,
    )
    values = np.full(len(columns["id"]), np.quantile(gains, 0.25))
    values[best] = gains
    return values
