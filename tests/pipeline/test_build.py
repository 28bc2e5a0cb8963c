"""Whole builds on real worker processes."""

import gzip
import subprocess
import sys
from pathlib import Path

import dask.bag
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import zarr

import xdomain_dask as xd
from benchmarks.synthetic import json_lines
from tests.pipeline.stores import contents_of
from tests.support import (
    EARLY,
    LATE,
    PERIOD_FLAGS,
    PLANTED,
    QUICK,
    QUICK_FLAGS,
    articles,
    write_articles,
    xdomain,
    xdomain_json,
)
from xdomain_dask.stages.text import phrases


def vectors_of(study, domain=EARLY):
    return zarr.open_array(study.array_url("vectors", domain), mode="r")[:]


def first_answers(study):
    found = study.bridge(LATE, EARLY).counterparts([q for q, _ in PLANTED], k=1)
    return found["term"].tolist()


# With 50,000 words a period, the maps alone place most answers near the top of 400 terms.
@pytest.mark.parametrize(
    ("method", "k", "share"), [("fused", 1, 0.9), ("cluster", 10, 0.75), ("global", 10, 0.75)]
)
def test_planted_counterparts_are_found(planted, method, k, share):
    bridge = planted.bridge(LATE, EARLY)
    found = [
        # A name's own words share its role, so they count too.
        bridge.counterparts(query, k, method=method)["term"].isin([answer, *answer.split()]).any()
        for query, answer in PLANTED
    ]
    assert np.mean(found) >= share


def test_command_line_builds_and_answers_on_its_own_cluster(corpus, planted, tmp_path):
    built = xdomain("build", corpus, "--store", "s", *PERIOD_FLAGS, *QUICK_FLAGS, cwd=tmp_path)
    assert "Dashboard: http://127.0.0.1:" in built.stderr
    assert "embeddings:" in built.stderr
    query, answer = PLANTED[-1]
    found = xdomain_json("counterparts", tmp_path / "s", query, "--base", "2015", "--target", EARLY)
    assert found[0]["term"] == answer
    assert [row["rank"] for row in found] == list(range(1, 11))
    np.testing.assert_array_equal(vectors_of(xd.open(tmp_path / "s")), vectors_of(planted))

    again = xdomain("build", corpus, "--store", "s", *PERIOD_FLAGS, *QUICK_FLAGS, cwd=tmp_path)
    assert "tasks" not in again.stderr
    assert "Dashboard" not in again.stderr


def test_the_dashboard_shows_tasks_under_the_stages_names(corpus, tmp_path):
    from dask.utils import key_split
    from distributed import Client, get_task_stream

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "set_as_default": False}
    with (
        Client(n_workers=1, threads_per_worker=1, **options) as client,
        client.as_current(),
        get_task_stream(client) as stream,
    ):
        xd.build(corpus, tmp_path / "study", periods=[EARLY, LATE], until="terms")
    names = {key_split(task["key"]) for task in stream.data}
    # The bag's own tasks only hold the list of pieces.
    assert names == {
        "from_sequence",
        "corpus",
        "catalog",
        "words",
        "positions",
        "fields",
        "duplicates",
        "repeats",
        "phrases",
        "terms",
    }


def test_phrases_summed_in_shares_are_the_same(
    build, corpus, planted, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(phrases, "COUNTS_PER_SUM", 1)
    build(corpus, tmp_path, until="phrases", progress=True)
    assert "phrases: 6 tasks" in capsys.readouterr().err  # Pool, two counts, two sums, list.
    shared, whole = (
        pd.read_parquet(next(folder.glob("phrases/*/phrases.parquet")))["phrase"].tolist()
        for folder in (tmp_path, Path(planted.url))
    )
    assert shared == whole
    assert PLANTED[0][0].casefold() in shared


def test_builds_from_and_into_s3(build, planted, bucket, s3_options):
    import s3fs

    fs = s3fs.S3FileSystem(**s3_options, use_listings_cache=False)
    fs.pipe_file(f"{bucket}/in/all.jsonl.gz", gzip.compress(json_lines(articles())))
    build(f"{bucket}/in/*.gz", f"{bucket}/study", storage_options=s3_options)

    study = xd.open(f"{bucket}/study", storage_options=s3_options)
    assert first_answers(study) == first_answers(planted)
    assert study.verify().empty
    stored = fs.cat(fs.find(f"{bucket}/study"))
    assert not [path for path, data in stored.items() if s3_options["secret"].encode() in data]

    flags = [f"--storage-option={key}={value}" for key, value in s3_options.items()]
    assert xdomain_json("status", f"{bucket}/study", *flags)["complete"]


def as_many_files(records, folder):
    for number, start in enumerate(range(0, len(records), 130)):
        write_articles(folder / f"{number:02}.jsonl", records[start : start + 130])
    return folder


def as_one_gzip(records, folder):
    folder.mkdir()
    (folder / "all.jsonl.gz").write_bytes(gzip.compress(json_lines(records)))
    return folder


@pytest.mark.parametrize(
    "shape",
    [
        as_many_files,
        as_one_gzip,
        lambda records, folder: write_articles(folder / "ranges.jsonl", records),
        lambda records, _: records,
        lambda records, _: pd.DataFrame(records),
        lambda records, _: dask.dataframe.from_pandas(pd.DataFrame(records), npartitions=3),
        lambda records, _: dask.bag.from_sequence(records, npartitions=5),
    ],
    ids=["files", "stripes", "ranges", "list", "pandas", "dask-frame", "bag"],
)
def test_results_do_not_depend_on_partitioning(build, planted, tmp_path, shape):
    inputs = shape(articles(), tmp_path / "in")
    config = {"corpus": {"block_bytes": 70_000}}
    study = build(inputs, tmp_path / "study", config=config, until="embeddings")
    trained = [contents_of(each.url).snapshot.artifacts["embeddings"] for each in (study, planted)]
    assert trained[0] == trained[1]
    assert study.status()["domains"] == planted.status()["domains"]
    assert study.article("1985-0-399") == planted.article("1985-0-399")


def test_every_token_is_trained_even_at_the_end_of_a_long_unpunctuated_article(build, tmp_path):
    records = articles(each=100)
    filler = " ".join(record["text"] for record in records[:100]).replace(".", "").split()
    records.append({"date": "1985", "text": " ".join([*filler[:10_000], *["rarity", "bebe"] * 30])})
    config = {"phrases": {"enabled": False}, "terms": {"min_count": 1}}
    study = build(records, tmp_path / "study", config=config)

    trained = study.domain(EARLY).artifact("embeddings").info["tokens_trained"]
    assert trained == [study.status()["domains"][EARLY]["tokens"]] * 3
    # gensim starts every component within 1 / dimensions of zero.
    assert np.abs(vectors_of(study)[study.domain(EARLY).id_of("rarity")]).max() > 2 / 24


def test_places_make_domains_as_periods_do(build, tmp_path):
    records = [
        {**record, "country": "AUS" if record["date"] < "2000" else "USA", "date": "2010"}
        for record in articles()
    ]
    study = build(records, tmp_path / "study", by="country", periods=["2009-2012"])
    assert study.domains == ["AUS/2009-2012", "USA/2009-2012"]
    query, answer = PLANTED[-1]
    found = study.ask(f"{query} in aus")
    assert found.loc[0, ["term", "base"]].tolist() == [answer, "USA/2009-2012"]


def test_pair_narrows_the_bridges_that_are_stored(build, tmp_path):
    study = build(articles(3, each=100), tmp_path / "study", every="10y", pairs=["2015:1985"])
    assert study.domains == [EARLY, LATE, "2020-2029"]
    assert study.bridges == [(LATE, EARLY)]
    assert len(list((tmp_path / "study" / "mappings").iterdir())) == 1
    assert len(study.bridge(EARLY, "2025").counterparts(PLANTED[-1][1])) == 10


def test_a_domain_of_fifty_words_builds_with_default_settings(client, tmp_path):
    rng = np.random.default_rng(0)
    words = [f"word{letter}{other}" for letter in "abcde" for other in "abcdefghij"]
    records = [
        {"date": year, "text": " ".join(rng.choice(words, 100))} for year in ["1985", "2015"] * 20
    ]
    with client.as_current():
        study = xd.build(records, tmp_path / "study", periods=[EARLY, LATE], progress=False)
    found = study.bridge(LATE, EARLY).counterparts("wordaa", k=100)
    assert len(found) == study.status()["domains"][EARLY]["terms"] >= 50
    assert np.isfinite(found[["score", "confidence"]]).all(axis=None)


def test_a_script_needs_no_main_guard(corpus, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import xdomain_dask as xd\n"
        "print('started')\n"
        f"study = xd.build({str(corpus)!r}, 's', periods={[EARLY, LATE]}, config={QUICK},\n"
        "                 until='corpus', workers=1)\n"
        "print(study.domains, __file__)\n"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["started", f"{[EARLY, LATE]} {script}"], done.stderr


def test_a_memory_store_builds_in_this_process(corpus):
    study = xd.build(corpus, "memory://study", periods=[EARLY, LATE], config=QUICK, workers=1)
    assert first_answers(study)[-1] == PLANTED[-1][1]
