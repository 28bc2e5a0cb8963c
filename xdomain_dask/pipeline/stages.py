"""The one list of stages."""

from __future__ import annotations

from collections.abc import Sequence

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.stages.documents import article_vectors, index
from xdomain_dask.stages.models import aliases, contexts, embeddings, hierarchy, vectors
from xdomain_dask.stages.pairs import mappings, rankings
from xdomain_dask.stages.stage import Stage
from xdomain_dask.stages.text import corpus, phrases, positions, repeats, terms, words

# Each stands after those that make what it needs.
STAGES = (
    corpus.STAGE,
    words.STAGE,
    positions.STAGE,
    repeats.STAGE,
    phrases.STAGE,
    terms.STAGE,
    embeddings.STAGE,
    contexts.STAGE,
    aliases.STAGE,
    hierarchy.STAGE,
    mappings.STAGE,
    rankings.STAGE,
    index.STAGE,
    article_vectors.STAGE,
)
KINDS = tuple(kind for stage in STAGES for kind in stage.makes)


def stages_for(*, ready_vectors: bool) -> list[Stage]:
    """The first stage for this kind of input, and every stage whose needs are then met."""
    chosen = [vectors.STAGE if ready_vectors else STAGES[0]]
    for stage in STAGES[1:]:
        if {kind for earlier in chosen for kind in earlier.makes}.issuperset(stage.needs):
            chosen.append(stage)
    return chosen


def up_to(stages: Sequence[Stage], until: str | None) -> list[Stage]:
    """The stages that ``--until`` leaves."""
    if until is None:
        return list(stages)
    last = [place for place, stage in enumerate(stages) if until in (stage.name, stage.part_of)]
    if not last:
        names = ", ".join(stage.name for stage in stages if not stage.part_of)
        raise SettingsError(f"There is no stage {quoted(until)}. Choose from {names}.")
    return list(stages[: last[-1] + 1])
