"""A catalogue: a table that gives the fields of articles, by their file's name or their id."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any

import msgspec

from xdomain_dask.errors import InputError, quoted
from xdomain_dask.inputs.fields import find_layout, fold_name
from xdomain_dask.inputs.names import without_ending
from xdomain_dask.inputs.source import Fields, Record, Source

_OVERRULED_ROLES = ("date", "id", "title")


class Catalogue:
    """The ``rows`` of the table ``name``, whose column ``key`` holds file names or ids."""

    def __init__(self, name: str, key: str, columns: list[str], rows: list[Record]) -> None:
        self.name, self.key, self.columns, self.rows = name, key, columns, rows

    @cached_property
    def digest(self) -> str:
        """Changes when a value does, and not when the table is saved anew."""
        content = self.key, self.columns, [row.fields for row in self.rows]
        return hashlib.sha256(msgspec.json.encode(content)).hexdigest()

    def only(self, row: Record) -> Catalogue:
        return Catalogue(self.name, self.key, self.columns, [row])

    def count_named(self, paths: Iterable[str]) -> int:
        """How many of these files have a name that is once in the key column."""
        names = (without_ending(_path_parts(path)[-1]) for path in paths)
        return sum(len(self._by_name.get(_name_key(name), ())) == 1 for name in names)

    def row_of_file(self, path: str) -> Record | None:
        """The row that names this file: with or without its ending, and perhaps its folders."""
        *folders, name = _path_parts(path)

        def fit(row: Record) -> tuple[int, bool]:
            *listed_folders, listed_name = _path_parts(row.fields[self.key])
            pairs = zip(reversed(listed_folders), reversed(folders), strict=False)
            agreeing = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
            return agreeing if agreeing or not listed_folders else -1, listed_name == name

        fits = [(fit(row), row) for row in self._by_name.get(_name_key(without_ending(name)), ())]
        best = max((score for score, _ in fits), default=(-1, False))
        return self._only_row(row for score, row in fits if score == best and best[0] >= 0)

    def apply(self, fields: Fields, source: Source) -> Fields:
        """A record's fields with those of its row, which overrule all but the text."""
        layout = find_layout(fields, source.options)
        row = self._row_of_id(layout.id and layout.id.value_in(fields)) or self.row_of_file(
            source.path
        )
        if row is None or layout.text is None:
            return fields
        listed = dict(row.fields)
        rival = find_layout([*listed, layout.text.key], source.options).text
        if rival and rival.key in listed:
            listed[f"catalogue_{rival.key}"] = listed.pop(rival.key)
        listed_layout = find_layout(listed, source.options)
        roles = [(getattr(layout, role), getattr(listed_layout, role)) for role in _OVERRULED_ROLES]
        overruled = {fold_name(old.key) for old, new in roles if old and new and not old.steps}
        overruled |= set(map(fold_name, listed))
        return {key: fields[key] for key in fields if fold_name(key) not in overruled} | listed

    def _row_of_id(self, id_: Any) -> Record | None:
        if id_ is None:
            return None
        id_ = int(id_) if isinstance(id_, float) and id_.is_integer() else id_
        rows = self._by_name.get(_name_key(_path_parts(id_)[-1]), ())
        return self._only_row(row for row in rows if str(row.fields[self.key]) == str(id_).strip())

    def _only_row(self, matching: Iterator[Record]) -> Record | None:
        first = next(matching, None)
        for other in matching:
            if first and other.fields != first.fields:
                raise InputError(
                    f"{self.name}, lines {first.line} and {other.line}: both describe "
                    f"{quoted(first.fields[self.key])}, and they differ. Keep one of them."
                )
        return first

    @cached_property
    def _by_name(self) -> dict[str, list[Record]]:
        index = defaultdict(list)
        for row in self.rows:
            if self.key in row.fields:
                name = _path_parts(row.fields[self.key])[-1]
                for key in {_name_key(name), _name_key(without_ending(name))}:
                    index[key].append(row)
        return dict(index)


def _path_parts(path: Any) -> list[str]:
    """Macs and Windows differ in accents, case and slashes."""
    text = unicodedata.normalize("NFC", str(path)).strip().casefold()
    return [part for part in re.split(r"[/\\]", text) if part not in ("", ".", "..")] or [""]


def _name_key(name: str) -> str:
    """Spreadsheets drop the zeros of 0012."""
    return name.lstrip("0") if name.isdecimal() else name
