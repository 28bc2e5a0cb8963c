"""Every format, packing and encoding, and records from Python."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.inputs.sample_archives import (
    PACKERS,
    RECORDS,
    WRITERS,
    as_records,
    json_array,
    jsonl,
    many,
    read,
    seeded,
    table,
    write_file,
)
from xdomain_dask.errors import InputError
from xdomain_dask.inputs import (
    InputSettings,
    frame_records,
    read_articles,
    read_records,
    read_table,
)
from xdomain_dask.inputs.anchor_files import read_anchor_pairs


@pytest.fixture
def save(tmp_path):
    return partial(write_file, tmp_path)


# Formats


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_in_every_packing_gives_the_same_articles(save, suffix, packing):
    data = PACKERS[packing](f"news.{suffix}", WRITERS[suffix](RECORDS))
    result = read(save(f"news.{suffix}{packing}", data), by="Country")
    assert as_records(result.articles) == RECORDS
    assert [article.place for article in result.articles] == ["AUS", "USA", "AUS"]
    assert not result.rejected


@pytest.mark.parametrize("name", ["export", "export.txt", "export.gz"])
@pytest.mark.parametrize("suffix", WRITERS)
def test_content_tells_the_format_when_the_name_does_not(save, suffix, name):
    assert as_records(read(save(name, WRITERS[suffix](RECORDS))).articles) == RECORDS


@seeded
@given(
    st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from('",;\t\n\\')), max_size=6),
    st.sampled_from(["jsonl", "json", "csv", "parquet"]),
)
def test_any_text_survives_or_is_rejected_as_empty(texts, suffix):
    records = [RECORDS[0] | {"text": text} for text in ["first", *texts]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"news.{suffix}")
        path.write_bytes(WRITERS[suffix](records))
        result = read(path)
    tidy = [r["text"].strip().replace("\r\n", "\n").replace("\r", "\n") for r in records]
    assert result.texts == [text for text in tidy if text]
    assert [rejection.reason for rejection in result.rejected] == ["no text"] * tidy.count("")


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "xml"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_byte_order_marks_and_line_ends(save, suffix, encoding, newline):
    text = WRITERS[suffix](RECORDS).decode().replace("\r\n", "\n").replace("\n", newline)
    path = save(f"news.{suffix}", text.encode(encoding))
    assert as_records(read(path, block=50, batch=20).articles) == RECORDS


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "xml"])
@pytest.mark.parametrize("plain_rows", [0, 3000])
def test_a_file_from_western_windows_needs_no_flag(save, suffix, plain_rows):
    records = [RECORDS[2]] * plain_rows + [RECORDS[0] | {"text": "A naïve œuvre won’t cost £5"}]
    path = save(f"news.{suffix}", WRITERS[suffix](records).decode().encode("cp1252"))
    assert as_records(read(path, block=100_000).articles) == records


def test_a_declaration_inside_a_field_says_nothing_of_its_file(save):
    text = "<meta charset=windows-1252>A café"
    assert read(save("a.jsonl", jsonl([{"date": 1987, "text": text}]))).texts == [text]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Rząd zamknął dziś fabrykę, a górnicy wyszli na ulice Łodzi.", "cp1250"),
        ("Hükümet bugün fabrikayı kapattı ve işçiler sokağa çıktı.", "cp1254"),
        ("Η κυβέρνηση έκλεισε σήμερα το εργοστάσιο της πόλης.", "cp1253"),
        ("政府は今日、町の工場を閉鎖すると発表しました。", "cp932"),
    ],
)
def test_a_file_from_another_regions_windows_needs_no_flag(save, text, encoding):
    assert read(save("news.csv", f'date,text\n1987,"{text}"'.encode(encoding))).texts == [text]


def test_one_broken_byte_makes_no_other_encoding_of_utf8(save):
    with pytest.raises(InputError, match="line 3: .*--encoding"):
        read(save("news.csv", "date,text\n1987,Москва\n1988,".encode() + b"\xff"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "xml"])
def test_nul_padding_is_no_record(save, suffix, encoding):
    data = WRITERS[suffix](RECORDS).decode().encode(encoding).ljust(4096, b"\0")
    result = read(save("news", data))
    assert (as_records(result.articles), result.rejected) == (RECORDS, [])


def test_a_named_encoding_decides(save):
    path = save("news.csv", "date,text\n1987,Москва".encode("cp866"))
    assert read(path, encoding="cp866").texts == ["Москва"]


def test_a_late_broken_byte_names_its_line_and_only_the_commands_own_remedies(save):
    path = save("news.csv", ("date,text\n" + "1987,café\n" * 20_000).encode() + b"1987,\xff")
    with pytest.raises(InputError, match=r"line 20002: .*--encoding"):
        read(path)
    for other in (read_table, read_anchor_pairs, partial(read_articles, settings=InputSettings())):
        with pytest.raises(InputError, match=r"line 20002: [^-]*Save the file as UTF-8.$"):
            list(other(str(path)))


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_a_stated_encoding_sets_broken_records_aside(save, suffix):
    path = save(f"news.{suffix}", WRITERS[suffix](RECORDS).replace(b"Plain", b"Pl\xffin"))
    result = read(path, encoding="utf-8")
    assert as_records(result.articles) == RECORDS[:2]
    assert [rejection.reason for rejection in result.rejected] == ["broken bytes"]


def test_utf16_without_a_mark(save):
    path = save("news.csv", table(RECORDS).decode().encode("utf-16-le"))
    assert as_records(read(path).articles) == RECORDS
    assert as_records(read(path, encoding="utf-16").articles) == RECORDS


def test_each_bad_line_is_one_rejection(save):
    lines = [
        '{"text": "good", "date": 1987, "country": " AUS "}',
        "",
        '{"text": "cut',
        "[1, 2]",
        '{"prose": "x", "date": 1987}',
        '{"text": " ", "date": 1987}',
        '{"text": "x", "country": "AUS"}',
        '{"text": "x", "date": "soon", "country": "AUS"}',
        '{"text": "x", "date": 1987}',
        '{"text": "x", "date": 1987, "country": ["AUS", "USA"]}',
        '{"text": "x", "date": 1987, "deep": ' + "[" * 200 + "]" * 200 + "}",
        "[" * 100_000,
        '\ufeff{"text": "half \\ud83d\u2028emoji", "date": 1987, "country": ["AUS"], "n": NaN},',
    ]
    result = read(save("news.jsonl", "\n".join(lines)), by="country")
    assert [(a.line, a.text, a.place) for a in result.articles] == [
        (1, "good", "AUS"),
        (13, "half \ufffd\u2028emoji", "AUS"),
    ]
    assert [reason for _, reason in result.reasons] == [
        *("invalid JSON", "not a record", "no text", "no text", "no date", "unreadable date"),
        *("no place", "several places", "nested too deeply", "nested too deeply"),
    ]
    assert [line for line, _ in result.reasons] == list(range(3, 13))
    assert "'prose', 'date'" in result.rejected[2].detail


def test_usual_names_and_dotted_paths(save):
    record = {"Body": ["One.", "Two."], "pubDate": "4 Mar 1987", "_id": 7, "meta": {"On": 1990}}
    path = save("news.jsonl", jsonl([record]))
    (article,) = read(path).articles
    assert (article.text, article.date, article.id) == ("One.\nTwo.", "1987-03-04", "7")
    assert article.fields == {"meta": {"On": 1990}}
    assert read(path, date_field="meta.on").dates == ["1990"]
    assert "--text-field meta.On" in read(path, text_field="meta").rejected[0].detail


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps({"status": "ok", "articles": RECORDS, "total": 3}),
        json.dumps({"response": {"meta": {}, "docs": RECORDS}}, indent=1),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        "// saved today\n" + json.dumps(RECORDS)[:-1] + ",]",
        jsonl(RECORDS).decode(),
        *(pd.DataFrame(RECORDS).to_json(orient=way) for way in ("columns", "index", "split")),
        pd.DataFrame(RECORDS).to_json(orient="table", index=False),
        jsonl(
            [{"data": RECORDS[:2], "includes": {"tweets": RECORDS}}, {"data": RECORDS[2:]}]
        ).decode(),
        "window.YTD.tweets.part0 = " + json.dumps([{"tweet": record} for record in RECORDS]),
    ],
)
def test_shapes_of_json(save, text):
    assert as_records(read(save("news.json", text)).articles) == RECORDS


def test_a_frame_by_columns_may_lack_its_empty_cells(save):
    frame = {"text": {"0": "a", "1": "b"}, "date": {"0": 1987, "1": 1988, "2": 1989}, "n": {"1": 5}}
    result = read(save("news.json", json.dumps(frame)))
    assert [(a.text, a.fields) for a in result.articles] == [("a", {}), ("b", {"n": 5})]
    assert result.reasons == [(1, "no text")]


def test_a_long_json_array_keeps_true_lines(save):
    records = [*many(2000), RECORDS[0] | {"text": "é" * 200_000}]
    result = read(save("news.json", json_array(records)))
    assert as_records(result.articles) == records
    assert [article.line for article in result.articles] == list(range(2, 7 * 2001, 7))


# From Python


def from_python(records, **options):
    settings = InputSettings(**options)
    (batch,) = read_records(records, settings, source="frame", by=None, need_date=True)
    return batch


def test_a_data_frame_gives_the_same_articles():
    frame = pd.DataFrame(RECORDS).astype({"country": "category"})
    frame["date"] = pd.to_datetime(frame["date"])
    for shape in (frame, frame.set_index("id"), frame.set_index("date").rename_axis(None)):
        assert as_records(from_python(frame_records(shape)).articles) == RECORDS


def test_missing_values_and_numpy_scalars():
    frame = pd.DataFrame(
        {
            "id": [1, np.nan, 3, 4],
            "text": ["a", "b\ud800", None, "d"],
            "date": [np.datetime64("1987-03-04T10", "ns"), np.int64(1988), 1989, pd.NaT],
            "extra": [np.arange(2), pd.NA, None, None],
        },
        dtype=object,
    )
    for records in (frame_records(frame), frame.to_dict("records")):
        batch = from_python(records)
        assert [(a.id, a.text, a.date, a.fields) for a in batch.articles] == [
            ("1", "a", "1987-03-04", {"extra": [0, 1]}),
            (None, "b\ufffd", "1988", {}),
        ]
        assert [(r.line, r.reason) for r in batch.rejected] == [(3, "no text"), (4, "no date")]


def test_neighbours_in_a_partition_never_settle_a_date():
    records = [{"text": "a", "date": date} for date in ("25/04/1999", "03/04/1999")]
    with pytest.raises(InputError, match=r"frame, line 2: .*--date-order"):
        from_python(records)
    assert from_python(records, date_order="dmy").articles[1].date == "1999-04-03"
