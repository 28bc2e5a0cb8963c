import dask
import fsspec
import numpy as np
import pandas as pd
import polars
import pytest
import zarr

import xdomain_dask as xd
from tests.support import EARLY, LATE, articles, xdomain_json
from xdomain_dask.errors import SettingsError, StoreError
from xdomain_dask.retrieval.matcher import HUB_ARTICLES
from xdomain_dask.stages.documents import similarities
from xdomain_dask.store.objects import Objects


@pytest.fixture(scope="module")
def bridge(planted):
    return planted.bridge(LATE, EARLY)


@pytest.fixture
def compare(client, bridge):
    def compare(out, bridge=bridge, **options):
        with client.as_current():
            return xd.compare(bridge, out, **{"k": 5, "block_size": 150, **options}, progress=False)

    return compare


@pytest.mark.parametrize("weight", [0, 0.4])
def test_compare_search_and_the_matrix_agree_to_the_bit(compare, client, bridge, tmp_path, weight):
    assert compare(tmp_path / "out.parquet", metric_weight=weight)["matches"] == 2000
    table = pd.read_parquet(tmp_path / "out.parquet")
    assert list(table) == ["base_id", "rank", "target_id", "score"]
    lazy = xd.score_matrix(bridge, metric_weight=weight, block_size=170)
    assert lazy.chunks == ((170, 170, 60), (170, 170, 60))
    matrix = pd.DataFrame(client.compute(lazy).result(), *bridge.article_ids())
    for article, rows in list(table.groupby("base_id"))[::7]:
        found = bridge.similar_documents(id=article, k=5, metric_weight=weight)
        assert rows.iloc[:, 1:].values.tolist() == found[["rank", "id", "score"]].values.tolist()
        assert matrix.loc[article].nlargest(5).to_dict() == dict(found[["id", "score"]].values)


def test_targets_may_come_in_slices(bridge, monkeypatch):
    comparison = similarities.Comparison(bridge.source.contents, LATE, EARLY, 0.0)
    matcher = comparison.open()
    monkeypatch.setattr(similarities, "TARGETS_AT_ONCE", 33)
    found, _ = similarities._best(matcher, comparison.queries(matcher, 0, 400), 40, 0.0)
    with dask.config.set(scheduler="synchronous"):
        expected = np.argsort(-xd.score_matrix(bridge).compute(), kind="stable")[:, :40]
    np.testing.assert_array_equal(found, expected)


def test_every_usual_reader_takes_the_folder(compare, tmp_path):
    compare(tmp_path)
    expected = pd.concat(map(pd.read_parquet, sorted(tmp_path.glob("*.parquet"))))
    assert len(expected) == 2000
    assert (tmp_path / "_SUCCESS").exists()
    for table in (pd.read_parquet(tmp_path), polars.read_parquet(tmp_path).to_pandas()):
        assert table.values.tolist() == expected.values.tolist()


def test_zarr_holds_what_parquet_does(compare, tmp_path):
    compare(tmp_path / "out.parquet")
    compare(tmp_path / "out.zarr")
    table, group = pd.read_parquet(tmp_path / "out.parquet"), zarr.open(tmp_path / "out.zarr")
    assert group["base_id"][:].tolist() == table["base_id"][::5].tolist()
    assert group["target_id"][:].ravel().tolist() == table["target_id"].tolist()
    assert group["score"][:].ravel().tolist() == table["score"].tolist()


def test_resuming_does_only_the_missing_and_damaged_blocks(compare, tmp_path):
    compare(tmp_path)
    expected = pd.read_parquet(tmp_path)
    intact, missing, damaged = sorted(tmp_path.glob("*.parquet"))
    written = intact.stat().st_mtime_ns
    missing.rename(f"{missing}.0a1b2c3d.partial")  # As a killed worker leaves it.
    damaged.write_bytes(damaged.read_bytes()[:-9])
    compare(tmp_path)
    assert intact.stat().st_mtime_ns == written
    assert pd.read_parquet(tmp_path).equals(expected)


def test_other_settings_replace_the_result_and_nothing_else(compare, tmp_path):
    compare(tmp_path)
    (tmp_path / "_notes.txt").write_text("mine")
    compare(tmp_path, k=2, block_size=400)
    assert pd.read_parquet(tmp_path)["rank"].tolist() == [1, 2] * 400
    assert (tmp_path / "_notes.txt").read_text() == "mine"


def test_a_place_with_other_files_is_left_alone(compare, tmp_path):
    (tmp_path / "part-0.parquet").write_text("mine")
    for out in (tmp_path, tmp_path / "part-0.parquet"):
        with pytest.raises(StoreError, match="Nothing was changed"):
            compare(out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("options", [{"k": 0}, {"block_size": 0}, {"metric_weight": 2}])
def test_bad_settings_write_nothing(compare, tmp_path, options):
    with pytest.raises(SettingsError):
        compare(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_an_article_with_no_match_is_reported(build, compare, tmp_path):
    blank = {"id": "blank", "date": "2015", "text": "unheard-of"}
    bridge = build([*articles(each=100), blank], tmp_path / "study").bridge(LATE, EARLY)
    with pytest.warns(xd.XDomainWarning, match="such as blank"):
        assert compare(tmp_path / "out", bridge, k=999, metric_weight=0.2)["unmatched"] == ["blank"]
    assert pd.read_parquet(tmp_path / "out")["base_id"].nunique() == 100


def test_output_on_s3(compare, bucket, s3_options):
    for k in (5, 3):
        compare(f"{bucket}/out.parquet", k=k, storage_options=s3_options)
    assert len(pd.read_parquet(f"{bucket}/out.parquet", storage_options=s3_options)) == 1200


def test_a_delete_that_fails_in_silence_is_noticed(compare, tmp_path, monkeypatch):
    compare(tmp_path)
    monkeypatch.setattr(Objects, "delete", lambda *_: None)
    with pytest.raises(StoreError, match="Cannot delete .* new name"):
        compare(tmp_path, k=2)


def test_other_code_does_not_resume_a_result(compare, tmp_path, monkeypatch):
    compare(tmp_path)
    block = next(tmp_path.glob("*.parquet"))
    written = block.stat().st_mtime_ns
    monkeypatch.setitem(HUB_ARTICLES.parameters, "hub sample", [1, 1])
    compare(tmp_path)
    assert block.stat().st_mtime_ns != written


def test_the_command(planted, client, tmp_path):
    bridge = "--base", LATE, "--target", EARLY
    where = "--out", tmp_path / "out.parquet", "--scheduler", client.scheduler.address
    assert xdomain_json("compare", planted.url, *bridge, *where, "-k", 3)["matches"] == 1200
    assert len(pd.read_parquet(tmp_path / "out.parquet")) == 1200


def test_a_study_in_memory_on_a_cluster_of_its_own(planted, tmp_path):
    url = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").put(planted.url, url, recursive=True)
    bridge = xd.open(url).bridge(LATE, EARLY)
    assert xd.compare(bridge, tmp_path, k=1, workers=1, progress=False)["matches"] == 400
