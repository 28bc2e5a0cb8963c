"""What is particular to tables, NITF and text files."""

import csv
import datetime as dt
import gzip
import json
from functools import partial

import pytest

from tests.inputs.sample_archives import (
    RECORDS,
    SAMPLES,
    WRITERS,
    as_records,
    needs_samples,
    parquet,
    read,
    story,
    table,
    tar,
    workbook,
    write_file,
)
from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.inputs import (
    read_table,
)


@pytest.fixture
def save(tmp_path):
    return partial(write_file, tmp_path)


# Tables


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "Articles, 1987 to 1999\n\nDate,today\n,,,Content,\n" + text + ",,,,\n \n",
        lambda text: text.replace("id,date,country,title,text", " ID ,Date ,country,Title,BODY,"),
        lambda text: table(RECORDS, delimiter=";").decode(),
        lambda text: "sep=~\n" + table(RECORDS, delimiter="~").decode(),
        lambda text: table(RECORDS, delimiter="|", quoting=csv.QUOTE_ALL).decode(),
        lambda text: text.replace('""', '\\"').replace(',"', ', "'),
    ],
)
def test_csv_as_people_save_it(save, change):
    result = read(save("news.csv", change(table(RECORDS).decode())))
    assert as_records(result.articles) == RECORDS
    assert not result.rejected


def test_csv_rows_keep_their_lines_and_bad_ones_cost_no_others(save):
    long = "word " * 100_000
    rows = ["Title", "date,text", '1987,"a\nb"', "1988,x,y", '1989,"stray', f"1990,{long}"]
    result = read(save("news.csv", "\n".join([*rows, '1991,"c"', "date,text"])))
    assert [(a.line, a.text) for a in result.articles] == [(3, "a\nb"), (7, long[:-1]), (8, "c")]
    assert result.reasons == [(5, "too many cells"), (6, "broken quotes"), (9, "repeated header")]
    assert [reason for _, reason in result.skipped] == ["above the header"]


def test_tsv_without_quoting_keeps_its_quotes(save):
    texts = ['"Yes," he said', '"Opens', 'closes"', '"Never closed', "last"]
    path = save("news.tsv", "date\ttext\n" + "".join(f"1987\t{text}\n" for text in texts))
    assert read(path).texts == texts


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("options", "flag"),
    [({}, "--text-field"), ({"text_field": "prose", "by": "region"}, "--by")],
)
def test_a_missing_column_lists_those_found(save, suffix, options, flag):
    path = save(f"news.{suffix}", WRITERS[suffix]([{"prose": "x", "date": "1987"}]))
    with pytest.raises(InputError, match=rf"news.{suffix}.*'prose', 'date'.*{flag}"):
        read(path, **options)


def test_two_text_columns_are_refused(save):
    with pytest.raises(InputError, match="line 1: 2 columns are named 'text'"):
        read(save("news.csv", "date,text,Text\n1987,a,b\n"))


def test_workbook_cells_and_sheets(save):
    rows = [["My title"], [], ["ID", "Date", "Text"], [7.0, dt.date(1987, 3, 4), "a_x000D_\nb"]]
    result = read(save("one.xlsx", workbook(notes=[["About"]], news=rows)))
    assert [(a.id, a.date, a.text, a.line) for a in result.articles] == [
        ("7", "1987-03-04", "a\nb", 4)
    ]
    path = save("two.xlsx", workbook(old=rows, new=[["year", "body"], [2001, "c"]]))
    with pytest.raises(InputError, match=r"'old', 'new'.*--sheet"):
        read(path)
    with pytest.raises(InputError, match="no sheet 'other'"):
        read(path, sheet="other")
    assert read(path, sheet="New").texts == ["c"]
    assert read(path, sheet="*").texts == ["a\nb", "c"]


def test_parquet_types_and_partition_folders(save):
    records = [{"text": b"bytes", "at": dt.datetime(1987, 3, 4, 5), "score": float("nan")}]
    path = save("news/year=1987/country=New%20Zealand/part.0.parquet", parquet(records))
    save("news/_metadata", b"PAR1")
    (article,) = read(path.parents[2], by="country").articles
    assert (article.text, article.date, article.place) == ("bytes", "1987", "New Zealand")
    assert article.fields == {"at": "1987-03-04T05:00:00", "country": "New Zealand"}


def test_read_table_gives_raw_rows(save):
    rows = [["Gold"], ["query", "answers"], ["a", "b|c|d"], ["e", "1987"]]
    expected = [(line, row) for line, row in zip([1, 3, 4, 5], rows, strict=True)]
    text = "Gold\r\n\r\nquery; answers\r\na;b|c|d\r\ne ;1987\r\n;\r\n"
    assert list(read_table(str(save("gold.csv", text.encode("utf-16"))))) == expected
    book = save("gold.xlsx", workbook(gold=[rows[0], [], rows[1], rows[2], ["e", 1987]]))
    assert list(read_table(str(book))) == expected
    with pytest.raises(InputError, match="line 2: broken quotes"):
        list(read_table(str(save("bad.csv", 'a,b\n"x"y,z\n'))))


@needs_samples
def test_csv_spectrum():
    paths = sorted((SAMPLES / "csv" / "csvs").glob("*.csv"))
    assert paths
    for path in paths:
        header, *rows = (cells for _, cells in read_table(str(path)))
        expected = json.loads((SAMPLES / "csv" / "json" / f"{path.stem}.json").read_bytes())
        assert [dict(zip(header, row, strict=True)) for row in rows] == expected


# NITF


def test_the_new_york_times_corpus_as_shipped(save):
    full_text = "<p>LEAD: Rain fell.</p><p>Rain fell.</p><p>It <em>stop</em>ped&nbsp;at last.</p>"
    lead = '<block class="lead_paragraph"><p>Rain fell.</p></block>'
    doctype = '<!DOCTYPE nitf SYSTEM "nitf-3-3.dtd">\n'
    month = {
        "03/04/1.xml": (doctype + story(f'{lead}<block class="full_text">{full_text}</block>')),
        "03/04/2.xml": story(lead),
        "03/04/3.xml": story("<p>LEAD: Only once.</p>"),
        "03/04/4.xml": story("<p>Unclosed"),
    }
    inner = gzip.compress(tar({name: text.encode() for name, text in month.items()}))
    outer = {"nyt/data/1987/03.tgz": inner, "nyt/docs/guide.doc": b"?", "nyt/build.xml": b"<a/>"}
    result = read(save("corpus.tgz", gzip.compress(tar(outer))))
    assert result.texts == ["Rain fell.\n\nIt stopped at last.", "Only once."]
    assert result.articles[0].source.endswith("corpus.tgz/nyt/data/1987/03.tgz/03/04/1.xml")
    assert [reason for _, reason in result.reasons] == ["no text", "invalid XML", "unknown XML"]
    assert [name.rpartition("/")[2] for name, _ in result.skipped] == ["guide.doc"]


def test_xml_reads_no_dtd_and_expands_no_entity(save):
    outside, dtd = save("outside.txt", "OUTSIDE"), save("outside.dtd", '<!ENTITY x "OUTSIDE">')
    for declaration in (f'SYSTEM "{outside.as_uri()}"', '"OUTSIDE"'):
        path = save("a.xml", f"<!DOCTYPE nitf [<!ENTITY x {declaration}>]>" + story("<p>&x;</p>"))
        assert read(path).reasons == [(1, "invalid XML")]
    path = save("a.xml", f'<!DOCTYPE nitf SYSTEM "{dtd.as_uri()}">' + story("<p>&x;</p>"))
    assert read(path).texts == ["&x;"]
    dtd.write_text("<!A DTD that would stop the parser, were it read")
    assert read(path).texts == ["&x;"]


def test_xml_in_its_declared_encoding(save):
    text = '\n<?xml version="1.0" encoding="Shift_JIS"?>' + story("<p>東京</p>")
    assert read(save("a.xml", text.encode("shift_jis"))).texts == ["東京"]


@needs_samples
def test_nitf_samples():
    times = read(SAMPLES / "nitf_nyt")
    assert [article.id for article in times.articles] == ["0", "1", "2", "3"]
    assert times.dates == ["1987-01-01", "1987-02-01", "1987-02-01", "1988-01-01"]
    assert {len(text.split("\n\n")) for text in times.texts} == {6}
    wire = read(SAMPLES / "nitf_wire")
    assert wire.dates == ["2013-10-20", "2014-08-29", "2019-07-03", "2002-02-26"]
    assert all(article.title for article in wire.articles)
    assert not times.rejected + wire.rejected


# Text files


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("AUS/1987/03/04/story.txt", "1987-03-04"),
        ("1987/AUS/0012.txt", "1987"),
        ("AUS/1987-03/story_1987.txt", "1987-03"),
        ("AUS/story_1987_03_04.txt.gz", "1987-03-04"),
        ("AUS/19870304-17", "1987-03-04"),
        ("AUS/25 March 1987.txt", "1987-03-25"),
        ("2020/AUS/25-03-1987.txt", "1987-03-25"),
        ("AUS/speech_25_1970.txt", "1970"),
        ("AUS/letters_1980s.txt", "1980/1989"),
        ("AUS/1914-1918/letter.txt", "1914/1918"),
    ],
)
def test_date_and_place_in_the_path(save, tmp_path, name, date):
    data = gzip.compress(b"Words.") if name.endswith(".gz") else "Words."
    save(f"news/{name}", data)
    (article,) = read(tmp_path / "news", by="country").articles
    assert (article.text, article.date, article.place) == ("Words.", date, "AUS")


@pytest.mark.parametrize("name", ["1987/2001.txt", "news/1987 to 1991.txt", "news/story.txt"])
def test_a_path_that_gives_no_one_date_points_to_the_pattern(save, name):
    (rejection,) = read(save(name, "Words.")).rejected
    assert "--path-pattern" in rejection.detail


def test_path_patterns(save):
    path = save("1987/AUS_2001.txt", "Words.")
    (article,) = read(path, by="nation", path_pattern="{year}/{place}_{id}.txt").articles
    assert (article.date, article.place, article.id) == ("1987", "AUS", "2001")
    path = save("USA-1990.csv.gz", gzip.compress(b"text,Country\na,\nb,NZL\n"))
    articles = read(path, by="country", path_pattern="{country}-{date}").articles
    assert [(a.place, a.date) for a in articles] == [("USA", "1990"), ("NZL", "1990")]
    with pytest.raises(SettingsError, match="--path-pattern"):
        read(path, path_pattern="*.csv")
