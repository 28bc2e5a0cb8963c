"""Dates as archives spell them, turned into stored dates (see `text.dates`)."""

from __future__ import annotations

import datetime as dt
import re
import unicodedata
from collections.abc import Callable
from functools import partial

from xdomain_dask.inputs.date_numbers import date_from_number, iso_date, likely_kinds, whole_number
from xdomain_dask.text.dates import day_range, interval

ORDERS = ("dmy", "mdy", "ymd")
# A longer value is prose, which would only slow the patterns and fill the caches.
LONGEST_DATE = 100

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
_WEEKDAYS = (
    "monday tuesday wednesday thursday friday saturday sunday "
    "montag dienstag mittwoch donnerstag freitag samstag sonnabend sonntag "
    "lundi mardi mercredi jeudi vendredi samedi dimanche "
    "lunes martes miercoles jueves viernes sabado domingo "
    "lunedi martedi mercoledi giovedi venerdi sabato domenica "
    "segunda terca quarta quinta sexta feira "
    "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag"
)
_FILLER = {
    *(day[:length] for day in _WEEKDAYS.split() for length in (2, 3, 4, 5, None)),
    *("st", "nd", "rd", "th", "d", "of", "the", "at", "on", "er", "e", "o"),
    *("de", "del", "den", "am", "le", "el", "il", "op", *"年月日년월일"),
} - {*_MONTHS}
# How catalogues say that a date is inferred. It is then taken at its word.
_HEDGE = re.compile(
    r"\b(?:circa|ca?|approx(?:imately)?|about|around|probably|um|vers|hacia|omstreeks|anno"
    r"|cop(?:yright)?|printed|dated|in)(?![a-z])\.?|[\[\]?~©]"
)
_CORRECTED = re.compile(r".*\bi\. ?e\.,?")
_ROMAN = re.compile(r"m(cm|d?c{0,4})(xc|xl|l?x{0,4})(ix|iv|v?i{0,4})")
_ROMAN_VALUES = {"m": 1000, "d": 500, "c": 100, "l": 50, "x": 10, "v": 5, "i": 1}
# A season is read as its year, since its months differ between the hemispheres.
_PART_OF = re.compile(
    r"^(?:(?:the|early|mid(?:dle)?|late|end|beginning|start|spring|summer|autumn|fall|winter"
    r"|easter|christmas|q[1-4]|anfang|mitte|ende|fruhling|fruhjahr|sommer|herbst|debut|fin"
    r"|printemps|ete|automne|hiver|primavera|verano|otono|invierno|estate|autunno|inverno"
    r"|lente|zomer|herfst)(?: of| de)?[-,/ ]+)+"
)
_SHORT_SPAN = re.compile(r"(\d\d)(\d\d)[-/](1[3-9]|[2-9]\d)")
_DECADE_OR_CENTURY = re.compile(r"(\d{3})(?:0'?s|0er(?: jahre)?|[-ux_])|(\d\d)(?:--|uu|xx)")
_NTH_CENTURY = re.compile(
    r"(\d\d)(?:st|nd|rd|th|e|eme|\.)?[- ](?:cent(?:ury)?|c|jahrhundert|jh|siecle)"
)
_SPAN_START = re.compile(r"^(?:between|from|zwischen|entre) ")
_SPAN_MARK = re.compile(r" ?(?:--?|/) ?| (?:to|and|or|bis|und|et) ")
_TIME = re.compile(
    r"(?:(?<=\d)t|(?<!\d))\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\b\.?)?"
    r"(?:\s*(?:z|utc|gmt|uhr|[a-z]{1,3}[sde]t)\b)?(?:\s*[+-]\d\d(?::?\d\d)?)?(?:\s*[(\[].*[)\]])?"
    r"|(?<=\d)t\d{2,6}(?:\.\d+)?(?:z|[+-]\d\d:?\d\d)?$|(?<=\d)z$"
)


def parse_date(value: object, *, order: str, century_from: int | None = None) -> str | None:
    """Read one date. A time of day is dropped, and no time zone is converted.

    A number may be a year, ``YYYYMMDD``, a spreadsheet's day number or a Unix time. ``order``
    matters only where the spelling leaves it open. Two-digit years are read only with
    ``century_from``, the first of the hundred years that they fall in.

    >>> [parse_date(value, order="dmy") for value in (1987, "March 1987", "04/03/1987", "soon")]
    ['1987', '1987-03', '1987-03-04', None]
    >>> [parse_date(value, order="dmy") for value in ("1980s", "[1914-18]", "March-April 1850")]
    ['1980/1989', '1914/1918', '1850-03/1850-04']
    """
    if isinstance(value, dt.date):
        return iso_date(value.year, value.month, value.day)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = _without_accents(str(value)).strip().lower()
    if len(text) > LONGEST_DATE:
        return None
    if (number := whole_number(text)) is not None:
        kinds = likely_kinds(number)
        return date_from_number(number, kinds[0]) if len(kinds) == 1 else None
    if not isinstance(value, str):
        return None
    text = _PART_OF.sub("", _unhedged(_TIME.sub(" ", text)))
    read = partial(_from_words, order=order, century_from=century_from)
    return _run_of_years(text) or read(text) or _from_both_ends(_SPAN_START.sub("", text), read)


def _run_of_years(text: str) -> str | None:
    """Read 1914-18, 1850s, 185-, 18xx and 19th century."""
    if match := _SHORT_SPAN.fullmatch(text):
        first, last = match[1] + match[2], match[1] + match[3]
    elif match := _DECADE_OR_CENTURY.fullmatch(text):
        first, last = ((match[1] or match[2]).ljust(4, digit) for digit in "09")
    elif match := _NTH_CENTURY.fullmatch(text):
        first, last = (f"{int(match[1]) - 1}{digits}" for digits in ("00", "99"))
    else:
        return None
    return _between(iso_date(int(first)), iso_date(int(last)))


def _from_both_ends(text: str, read: Callable[[str], str | None]) -> str | None:
    """Read 1914 to 1918, or 4-6 March 1850, whose start takes its month and year from its end."""
    # A bare hyphen is tried last, since it may lie inside a date.
    for mark in sorted(_SPAN_MARK.finditer(text), key=lambda mark: mark[0] == "-"):
        start, end = text[: mark.start()], text[mark.end() :]
        if not re.search(r"\d{4}", start):
            if not re.search("[a-z]{3}", end):
                continue
            start = " ".join(start.split() + end.split()[len(start.split()) :])
        first, last = (_run_of_years(side) or read(side) for side in (start, end))
        if date := _between(first, last):
            return date
    return None


def _between(first: str | None, last: str | None) -> str | None:
    if not first or not last or day_range(first)[0] > day_range(last)[1]:
        return None
    return interval(first.partition("/")[0], last.rpartition("/")[2])


def first_year(value: str) -> int | None:
    """The year in which a date as written starts, or None if it is no date."""
    return min((int(date[:4]) for date in readings(value).values()), default=None)


def _unhedged(text: str) -> str:
    text = " ".join(_HEDGE.sub(" ", _CORRECTED.sub("", re.sub(r"[\[\]]", "", text))).split()).strip(
        ".,() "
    )
    if _ROMAN.fullmatch(numeral := re.sub(r"[., ]", "", text)) and len(numeral) > 1:
        values = [_ROMAN_VALUES[letter] for letter in numeral]
        pairs = zip(values, [*values[1:], 0], strict=True)
        return str(sum(-value if value < after else value for value, after in pairs))
    return text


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


def _from_words(text: str, order: str, century_from: int | None) -> str | None:
    numbers = re.findall(r"\d+", text)
    words = [word for word in re.findall(r"[^\W\d_]+", text) if word not in _FILLER]
    if len(words) == 2 and words[0] == "mar":  # martes, mardi or martedì
        del words[0]
    if not words:
        return _from_numbers(numbers, order, century_from)
    if len(words) > 1 or words[0] not in _MONTHS or not 1 <= len(numbers) <= 2:
        return None
    month = _MONTHS[words[0]]
    if len(numbers) == 1:  # "Mar-12" may be a day of March, so the year must be written out
        return iso_date(_year(numbers[0], None), month)
    year_first = len(numbers[0]) == 4 or (order == "ymd" and len(numbers[1]) != 4)
    year, day = numbers if year_first else numbers[::-1]
    return iso_date(_year(year, century_from), month, int(day))


def _from_numbers(numbers: list[str], order: str, century_from: int | None) -> str | None:
    if len(numbers) == 1:
        return date_from_number(int(numbers[0]), "digits") if len(numbers[0]) in (4, 8) else None
    if len(numbers) == 2 and len(numbers[0]) != len(numbers[1]):
        month, year = sorted(numbers, key=len)
        return iso_date(_year(year, None), int(month))
    if len(numbers) != 3:
        return None
    if len(numbers[0]) == 4:
        # Catalogues write an unknown month or day as 00.
        year_, month_, day_ = map(int, numbers)
        return iso_date(year_, month_, day_) if day_ else iso_date(year_, month_ or None)
    parts = dict(zip(order, numbers, strict=True))
    return iso_date(_year(parts["y"], century_from), int(parts["m"]), int(parts["d"]))


def _year(digits: str, century_from: int | None) -> int | None:
    if len(digits) == 2 and century_from is not None:
        return century_from + (int(digits) - century_from) % 100
    return int(digits) if len(digits) == 4 else None
