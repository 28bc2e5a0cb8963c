"""Finding the constants of a stage's method, so that none can be left out of its plans."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from types import ModuleType
from typing import Any

import numpy as np

from xdomain_dask.store.checksums import Json

PACKAGE = "xdomain_dask."
FOLLOWED = tuple(PACKAGE + layer for layer in ("stages.", "scoring.", "methods.", "text."))
# They declare and size stages, and compute no result.
PASSED_OVER = tuple(f"{PACKAGE}stages.{name}" for name in ("stage", "costs", "constants"))
CONSTANT = re.compile(r"_?[A-Z][A-Z0-9_]+")
# How large a task may be never shows in what the tasks compute together.
NEVER = ("STAGE", "MB", "FLOPS_A_SECOND", "TYPE_CHECKING")


def constants_of(stage: str, kinds: Collection[str], *, without: Collection[str] = ()) -> Json:
    """``module.NAME`` → value, in the module ``stage``, those of its ``kinds``, and its methods."""
    own = (sys.modules.get(f"{PACKAGE}store.kinds.{kind}") for kind in kinds)
    return {
        f"{module.__name__.removeprefix(PACKAGE)}.{name}": _plain(value)
        for module in (*modules_used_by(stage), *filter(None, own))
        for name, value in vars(module).items()
        if CONSTANT.fullmatch(name) and name not in (*without, *NEVER)
    }


def modules_used_by(name: str, seen: set[str] | None = None) -> Iterator[ModuleType]:
    """A module, and those that it imports from the layers that compute, however indirectly."""
    seen = {*PASSED_OVER} if seen is None else seen
    seen.add(name)
    yield sys.modules[name]
    for value in list(vars(sys.modules[name]).values()):
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        if isinstance(home, str) and home.startswith(FOLLOWED) and home not in seen:
            yield from modules_used_by(home, seen)


def _plain(value: Any) -> Any:
    """As JSON that is the same in every process."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, float):
        return float(f"{value:.12g}")  # The last digits of exp and log differ between machines.
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value) and not isinstance(value, type):
        return _plain(asdict(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if hasattr(value, "pattern"):
        return _plain(value.pattern)
    return getattr(value, "__qualname__", None) or repr(value).partition(" at 0x")[0]
