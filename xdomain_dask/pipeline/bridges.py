"""Which bridges a build makes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise, permutations

from xdomain_dask.config import DomainSettings
from xdomain_dask.errors import InputError, SettingsError, UnknownNameError, quoted
from xdomain_dask.text.domains import list_names, resolve_domain


def choose_bridges(
    domains: Sequence[str], settings: DomainSettings, tell: Callable[[str], None] = lambda _: None
) -> list[list[str]]:
    """The [base, target] of each pair asked for, or else every pair, or those of neighbours."""
    if len(domains) < 2:
        raise InputError(
            f"A study needs two domains or more, and there is only {list_names(domains)}. "
            "Give --period twice, --every, --by with a field that varies, or --vectors twice."
        )
    if settings.pairs:
        asked = (pair for text in settings.pairs for pair in _resolve(text, domains))
        return [*map(list, dict.fromkeys(asked))]
    count = len(domains) * (len(domains) - 1)
    if count <= settings.max_bridges:
        return [*map(list, permutations(domains, 2))]
    bridges = [[*pair] for a, b in _neighbours(domains) for pair in ((a, b), (b, a))]
    if settings.prepare_bridges:
        tell(
            f"{len(domains)} domains have {count:,} pairs, more than domains.max_bridges "
            f"({settings.max_bridges}), so only the {len(bridges)} bridges between neighbours are "
            "prepared. Any other is worked out when asked."
        )
    return bridges


def _neighbours(domains: Sequence[str]) -> list[tuple[str, str]]:
    """Each place's consecutive periods, or else consecutive names."""
    pairs = list(pairwise(domains))
    in_one_place = [(a, b) for a, b in pairs if a.rpartition("/")[0] == b.rpartition("/")[0]]
    return in_one_place or pairs


def _resolve(pair: str, domains: Sequence[str]) -> list[tuple[str, str]]:
    def named(side: str) -> Sequence[str]:
        return domains if side.strip() == "*" else [resolve_domain(side, domains)]

    problem = "Write it as BASE:TARGET, where * stands for every domain."
    # A place's name may hold a colon itself.
    for colon in (i for i, character in enumerate(pair) if character == ":"):
        try:
            bases, targets = named(pair[:colon]), named(pair[colon + 1 :])
        except UnknownNameError as error:
            problem = str(error)
            continue
        if pairs := [(base, target) for base in bases for target in targets if base != target]:
            return pairs
        problem = f"Both sides are {bases[0]}. Name two different domains."
    raise SettingsError(f"Cannot use --pair {quoted(pair)}. {problem}")
