"""The signals. Each is one number for each candidate, which says how well it fits the query.

To add one, write its function here and give it a weight in ``weights.py``.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.cooccurrence import contexts_of
from xdomain_dask.ranking.candidates import Candidates, Columns
from xdomain_dask.ranking.similarity import SIMILARITIES, combined

# Under the target's filters, so many of the best get their contexts counted again, each from so
# many uses. More would slow a question, and change few answers.
RECOUNTED, USES_TO_RECOUNT = 24, 150

# It returns None where the signal has nothing to say about this question.
Values = Callable[[Candidates, Columns], NDArray[Any] | None]


class Signal(NamedTuple):
    """A signal that ``screens`` is computed for every candidate, and helps to draw the shortlist.

    The others are computed for the shortlist alone, which comes in order of the score so far.
    """

    values: Values
    screens: bool


SIGNALS: dict[str, Signal] = {}


def signal(name: str, *, screens: bool = False) -> Callable[[Values], Values]:
    def declare(values: Values) -> Values:
        SIGNALS[name] = Signal(values, screens)
        return values

    return declare


def _column(name: str) -> Values:
    return lambda _, columns: columns[name]


# These are computed in similarity.py, for all candidates at once.
for _name in (*SIMILARITIES, "hubness"):
    signal(_name, screens=True)(_column(_name))


@signal("prominence", screens=True)
def prominence(_: Candidates, columns: Columns) -> NDArray[Any]:
    """How much more typical the candidate is of the target than of the base."""
    return columns["log_ratio"].clip(-1, 3)


@signal("few uses", screens=True)
def few_uses(_: Candidates, columns: Columns) -> NDArray[Any]:
    """A candidate with few uses can look similar by chance."""
    return 1 / np.sqrt(np.maximum(columns["count"], 1))


@signal("rarity", screens=True)
def rarity(candidates: Candidates, columns: Columns) -> NDArray[Any]:
    """How much rarer the candidate is than the query. Such a one seldom plays the same role."""
    fall = np.float32(np.log(candidates.query.frequency)) - columns["log_frequency"]
    return np.maximum(fall, 0)


@signal("spelling")
def spelling(candidates: Candidates, columns: Columns) -> NDArray[Any]:
    """For the query's own spelling. Words keep their roles, but a name may be someone else's."""
    return columns["is_query"] * (1 - candidates.query.capitals)


@signal("scrap", screens=True)
def scrap(candidates: Candidates, columns: Columns) -> NDArray[Any]:
    """A number, a heading, a part of names or a scanning error answers only one of its own kind."""
    query = candidates.query
    kind = query.pool.scraps[query.candidate] if query.candidate is not None else 0
    return (columns["scrap"] != 0) & (columns["scrap"] != kind) & ~columns["is_query"]


@signal("mentioned")
def mentioned(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """What is mentioned beside the query may be what it replaced, or was compared with."""
    if not candidates.exclude_self:
        return None
    contexts, weights = candidates.mapped.contexts["near"]
    beside = np.zeros(len(candidates.columns["id"]), np.float32)
    beside[contexts] = np.sqrt(weights)
    return beside[columns["id"]]


@signal("concentration")
def concentration(candidates: Candidates, columns: Columns) -> NDArray[Any] | None:
    """How much more the chosen articles use the candidate than the whole target does."""
    if candidates.chosen is None:
        return None
    expected = (
        columns["count"] * candidates.chosen.words / candidates.ranker.target.vocabulary.tokens
    )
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
    recounted = candidates.mapped.to_contexts(contexts_of(candidates.ranker.target, groups))
    gains = combined(
        {name: values - columns[name][best] for name, values in recounted.items()},
        candidates.mapped.weights,
    )
    values = np.full(len(columns["id"]), np.quantile(gains, 0.25))
    values[best] = gains
    return values
