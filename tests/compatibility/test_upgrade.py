"""Studies that earlier releases wrote are refused with one message, and upgraded without loss.

The archives hold what b3e50b4 (format 1) and 03c8077 (format 2) wrote. Never rebuild one.
"""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr

import xdomain_dask as xd
from tests.compatibility.make_studies import OPTIONS, WORDS
from tests.pipeline.stores import contents_of, folders_in, vectors_by_term
from tests.support import files_in, xdomain, xdomain_json
from xdomain_dask.execution.jobs import Job
from xdomain_dask.pipeline import migrate
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Snapshot, read_root

HERE = Path(__file__).parent
AUS, USA = "AUS/1980-1989", "USA/1980-1989"
pytestmark = pytest.mark.filterwarnings("ignore:.*an earlier one's id")


@pytest.fixture
def upgrade(client):
    def upgrade(store, out=None):
        with client.as_current():
            return xd.upgrade(store, out, progress=False)

    return upgrade


def unpack(archive, folder):
    shutil.unpack_archive(HERE / f"{archive}.zip", folder)
    return folder


def stored_arrays(store):
    """The terms and vectors of the finished snapshot, read by Zarr itself in any format."""
    artifacts = json.loads((store / "study.json").read_text())["finished"]["artifacts"]
    names = {"terms": ["terms"], "embeddings": ["vectors"], "joint": ["vectors-0", "vectors-1"]}
    return {
        (kind, space, name): zarr.open_array(store / folder / name, mode="r")[:].tolist()
        for kind in names
        for space, (folder, _) in artifacts.get(kind, {}).items()
        for name in names[kind]
    }


def anchors_of(study, base, target):
    ids = zarr.open_array(study.array_url("anchors", base, into=target), mode="r")[:]
    base_terms, target_terms = (list(vectors_by_term(study, name)) for name in (base, target))
    return [(base_terms[row], target_terms[other]) for row, other in ids]


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_study_is_refused_with_the_command_to_run(version, corpus, tmp_path):
    store = unpack(f"format-{version}", tmp_path) / "study"
    before = files_in(store)
    for attempt in (
        lambda: xd.open(store),
        lambda: xd.build(corpus, store, every="1y"),
        lambda: xd.prune(store),
        lambda: xd.remove(store, "1985-0-7"),
    ):
        with pytest.raises(xd.XDomainError, match=f"format {version}.*`xdomain upgrade {store}`"):
            attempt()
    assert files_in(store) == before


@pytest.mark.parametrize("version", [1, 2])
def test_an_upgraded_study_gives_the_papers_answers_that_it_gave(version, upgrade, tmp_path):
    store = unpack(f"format-{version}", tmp_path) / "study"
    arrays, then = stored_arrays(store), json.loads((tmp_path / "answers.json").read_text())
    study = upgrade(store)
    assert stored_arrays(store) == arrays
    assert study.verify().empty
    assert folders_in(store) == contents_of(store).snapshot.folders
    for method in ("cluster", "global", "joint"):
        expected = pd.DataFrame(then[method])
        found = study.bridge("2015", "1985").counterparts(
            expected["query"].unique().tolist(), k=2, method=method
        )
        assert found["term"].tolist() == expected["term"].tolist()
        np.testing.assert_allclose(found["score"], expected["score"], atol=1e-3)
    assert study.rejected().to_dict("records") == then["rejected"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("version", [1, 2])
def test_all_that_cannot_be_derived_is_kept_and_then_not_retrained(
    version, upgrade, client, tmp_path, monkeypatch
):
    old, store = unpack(f"studies-{version}", tmp_path) / "articles", tmp_path / "new"
    before, then = files_in(old), json.loads((tmp_path / "articles.json").read_text())
    study = upgrade(old, store)
    assert files_in(old) == before
    assert stored_arrays(store) == stored_arrays(old)
    assert anchors_of(study, USA, AUS) == list(pairwise(WORDS[:13]))
    for article in then["articles"]:
        date = "1980/1989" if "date_as_written" in article["fields"] else article["date"]
        assert study.article(article["id"]).items() >= (article | {"date": date}).items()
    for key in ("read", "kept", "outside", "rejected", "bridges"):
        assert study.status()[key] == then["status"][key]
    assert study.rejected().to_dict("records") == then["rejected"]
    settings = json.loads((old / "study.json").read_text())["finished"]["settings"]
    assert settings["corpus"]["max_rejected_share"] == 0.25  # The default then, and not now.
    settings["corpus"]["max_rejected_share"] = 0.05
    for group, values in study.settings.items():
        shared = values.keys() & settings.get(group, {}).keys()
        assert json.loads(json.dumps({k: values[k] for k in shared})) == {
            k: settings[group][k] for k in shared
        }
    for path in (path for path in before if path.parts[0] == "matches.parquet"):
        assert (store / path).read_bytes() == (old / path).read_bytes()

    # The label keeps its vector, though it is no word any more.
    assert "jnlst" in vectors_by_term(study, AUS)
    assert study.frequency("jnlst")["uses"].sum() == 0
    bridge = study.bridge(USA, AUS)
    assert np.isfinite(bridge.counterparts(WORDS[20], k=100)[["score", "confidence"]]).all(
        axis=None
    )
    assert np.isfinite(bridge.similar_documents(id="USA3")["score"]).all()

    assert upgrade(old, store).fingerprint == study.fingerprint
    monkeypatch.chdir(tmp_path)
    files = ["main.jsonl", "odd.jsonl"][:version]
    options = OPTIONS | {"anchors": "anchors.txt", "pairs": ["USA:AUS"], "joint": True}
    with client.as_current():
        assert xd.build(files, store, **options).status()["kept"] == then["status"]["kept"]
    assert stored_arrays(store) == stored_arrays(old)
    assert xd.open(store).status()["retired_domains"] == ["NZL/1980-1989"] * (version - 1)


@pytest.mark.parametrize("version", [1, 2])
def test_imported_vectors_and_unfinished_builds_are_upgraded(version, upgrade, tmp_path):
    store = unpack(f"studies-{version}", tmp_path) / "imported"
    arrays = stored_arrays(store)
    study = upgrade(store)
    assert stored_arrays(store) == arrays
    assert anchors_of(study, "old", "new") == list(zip(WORDS[1:13], WORDS[:12], strict=True))

    study = upgrade(tmp_path / "unfinished")
    assert not study.complete
    assert study.frequency("Tarn Quell")["uses"].tolist() == [39 * 4, 40 * 4]
    with pytest.raises(xd.XDomainError, match="holds another study"):
        upgrade(tmp_path / "articles", store)


def test_an_interrupted_upgrade_leaves_the_original_and_goes_on(upgrade, tmp_path, monkeypatch):
    store = unpack("format-2", tmp_path) / "study"
    before, arrays, finish = files_in(store), stored_arrays(store), Job.finish

    def stop(*_):
        raise KeyboardInterrupt

    def stop_at_the_maps(job, info):
        return stop() if job.writer.kind == "mappings" else finish(job, info)

    with monkeypatch.context() as patch:
        patch.setattr(Job, "finish", stop_at_the_maps)
        with pytest.raises(KeyboardInterrupt):
            upgrade(store)
    halfway = files_in(store)
    assert halfway.items() > before.items()
    assert "xdomain upgrade" in xdomain("status", store, ok=False).stderr

    with monkeypatch.context() as patch:
        patch.setattr(migrate, "_delete_old_artifacts", stop)
        with pytest.raises(KeyboardInterrupt):
            upgrade(store)
    assert xdomain_json("upgrade", store)["format_version"] == 3
    assert stored_arrays(store) == arrays
    assert folders_in(store) == contents_of(store).snapshot.folders
    after = files_in(store)
    done = [path for path in halfway.keys() - before.keys() if path.parts[0] == "embeddings"]
    assert done
    assert all(after[path] == halfway[path] for path in done)


def test_a_study_in_a_bucket_is_upgraded_and_changed(client, bucket, s3_options, tmp_path):
    old, options = unpack("studies-2", tmp_path) / "unfinished", {"storage_options": s3_options}
    (old / "notes.txt").write_text("mine")
    objects = Objects.at(f"{bucket}/old", s3_options)
    objects.each(lambda path: objects.put(str(path), (old / path).read_bytes()), [*files_in(old)])
    with client.as_current():
        xd.upgrade(objects.url, tmp_path / "new", **options)
        xd.upgrade(objects.url, **options)
        xd.remove(objects.url, "USA3", **options)
    assert (tmp_path / "new" / "notes.txt").read_text() == "mine"
    assert xd.open(objects.url, **options).status()["kept"] == 78
    folders = {path.rsplit("/", 1)[0] for path in objects.find() if path.endswith("/plan.json")}
    assert folders == read_root(objects).building.folders


def test_a_share_of_rejections_that_the_user_chose_stays():
    settings = {"corpus": {"max_rejected_share": 0.5}, "hierarchy": {}}
    assert migrate._settings(Snapshot("0", settings))["corpus"] == settings["corpus"]
