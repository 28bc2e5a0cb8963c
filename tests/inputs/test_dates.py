import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.inputs.dates import ORDERS, parse_date, readings
from xdomain_dask.text.dates import day_range

seeded = settings(derandomize=True, deadline=None, max_examples=300)
moments = st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2099, 12, 31))
PLAIN_SPELLINGS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%Y%m%dT%H%M%S",
    "%Y%m%dT%H%M%S-0500",
    "%Y%m%d%H%M%S",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y-%m-%d %H:%M:%S+11:00",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d%b%Y",
    "%B %d, %Y",
    "%b. %d, %Y at %I:%M %p EST",
    "%A, %B %d, %Y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%a %b %d %H:%M:%S +0000 %Y",
    "%Y年%m月%d日",
]


@seeded
@given(moments, st.sampled_from(PLAIN_SPELLINGS), st.sampled_from(ORDERS))
def test_plain_spellings_need_no_order(moment, spelling, order):
    assert parse_date(moment.strftime(spelling), order=order) == moment.date().isoformat()


@seeded
@given(moments, st.sampled_from("/.- "), st.sampled_from(["", " 9:30 PM", " 23:59:59"]))
def test_numeric_dates_follow_the_order(moment, mark, time):
    day, month, year = str(moment.day), str(moment.month), str(moment.year)
    iso = moment.date().isoformat()
    assert parse_date(mark.join([day, month, year]) + time, order="dmy") == iso
    assert parse_date(mark.join([month, day, year]) + time, order="mdy") == iso
    is_ambiguous = len(set(readings(mark.join([day, month, year])).values())) > 1
    assert is_ambiguous == (moment.day <= 12 and moment.day != moment.month)


@seeded
@given(st.dates(dt.date(1974, 1, 1), dt.date(2029, 12, 31)))
def test_spreadsheet_days_and_unix_times(day):
    seconds = (day - dt.date(1970, 1, 1)).days * 86_400
    serial = (day - dt.date(1899, 12, 30)).days
    for number in (serial, serial + 0.75, seconds, seconds + 7, seconds * 1000, seconds * 10**9):
        assert parse_date(number, order="dmy") == day.isoformat()
        assert parse_date(str(number), order="dmy") == day.isoformat()


@seeded
@given(st.text("0123456789-/.:, TZmarch٣²") | st.text() | st.integers() | st.floats())
def test_anything_gives_a_real_date_or_none(value):
    for date in readings(value, century_from=1950).values():
        first, last = day_range(date)
        assert first <= last


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1987.0, "1987"),
        (" 1987 ", "1987"),
        ("[1987]", "1987"),
        ("1987-03", "1987-03"),
        ("3/1987", "1987-03"),
        ("198703", "1987-03"),
        ("Sept. 1987", "1987-09"),
        ("1987-00-00", "1987"),
        ("1987-03-00", "1987-03"),
        ("the 4th of March, 1987", "1987-03-04"),
        ("4. März 1987", "1987-03-04"),
        ("1er février 1987", "1987-02-01"),
        ("4 de marzo de 1987", "1987-03-04"),
        ("１９８７－０３－０４", "1987-03-04"),
        ("1987\u201303\u201304", "1987-03-04"),
        ("1987-12-31T23:30:00-08:00", "1987-12-31"),
        (dt.datetime(1987, 3, 4, 10), "1987-03-04"),
        (2592000000, "1970-01-31"),
        (-315619200000, "1960-01-01"),
        (-10330502400000, "1642-08-22"),
        (-10330502400, "1642-08-22"),
        (198703041015, "1987-03-04"),
        ("185103041015", "1851-03-04"),
        *(
            (text, "1850")
            for text in ("c. 1850", "ca.1850", "[c1850?]", "um 1850", "©1850", "1850.")
        ),
        *((text, "1850") for text in ("M.DCCC.L.", "1849 [i.e. 1850]", "18[50]", "circa 1850")),
        ("[4 March 1850?]", "1850-03-04"),
        ("mar, 3 mar 1987", "1987-03-03"),
        ("Di., 3. März 1987", "1987-03-03"),
        ("terça-feira, 3 de março de 1987", "1987-03-03"),
        ("martedì 3 marzo 1987", "1987-03-03"),
        ("dinsdag 3 maart 1987", "1987-03-03"),
        ("Sonnabend, den 7. März 1987", "1987-03-07"),
        ("sábado, 7 de marzo de 1987", "1987-03-07"),
    ],
)
def test_precision_is_kept(value, expected):
    assert set(readings(value).values()) == {expected}


@pytest.mark.parametrize(
    "value",
    [
        *("", "n/a", "1987-02-30", "1987-13", "1988-1987", "March", "4 March", "Mar-12"),
        *("03/04/99", "120304", "0000-00-00", "9999-12-31", "before 1987", 0, True, 1987.1, None),
    ],
)
def test_no_date_is_invented(value):
    assert readings(value) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *(
            (text, "1910/1919")
            for text in ("1910-1919", "1910–19", "[191-?]", "1910s", "the 1910's")
        ),
        *((text, "1910/1919") for text in ("between 1910 and 1919", "early 1910s", "1910er Jahre")),
        *((text, "1800/1899") for text in ("18xx", "18--", "late 19th century", "19. Jahrhundert")),
        *((text, "1850") for text in ("Spring 1850", "Herbst 1850", "mid-1850", "1850/1850")),
        ("Winter 1850/51", "1850/1851"),
        ("1920s-1930s", "1920/1939"),
        ("1910-07-28/1919-01-01", "1910-07-28/1919-01-01"),
        ("1910-07 to 1911", "1910-07/1911"),
        ("4-6 March 1850", "1850-03-04/1850-03-06"),
        ("March/April 1850", "1850-03/1850-04"),
        ("28 February - 2 March 1850", "1850-02-28/1850-03-02"),
        ("early March 1850", "1850-03"),
    ],
)
def test_a_vague_date_covers_all_that_it_may_mean(text, expected):
    assert set(readings(text).values()) == {expected}


def test_two_digit_years_fall_in_the_century_given():
    assert parse_date("3/4/49", order="mdy", century_from=1950) == "2049-03-04"
    assert parse_date("4-Mar-50", order="dmy", century_from=1950) == "1950-03-04"
    assert parse_date("87/03/04", order="ymd", century_from=1800) == "1887-03-04"
