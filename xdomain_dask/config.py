"""Frozen settings, one group for each stage. A stage is rebuilt when its group changes."""

from __future__ import annotations

import difflib
import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from xdomain_dask.errors import SettingsError
from xdomain_dask.text.readers.settings import InputSettings


def _within(default: Any, least: float, most: float = float("inf")) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class DomainSettings:
    periods: tuple[str, ...] = ()
    every: str | None = None
    by: str | None = None
    pairs: tuple[str, ...] = ()
    max_bridges: int = _within(100, 1)


@dataclass(frozen=True)
class CorpusSettings:
    tokenizer: str = "standard"
    drop_reprints: bool = False
    max_rejected_share: float = _within(0.25, 0, 1)
    block_bytes: int = _within(64_000_000, 1)


@dataclass(frozen=True)
class PhraseSettings:
    enabled: bool = True
    min_count: int = _within(10, 2)
    threshold: float = _within(0.6, -1, 1)
    name_threshold: float = _within(0.4, -1, 1)


@dataclass(frozen=True)
class TermSettings:
    min_count: int = _within(5, 1)
    max_terms: int = _within(300_000, 10, 2_000_000)


@dataclass(frozen=True)
class EmbeddingSettings:
    dimensions: int = _within(100, 2)
    window: int = _within(5, 1)
    negative: int = _within(5, 1)
    epochs: int | None = _within(None, 1)
    sample: float = _within(1e-4, 0, 1)
    learning_rate: float = _within(0.05, 1e-4, 1)
    seed: int = _within(1, 0, 2**32 - 1)
    threads: int | None = _within(None, 1)
    joint: bool = False

    def epochs_for(self, tokens: int) -> int:
        """Unless set: 5, and up to 25 for a text so small that it needs more to settle."""
        return self.epochs or min(max(round(10_000_000 / max(tokens, 1)), 5), 25)


@dataclass(frozen=True)
class ContextSettings:
    terms_per_context: int | None = _within(None, 1)

    def limit_for(self, terms: int) -> int:
        return self.terms_per_context or max(3000, terms // 30)


@dataclass(frozen=True)
class HierarchySettings:
    linkage: Literal["ward", "average", "single"] = "ward"
    max_levels: int | None = _within(None, 1)


@dataclass(frozen=True)
class MappingSettings:
    prepare: bool = True
    kind: Literal["orthogonal", "ridge"] = "orthogonal"
    gamma: float = _within(0.02, 1e-12)
    anchor_share: float = _within(0.5, 1e-9, 1)
    least_anchors: int = _within(1000, 0)
    most_anchors: int = _within(20_000, 3)
    cluster_anchors: int = _within(30, 0)
    decay: float = _within(0.7, 1e-3, 1)
    stored_matrices: int = _within(256, 1)


@dataclass(frozen=True)
class RankingSettings:
    translated_terms: int = _within(50_000, 1)


@dataclass(frozen=True)
class DocumentSettings:
    terms: int = _within(128, 1, 10_000)
    title_weight: float = _within(10.0, 0, 1000)
    label_field: str | None = None
    shrinkage: float = _within(0.05, 0, 1)


@dataclass(frozen=True)
class Settings:
    """Everything that decides what a build makes."""

    input: InputSettings = field(default_factory=InputSettings)
    domains: DomainSettings = DomainSettings()
    corpus: CorpusSettings = CorpusSettings()
    phrases: PhraseSettings = PhraseSettings()
    terms: TermSettings = TermSettings()
    embeddings: EmbeddingSettings = EmbeddingSettings()
    contexts: ContextSettings = ContextSettings()
    hierarchy: HierarchySettings = HierarchySettings()
    mappings: MappingSettings = MappingSettings()
    rankings: RankingSettings = RankingSettings()
    documents: DocumentSettings = DocumentSettings()

    def updated(self, changes: Mapping[str, Any], source: str = "the settings") -> Settings:
        """A copy with ``{group: {name: value}}`` applied. Errors name ``source``.

        >>> Settings().updated({"embeddings": {"epochs": 20}}).embeddings.epochs
        20
        """
        groups = {}
        for name, values in changes.items():
            _find_field(self, name, source, prefix="")
            if not isinstance(values, Mapping):
                raise SettingsError(f"In {source}, {name} must be a table of settings: [{name}].")
            group = getattr(self, name)
            checked = {key: _checked(group, name, key, v, source) for key, v in values.items()}
            groups[name] = replace(group, **checked)
        return replace(self, **groups)


PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "default": {},
    "paper": {
        "phrases": {"enabled": False},
        "embeddings": {"epochs": 5, "learning_rate": 0.025},
        "hierarchy": {"linkage": "single"},
        "mappings": {
            "prepare": False,
            "kind": "ridge",
            "anchor_share": 0.05,
            "least_anchors": 0,
            "most_anchors": 2_000_000,
            "cluster_anchors": 0,
            "decay": math.exp(-1),
        },
    },
    "thorough": {"embeddings": {"epochs": 25, "dimensions": 200}},
}


def load_settings(
    preset: str | None, config: str | os.PathLike[str] | Mapping[str, Any] | None
) -> Settings:
    """The defaults, then the preset, then a TOML file or mapping, which may name a preset too."""
    if config is None or isinstance(config, Mapping):
        changes, source = dict(config or {}), "config"
    else:
        changes, source = read_config(config), os.fspath(config)
    named = changes.pop("preset", "default")
    preset = preset or str(named)
    if preset not in PRESETS:
        raise SettingsError(f"There is no preset {preset!r}. Choose {', '.join(PRESETS)}.")
    return Settings().updated(PRESETS[preset]).updated(changes, source)


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"Cannot read the config file {os.fspath(path)}: {error}. It must be TOML in UTF-8."
        ) from None


def _find_field(owner: Any, name: str, source: str, prefix: str) -> Field[Any]:
    known = {each.name: each for each in fields(owner)}
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {prefix}{close[0]}?" if close else f"Choose from {', '.join(known)}."
        raise SettingsError(f"In {source}, there is no setting {prefix}{name}. {hint}")
    return known[name]


def _checked(group: Any, group_name: str, name: str, value: Any, source: str) -> Any:
    bounds = _find_field(group, name, source, f"{group_name}.").metadata.get("range")
    hint = get_type_hints(type(group))[name]
    if get_origin(hint) is tuple and isinstance(value, str | list | tuple):
        return (value,) if isinstance(value, str) else tuple(map(str, value))
    if hint is float and type(value) is int:
        value = float(value)  # So that 1 and 1.0 are the same plan.

    if not _fits(value, hint):
        wanted = _describe(hint)
    elif bounds and value is not None and not bounds[0] <= value <= bounds[1]:
        wanted = f"at least {bounds[0]}" + (f" and at most {bounds[1]}" * (bounds[1] < 1e18))
    else:
        return value
    raise SettingsError(f"In {source}, {group_name}.{name} must be {wanted}, not {value!r}.")


def _fits(value: Any, hint: Any) -> bool:
    if get_origin(hint) in (Union, UnionType):
        return any(_fits(value, option) for option in get_args(hint))
    return value in get_args(hint) if get_origin(hint) is Literal else type(value) is hint


def _describe(hint: Any) -> str:
    if get_origin(hint) in (Union, UnionType):
        return " or ".join(_describe(option) for option in get_args(hint) if option is not NoneType)
    if get_origin(hint) is Literal:
        return " or ".join(map(repr, get_args(hint)))
    names = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return names.get(hint, "a list")
