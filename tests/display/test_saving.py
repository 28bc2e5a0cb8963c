"""A saved table loses nothing, and says when it is only a part."""

import codecs

import numpy as np
import pandas as pd
import pytest

import xdomain_dask as xd
from xdomain_dask.display import spreadsheets
from xdomain_dask.display.exports import question, save_batches, with_total


def lines(count=3):
    return pd.DataFrame({"n": range(count), "match": ["canción"] * count})


def test_a_part_states_its_total_wherever_it_goes(tmp_path):
    table = with_total(lines(), 1151)
    assert "These are 3 of 1,151 rows" in table._repr_html_()
    assert "These are" not in with_total(lines(), 3)._repr_html_()
    assert str(table) == repr(table) == f"{lines()}\nThese are 3 of 1,151 rows."
    assert repr(with_total(lines(), 3)) == repr(lines())
    xd.save(table, tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["asked_total_rows"].tolist() == [1151] * 3
    xd.save(table, tmp_path / "a.xlsx")
    asked = pd.read_excel(tmp_path / "a.xlsx", "Asked", header=None)
    assert dict(asked.values) == {"total_rows": 1151, "saved_rows": 3}


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_batches_make_one_table_that_excel_reads(tmp_path, name):
    out, table = tmp_path / name, lines(10)
    assert save_batches((table[n : n + 4] for n in range(0, 10, 4)), out) == 10
    if name == "a.xlsx":
        assert pd.read_excel(out).equals(table)
    else:
        assert out.read_bytes().rfind(codecs.BOM_UTF8) == 0
        assert pd.read_csv(out, sep="\t" if name == "a.tsv" else ",").equals(table)


@pytest.mark.parametrize("text", ["=a b." * 20_000, "𠮷" * 16_384], ids=["long", "wide"])
def test_a_text_too_long_for_a_cell_is_marked_and_kept_whole(tmp_path, text):
    table = pd.DataFrame({"score": [1, np.inf], "text": ["a" * 32_767, text]})
    xd.save(table, tmp_path / "a.xlsx")
    rows, pieces = pd.read_excel(tmp_path / "a.xlsx", None).values()
    assert rows["score"].tolist() == [1, np.inf]
    assert rows["text"][0] == table["text"][0]
    assert rows["text"][1].endswith("sheet 'Long cells'.]")
    assert (set(pieces["cell"]), "".join(pieces["text"])) == ({"Sheet!B3"}, text)
    assert all(len(cell.encode("utf-16-le")) <= 65_534 for cell in [*rows["text"], *pieces["text"]])


def test_a_save_that_fails_leaves_no_part_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "EXCEL_ROWS", 5)
    with pytest.raises(xd.XDomainError, match="Save them as .csv"):
        save_batches([lines(), lines()], tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_named_index_is_saved(tmp_path):
    xd.save(lines().groupby("match").sum(), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv").values.tolist() == [["canción", 3]]


def test_what_was_asked_names_no_folder(tmp_path):
    asked = question(f"{tmp_path}/a.study", "", "", gold=f"{tmp_path}/gold.csv", query="/run/")
    assert (asked["study"], asked["gold"], asked["query"]) == ("a.study", "gold.csv", "/run/")
