"""How to read the input. Each field is a command-line flag of the same name."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from xdomain_dask.errors import SettingsError, quoted

DateNumbers = Literal[
    "digits", "excel", "excel-1904", "r", "stata",
    "seconds", "milliseconds", "microseconds", "nanoseconds",
]  # fmt: skip
_SPELLED_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}


def _option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class InputSettings:
    """How to read the input. None means that the file itself tells.

    Field names ignore case, and a dotted name such as ``meta.date`` reaches into nested JSON.
    """

    text_field: str | None = _option(
        None, "field with the text (default: text, body...); lemma, for CoNLL-U and vertical files"
    )
    date_field: str | None = _option(None, "field with the date (default: date, published...)")
    id_field: str | None = _option(None, "field with the article's id (default: id, doc_id...)")
    title_field: str | None = _option(None, "field with the title (default: title, headline...)")
    where: tuple[str, ...] = _option((), "keep only records with FIELD=VALUE, such as type=speech*")
    format: str | None = _option(None, "format of the files, such as csv (default: as they show)")
    encoding: str | None = _option(None, "encoding of the files (default: as their bytes show)")
    delimiter: str | None = _option(None, "separator in CSV files (default: as the header shows)")
    sheet: str | None = _option(None, "sheet or SQLite table to read, or * for all with articles")
    date_order: Literal["dmy", "mdy", "ymd"] | None = _option(
        None, "dmy, mdy or ymd, for dates such as 03/04/1999"
    )
    date_numbers: DateNumbers | None = _option(  # noqa: RUF009
        None, f"what a date that is a number counts: {', '.join(get_args(DateNumbers))}"
    )
    century_from: Annotated[int, Meta(ge=1000, le=2100)] | None = _option(
        None, "first year that a two-digit year can mean"
    )
    path_pattern: str | None = _option(None, "fields in the path, such as {country}/{date}_*.txt")
    max_record_bytes: Annotated[int, Meta(ge=1, le=2**31 - 1)] = _option(
        64_000_000, "largest record, in bytes"
    )
    max_nesting: Annotated[int, Meta(ge=1, le=250)] = _option(
        100, "deepest nesting of a JSON or XML record"
    )
    max_decompression_ratio: Annotated[int, Meta(ge=1, le=10**9)] = _option(
        500, "how many times its size a file may unpack to"
    )

    def __post_init__(self) -> None:
        """What the annotations, which ``config`` enforces, cannot say."""
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise _refuse("encoding", "one such as utf-8 or cp1252", self.encoding) from None
        if self.delimiter is not None:
            delimiter = _SPELLED_DELIMITERS.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n':
                raise _refuse("delimiter", "one character, or the word tab", delimiter)
            object.__setattr__(self, "delimiter", delimiter)
        if self.where:
            object.__setattr__(self, "where", conditions(self.where))


def conditions(where: object) -> tuple[str, ...]:
    """``InputSettings.where``, from a mapping or from texts.

    >>> conditions({"type": ["speech", "interview"]})
    ('type=speech', 'type=interview')
    """
    from xdomain_dask.text.filters import Where  # Only a build with conditions needs it.

    return tuple(Where.of(where).as_texts())


def _refuse(flag: str, expected: str, value: object) -> SettingsError:
    return SettingsError(f"--{flag} must be {expected}, not {quoted(value)}.")
