"""Small archives in every format, and a way to read them whole, for the reader tests."""

import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import random
import tarfile
import zipfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd
from hypothesis import settings as hypothesis_settings

from xdomain_dask.inputs import (
    InputSettings,
    find_files,
    plan_units,
    read_unit,
    with_catalogue,
)

seeded = hypothesis_settings(derandomize=True, deadline=None, max_examples=40)
SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "formats"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="no format samples")

COLUMNS = ["id", "date", "country", "title", "text"]
RECORDS = [
    dict(zip(COLUMNS, row, strict=True))
    for row in [
        ("a1", "1987-03-04", "AUS", "Café news", 'The café; "hello", she said'),
        ("a2", "1988-12-25", "USA", "Second", "Two\nlines"),
        ("a3", "1999-01-13", "AUS", "Third", "Plain words"),
    ]
]


def read(*inputs, by=None, need_date=True, block=10**7, batch=10**7, metadata=None, **options):
    """Everything in input order, with true lines, as the corpus stage puts it together."""
    settings = InputSettings(**options)
    listing = find_files([str(given) for given in inputs])
    if metadata is not None:
        listing = with_catalogue(listing, metadata, settings)
    units = plan_units(listing.files, settings, block_bytes=block, max_stripes=3)
    batches = [
        (unit, part)
        for unit in pickle.loads(pickle.dumps(units))
        for part in read_unit(unit, settings, by=by, need_date=need_date, batch_bytes=batch)
    ]
    result = SimpleNamespace(articles=[], rejected=[], skipped=listing.skipped, units=units)
    lines_before = {}
    for unit, part in sorted(batches, key=lambda pair: (pair[0].sequence, pair[1].number)):
        if unit.start:
            for record in part.articles + part.rejected:
                record.line += sum(
                    lines
                    for (file, start), lines in lines_before.items()
                    if file == unit.files[0] and start < unit.start
                )
        key = unit.files[0], unit.start
        lines_before[key] = lines_before.get(key, 0) + part.lines
        result.articles += part.articles
        result.rejected += part.rejected
        result.skipped += part.skipped
    result.texts = [article.text for article in result.articles]
    result.dates = [article.date for article in result.articles]
    result.reasons = [(rejection.line, rejection.reason) for rejection in result.rejected]
    return result


def as_records(articles):
    return [
        {"id": a.id, "date": a.date, "title": a.title, "text": a.text, **a.fields} for a in articles
    ]


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def json_array(records):
    return json.dumps(records, indent=2).encode()


def table(records, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([records[0], *(record.values() for record in records)])
    return text.getvalue().encode()


def parquet(records, **options):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), file, **options)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(file)
    return file.getvalue()


def xlsx(records):
    return workbook(news=[records[0], *(record.values() for record in records)])


def story(body, head='<pubdata date.publication="19870304T000000"/>', title=""):
    return (
        f"<nitf><head>{head}</head><body><body.head><hedline><hl1>{title}</hl1></hedline>"
        f"</body.head><body.content>{body}</body.content></body></nitf>"
    )


def nitf(records):
    stories = (
        story(
            "<p>{}</p>".format(escape(record["text"]).replace("\n", "<br/>")),
            f'<doc-id id-string="{record["id"]}"/><evloc iso-cc="{record["country"]}"/>'
            f'<date.issue norm="{record["date"].replace("-", "")}T101500Z"/>',
            record["title"],
        )
        for record in records
    )
    return "\n".join(["<feed>", *stories, "</feed>"]).encode()


def tar(members, format=tarfile.PAX_FORMAT):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=format) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


WRITERS = {
    "jsonl": jsonl,
    "json": json_array,
    "csv": table,
    "tsv": partial(table, delimiter="\t"),
    "parquet": parquet,
    "xlsx": xlsx,
    "xml": nitf,
}
PACKERS = {
    "": lambda name, data: data,
    ".gz": lambda name, data: gzip.compress(data),
    ".bz2": lambda name, data: bz2.compress(data),
    ".xz": lambda name, data: lzma.compress(data),
    ".zst": lambda name, data: zstd.compress(data),
    ".zip": lambda name, data: zipped({name: data}),
    ".tar": lambda name, data: tar({name: data}),
    ".tgz": lambda name, data: gzip.compress(tar({f"{name}.gz": gzip.compress(data)})),
}


def write_file(folder, name, data):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def many(count):
    words = random.Random(0)
    return [
        RECORDS[i % 3] | {"id": f"n{i}", "text": words.randbytes(words.randint(1, 60)).hex() + "é"}
        for i in range(count)
    ]


def dated(*dates):
    return jsonl({"text": "Some words", "date": date} for date in dates)
