"""Fields that come from outside an article: from a catalogue, or from its file's path."""

from functools import partial

import pandas as pd
import pytest

from tests.inputs.sample_archives import jsonl, parquet, read, tar, workbook, write_file, zipped
from xdomain_dask.errors import InputError
from xdomain_dask.inputs import table_records


@pytest.fixture
def save(tmp_path):
    return partial(write_file, tmp_path)


@pytest.fixture
def texts(save):
    save("texts/old/0012.txt", "Twelve")
    return save("texts/Café_2001.txt", "Coffee").parent


ROWS = [["letter", "year", "type"], ["Café_2001", 1852, "speech"], [12, 1853, "Q&amp;A"]]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"letter": str})
CATALOGUES = {
    "a.csv": "My letters\n\nletter;year;type\nCAFE\u0301_2001.TXT;1852;speech\n0012.txt;1853;Q&A\n",
    "b.csv": ",letter,year,type\n0,C:\\texts\\Café_2001.pdf,1852,speech\n1,./old/0012,1853,Q&A\n",
    "c.xlsx": workbook(notes=[["About"]], letters=ROWS),
    "d.parquet": parquet(FRAME.to_dict("records")),
    "e.jsonl": jsonl(FRAME.to_dict("records")),
}


@pytest.mark.parametrize("name", [*CATALOGUES, None])
def test_a_catalogue_as_people_keep_it_overrules_the_path(save, texts, name):
    catalogue = save(f"texts/{name}", CATALOGUES[name]) if name else FRAME
    result = read(texts, metadata=catalogue, by="type")
    assert [(a.text, a.date, a.place) for a in result.articles] == [
        ("Coffee", "1852", "speech"),
        ("Twelve", "1853", "Q&A"),
    ]
    assert not result.rejected + result.skipped


def test_a_catalogue_settles_its_own_date_order_and_reports_what_does_not_match(save, texts):
    rows = "file,date,author,text\n12,03/04/1853,,Summary\nlost.txt,25/04/1853,Ann,\n"
    result = read(texts, metadata=save("a.csv", rows))
    twelve = result.articles[1]
    assert (twelve.text, twelve.date) == ("Twelve", "1853-04-03")
    assert result.skipped == [("a.csv", "1 row with no file among the inputs, such as 'lost.txt'")]
    assert read(texts, metadata=save("a.csv", rows), by="author").reasons == [(1, "no place")] * 2


def test_a_catalogue_describes_the_rows_of_a_table_by_their_id(save):
    articles = save("news.csv", "id,body\n7,Rain\n8,Sun\n")
    result = read(articles, metadata=pd.DataFrame({"id": [7], "date": [1987], "text": ["Other"]}))
    assert [(a.text, a.date, a.fields) for a in result.articles] == [
        ("Rain", "1987", {"catalogue_text": "Other"})
    ]
    assert result.reasons == [(3, "no date")]


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ("file,date\n12,1852\n12,1853\n", "lines 2 and 3: both describe '12'"),
        ("file,date\nsame,1852\n", "'same' may be texts/old/same.txt or texts/same.txt"),
        ("what,date\nother,1852\n", "none of the columns 'what', 'date' names"),
        ("file,date\nother,1852\n", "1 row with no file among the inputs"),
        ("file,date\n12,03/04/1852\n", "line 2: .*--date-order"),
    ],
)
def test_a_catalogue_that_could_mislead_is_refused(save, texts, rows, error):
    save("texts/same.txt", "A")
    save("texts/old/same.txt", "B")
    with pytest.raises(InputError, match=error):
        read(texts, metadata=save("a.csv", rows))


def test_a_changed_row_changes_only_its_own_files_unit(texts):
    def fingerprints(frame):
        return [unit.fingerprint() for unit in read(texts, metadata=frame, block=1).units]

    before, after = fingerprints(FRAME), fingerprints(FRAME.replace({1853: 1854}))
    assert (before[0] == after[0], before[1] == after[1]) == (True, False)


def test_table_records_keep_every_column(save):
    path = save("a.csv", "Parties\nspeaker,party\nHawke, Labor\nspeech,\n")
    assert table_records(path) == [
        {"speaker": "Hawke", "party": "Labor"},
        {"speaker": "speech", "party": None},
    ]


@pytest.mark.parametrize("above", ["backup-2019", "2019", "2019/03", "date=2019"])
def test_folders_above_the_input_give_no_date(save, above):
    folder = save(f"{above}/texts/1987/a.txt", "A").parents[1]
    undated = save(f"{above}/texts/b.txt", "B")
    archive = save(f"{above}/texts.zip", zipped({"1987/a.txt": "A", "b.txt": "B"}))
    for inputs in ([folder], [f"{folder}/**/*.txt"], [archive], [folder / "1987/a.txt", undated]):
        assert read(*inputs, need_date=False).dates == ["1987", None]


def test_a_date_that_continues_into_the_inputs_own_folder_counts(save):
    path = save("news/1987/03/04/a.txt", "A")
    assert read(path).dates == read(path.parents[1]).dates == ["1987-03-04"]


@pytest.mark.parametrize("pack", [None, zipped, tar])
@pytest.mark.parametrize(
    ("names", "dates"),
    [
        (["memo_1991.txt", "memo_822.txt", "report_1987.txt"], [None, None, "1987"]),
        (["1987/0012.txt", "1987/2001.txt"], ["1987", "1987"]),
        (["1990_1987.txt", "3001_1988.txt"], ["1987", "1988"]),
        (["item/1991/a.txt", "item/3986/a.txt"], [None, None]),
        (["a_0000.txt", "a_1487.txt", "a_1987.txt", "a_2.txt"], [None, None, "1987", None]),
    ],
)
def test_a_serial_number_is_no_year(save, tmp_path, pack, names, dates):
    files = {"a": pack(dict.fromkeys(names, b"Words"))} if pack else dict.fromkeys(names, "Words")
    for name, data in files.items():
        save(f"in/{name}" + (".zip" if pack is zipped else ".tar" if pack else ""), data)
    assert read(tmp_path / "in", need_date=False, block=1).dates == dates


def test_files_of_one_name_are_told_apart_without_the_machines_folders(save):
    paths = [save(f"{place}/1987/a.txt", "A") for place in ("AUS", "USA")]
    assert [article.id for article in read(*paths).articles] == ["AUS/1987/a.txt", "USA/1987/a.txt"]


@pytest.mark.parametrize("log", ["t/_delta_log/0.json", "t/.hoodie/x", "metadata/1.metadata.json"])
def test_a_data_file_of_a_versioned_table_is_refused(save, log):
    save(log, "{}")
    folder = "data" if log.startswith("metadata") else "t"
    path = save(f"{folder}/year=1987/a.parquet", parquet([{"text": "A"}]))
    with pytest.raises(InputError, match="Delta|Hudi|Iceberg"):
        read(path)


def test_escapes_are_undone_in_fields_and_kept_in_the_text_and_the_id(save):
    record = dict.fromkeys(("id", "title", "text", "party"), "A &amp; B") | {"tags": ["&#233;\0"]}
    path = save("a.jsonl", jsonl([record]))
    (a,) = read(path, need_date=False, by="party", where=("party=A & B",)).articles
    assert (a.title, a.place, a.fields) == ("A & B", "A & B", {"party": "A & B", "tags": ["é"]})
    assert a.id == a.text == "A &amp; B"
