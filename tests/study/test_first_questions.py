"""A pair's work is done on its first question and kept. It equals that of a build."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import zarr
from distributed import get_task_stream

import xdomain_dask as xd
from tests.pipeline.stores import folders_in
from tests.support import EARLY, LATE, PLANTED, answers, files_in
from xdomain_dask.errors import NotBuiltError, StoreError
from xdomain_dask.ranking import mapping
from xdomain_dask.store.objects import Objects

NEW = [new for new, _ in PLANTED]


def kept_in(store):
    return {name for name in folders_in(store) if name.startswith(("mappings", "rankings"))}


@pytest.fixture(scope="module")
def named(build, corpus, planted, tmp_path_factory):
    store = tmp_path_factory.mktemp("named") / "study"
    shutil.copytree(planted.url, store, ignore=shutil.ignore_patterns("mappings", "rankings"))
    return build(corpus, store, joint=True, pairs=[(LATE, EARLY)])


def ask_everything(study):
    bridge, text = study.bridge(LATE, EARLY), " ".join(NEW[2:5])
    return [
        *(bridge.counterparts(NEW, method=method) for method in bridge.pair.methods),
        bridge.changes(5),
        bridge.explain(NEW[2]).contexts,
        bridge.cluster_path(NEW[2]),
        pd.DataFrame(bridge.matrix()),
        bridge.similar_documents("2015-0-3", metric_weight=0.3),
        bridge.similar_documents(text=text),
        pd.DataFrame([[bridge.translate(text), bridge.similarity(text, "1985-0-3")]]),
        pd.DataFrame(xd.score_matrix(bridge).compute(scheduler="synchronous")),
    ]


def test_a_named_pair_and_an_asked_one_have_the_same_answers(named, planted_copy):
    before = files_in(named.url)
    assert named.bridge(LATE, EARLY).is_ready
    assert not named.bridge(EARLY, LATE).is_ready
    for ours, built in zip(*map(ask_everything, (xd.open(planted_copy), named)), strict=True):
        pd.testing.assert_frame_equal(ours, built, check_exact=True)
    assert files_in(named.url) == before, "the build left nothing for the questions"
    assert kept_in(planted_copy) == kept_in(named.url)


def test_the_work_is_kept_and_changes_no_fingerprint(build, corpus, planted_copy):
    study = xd.open(planted_copy)
    assert not kept_in(planted_copy)
    first, kept = answers(study), files_in(planted_copy)
    again = xd.open(planted_copy)
    assert again.bridge(LATE, EARLY).is_ready
    assert answers(again).equals(first)
    assert files_in(planted_copy) == kept
    assert again.fingerprint == study.fingerprint
    mapped = zarr.open_array(again.array_url("mapped", LATE, into=EARLY), mode="r")[:]
    np.testing.assert_array_equal(mapped, again.bridge(LATE, EARLY).mapping.mapped.read())

    folders = kept_in(planted_copy)
    build(corpus, planted_copy, joint=True)
    assert kept_in(planted_copy) == folders, "a build leaves what still holds"
    build(corpus, planted_copy, joint=True, config={"mappings": {"decay": 0.5}})
    assert not kept_in(planted_copy)


def test_annotating_drops_only_the_work_that_reads_fields(planted_copy, client):
    answers(xd.open(planted_copy))
    with client.as_current():
        xd.annotate(planted_copy, pd.DataFrame({"id": ["2015-0-3"], "desk": ["a"]}), progress=False)
    assert [folder.split("/")[0] for folder in kept_in(planted_copy)] == ["mappings"]


def test_a_study_that_cannot_be_written_to_answers_alike(planted, planted_copy, monkeypatch):
    def refuse(*_):
        raise StoreError("read-only")

    expected, before = answers(planted), files_in(planted_copy)
    monkeypatch.setattr(Objects, "put", refuse)
    study = xd.open(planted_copy)
    assert answers(study).equals(expected)
    assert files_in(planted_copy) == before
    with pytest.raises(NotBuiltError, match=f"--pair {LATE}:{EARLY}"):
        study.array_url("mapped", LATE, into=EARLY)


def test_readers_may_ask_a_new_pair_at_the_same_time(planted, planted_copy):
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(answers, [xd.open(planted_copy) for _ in range(3)]))
    assert all(each.equals(answers(planted)) for each in found)
    assert xd.open(planted_copy).verify().empty


@pytest.mark.parametrize(
    "path", ["rankings/*/statistics.parquet", "rankings/*/manifest.json", "mappings/*/mapped/c*"]
)
def test_damage_to_kept_work_is_found_and_mended(build, corpus, planted_copy, path):
    expected = answers(xd.open(planted_copy))
    damaged = next(planted_copy.glob(path))
    damaged.write_bytes(damaged.read_bytes()[:-3])
    faults = xd.open(planted_copy).verify()["object"].tolist()
    assert faults == [damaged.relative_to(planted_copy).as_posix()]
    if path.startswith("mappings"):
        with pytest.raises(xd.XDomainError, match="build command again"):
            answers(xd.open(planted_copy))
        build(corpus, planted_copy, joint=True)
    assert answers(xd.open(planted_copy)).equals(expected)
    assert xd.open(planted_copy).verify().empty


def test_many_solves_are_tasks_on_the_callers_client(named, planted_copy, client, monkeypatch):
    monkeypatch.setattr(mapping, "TASK_FLOPS", 1e5)
    with client.as_current(), get_task_stream(client) as stream:
        mapped = xd.open(planted_copy).bridge(LATE, EARLY).mapping.mapped.read()
    assert sum("solve_span" in task["key"] for task in stream.data) > 1
    np.testing.assert_allclose(mapped, named.bridge(LATE, EARLY).mapping.mapped.read(), atol=1e-3)


def test_given_anchors_serve_the_way_back(build, corpus, planted_copy):
    answers(xd.open(planted_copy))
    study = build(corpus, planted_copy, anchors=PLANTED[2:8], pairs=[(LATE, EARLY)])
    back = study.bridge(EARLY, LATE)
    sides = zip((back.destination, back.source), back.mapping.anchors.T[::-1], strict=True)
    spelt = (domain.vocabulary.terms[ids] for domain, ids in sides)
    assert list(zip(*spelt, strict=True)) == PLANTED[2:8]
