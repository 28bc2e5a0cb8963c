"""Finding the stages, and putting them in order. A module declares its stage as ``STAGE``."""

from __future__ import annotations

import pkgutil
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile

from xdomain_dask.config import Settings
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.stages import counts, documents, models, pairs, text
from xdomain_dask.stages.models.vectors import IMPORT_STAGE
from xdomain_dask.stages.stage import Stage

# What ``--until`` calls all the stages that come before training.
COUNTS = "counts"


def find_stages() -> list[Stage]:
    """Every declared stage, folder by folder."""
    modules = (
        import_module(f"{folder.__name__}.{module.name}")
        for folder in (text, counts, models, pairs, documents)
        for module in pkgutil.iter_modules(folder.__path__)
    )
    return [module.STAGE for module in modules if hasattr(module, "STAGE")]


def in_order(stages: Sequence[Stage]) -> tuple[Stage, ...]:
    """Each stage after those that make what it needs, and followed by its parts."""
    makers = {kind: stage for stage in stages for kind in stage.makes}
    ordered: dict[str, Stage] = {}

    def place(stage: Stage) -> None:
        for kind in stage.needs:
            place(makers[kind])
        if stage.name not in ordered:
            ordered[stage.name] = stage
            for part in stages:
                if part.part_of == stage.name:
                    place(part)

    for stage in stages:
        place(stage)
    return tuple(ordered.values())


STAGES = in_order(find_stages())
KINDS = tuple(kind for stage in STAGES for kind in stage.makes)


def stages_for(settings: Settings, *, ready_vectors: bool) -> list[Stage]:
    """The first stage for this kind of input, and every wanted stage whose needs are then met."""
    chosen = [IMPORT_STAGE if ready_vectors else STAGES[0]]
    for stage in (stage for stage in STAGES[1:] if stage.is_wanted(settings)):
        if {kind for earlier in chosen for kind in earlier.makes}.issuperset(stage.needs):
            chosen.append(stage)
    return chosen


def up_to(stages: Sequence[Stage], until: str | None) -> list[Stage]:
    """The stages that ``--until`` leaves."""
    if until is None:
        return list(stages)
    if until == COUNTS and "embeddings" not in stages[0].makes:
        return list(takewhile(lambda stage: "embeddings" not in stage.makes, stages))
    last = [place for place, stage in enumerate(stages) if until in (stage.name, stage.part_of)]
    if not last:
        names = ", ".join(stage.name for stage in stages if not stage.part_of)
        more = "" if "embeddings" in stages[0].makes else f"; or {COUNTS}, for all before training"
        raise SettingsError(f"There is no stage {quoted(until)}. Choose from {names}{more}.")
    return list(stages[: last[-1] + 1])
