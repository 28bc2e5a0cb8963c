"""Which bridges a build makes, and the user's anchors for them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from xdomain_dask.config import DomainSettings
from xdomain_dask.errors import InputError, SettingsError, UnknownNameError
from xdomain_dask.text.domains import list_names, resolve_domain

Pairs = Sequence[tuple[str, str]]


def choose_bridges(domains: Sequence[str], settings: DomainSettings) -> list[list[str]]:
    """The [base, target] of each pair asked for, or else every ordered pair of domains."""
    if len(domains) < 2:
        raise InputError(
            f"A study needs two domains or more, and there is only {list_names(domains)}. "
            "Give --period twice, --every, --by with a field that varies, or --vectors twice."
        )
    if settings.pairs:
        return [*map(list, dict.fromkeys(_resolve(pair, domains) for pair in settings.pairs))]
    count = len(domains) * (len(domains) - 1)
    if count > settings.max_bridges:
        raise SettingsError(
            f"{len(domains)} domains ({list_names(domains, 4)}) would need {count:,} bridges, "
            f"and the limit is {settings.max_bridges}. Name those you want with --pair "
            f"{domains[-1]}:{domains[0]}, or raise domains.max_bridges."
        )
    return [*map(list, permutations(domains, 2))]


def assign_anchors(pairs: Pairs, bridges: list[list[str]]) -> dict[tuple[str, str], Pairs]:
    """The pairs as given for the first bridge, and reversed for the way back."""
    base, target = bridges[0]
    if any({*bridge} != {base, target} for bridge in bridges):
        raise SettingsError(
            "--anchors pairs the terms of two domains, and this study bridges more. "
            "Choose the two with --pair BASE:TARGET."
        )
    return {(base, target): pairs, (target, base): [(theirs, ours) for ours, theirs in pairs]}


def _resolve(pair: str, domains: Sequence[str]) -> tuple[str, str]:
    problem = "Write it as BASE:TARGET."
    # A place's name may hold a colon itself.
    for colon in (i for i, character in enumerate(pair) if character == ":"):
        try:
            base, target = (resolve_domain(s, domains) for s in (pair[:colon], pair[colon + 1 :]))
        except UnknownNameError as error:
            problem = str(error)
            continue
        if base != target:
            return base, target
        problem = f"Both sides are {base}. Name two different domains."
    raise SettingsError(f"Cannot use --pair {pair}. {problem}")
