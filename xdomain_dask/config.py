"""Frozen settings, one group for each stage. A stage is rebuilt when its group changes."""

from __future__ import annotations

import difflib
import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Annotated, Any, Literal, get_origin, get_type_hints

import msgspec
from msgspec import Meta, inspect

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.inputs.settings import InputSettings

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True)
class DomainSettings:
    periods: tuple[str, ...] = ()
    every: str | None = None
    by: str | None = None
    pairs: tuple[str, ...] = ()
    prepare_bridges: bool = False
    max_bridges: Count = 100
    max_domains: Count = 500


@dataclass(frozen=True)
class CorpusSettings:
    tokenizer: str = "standard"
    language: str | None = None
    drop_reprints: bool = False
    max_rejected_share: Share = 0.05
    block_bytes: Count = 24_000_000
    drop_repeated_lines: bool = False
    repeated_line_share: Share = 0.02


@dataclass(frozen=True)
class PhraseSettings:
    enabled: bool = True
    min_count: Annotated[int, Meta(ge=2)] = 10
    threshold: Annotated[float, Meta(ge=-1, le=1)] = 0.6
    name_threshold: Annotated[float, Meta(ge=-1, le=1)] = 0.4


@dataclass(frozen=True)
class TermSettings:
    min_count: Count = 5
    max_terms: Annotated[int, Meta(ge=10, le=2_000_000)] = 300_000


@dataclass(frozen=True)
class EmbeddingSettings:
    dimensions: Annotated[int, Meta(ge=2)] = 100
    window: Count = 5
    negative: Count = 5
    epochs: Count | None = None
    sample: Share = 1e-4
    learning_rate: Annotated[float, Meta(ge=1e-4, le=1)] = 0.05
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 1
    threads: Count | None = None
    joint: bool = False
    parts: Annotated[int, Meta(ge=1, le=256)] | None = None

    @property
    def recipe(self) -> dict[str, Any]:
        """The settings that, when changed, call for new vectors."""
        return {k: v for k, v in asdict(self).items() if k not in ("threads", "joint")}

    def epochs_for(self, tokens: int) -> int:
        """The default is 5 epochs, rising to 25 for a small text and falling to 2 for a large."""
        millions = max(tokens, 1) / 1e6
        small, large = min(round(10 / millions), 25), max(math.ceil(15 / millions), 2)
        return self.epochs or max(small, min(large, 5))


@dataclass(frozen=True)
class ContextSettings:
    terms_per_context: Count | None = None
    full_precision: bool = False

    def limit_for(self, terms: int) -> int:
        return self.terms_per_context or max(3000, terms // 30)


@dataclass(frozen=True)
class HierarchySettings:
    linkage: Literal["ward", "average", "single"] = "ward"
    max_levels: Count | None = None
    # More than there can be anchors. An exact tree costs the square of its terms; 0 is all of them.
    exact_terms: Annotated[int, Meta(ge=0)] = 25_000


@dataclass(frozen=True)
class MappingSettings:
    prepare: bool = True
    kind: Literal["orthogonal", "ridge"] = "orthogonal"
    gamma: Annotated[float, Meta(ge=1e-12)] = 0.02
    anchor_share: Annotated[float, Meta(ge=1e-9, le=1)] = 0.5
    least_anchors: Annotated[int, Meta(ge=0)] = 1000
    most_anchors: Annotated[int, Meta(ge=3)] = 20_000
    cluster_anchors: Annotated[int, Meta(ge=0)] = 30
    decay: Annotated[float, Meta(ge=1e-3, le=1)] = 0.7
    stored_matrices: Count = 8
    full_precision: bool = False


@dataclass(frozen=True)
class RankingSettings:
    translated_terms: Count = 50_000


@dataclass(frozen=True)
class DocumentSettings:
    terms: Annotated[int, Meta(ge=1, le=10_000)] = 128
    title_weight: Annotated[float, Meta(ge=0, le=1000)] = 10.0
    label_field: str | None = None
    shrinkage: Share = 0.05


@dataclass(frozen=True)
class EncoderSettings:
    model: str | None = None
    # Covers a newspaper article whole, and bounds the time that a long report takes.
    passages_per_article: Annotated[int, Meta(ge=0)] = 8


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
    encoder: EncoderSettings = EncoderSettings()

    @classmethod
    def stored(cls, recorded: Mapping[str, Any]) -> Settings:
        """The settings that a study recorded, without those that no longer exist."""
        known = {
            group: {name: value for name, value in recorded.get(group, {}).items() if name in names}
            for group, names in asdict(cls()).items()
        }
        return cls().updated(known, "the study's settings")

    def updated(self, changes: Mapping[str, Any], source: str = "the settings") -> Settings:
        """A copy with ``{group: {name: value}}`` applied. Errors name ``source``.

        >>> Settings().updated({"embeddings": {"epochs": 20}}).embeddings.epochs
        20
        """
        groups = {}
        for name, values in changes.items():
            _check_name(self, name, source, prefix="")
            if not isinstance(values, Mapping):
                raise SettingsError(f"In {source}, {name} must be a table of settings: [{name}].")
            group = getattr(self, name)
            checked = {key: _checked(group, name, key, v, source) for key, v in values.items()}
            groups[name] = replace(group, **checked)
        return replace(self, **groups)


PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "default": {},
    "paper": {
        "domains": {"prepare_bridges": True},  # Its solves are too many for a question to wait for.
        "phrases": {"enabled": False},
        "embeddings": {"epochs": 5, "learning_rate": 0.025},
        "contexts": {"full_precision": True},
        "hierarchy": {"linkage": "single", "exact_terms": 0},
        "mappings": {
            "prepare": False,
            "kind": "ridge",
            "anchor_share": 0.05,
            "least_anchors": 0,
            "most_anchors": 2_000_000,
            "cluster_anchors": 0,
            "decay": math.exp(-1),
            "stored_matrices": 256,
            "full_precision": True,
        },
    },
    "thorough": {"embeddings": {"epochs": 25, "dimensions": 200}},
}


def load_settings(
    preset: str | None,
    config: str | os.PathLike[str] | Mapping[str, Any] | None,
    start: Settings | None = None,
) -> Settings:
    """``start`` or the defaults, then the preset, then a file or mapping, which may name one."""
    if config is None or isinstance(config, Mapping):
        changes, source = dict(config or {}), "config"
    else:
        changes, source = read_config(config), os.fspath(config)
    named = changes.pop("preset", "default")
    preset = preset or str(named)
    if preset not in PRESETS:
        raise SettingsError(f"There is no preset {quoted(preset)}. Choose {', '.join(PRESETS)}.")
    return (start or Settings()).updated(PRESETS[preset]).updated(changes, source)


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"Cannot read the config file {os.fspath(path)}: {error}. It must be TOML in UTF-8."
        ) from None


def _check_name(owner: Any, name: str, source: str, prefix: str) -> None:
    known = [setting.name for setting in fields(owner)]
    if name not in known:
        close = difflib.get_close_matches(str(name), known, n=1)
        hint = f"Did you mean {prefix}{close[0]}?" if close else f"Choose from {', '.join(known)}."
        raise SettingsError(f"In {source}, there is no setting {quoted(f'{prefix}{name}')}. {hint}")


def _checked(group: Any, group_name: str, name: str, value: Any, source: str) -> Any:
    """Convert one value at a time, so that an error can say what that setting takes."""
    _check_name(group, name, source, f"{group_name}.")
    hint = get_type_hints(type(group), include_extras=True)[name]
    if get_origin(hint) is tuple and isinstance(value, str | list | tuple):
        value = [value] if isinstance(value, str) else list(map(str, value))  # A year is a number.
    try:
        return msgspec.convert(value, hint)
    except msgspec.ValidationError:
        wanted = _describe(inspect.type_info(hint), value)
        raise SettingsError(
            f"In {source}, {group_name}.{name} must be {wanted}, not {quoted(value)}."
        ) from None


def _describe(wanted: inspect.Type, value: Any) -> str:
    match wanted:
        case inspect.UnionType(types):
            options = (each for each in types if not isinstance(each, inspect.NoneType))
            return " or ".join(_describe(option, value) for option in options)
        case inspect.LiteralType(values):
            return " or ".join(map(repr, values))
        case inspect.IntType() if type(value) is not int:
            return "a whole number"
        case inspect.FloatType() if type(value) not in (int, float):
            return "a number"
        case inspect.IntType() | inspect.FloatType():
            bounds = {"at least": wanted.ge, "above": wanted.gt, "at most": wanted.le}
            return " and ".join(f"{k} {bound}" for k, bound in bounds.items() if bound is not None)
    return {inspect.BoolType: "true or false", inspect.StrType: "text"}.get(type(wanted), "a list")
