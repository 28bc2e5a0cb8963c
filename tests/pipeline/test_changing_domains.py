"""Domains that come and go, and studies of many."""

import os
import shutil
from pathlib import Path

import pytest

import xdomain_dask as xd
from tests.support import (
    EARLY,
    LATE,
    LATER,
    QUICK,
    answers,
    articles,
    built_files_in,
    files_in,
    write_articles,
    xdomain_json,
)
from xdomain_dask.config import DomainSettings
from xdomain_dask.execution import jobs
from xdomain_dask.execution.jobs import Job
from xdomain_dask.pipeline.bridges import choose_bridges
from xdomain_dask.stages.text import words

YEARS = [str(year) for year in range(1970, 2020)]


def trained(store):
    return {path: time for path, time in files_in(store).items() if path.parts[0] == "embeddings"}


@pytest.fixture
def add(client):
    def add(inputs, store, **options):
        with client.as_current():
            return xd.build(inputs, store, add=True, progress=False, **options)

    return add


def test_domains_that_leave_are_named_and_kept_until_pruned(
    build, corpus, planted, planted_copy, capsys
):
    before = trained(planted_copy)
    others = [{**a, "date": f"19{int(a['date'][:4]) % 7}5"} for a in articles(each=40)]
    study = build(others, planted_copy, every="10y", replace=True, progress=True)
    assert f"{EARLY}, {LATE} will leave the study" in capsys.readouterr().err
    assert EARLY not in study.domains
    assert trained(planted_copy).items() > before.items()

    both = trained(planted_copy)
    assert answers(build(corpus, planted_copy, joint=True, replace=True)).equals(answers(planted))
    assert trained(planted_copy) == both

    foreseen = xd.prune(planted_copy, dry_run=True)
    assert trained(planted_copy) == both
    assert xdomain_json("prune", planted_copy) == foreseen
    assert foreseen["domains"] == study.domains
    assert built_files_in(planted_copy).keys() == built_files_in(planted.url).keys()
    assert xd.open(planted_copy).verify().empty
    assert xd.prune(planted_copy) == {"domains": [], "artifacts": 0, "bytes": 0}


def test_another_number_of_workers_gives_the_same_study(corpus, planted):
    config = {"embeddings": QUICK["embeddings"] | {"threads": None}}
    options = {"periods": [EARLY, LATE], "config": config, "joint": True, "progress": False}
    study = xd.build(corpus, "memory://three-workers", workers=3, **options)
    assert study.fingerprint == planted.fingerprint


def test_the_workers_check_what_is_stored(build, corpus, planted_copy, monkeypatch):
    client_process, faults_among = os.getpid(), jobs.faults_among

    def only_on_a_worker(*arguments):
        if os.getpid() == client_process:
            raise AssertionError("the client read the objects")
        return faults_among(*arguments)

    monkeypatch.setattr(jobs, "faults_among", only_on_a_worker)
    (chunk := Path(xd.open(planted_copy).array_url("terms", EARLY)) / "c.0").write_bytes(b"")
    assert build(corpus, planted_copy, joint=True).verify().empty
    assert chunk.read_bytes()


def test_adding_files_retrains_only_the_domains_that_grew(build, add, tmp_path):
    records, folder, store = articles(3, each=60), tmp_path / "in", tmp_path / "study"
    first = write_articles(folder / "a.jsonl", [*records[:110], {"id": "no text"}])
    build(first, store, every="10y", config={"terms": {"min_count": 3}})
    before = {name: xd.open(store).array_url("vectors", name) for name in (EARLY, LATE)}
    write_articles(folder / "b.jsonl", records[110:])
    study = add(folder, store)
    assert study.domains == [EARLY, LATE, LATER]
    assert study.array_url("vectors", EARLY) == before[EARLY]
    assert study.array_url("vectors", LATE) != before[LATE]
    assert study.settings["terms"]["min_count"] == 3
    assert (study.status()["read"], study.status()["kept"]) == (181, 180)
    assert study.rejected()["line"].tolist() == [111]
    late = study.domain(LATE).catalog
    assert [a["text"] for a in late.articles(range(60))] == [a["text"] for a in records[60:120]]

    assert add(folder, store).fingerprint == study.fingerprint
    with pytest.raises(xd.XDomainError, match="keeps the study's domains.every"):
        add(folder, store, every="5y")
    os.utime(first, (0, 0))
    assert add(folder, store).fingerprint == study.fingerprint
    shutil.rmtree(folder)
    more = [{**records[0], "id": "new"}]
    assert (
        add(more, store, until="corpus").status()["unfinished_rebuild"]["domains"][EARLY][
            "articles"
        ]
        == 61
    )


def test_there_is_nothing_to_add_to_without_a_study(add, corpus, tmp_path):
    with pytest.raises(xd.XDomainError, match="no study of articles to add to"):
        add(corpus, tmp_path / "typo")
    assert not files_in(tmp_path)


def test_past_the_limit_only_neighbours_are_bridged():
    told = []
    bridges = choose_bridges(YEARS, DomainSettings(prepare_bridges=True), told.append)
    assert sorted(bridges) == [[a, b] for a in YEARS for b in YEARS if abs(int(a) - int(b)) == 1]
    assert "only the 98 bridges between neighbours" in told[0]
    places = [f"{place}/{year}" for place in "AB" for year in YEARS]
    assert all(a[0] == b[0] for a, b in choose_bridges(places, DomainSettings()))


def test_a_star_stands_for_every_other_domain():
    bridges = choose_bridges(YEARS, DomainSettings(pairs=("2019:*", "*:1970")))
    assert bridges == [["2019", y] for y in YEARS[:-1]] + [[y, "1970"] for y in YEARS[1:-1]]


def test_a_stray_article_does_not_stop_the_other_domains(build, tmp_path):
    records = [*articles(each=40), {"date": "1901", "text": "A misdated note."}]
    with pytest.warns(xd.XDomainWarning, match="Too little text.*1900-1909"):
        study = build(records, tmp_path, every="10y")
    assert study.domains == ["1900-1909", EARLY, LATE]
    assert study.status()["bridges"] == [[EARLY, LATE], [LATE, EARLY]]


def test_a_field_with_too_many_values_is_refused_before_any_is_written(build, tmp_path):
    records = [{"author": f"writer {n}", "text": "some words"} for n in range(5000)]
    with pytest.raises(xd.XDomainError, match="domains or more.*limit is 500.*max_domains"):
        build(records, tmp_path, by="author")
    assert len(files_in(tmp_path)) < 5


def test_words_resumed_from_other_shards_are_the_same(build, tmp_path, monkeypatch):
    monkeypatch.setattr(words, "TOKENS_A_SUM", 5000)
    file, one = write_articles(tmp_path / "in.jsonl", articles(1, each=60)), Job.one

    def stop_before_the_lexicon(job, name, write):
        if name == "lexicon":
            # As if the other sum had been killed.
            job.writer.discard(next(name for name in job.writer.receipts if "-1-of-2" in name))
            raise KeyboardInterrupt
        return one(job, name, write)

    def words_of(block_bytes, store):
        small = {"corpus": {"block_bytes": block_bytes}}
        build(file, tmp_path / store, periods=[EARLY], until="words", config=small)
        return [path.read_bytes() for path in tmp_path.glob(f"{store}/words/*/manifest.json")]

    with monkeypatch.context() as patch:
        patch.setattr(Job, "one", stop_before_the_lexicon)
        with pytest.raises(KeyboardInterrupt):
            words_of(9000, "resumed")
    assert words_of(14_000, "resumed") == words_of(9000, "unbroken")
