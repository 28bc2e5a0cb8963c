"""Which domain a user means, where a country may be given by any of its names or codes."""

from __future__ import annotations

import re
from collections.abc import Sequence

import iso3166

from xdomain_dask.text.domains import Period, match_domains, resolve_domain

# Everyday names that ISO 3166 lacks.
_EVERYDAY_NAMES = {
    "USA": "america, united states", "GBR": "britain, great britain, uk, united kingdom",
    "RUS": "russia", "TUR": "turkey", "NLD": "holland", "CIV": "ivory coast", "MMR": "burma",
    "TLS": "east timor", "BRN": "brunei", "VAT": "vatican", "ARE": "uae", "VNM": "vietnam",
    "KOR": "south korea", "PRK": "north korea", "LAO": "laos", "SYR": "syria",
    "CZE": "czech republic", "CHN": "people's republic of china",
}  # fmt: skip
# "Iran, Islamic Republic of" is also "Iran", but "Korea" and "Virgin Islands" are each two places.
_SHORT_NAME = re.compile(r"^(?!Korea|Virgin|Congo)([^,]*),.*")
_CODES = {
    name.casefold().replace(".", ""): country.alpha3
    for country in iso3166.countries
    for name in (country.alpha2, country.alpha3, country.name, _SHORT_NAME.sub(r"\1", country.name))
} | {name: code for code, names in _EVERYDAY_NAMES.items() for name in names.split(", ")}


def find_domains(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that ``wanted`` may mean. A country comes before a mere piece of a name.

    >>> find_domains("U.S.", ["AUS/2010", "USA/2010"]), find_domains("jpn", ["Japan", "Chad"])
    (['USA/2010'], ['Japan'])
    """
    matches = match_domains(wanted, names)
    place, _, period = wanted.strip().casefold().partition("/")
    if Period.find(place) or any(place in name.casefold().split("/") for name in matches):
        return matches
    code = _country_code(place)
    same = [name for name in names if code and _country_code(name.partition("/")[0]) == code]
    return (match_domains(period, same) if period else same) or matches


def one_domain(wanted: str | int, names: Sequence[str]) -> str:
    """The only domain that ``wanted`` may mean, or an error that lists them."""
    return str(wanted) if wanted in names else resolve_domain(wanted, names, find_domains)


def _country_code(name: str) -> str | None:
    return _CODES.get(name.casefold().removeprefix("the ").replace(".", ""))
