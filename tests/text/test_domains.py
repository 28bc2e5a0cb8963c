import pytest

from xdomain_dask.errors import UnknownNameError
from xdomain_dask.text.domains import Partition, resolve_domain

NAMES = ["AUS/1983-1991", "AUS/2009-2012", "USA/2009-2012", "RUS/1983-1991"]


@pytest.mark.parametrize(
    ("periods", "every", "year", "expected"),
    [
        (["1983-1991"], None, 1983, "1983-1991"),
        (["1983-1991"], None, 1991, "1983-1991"),
        (["1983-1991"], None, 1992, None),
        (["1980s", "1990"], None, 1990, "1990"),
        ([], "5y", 1987, "1985-1989"),
        ([], "1y", 1987, "1987"),
        (["1983-1991"], "4y", 1987, "1987-1990"),
        (["1983-1991"], "4y", 1991, "1991"),
    ],
)
def test_a_year_finds_its_period(periods, every, year, expected):
    domain = Partition.parse(periods, every, None).domain_of(year, None)
    assert (domain and domain.name) == expected


@pytest.mark.parametrize(
    ("wanted", "expected"), [("usa", 2), ("AUS/1987", 0), ("2009-2012/aus", 1), ("RU", 3)]
)
def test_an_unambiguous_part_names_a_domain(wanted, expected):
    assert resolve_domain(wanted, NAMES) == NAMES[expected]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("AUS", "could mean AUS/1983-1991, AUS/2009-2012"),
        ("1999", "The domains are"),
        ("", "no dom"),
    ],
)
def test_other_names_list_the_choices(wanted, message):
    with pytest.raises(UnknownNameError, match=message):
        resolve_domain(wanted, NAMES)
