"""Which domain a user means, where a country may be given by any of its names or codes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from xdomain_dask.text.domains import Period, match_domains, resolve_domain

# Everyday names that ISO 3166 lacks.
_EVERYDAY_NAMES = {
    "america": "USA",
    "britain": "GBR",
    "great britain": "GBR",
    "uk": "GBR",
    "russia": "RUS",
    "turkey": "TUR",
    "holland": "NLD",
    "ivory coast": "CIV",
    "burma": "MMR",
    "east timor": "TLS",
    "brunei": "BRN",
    "palestine": "PSE",
    "vatican": "VAT",
    "uae": "ARE",
}


def find_domains(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that ``wanted`` may mean. A country comes before a mere piece of a name.

    >>> find_domains("U.S.", ["AUS/2010", "USA/2010"]), find_domains("jpn", ["Japan", "Chad"])
    (['USA/2010'], ['Japan'])
    """
    found = match_domains(wanted, names)
    place, _, period = wanted.strip().casefold().partition("/")
    if Period.find(place) or any(place in name.casefold().split("/") for name in found):
        return found
    country = _country(place)
    same = [name for name in names if country and _country(name.partition("/")[0]) == country]
    return (match_domains(period, same) if period else same) or found


def one_domain(wanted: str | int, names: Sequence[str]) -> str:
    """The only domain that ``wanted`` may mean, or an error that lists them."""
    return str(wanted) if wanted in names else resolve_domain(wanted, names, find_domains)


@lru_cache(maxsize=1024)
def _country(name: str) -> str | None:
    """The three-letter code."""
    import pycountry

    plain = name.casefold().removeprefix("the ")
    if plain.replace(".", "") in _EVERYDAY_NAMES:
        return _EVERYDAY_NAMES[plain.replace(".", "")]
    for spelling in (plain, plain.replace(".", "")) if not name.isdigit() else ():
        try:
            return pycountry.countries.lookup(spelling).alpha_3
        except LookupError:
            continue
    return None
