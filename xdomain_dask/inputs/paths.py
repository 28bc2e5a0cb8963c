"""Dates, places and other fields that are written in a file's path."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.inputs.catalogue import Catalogue
from xdomain_dask.inputs.date_numbers import FIRST_YEAR, LATEST_LIKELY_YEAR
from xdomain_dask.inputs.dates import readings
from xdomain_dask.inputs.fields import find_layout, fold_name
from xdomain_dask.inputs.names import without_ending
from xdomain_dask.inputs.source import Document, Fields, Record, Source

# The pattern of a name, with # for each number, and which of those numbers is meant.
Slot = tuple[str, int]

_DATE_PARTS = {"year": r"\d{4}", "month": r"\d{1,2}|[^\W\d_]+", "day": r"\d{1,2}"}
_YEAR = r"(?:1[5-9]|20)\d\d"
_MONTH_NAME = r"(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATES = [  # the most precise first
    re.compile(rf"(?<!\d){spelling}(?!\d)", re.IGNORECASE)
    for spelling in (
        rf"{_YEAR}([-_. ])\d\d?\1\d\d?",
        rf"\d\d?([-_.])\d\d?\1{_YEAR}",
        rf"{_YEAR}\d{{4}}",
        rf"(?:\d\d?[-_. ]?{_MONTH_NAME}|{_MONTH_NAME}[-_. ]\d\d?,?)[-_. ]?{_YEAR}",
        rf"{_YEAR}-{_YEAR}|{_YEAR}-\d\d|{_YEAR}'?s(?![a-z])",
        rf"{_MONTH_NAME}[-_. ]?{_YEAR}",
        _YEAR,
    )
]
_DATE_FOLDERS = re.compile(
    rf"/({_YEAR}(?:[-/](?:0?[1-9]|1[0-2])(?:[-/](?:0?[1-9]|[12]\d|3[01]))?)?)(?=/)"
)
# The folders above the input's own count only where they continue it: 1987/03, or a=1/b=2.
_OWN_FOLDERS = re.compile(
    rf"(?:(?<=/){_YEAR}(?:/\d\d?){{1,2}}|(?:(?<=/)\w+=[^/]*/)*(?<=/)\w+=[^/]*|[^/]*)$"
)
# A number that may be a serial number: it has about a year's length, and starts no full date.
_NUMBER = re.compile(r"(?<!\d)\d{3,5}(?!\d|[-_. ]\d\d[-_. ]\d\d(?!\d))")
_UNKNOWN_YEARS = ("000", "0000", "999", "9999")
_DIGITS = re.compile(r"\d+")
_ARCHIVE_ENDING = re.compile(r"(?i)(\.(zip|tar|t?(gz|bz2?|xz|zst)))+(?=/)")


def complete_fields(record: Record, source: Source, catalogue: Catalogue | None) -> Fields:
    """The record's fields, overruled by the catalogue's, and completed from its file's path."""
    fields = record.fields
    if isinstance(record, Document):
        filled = {key: value for key, value in fields.items() if value or key == "text"}
        fields = _with_user_names(filled, source)
    if catalogue:
        fields = catalogue.apply(fields, source)
    if in_path := path_fields(source):
        present = {fold_name(key) for key, value in fields.items() if value not in (None, "")}
        absent = {key: value for key, value in in_path.items() if fold_name(key) not in present}
        replaced = set(map(fold_name, absent))
        fields = {key: fields[key] for key in fields if fold_name(key) not in replaced} | absent
    if isinstance(record, Document) and record.use_path:
        layout = find_layout(fields, source.options)
        if not layout.id:
            fields["id"] = f"{source.name}#{record.number}" if record.number else source.name
        if not source.settings.path_pattern:
            if not layout.date and (date := _date_of_file(source)):
                fields["date"] = date
            # A document whose author is unknown must not get its folder's name for one.
            known = [*fields, *record.fields, *(catalogue.columns if catalogue else ())]
            if source.options.by and not find_layout(known, source.options).place:
                fields[source.options.by] = place_in_path(source.path)
        fields = _with_user_names(fields, source)
    return fields


def _with_user_names(fields: Fields, source: Source) -> Fields:
    """Flags such as --text-field, meant for the build's tables, must not hide a document's text."""
    for role in ("text", "date", "id", "title"):
        name = getattr(source.settings, f"{role}_field")
        if name and role in fields and not getattr(find_layout(fields, source.options), role):
            fields[name] = fields.pop(role)
    return fields


def path_fields(source: Source) -> Fields:
    """The fields in ``key=value`` folders and those that ``--path-pattern`` picks out."""
    fields: Fields = {}
    if "=" in source.own_path:
        pairs = re.findall(r"/(\w+)=([^/]*)(?=/)", f"/{source.own_path}")
        fields = {key: unquote(value) for key, value in pairs if "__HIVE_DEFAULT" not in value}
    if not source.settings.path_pattern:
        return fields
    pattern = compile_pattern(source.settings.path_pattern)
    if match := pattern.search(without_ending(source.path)) or pattern.search(source.path):
        fields |= match.groupdict()
        if "year" in pattern.groupindex:
            parts = [fields.pop(part) for part in _DATE_PARTS if part in pattern.groupindex]
            fields["date"] = "-".join(parts)
        if "date" in fields and source.settings.date_field:
            fields[source.settings.date_field] = fields.pop("date")
        if "place" in fields and source.options.by:
            fields[source.options.by] = fields.pop("place")
    return fields


@lru_cache(maxsize=8)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A pattern for the end of a path, with ``{field}``, ``*`` and ``**``.

    >>> compile_pattern("{country}/{date}_*.txt").search("/news/AUS/1987-03_a.txt").groupdict()
    {'country': 'AUS', 'date': '1987-03'}
    """
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
    parts = []
    for part in re.split(r"(\{[^{}]*\}|\*\*/?|\*)", pattern.removeprefix("./").lstrip("/")):
        if part.startswith("{") and part.endswith("}"):
            name = part[1:-1]
            parts.append(f"(?P<{name}>{_DATE_PARTS.get(name, '[^/]+?')})")
        else:
            parts.append(wildcards.get(part) or re.escape(part))
    try:
        compiled = re.compile(f"(?:^|/){''.join(parts)}$", re.IGNORECASE)
        if compiled.groupindex:
            return compiled
    except re.error:
        pass
    raise SettingsError(
        f"--path-pattern {quoted(pattern)} must name one or more fields in braces, each once, "
        "such as '{country}/{date}_*.txt'."
    )


def folder_above(own_folder: str) -> str:
    """The start of an input's paths that only says where the input is kept.

    >>> folder_above("/backup-2019/texts"), folder_above("/news/1987/03")
    ('/backup-2019/', '/news/')
    """
    return _OWN_FOLDERS.sub("", own_folder)


def serial_slots(paths: Iterable[str]) -> set[Slot]:
    """Where these paths hold serial numbers: some name of that pattern has no year there.

    >>> serial_slots(["memos/rfc822.txt", "memos/rfc1991.txt", "memos/report_1987.txt"])
    {('memos/rfc#.txt', 0)}
    """
    return {
        slot
        for path in paths
        for slot, number in number_slots(path)
        if not FIRST_YEAR <= int(number[0]) <= LATEST_LIKELY_YEAR
        and number[0] not in _UNKNOWN_YEARS
    }


def number_slots(path: str) -> Iterator[tuple[Slot, re.Match[str]]]:
    """Each number that may be a serial number, with its name's pattern and its place in that."""
    for number in _NUMBER.finditer(path):
        folder, slash, before = path[: number.start()].rpartition("/")
        name = before + path[number.start() :].partition("/")[0]
        yield (folder + slash + _DIGITS.sub("#", name), len(_DIGITS.findall(before))), number


def is_year(number: str) -> bool:
    return bool(re.fullmatch(_YEAR, number))


def _date_of_file(source: Source) -> str | None:
    path = source.own_path
    # Finding an archive's serial numbers takes a pass over it, so only a likely year asks.
    for slot, number in number_slots(source.own_path):
        if is_year(number[0]) and slot in source.serials():
            path = f"{path[: number.start()]}####{path[number.end() :]}"
    return date_in_path(f"/{path}")


def date_in_path(path: str) -> str | None:
    """The date that a text file's name or folders give, as written.

    Where the two disagree, the result says so and is no date.

    >>> date_in_path("/news/1987/03/04/story.txt"), date_in_path("/news/AUS_25_1970.txt")
    ('1987/03/04', '1970')
    """
    folder, _, name = without_ending(path).rpartition("/")
    in_name, in_folders = _date_within(name), _date_of_folders(folder)
    if not in_name or not in_folders:
        return in_name or in_folders or _date_within(folder.rpartition("/")[2])
    if len(in_name) > 4:
        return in_name
    if in_folders.startswith(in_name):
        return in_folders
    # The name may be a running number that has reached the 1900s.
    return f"{in_folders} or {in_name}: say which with --path-pattern"


def place_in_path(path: str) -> str | None:
    """The innermost folder that is not a date.

    >>> place_in_path("/news/AUS/1987/03/story.txt")
    'AUS'
    """
    folders = reversed(_ARCHIVE_ENDING.sub("", path).split("/")[:-1])
    return next((name for name in folders if re.search(r"[^\d\W_]", name)), None)


@lru_cache(maxsize=1024)
def _date_of_folders(folder: str) -> str | None:
    dates = _DATE_FOLDERS.findall(_ARCHIVE_ENDING.sub("", f"{folder}/"))
    return dates[-1] if dates else None


def _date_within(name: str) -> str | None:
    if not _DATES[-1].search(re.sub(rf"({_YEAR})\d{{4}}", r"\1", name)):
        return None
    for spelling in _DATES:
        dates = {match.group() for match in spelling.finditer(name) if _is_date(match.group())}
        if dates:
            return " or ".join(sorted(dates)) + (
                ": say which with --path-pattern" * (len(dates) > 1)
            )
    return None


@lru_cache(maxsize=1 << 16)
def _is_date(text: str) -> bool:
    return bool(readings(text))
