"""A domain's dates and other fields as columns, for choosing and grouping its articles."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.writer import Part
from xdomain_dask.text.dates import day_range
from xdomain_dask.text.filters import Years, field_values, folded

# Each field is an object in the store, and some archives have thousands of rare ones.
MOST_FIELDS = 200
# Longer values are prose, which would double the study and which no one filters by.
LONGEST_VALUE = 2000
# How many of the numbers YYYYMMDD each unit of time spans.
DAY_NUMBERS = {"day": 1, "month": 100, "year": 10_000, "decade": 100_000}


class Column(NamedTuple):
    """``articles[i]`` has the value ``values[codes[i]]``. An article may have several, or none."""

    articles: NDArray[np.integer]
    codes: NDArray[np.integer]
    values: list[str]


def count_values(columns: Iterable[Column]) -> Counter[str]:
    """How many articles have each value, as it is spelt."""
    counts: Counter[str] = Counter()
    for column in columns:
        articles = np.bincount(column.codes, minlength=len(column.values))
        counts.update(dict(zip(column.values, articles.tolist(), strict=True)))
    return +counts


def write_share(part: Part, records: Iterable[tuple[int, Mapping[str, Any]]]) -> Json:
    """Write the fields of some articles, each given with its position."""
    rows: dict[str, list[Any]] = {"field": [], "article": [], "value": []}
    too_long = set()
    for article, fields in records:
        for field, value in dict.fromkeys(field_values(fields)):
            if len(value) > LONGEST_VALUE:
                too_long.add(folded(field))
            else:
                rows["field"].append(field)
                rows["article"].append(article)
                rows["value"].append(value.encode(errors="replace"))
    names = {field: folded(field).encode(errors="replace") for field in set(rows["field"])}
    rows["field"] = [names[field] for field in rows["field"]]
    schema = pa.schema({"field": pa.string(), "article": pa.int32(), "value": pa.large_string()})
    part.table(part.name, pa.table(rows, schema))
    return {"too_long": sorted(too_long)}


def write_columns(part: Part, shares: Artifact, dates: Iterable[str | None]) -> Json:
    """Join the shares into a table for each of the commonest fields."""
    import pyarrow.compute as pc

    names = list(shares.manifest["parts"])
    too_long = {field for name in names for field in shares.part_info(name)["too_long"]}
    counts: Counter[str] = Counter()
    for name in names:
        value_counts = shares.table(name, ["field"])[0].value_counts().to_pylist()
        counts.update({row["values"]: row["counts"] for row in value_counts})
    usable = sorted(counts.keys() - too_long, key=lambda field: (-counts[field], field))
    kept = sorted(usable[:MOST_FIELDS])

    pieces = defaultdict(list)
    for name in names:
        share = shares.table(name)
        numbers = pc.index_in(share["field"], pa.array(kept, pa.string()))
        for number in numbers.drop_null().unique().to_pylist():
            rows_of_field = share.filter(pc.equal(numbers, number))
            pieces[number].append(rows_of_field.drop_columns("field"))
    for number, tables in pieces.items():
        part.table(f"field-{number}", pa.concat_tables(tables).sort_by("article"))
    days = np.array(list(map(cache(_day_numbers), dates)), np.int32).reshape(-1, 2)
    part.array("days", days[:, 0].copy(), compression="shuffle")
    part.array("last_days", days[:, 1].copy(), compression="shuffle")
    return {"fields": kept, "too_long": sorted(too_long), "left_out": len(usable) - len(kept)}


def _day_numbers(date: str | None) -> list[int]:
    return [d.year * 10_000 + d.month * 100 + d.day for d in day_range(date)] if date else [0, 0]


class Fields:
    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self._columns: dict[str, Column] = {}

    @property
    def names(self) -> list[str]:
        """Without letter case."""
        return self.artifact.info["fields"]

    @property
    def too_long(self) -> list[str]:
        """The fields that have a value above :data:`LONGEST_VALUE`, and so no column."""
        return self.artifact.info["too_long"]

    @property
    def left_out(self) -> int:
        """How many rare fields have no column."""
        return self.artifact.info["left_out"]

    @cached_property
    def days(self) -> NDArray[np.int32]:
        """The first day of each article's date as the number YYYYMMDD, or 0 if it has none."""
        return self.artifact.array("days").read()

    @cached_property
    def last_days(self) -> NDArray[np.int32]:
        """The last day of each date. It is a later one if the date is a month, a year or a span."""
        return self.artifact.array("last_days").read()

    @cached_property
    def years(self) -> NDArray[np.int32]:
        """The year that holds all of each date, or 0."""
        return self.enclosing(DAY_NUMBERS["year"])

    def enclosing(self, unit: int) -> NDArray[np.int32]:
        """Each date in a unit of :data:`DAY_NUMBERS`; 0 if it does not lie wholly inside one."""
        return np.where(self.days // unit == self.last_days // unit, self.days // unit, 0)

    def lie_within(self, years: Years, *, partly: bool = False) -> NDArray[np.bool_]:
        """Which articles' dates lie wholly in these years, or at least ``partly``."""
        firsts, lasts = (days // DAY_NUMBERS["year"] for days in (self.days, self.last_days))
        if partly:
            firsts, lasts = lasts, firsts
        inside = np.zeros(len(firsts), bool)
        for period in years.periods:
            inside |= (firsts >= max(period.first, 1)) & (lasts <= period.last)
        return inside

    def column(self, field: str) -> Column:
        if field not in self._columns:
            column = Column(np.empty(0, np.int32), np.empty(0, np.int32), [])
            if field in self.names:
                table = self.artifact.table(f"field-{self.names.index(field)}")
                values = table["value"].combine_chunks().dictionary_encode()
                codes, spelt = values.indices.to_numpy(), values.dictionary.to_pylist()
                column = Column(table["article"].to_numpy(), codes, spelt)
            self._columns[field] = column
        return self._columns[field]
