"""A user's mistake gets one clear message, and costs no file."""

import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, PERIOD_FLAGS, xdomain, xdomain_json


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"periods": [EARLY, "1950-1959"]}, "No article falls in 1950-1959.*1985 to 2015"),
        ({"periods": ["1980-1990", "1990-2019"]}, "1980-1990 and 1990-2019 overlap"),
        ({"periods": ["1991-1983", LATE]}, "Cannot read the period '1991-1983'"),
        ({"periods": [EARLY]}, "two domains or more"),
        ({"periods": []}, "--period.*--every.*--by"),
        ({"every": "3 months"}, "whole years"),
        ({"pairs": ["1985:1999"]}, "no domain '1999'"),
        ({"until": "lunch"}, "no stage 'lunch'"),
        ({"preset": "best"}, "no preset 'best'"),
        ({"tokenizer": "klingon"}, "no tokenizer 'klingon'"),
        ({"text_field": "story"}, "--text-field; found 'id', 'date'"),
        ({"workers": 0}, "at least 1"),
        ({"config": {"embeddings": {"epoch": 3}}}, "Did you mean embeddings.epochs"),
        ({"config": {"embeddings": {"epochs": 0}}}, "epochs must be at least 1"),
        ({"config": {"hierarchy": {"linkage": "complete"}}}, "'average' or 'single' or 'ward'"),
    ],
)
def test_settings_that_cannot_work_are_explained(build, corpus, tmp_path, options, message):
    with pytest.raises(xd.XDomainError, match=message):
        build(corpus, tmp_path / "study", **options)


def test_too_few_shared_terms_is_said_before_training(build, tmp_path):
    records = [
        {"date": "1985", "text": "uno dos tres cuatro cinco " * 10},
        {"date": "2015", "text": "one two three four five " * 10},
    ]
    with pytest.raises(xd.XDomainError, match="too few shared terms: 0"):
        build(records, tmp_path / "study")
    assert not (tmp_path / "study" / "embeddings").exists()


def test_a_mistyped_store_is_not_created(tmp_path):
    done = xdomain("status", tmp_path / "typo.study", ok=False)
    assert "There is no study at" in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_a_mistyped_input_leaves_no_store(tmp_path):
    done = xdomain(
        "build", tmp_path / "no.jsonl", "--store", tmp_path / "s", *PERIOD_FLAGS, ok=False
    )
    assert "no.jsonl" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["thesis.docx", "study.json", "terms/notes.txt"])
def test_a_folder_with_other_files_is_left_alone(corpus, tmp_path, name):
    precious = tmp_path / name
    precious.parent.mkdir(exist_ok=True)
    precious.write_text('{"mine": true}')
    done = xdomain("build", corpus, "--store", tmp_path, *PERIOD_FLAGS, ok=False)
    assert "already holds other files" in done.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [precious]
    assert precious.read_text() == '{"mine": true}'


def test_a_file_is_no_store(corpus, tmp_path):
    (tmp_path / "file").write_text("mine")
    xdomain("build", corpus, "--store", tmp_path / "file", *PERIOD_FLAGS, ok=False)
    assert (tmp_path / "file").read_text() == "mine"


def test_a_half_built_study_shows_its_status_and_answers_nothing(build, corpus, tmp_path):
    build(corpus, tmp_path / "study", until="corpus")
    status = xdomain_json("status", tmp_path / "study")
    assert (status["format_version"], status["complete"], status["rejected"]) == (3, False, {})
    assert status["domains"][EARLY]["articles"] == 400
    assert status["domains"][EARLY]["tokens"] >= 400 * 120
    asked = xdomain(
        "counterparts", tmp_path / "study", "babe", "--base", LATE, "--target", EARLY, ok=False
    )
    assert "not complete" in asked.stderr
