"""``build --add``: the study that is added to, and what must stay as it has it."""

from __future__ import annotations

from xdomain_dask.config import Settings
from xdomain_dask.errors import SettingsError, StoreError
from xdomain_dask.stages.pairs.mappings import has_own_anchors
from xdomain_dask.stages.stage import BuildInputs
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, Root

# The stored articles were divided and cut into words by these.
FIXED = {"domains": ("periods", "every", "by"), "corpus": ("tokenizer",)}


def study_of_articles(store: Objects, root: Root, purpose: str) -> Contents:
    """The study's current snapshot. ``purpose`` ends the error for a store that has no articles."""
    if root.current is None or "corpus" not in root.current.stages:
        raise StoreError(f"{store} holds no study of articles {purpose}")
    return Contents(store, root.current)


def check_addition(study: Contents, stored: Settings, inputs: BuildInputs) -> None:
    """Refuse an addition that would change how the ``stored`` settings cut up the study."""
    if inputs.vectors:
        raise SettingsError("--add takes articles, not --vectors.")
    for group, names in FIXED.items():
        for name in names:
            if getattr(getattr(stored, group), name) != getattr(
                getattr(inputs.settings, group), name
            ):
                raise SettingsError(
                    f"--add keeps the study's {group}.{name}. Leave that setting out, or build "
                    "from all the files without --add."
                )
    if inputs.anchors is None and has_own_anchors(study):
        raise SettingsError("The study was built with your own anchors. Give --anchors again.")
