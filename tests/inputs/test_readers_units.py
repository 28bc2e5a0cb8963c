"""Finding files and dividing them, which must never change a result."""

import dataclasses
import gzip
import http.server
import json
import tempfile
import threading
import tracemalloc
from functools import partial
from pathlib import Path

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.inputs.sample_archives import (
    PACKERS,
    RECORDS,
    WRITERS,
    as_records,
    dated,
    jsonl,
    many,
    parquet,
    read,
    seeded,
    table,
    tar,
    write_file,
    zipped,
)
from xdomain_dask.errors import InputError
from xdomain_dask.inputs import (
    InputSettings,
    find_files,
    plan_units,
    read_unit,
)


@pytest.fixture
def save(tmp_path):
    return partial(write_file, tmp_path)


# Finding files


def test_folders_globs_and_what_is_skipped(save, tmp_path):
    for name in ["b.jsonl", "sub/a.txt", "README.md", ".git/x", "pic.JPG", "out/part.json"]:
        save(f"news [old]/{name}", "x")
    folder = tmp_path / "news [old]"
    (folder / "linked").symlink_to(save("elsewhere/c.txt", "x").parent)
    (folder / "sub" / "loop").symlink_to(folder)
    listing = find_files([str(folder), f"{folder}/*.jsonl"], exclude=str(folder / "out"))
    names = [file.name.removeprefix("news [old]/") for file in listing.files]
    assert names == ["b.jsonl", "linked/c.txt", "sub/a.txt"]
    skipped = [name.removeprefix("news [old]/") for name, _ in listing.skipped]
    assert skipped == [".git", "README.md", "pic.JPG", "sub/loop"]
    for nothing in ("missing.jsonl", "*.csv", "pic.JPG"):
        with pytest.raises(InputError, match=nothing.lstrip("*")):
            find_files([f"{folder}/{nothing}"])


def test_a_changed_file_changes_the_fingerprint(save):
    before = read(save("a.jsonl", dated(1987))).units[0].fingerprint()
    assert read(save("a.jsonl", dated("1988"))).units[0].fingerprint() != before


def test_other_filesystems(save, tmp_path):
    root = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").pipe(
        {f"{root}/x/a.jsonl": jsonl(RECORDS), f"{root}/s/b.json": b"?"}
    )
    for url in (f"{root}/x", f"{root}/*/*.jsonl", f"{root}/x/a.jsonl"):
        assert as_records(read(url, block=100).articles) == RECORDS
    assert len(find_files([root], exclude=f"{root}/s").files) == 1
    archive = save("news.zip", zipped({"in/a.csv": table(RECORDS), "in/b.txt": b"other"}))
    assert as_records(read(f"zip://in/*.csv::{archive}").articles) == RECORDS


@pytest.fixture
def web(tmp_path):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv.gz", "a.parquet", "a.xlsx", "a.json.zip"])
def test_a_web_server_without_ranges(save, web, name):
    suffix, dot, packing = name[2:].partition(".")
    records = many(1500)
    save(f"news/{name}", PACKERS[dot + packing](f"a.{suffix}", WRITERS[suffix](records)))
    result = read(f"http://ann:secret@{web}/news/{name}?token=secret", block=20_000, batch=30_000)
    assert as_records(result.articles) == records
    assert "secret" not in repr([result, [unit.fingerprint() for unit in result.units]])
    assert as_records(read(f"http://{web}/news/").articles) == records


def test_a_missing_web_page_is_reported_without_credentials(web):
    with pytest.raises(InputError, match=r"missing.jsonl.*404") as error:
        find_files([f"http://ann:secret@{web}/missing.jsonl?token=secret"])
    assert "secret" not in str(error.value)


# Units


@seeded
@given(
    st.sampled_from(["jsonl", "jsonl.gz", "json", "csv", "parquet", "xml", "tar"]),
    st.integers(30, 3000),
    st.integers(1, 2000),
    st.integers(1, 40),
)
def test_the_result_does_not_depend_on_the_division(suffix, block, batch, group):
    records = many(40)
    records[17]["text"] = ""
    lines = b"\xef\xbb\xbf" + jsonl(records[:9]) + b"\n\r\n{oops\n" + jsonl(records[9:])[:-1]
    data = {
        "jsonl": lambda: lines,
        "jsonl.gz": lambda: gzip.compress(lines),
        "parquet": lambda: parquet(records, row_group_size=group),
        "tar": lambda: tar({f"{i}.json": jsonl([r]) for i, r in enumerate(records)}),
    }.get(suffix, lambda: WRITERS[suffix](records))()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"news.{suffix}").write_bytes(data)
        Path(folder, "other.jsonl").write_bytes(jsonl(RECORDS))
        whole, divided = read(folder), read(folder, block=block, batch=batch)
    assert len(whole.units) == 1 < len(divided.units)
    assert as_records(divided.articles) == records[:17] + records[18:] + RECORDS
    assert (divided.articles, divided.rejected) == (whole.articles, whole.rejected)


def test_every_byte_is_a_good_place_to_cut(save):
    path = save("news.jsonl", b"\xef\xbb\xbf" + jsonl(RECORDS).replace(b"\n", b"\r\n\n"))
    assert read(path, block=1).articles == read(path).articles


def test_each_kind_of_big_file_is_divided_its_own_way(save):
    records = many(300)
    ranges = read(save("a.jsonl", jsonl(records)), block=5000).units
    assert len(ranges) > 3
    assert all(unit.stop for unit in ranges)
    groups = read(save("a.parquet", parquet(records, row_group_size=50)), block=3000).units
    assert [unit.row_groups for unit in groups] == [(i, i + 1) for i in range(6)]
    path = save("a.jsonl.gz", gzip.compress(jsonl(records)))
    stripes = read(path, block=5000).units
    assert [(unit.sequence, unit.stripe) for unit in stripes] == [(0, 0), (0, 1), (0, 2)]
    for unit in stripes:
        batches = read_unit(unit, InputSettings(), by=None, need_date=True, batch_bytes=1000)
        assert 70 < sum(len(batch.articles) for batch in batches) < 130
        json.dumps(dataclasses.asdict(unit))


def test_a_new_file_changes_few_groups(save, tmp_path):
    def plan():
        files = find_files([str(tmp_path)]).files
        units = plan_units(files, InputSettings(), block_bytes=50_000, max_stripes=2)
        assert [file for unit in units for file in unit.files] == files
        return {json.dumps(unit.fingerprint()) for unit in units}

    for i in range(1000):
        save(f"{i:04}.txt", "word")
    before = plan()
    save("0003a.txt", "word")
    assert 20 < len(before) < 80
    assert 1 <= len(plan() - before) <= 4


def test_a_big_gzip_file_is_read_in_little_memory(save):
    path = save("big.jsonl.gz", gzip.compress(dated(1987).replace(b"Some", b"w " * 2000) * 7000, 1))
    (unit,) = plan_units(
        find_files([str(path)]).files, InputSettings(), block_bytes=10**9, max_stripes=1
    )
    tracemalloc.start()
    batches = read_unit(unit, InputSettings(), by=None, need_date=True, batch_bytes=500_000)
    count = sum(len(batch.articles) for batch in batches)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 7000
    assert peak < 7_000_000  # a quarter of the text


# Day first or month first


@pytest.mark.parametrize("block", [40, 10**6])
def test_one_plain_date_anywhere_settles_the_file(save, block):
    path = save("news.jsonl", dated(*["03/04/1999"] * 5, "04/25/1999"))
    assert read(path, block=block).dates == ["1999-03-04"] * 5 + ["1999-04-25"]


@pytest.mark.parametrize("block", [40, 10**6])
def test_ambiguous_and_mixed_dates_name_the_true_line(save, block):
    path = save("news.jsonl", dated("1999", "1999", "04/04/1999", "03/04/1999"))
    with pytest.raises(InputError, match=r"news.jsonl, line 4: .*'03/04/1999'.*--date-order dmy"):
        read(path, block=block)
    assert read(path, block=block, date_order="dmy").dates[3] == "1999-04-03"
    undated = read(path, block=block, need_date=False).articles[3]
    assert (undated.date, undated.fields) == (None, {"date": "03/04/1999"})

    path = save("mixed.jsonl", dated("25/04/1999", "1999", "04/25/1999"))
    with pytest.raises(InputError, match=r"line 3: .*month first.*line 1\) day first"):
        read(path, block=block)
    assert read(path, block=block, date_order="mdy").reasons == [(1, "unreadable date")]


def test_two_digit_years_need_a_century(save):
    path = save("news.jsonl", dated("3/4/87", "3/25/87"))
    assert "--century-from" in read(path).rejected[0].detail
    assert read(path, century_from=1950).dates == ["1987-03-04", "1987-03-25"]
