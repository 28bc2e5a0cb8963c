"""Dates as archives spell them, turned into ISO strings at the precision given."""

from __future__ import annotations

import datetime as dt
import re
import unicodedata

ORDERS = ("dmy", "mdy", "ymd")

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTHS = {
    spelling: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"  # juin or juillet
}
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|st|nd|rd|th|of|the|at|on|er|del?"
    r"|(mon|diens|donners|frei|sams|sonn)tag|mittwoch|(lun|mar|mercre|jeu|vendre|same)di|dimanche"
    r"|[年月日년월일]"
)
_TIME = re.compile(
    r"(?:(?<=\d)t|(?<!\d))\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\b\.?)?"
    r"(?:\s*(?:z|utc|gmt|uhr|[a-z]{1,3}[sde]t)\b)?(?:\s*[+-]\d\d(?::?\d\d)?)?(?:\s*[(\[].*[)\]])?"
    r"|(?<=\d)t\d{2,6}(?:\.\d+)?(?:z|[+-]\d\d:?\d\d)?$|(?<=\d)z$"
)
_COMPACT = re.compile(
    r"(?=\d{8}|1[89]|20)(\d{4})(\d\d)(\d\d)?"
    r"|(?=19|20|\d{14})(\d{4})(\d\d)(\d\d)(?:[01]\d|2[0-3])(?:[0-5]\d){0,2}"
)
_FIRST_YEAR, _LAST_YEAR = 1000, 2199
_SPREADSHEET_EPOCH = dt.date(1899, 12, 30)
_UNIX_EPOCH = dt.date(1970, 1, 1)
_DAY = 86_400


def parse_date(value: object, *, order: str, century_from: int | None = None) -> str | None:
    """Read one date. A time of day is dropped, and no time zone is converted.

    Parameters
    ----------
    value
        A string, a ``date``, or a number: a year, ``YYYYMMDD``, a spreadsheet's day number or a
        Unix time.
    order
        ``"dmy"``, ``"mdy"`` or ``"ymd"``. It matters only where the spelling leaves it open.
    century_from
        The first of the hundred years that two-digit years fall in. Without it they are not read.

    Returns
    -------
    str or None
        ``YYYY``, ``YYYY-MM`` or ``YYYY-MM-DD``, or None if the value is no date.

    Examples
    --------
    >>> [parse_date(value, order="dmy") for value in (1987, "March 1987", "04/03/1987", "soon")]
    ['1987', '1987-03', '1987-03-04', None]
    """
    if isinstance(value, dt.date):
        return _iso(value.year, value.month, value.day)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = _without_accents(str(value)).strip().lower()
    if len(text) > 100:
        return None
    if number := re.fullmatch(r"(-?[0-9]+)(?:[.,]([0-9]+))?", text):
        whole, fraction = number.groups("")
        if len(whole) > 4 or not fraction.strip("0"):
            return _from_number(whole, is_text=isinstance(value, str))
        if not isinstance(value, str):
            return None  # 1987.1 may be January, October or a tenth of the year
    return _from_words(_TIME.sub(" ", text), order, century_from)


def readings(value: object, *, century_from: int | None = None) -> dict[str, str]:
    """The date that ``value`` means under each order that makes sense of it.

    >>> readings("03/04/1999")
    {'dmy': '1999-04-03', 'mdy': '1999-03-04'}
    >>> readings("13/04/1999")
    {'dmy': '1999-04-13'}
    """
    dates = {order: parse_date(value, order=order, century_from=century_from) for order in ORDERS}
    return {order: date for order, date in dates.items() if date}


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    text = re.sub("[\u0300-\u036f\u200e\u200f]", "", unicodedata.normalize("NFKD", text))
    return re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFC", text))


def _iso(year: int | None, month: int | None = None, day: int | None = None) -> str | None:
    if year is None or not _FIRST_YEAR <= year <= _LAST_YEAR:
        return None
    try:
        date = dt.date(year, 1 if month is None else month, 1 if day is None else day)
    except (ValueError, OverflowError):
        return None
    return date.isoformat()[: 4 if month is None else 7 if day is None else 10]


def _from_number(digits: str, *, is_text: bool) -> str | None:
    number, width = int(digits), len(digits.lstrip("-"))
    if width <= 4:
        return _iso(number)
    if width == 5:
        return _days_after(_SPREADSHEET_EPOCH, number) if 10_000 <= number < 80_000 else None
    # Unix milliseconds of 1976 look like YYYYMMDDhhmm.
    is_milliseconds = width == 12 and (not is_text or number % (_DAY * 1000) == 0)
    if not is_milliseconds and (compact := _COMPACT.fullmatch(digits)):
        date = _iso(*(int(part) for part in compact.groups() if part))
        if date or width <= 8:
            return date
    if width <= 8:
        return None
    if width == 10 and abs(number) > 2 * 10**9 and number % (_DAY * 1000) == 0:
        width = 13  # pandas writes a day near 1970 so; as seconds it would be decades away
    per_second = 1 if width <= 10 else 10**3 if width <= 13 else 10**6 if width <= 16 else 10**9
    return _days_after(_UNIX_EPOCH, number // (per_second * _DAY)) if width <= 19 else None


def _days_after(epoch: dt.date, days: int) -> str | None:
    date = epoch + dt.timedelta(days)
    return _iso(date.year, date.month, date.day)


def _from_words(text: str, order: str, century_from: int | None) -> str | None:
    numbers = re.findall(r"\d+", text)
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not _FILLER.fullmatch(word)]
    if not words:
        return _from_numbers(numbers, order, century_from)
    if len(words) > 1 or words[0] not in _MONTHS or not 1 <= len(numbers) <= 2:
        return None
    month = _MONTHS[words[0]]
    if len(numbers) == 1:  # "Mar-12" may be a day of March, so the year must be written out
        return _iso(_year(numbers[0], None), month)
    year_first = len(numbers[0]) == 4 or (order == "ymd" and len(numbers[1]) != 4)
    year, day = numbers if year_first else numbers[::-1]
    return _iso(_year(year, century_from), month, int(day))


def _from_numbers(numbers: list[str], order: str, century_from: int | None) -> str | None:
    if len(numbers) == 1:
        return _from_number(numbers[0], is_text=True) if len(numbers[0]) in (4, 8) else None
    if len(numbers) == 2:
        month, year = sorted(numbers, key=len)
        return _iso(_year(year, None), int(month))
    if len(numbers) != 3:
        return None
    if len(numbers[0]) == 4:
        # Catalogues write an unknown month or day as 00.
        year_, month_, day_ = map(int, numbers)
        return _iso(year_, month_, day_) if day_ else _iso(year_, month_ or None)
    parts = dict(zip(order, numbers, strict=True))
    return _iso(_year(parts["y"], century_from), int(parts["m"]), int(parts["d"]))


def _year(digits: str, century_from: int | None) -> int | None:
    if len(digits) == 2 and century_from is not None:
        return century_from + (int(digits) - century_from) % 100
    return int(digits) if len(digits) == 4 else None
