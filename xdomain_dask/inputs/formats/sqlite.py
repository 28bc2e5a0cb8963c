"""SQLite databases: the rows of the table that has a text column."""

from __future__ import annotations

import io
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from xdomain_dask.inputs.fields import find_layout, list_fields
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.tables import check_columns, choose_tables
from xdomain_dask.inputs.source import Piece, Record, Row, Source, in_pieces
from xdomain_dask.inputs.streams import Stream, reporting_damage
from xdomain_dask.inputs.values import is_unicode

# A virtual table, such as a full-text index, would repeat another's rows.
_TABLES = (
    "SELECT name, type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%' FROM sqlite_master "
    "WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name"
)


def read_sqlite(stream: Stream, source: Source) -> Iterator[Piece]:
    with _connect(stream, source) as database, reporting_damage(source, "SQLite"):
        tables = dict(database.execute(_TABLES))
        columns = {name: _columns(database, name) for name, is_plain in tables.items() if is_plain}
        usable = [name for name in columns if find_layout(columns[name], source.options).text]
        if not (chosen := choose_tables(list(tables), usable, "table", source)):
            listed = "; ".join(f"{name} has {list_fields(columns[name])}" for name in columns)
            problem = f"no table of this SQLite database has a column for the text: {listed}."
            raise source.error(None, problem, "Name the column with --text-field.")
        for name in chosen:
            origin = replace(source, name=f"{source.name}[{name}]") if len(chosen) > 1 else source
            yield from in_pieces(origin, _rows(database, name, origin))


@contextmanager
def _connect(stream: Stream, source: Source) -> Iterator[sqlite3.Connection]:
    """The database, opened so that nothing is written to it or beside it."""
    with tempfile.TemporaryDirectory() as folder:
        is_local = isinstance(stream.file, io.BufferedReader)
        path = os.path.realpath(getattr(stream.file, "name", "") if is_local else f"{folder}/copy")
        if not is_local:
            with open(path, "wb") as copy:
                shutil.copyfileobj(stream, copy)
        elif os.path.exists(log := f"{path}-wal") and os.path.getsize(log):
            problem = "this SQLite database has changes that are still in its -wal file."
            raise source.error(None, f"{problem} Close the program that has it open.")
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)) as database:
            database.text_factory = lambda data: data.decode(errors="surrogateescape")
            yield database


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]


def _rows(database: sqlite3.Connection, table: str, source: Source) -> Iterator[Row]:
    cursor = database.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
    names = [column[0] for column in cursor.description]
    check_columns(names, None, source)
    for line, values in enumerate(cursor, 1):
        if all(is_unicode(value) for value in values if isinstance(value, str)):
            yield Record(line, dict(zip(names, values, strict=True)))
        else:
            yield source.reject(line, "broken bytes", "not valid UTF-8")


def _is_sqlite(head: bytes, source: Source) -> bool:
    return head.startswith(b"SQLite format 3\0")


SQLITE = Format("sqlite", ("sqlite3",), read_sqlite, _is_sqlite, is_binary=True, is_divisible=False)
