import csv

import numpy as np
import openpyxl
import pytest
import zarr
from gensim.models import KeyedVectors

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, xdomain


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin", "vectors.txt.gz"])
def test_gensim_loads_an_export_with_phrases_in_it(planted, tmp_path, name):
    planted.export(EARLY, tmp_path / name)
    loaded = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name.endswith(".bin"))
    stored = zarr.open_array(planted.array_url("vectors", EARLY), mode="r")[:]
    np.testing.assert_array_equal(loaded.vectors, stored)
    assert PLANTED[0][1].lower().replace(" ", "_") in loaded


def test_mapped_vectors_meet_the_targets_as_the_cluster_method_does(planted, tmp_path):
    xdomain("export", planted.url, "--domain", LATE, "--into", EARLY, "--out", tmp_path / "late")
    planted.export(EARLY, tmp_path / "early", into=EARLY)
    late, early = (KeyedVectors.load_word2vec_format(tmp_path / n) for n in ("late", "early"))
    query = PLANTED[-1][0]
    found = planted.bridge(LATE, EARLY).counterparts(query, method="cluster")
    scores = np.sort(early.vectors @ late[query])[::-1][:10]
    np.testing.assert_allclose(scores, found["score"], atol=1e-5)


def test_a_formula_stays_text_in_a_spreadsheet(build, tmp_path):
    terms = ["=cmd|'/c_calc'!A0", "+1", "@sum", "plain", "other"]
    rows = np.random.default_rng(0).normal(size=(5, 3))
    lines = [f"{term} {' '.join(map(str, row))}\n" for term, row in zip(terms, rows, strict=True)]
    (tmp_path / "in.txt").write_text("".join(lines))
    study = build(None, tmp_path / "study", vectors=dict.fromkeys("ab", tmp_path / "in.txt"))

    study.export("a", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8-sig") as file:
        assert [row["term"] for row in csv.DictReader(file)] == [
            *(f"'{term}" for term in terms[:3]),
            *terms[3:],
        ]
    saved = tmp_path / "out.xlsx"
    xdomain("counterparts", study.url, terms[0], "--base", "a", "--target", "b", "--save", saved)
    cell = openpyxl.load_workbook(saved).active["B2"]
    assert (cell.value, cell.data_type) == (terms[0], "s")


def test_an_unwritable_place_is_a_clear_error(planted, tmp_path):
    with pytest.raises(xd.XDomainError, match="Cannot write .*folder exists"):
        planted.export(EARLY, tmp_path / "absent" / "vectors.txt")
