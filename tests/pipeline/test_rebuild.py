"""Running build again does only what is missing, stale or damaged."""

import json
import shutil
from pathlib import Path

import pytest

import xdomain_dask as xd
from tests.support import (
    EARLY,
    LATE,
    LATER,
    PLANTED,
    answers,
    articles,
    files_in,
    write_articles,
    xdomain,
)


def kinds_rewritten(before, after):
    """For each kind of artifact, how many folders have a new or rewritten file."""
    changed = {path.parts[:2] for path in after if before.get(path) != after[path]}
    kinds = [parts[0] for parts in changed if len(parts) == 2]
    return {kind: kinds.count(kind) for kind in kinds}


def test_nothing_is_rewritten_when_nothing_changed(build, corpus, planted_copy):
    before = files_in(planted_copy)
    build(corpus, planted_copy, joint=True)
    assert kinds_rewritten(before, files_in(planted_copy)) == {}


def test_a_changed_setting_rebuilds_only_what_depends_on_it(build, corpus, planted_copy):
    before = files_in(planted_copy)
    build(
        corpus, planted_copy, joint=True, config={"hierarchy": {"linkage": "average"}}, pairs="*:*"
    )
    after = files_in(planted_copy)
    assert {*kinds_rewritten(before, after)} == {"hierarchy", "mappings", "rankings"}
    assert len(list((planted_copy / "hierarchy").iterdir())) == 2, "the old trees are deleted"


def test_adding_a_period_retrains_no_other(build, planted, planted_copy, tmp_path):
    answers(xd.open(planted_copy))
    before = files_in(planted_copy)
    more = write_articles(tmp_path / "more.jsonl", articles(3))
    study = build(more, planted_copy, periods=[EARLY, LATE, LATER])
    rewritten = kinds_rewritten(before, files_in(planted_copy))
    assert rewritten["embeddings"] == 1
    assert len(list(planted_copy.glob("mappings/*"))) == 1, "the map that was asked for stays"
    assert "phrases" not in rewritten
    assert answers(study).equals(answers(planted))

    before = files_in(planted_copy)
    options = {"refresh_phrases": True, "until": "embeddings"}
    build(more, planted_copy, periods=[EARLY, LATE, LATER], **options)
    assert kinds_rewritten(before, files_in(planted_copy))["embeddings"] == 3


def test_a_changed_article_retrains_its_domain_and_its_bridges(build, planted_copy, tmp_path):
    records = articles()
    records[-1]["text"] += " one more sentence"
    before = files_in(planted_copy)
    build(write_articles(tmp_path / "edited.jsonl", records), planted_copy, pairs="*:*")
    rewritten = kinds_rewritten(before, files_in(planted_copy))
    assert (rewritten["embeddings"], rewritten["hierarchy"], rewritten["mappings"]) == (1, 1, 2)


def test_another_training_run_never_meets_the_old_maps(build, corpus, planted_copy):
    """Threads make a retrained space differ although the settings are the same."""
    folder = Path(xd.open(planted_copy).array_url("vectors", EARLY)).parent
    answers(xd.open(planted_copy))
    shutil.rmtree(folder)
    study = build(corpus, planted_copy, config={"embeddings": {"threads": 2}})
    assert not list(planted_copy.glob("mappings/*"))
    assert not study.bridge(LATE, EARLY).is_ready
    assert study.bridge(LATE, EARLY).counterparts(PLANTED[-1][0])["term"][0] == PLANTED[-1][1]


def test_the_old_study_answers_until_the_new_one_is_whole(build, corpus, planted, planted_copy):
    build(corpus, planted_copy, config={"embeddings": {"seed": 7}}, until="mappings")
    study = xd.open(planted_copy)
    assert study.status()["unfinished_rebuild"]["stages"][-1] == "mappings"
    assert answers(study).equals(answers(planted))

    with pytest.raises(xd.XDomainError, match="No article falls in"):
        build(corpus, planted_copy, periods=[EARLY, "1900-1909"])
    assert answers(xd.open(planted_copy)).equals(answers(planted))

    finished = build(corpus, planted_copy, config={"embeddings": {"seed": 7}})
    assert finished.status()["unfinished_rebuild"] is None
    assert not answers(finished).equals(answers(planted))


def test_a_rebuild_keeps_files_that_are_not_ours(build, corpus, planted_copy):
    notes = [planted_copy / "notes.txt", planted_copy / "embeddings" / "notes.txt"]
    for note in notes:
        note.write_text("mine")
    build(corpus, planted_copy)
    assert [note.read_text() for note in notes] == ["mine", "mine"]


def delete(path):
    path.unlink()


def truncate(path):
    path.write_bytes(path.read_bytes()[:-3])


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [delete, truncate, flip_a_bit])
@pytest.mark.parametrize("manifests", [False, True])
def test_verify_finds_damage_to_every_object(planted_copy, damage, manifests):
    paths = [
        path
        for path in files_in(planted_copy)
        if path.name != "study.json" and (path.name == "manifest.json") == manifests
    ]
    for path in paths:
        damage(planted_copy / path)
    assert sorted(xd.open(planted_copy).verify()["object"]) == sorted(map(Path.as_posix, paths))


@pytest.mark.parametrize("damage", [delete, truncate, flip_a_bit])
def test_a_query_names_a_damaged_object(planted_copy, damage):
    chunk = Path(xd.open(planted_copy).array_url("vectors", EARLY)) / "c.0.0"
    damage(chunk)
    with pytest.raises(xd.XDomainError, match="build command again") as caught:
        answers(xd.open(planted_copy))
    assert str(chunk) in str(caught.value)


def test_build_repairs_an_object_of_every_kind(build, corpus, planted, planted_copy):
    by_kind = {path.parts[0]: path for path in sorted(files_in(planted_copy)) if path.parent.name}
    for path, damage in zip(by_kind.values(), [delete, truncate, flip_a_bit] * 9, strict=False):
        damage(planted_copy / path)
    assert "damaged objects" in xdomain("verify", planted_copy, ok=False).stderr
    study = build(corpus, planted_copy, joint=True)
    xdomain("verify", planted_copy)
    assert answers(study).equals(answers(planted))


@pytest.mark.parametrize("damage", [delete, truncate, flip_a_bit])
def test_build_repairs_the_root_without_retraining(build, corpus, planted, planted_copy, damage):
    damage(planted_copy / "study.json")
    with pytest.raises(xd.XDomainError, match=r"study\.json is (missing|damaged)"):
        xd.open(planted_copy)
    before = files_in(planted_copy)
    study = build(corpus, planted_copy, joint=True)
    assert kinds_rewritten(before, files_in(planted_copy)) == {}
    assert answers(study).equals(answers(planted))


def test_a_newer_format_is_refused_naming_both_versions(build, corpus, planted_copy):
    root = planted_copy / "study.json"
    root.write_text(json.dumps(json.loads(root.read_text()) | {"format_version": 99}))
    before = files_in(planted_copy)
    for attempt in (lambda: xd.open(planted_copy), lambda: build(corpus, planted_copy)):
        with pytest.raises(xd.XDomainError, match=r"version 99.*version 3\b"):
            attempt()
    assert files_in(planted_copy) == before
