"""Damaged files and the limits."""

import contextlib
import dataclasses
import gzip
import json
import random
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.inputs.sample_archives import (
    PACKERS,
    RECORDS,
    WRITERS,
    dated,
    jsonl,
    many,
    read,
    seeded,
    story,
    table,
    tar,
    write_file,
)
from xdomain_dask.config import Settings
from xdomain_dask.errors import InputError, SettingsError


@pytest.fixture
def save(tmp_path):
    return partial(write_file, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        *(f"a.jsonl{packing}" for packing in PACKERS if packing),
        "a.parquet",
        "a.xlsx",
        "a.json",
        "a.xml",
    ],
)
@pytest.mark.parametrize("kept", [0.3, 0.8])
def test_a_truncated_file_is_an_error_that_names_it(save, name, kept):
    suffix, dot, packing = name[2:].partition(".")
    data = PACKERS[dot + packing]("a.jsonl", WRITERS[suffix](many(300)))
    with pytest.raises(InputError, match=name):
        read(save(name, data[: int(len(data) * kept)]))


@pytest.mark.parametrize("packing", [".gz", ".bz2", ".xz", ".zst", ".zip", ".tgz"])
def test_no_cut_of_a_compressed_file_goes_unnoticed(save, packing):
    data = PACKERS[packing]("a.jsonl", jsonl(RECORDS))
    for size in range(len(data)):
        with pytest.raises(InputError, match="truncated or damaged"):
            read(save(f"a.jsonl{packing}", data[:size]))


def test_damage_that_leaves_whole_members_is_noticed(save):
    data = tar({"a.jsonl": jsonl(RECORDS), "b.jsonl": jsonl(RECORDS)})
    packed = gzip.compress(data)
    for broken in (data[:1024], data[:1030] + b"?" + data[1031:], packed[:-8] + bytes(8), b""):
        with pytest.raises(InputError, match=r"news.tgz: .*truncated or damaged"):
            read(save("news.tgz", broken))


def test_a_csv_cut_inside_a_cell_is_an_error(save):
    with pytest.raises(InputError, match=r"line 3: .*truncated"):
        read(save("news.csv", table(RECORDS).partition(b"lines")[0]))


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tar_dialects_and_joined_archives(save, format):
    names = ["é" * 40 + "/1987/" + "n" * 80 + ".txt", "1988/b.txt"]
    data = b"".join(tar({name: b"word" * 128}, format) for name in names)
    sources = [article.source for article in read(save("news.tar", data)).articles]
    assert [source.partition("news.tar/")[2] for source in sources] == names


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_limit_on_record_size(save, suffix):
    path = save(f"news.{suffix}", WRITERS[suffix]([RECORDS[1] | {"text": "word " * 1000}]))
    with pytest.raises(InputError, match=r"line \d: .*--max-record-bytes"):
        read(path, max_record_bytes=4000)


@pytest.mark.parametrize("packing", [".gz", ".zst", ".zip"])
def test_the_limit_on_decompression(save, packing):
    data = PACKERS[packing]("a.jsonl", (b" " * 999_999 + b"\n") * 40 + dated(1987))
    path = save(f"a.jsonl{packing}", data)
    with pytest.raises(InputError, match="--max-decompression-ratio"):
        read(path, max_decompression_ratio=100)
    assert read(path, max_decompression_ratio=10**6).dates == ["1987"]


def test_the_limits_on_nesting(save):
    data = tar({"a.jsonl": jsonl(RECORDS)})
    for _ in range(4):
        data = tar({"a.tar": data})
    with pytest.raises(InputError, match="nested more than 4 deep"):
        read(save("a.tar", data))
    deep = story("<p>" * 200 + "x" + "</p>" * 200)
    assert read(save("a.xml", deep)).reasons == [(1, "nested too deeply")]


@pytest.mark.parametrize(
    "options",
    [{"encoding": "rot13"}, {"delimiter": ";;"}, {"date_order": "us"}],
)
def test_bad_settings_are_named(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        Settings().updated({"input": options})


@hypothesis_settings(seeded, max_examples=300)
@given(st.sampled_from(list(WRITERS)), st.sampled_from(list(PACKERS)), st.integers(0, 10**6))
def test_garbled_bytes_give_valid_articles_or_an_input_error(suffix, packing, seed):
    chance = random.Random(seed)
    data = bytearray(PACKERS[packing](f"a.{suffix}", WRITERS[suffix](RECORDS)))
    for _ in range(chance.randint(1, 3)):
        data[chance.randrange(len(data))] = chance.randrange(256)
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        result = read(write_file(Path(folder), f"a.{suffix}{packing}", bytes(data)))
        for record in result.articles + result.rejected:
            json.dumps(dataclasses.asdict(record), ensure_ascii=False, allow_nan=False).encode()
