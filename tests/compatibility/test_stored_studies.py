"""A study stored by any release opens, whole, and gives the answers that it gave then.

Each `format-N.zip` holds a study and `answers.json`. Never rebuild one: add the next with
`python -m tests.compatibility.test_stored_studies`.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from operator import contains
from pathlib import Path

import pandas as pd
import pytest

import xdomain_dask as xd
from benchmarks.synthetic import Language
from tests.support import files_in, xdomain_json
from xdomain_dask.methods import skipgram
from xdomain_dask.pipeline.stages import STAGES
from xdomain_dask.stages.models import embeddings
from xdomain_dask.stages.pairs import rankings
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import FORMAT_VERSION, read_root

HERE = Path(__file__).parent
LANGUAGE = Language(words=80, planted=4, ranks=(10, 25), names=1)


def answers_of(study):
    bridge = study.bridge("2015", "1985")
    queries = LANGUAGE.planted_terms(1)
    methods = ("fused", "cluster", "global", "joint")
    tables = {
        **{method: bridge.counterparts(queries, k=2, method=method) for method in methods},
        "passages": study.passages(queries[0], "2015", k=2),
        "contexts": bridge.explain(queries[-1]).contexts,
        "changes": bridge.changes(k=2),
        "similar": bridge.similar_documents(id="2015-0-3", k=3),
        "similar with the metric": bridge.similar_documents(id="2015-0-3", k=3, metric_weight=0.5),
        "rejected": study.rejected(),
        "article": pd.DataFrame([study.article("1985-0-7")]),
    }
    return {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}


def unpacked(version, folder):
    shutil.unpack_archive(HERE / f"format-{version}.zip", folder)
    return folder / "study"


def check_answers(study, tmp_path, *, upgraded=False):
    """An upgrade joins variants, measures changes anew, and remakes the articles' vectors."""
    assert study.verify().empty
    found = answers_of(study)
    for name, then in json.loads((tmp_path / "answers.json").read_text()).items():
        expected = pd.DataFrame(then).drop(columns="note", errors="ignore")  # Advice may grow.
        now = pd.DataFrame(found[name])
        if upgraded and name == "fused":
            firsts = now.query("rank == 1")
            spellings = (firsts["term"] + ", " + firsts["variants"]).str.split(", ")
            assert all(map(contains, spellings, expected.query("rank == 1")["term"]))
        elif upgraded and name.startswith("similar"):
            scores = [dict(table[["id", "score"]].to_numpy()) for table in (now, expected)]
            assert scores[0] == pytest.approx(scores[1], abs=0.01)
        elif not (upgraded and name == "changes"):
            # Later releases may add columns.
            pd.testing.assert_frame_equal(now[expected.columns], expected, atol=1e-4, obj=name)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_study_gives_its_answers(version, tmp_path):
    study = xd.open(unpacked(version, tmp_path))
    check_answers(study, tmp_path)
    assert read_root(Objects.at(study.url)).format_version == version


def test_building_into_format_1_retrains_nothing(client, tmp_path):
    store = unpacked(1, tmp_path)
    before = read_root(Objects.at(store)).finished.artifacts
    for _ in range(2):
        with client.as_current():
            check_answers(build_at(store), tmp_path, upgraded=True)
        root = read_root(Objects.at(store))
        for kind in ("words", "phrases", "terms", "embeddings", "joint"):
            assert root.finished.artifacts[kind] == before[kind]
    assert root.format_version == FORMAT_VERSION


def test_a_changed_constant_or_version_adopts_nothing(monkeypatch):
    assert embeddings.STAGE.adopts_format_1
    assert not replace(embeddings.STAGE, version=2).adopts_format_1
    monkeypatch.setattr(skipgram, "PASSAGE_TOKENS", 7)
    assert not embeddings.STAGE.adopts_format_1


def test_an_upgrade_adds_what_is_lacking_and_keeps_the_rest(client, tmp_path):
    store = unpacked(1, tmp_path)
    before = files_in(store)
    with client.as_current():
        check_answers(xd.upgrade(store), tmp_path, upgraded=True)
    after, root = files_in(store), read_root(Objects.at(store))
    changed = {path.parts[0] for path in before if after.get(path) != before[path]}
    assert changed.isdisjoint({"shards", "catalog", "words", "terms", "embeddings", "joint"})
    assert root.finished.artifacts["positions"].keys() == {"1985", "2015"}
    assert root.format_version == FORMAT_VERSION
    assert root.finished.stages == [stage.name for stage in STAGES]
    assert root.finished.artifacts["hierarchy"].keys() == {"1985", "2015"}
    assert xdomain_json("upgrade", store)["complete"]
    assert files_in(store) == after


def test_an_upgrade_remakes_what_is_stale(client, tmp_path, monkeypatch):
    store = unpacked(FORMAT_VERSION, tmp_path)
    before = read_root(Objects.at(store)).finished.artifacts
    monkeypatch.setattr(skipgram, "PASSAGE_TOKENS", 7)
    monkeypatch.setattr(rankings, "A_NEW_CONSTANT", 7, raising=False)
    with client.as_current():
        xd.upgrade(store)
    after = read_root(Objects.at(store)).finished.artifacts
    assert after["embeddings"] == before["embeddings"]
    assert after["rankings"] != before["rankings"]
    assert len(list(store.glob("rankings/*"))) == 1


def build_at(store):
    records = [*LANGUAGE.articles(0, 1985, 60, 60), *LANGUAGE.articles(1, 2015, 60, 60), {"id": 1}]
    config = {"embeddings": {"dimensions": 8, "epochs": 10, "sample": 0.01}}
    return xd.build(records, store, every="1y", pairs="2015:1985", joint=True, config=config)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        built = build_at(f"{folder}/study")
        Path(folder, "answers.json").write_text(json.dumps(answers_of(built), indent=1))
        archive = HERE / f"format-{FORMAT_VERSION}"
        assert not archive.with_suffix(".zip").exists(), "this format already has its study"
        shutil.make_archive(archive, "zip", folder)
