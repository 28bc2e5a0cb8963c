"""How to read the input. Each field is a command-line flag of the same name."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from xdomain_dask.errors import SettingsError

FORMATS = ("jsonl", "json", "csv", "tsv", "parquet", "xlsx", "text", "nitf")
_SPELLED_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}


def _option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class InputSettings:
    """How to read the input. None means that the file itself tells.

    Field names ignore case, and a dotted name such as ``meta.date`` reaches into nested JSON.
    """

    text_field: str | None = _option(None, "field with the text (default: text, body, content...)")
    date_field: str | None = _option(None, "field with the date (default: date, published...)")
    id_field: str | None = _option(None, "field with the article's id (default: id, doc_id...)")
    title_field: str | None = _option(None, "field with the title (default: title, headline...)")
    format: str | None = _option(None, f"one of {', '.join(FORMATS)} (default: by file name)")
    encoding: str | None = _option(None, "encoding of files that declare none (default: UTF-8)")
    delimiter: str | None = _option(None, "separator in CSV files (default: as the header shows)")
    sheet: str | None = _option(None, "workbook sheet to read, or * for all that hold articles")
    date_order: str | None = _option(None, "dmy, mdy or ymd, for dates such as 03/04/1999")
    century_from: int | None = _option(None, "first year that a two-digit year can mean")
    path_pattern: str | None = _option(None, "fields in the path, such as {country}/{date}_*.txt")
    max_record_bytes: int = _option(64_000_000, "largest record, in bytes")
    max_nesting: int = _option(100, "deepest nesting of a JSON or XML record")
    max_decompression_ratio: int = _option(500, "how many times its size a file may unpack to")

    def __post_init__(self) -> None:
        self._check_choice("format", FORMATS)
        self._check_choice("date_order", ("dmy", "mdy", "ymd"))
        self._check_range("max_record_bytes", 1, 2**31 - 1)
        self._check_range("max_nesting", 1, 250)
        self._check_range("max_decompression_ratio", 1, 10**9)
        if self.century_from is not None:
            self._check_range("century_from", 1000, 2100)
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise self._refuse("encoding", "an encoding such as utf-8 or cp1252") from None
        if self.delimiter is not None:
            delimiter = _SPELLED_DELIMITERS.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise self._refuse("delimiter", "one character, or the word tab")
            object.__setattr__(self, "delimiter", delimiter)

    def _check_choice(self, name: str, choices: tuple[str, ...]) -> None:
        if getattr(self, name) not in (None, *choices):
            raise self._refuse(name, f"one of {', '.join(choices)}")

    def _check_range(self, name: str, low: int, high: int) -> None:
        value = getattr(self, name)
        if not isinstance(value, int) or not low <= value <= high:
            raise self._refuse(name, f"a whole number from {low} to {high}")

    def _refuse(self, name: str, expected: str) -> SettingsError:
        flag = name.replace("_", "-")
        return SettingsError(f"--{flag} must be {expected}, not {getattr(self, name)!r}.")
