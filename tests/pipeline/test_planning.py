import pytest
from distributed import Client

import xdomain_dask as xd
from tests.support import EARLY, LATE, PERIOD_FLAGS, QUICK_FLAGS, files_in, xdomain_json
from xdomain_dask.config import Settings
from xdomain_dask.pipeline.stages import stages_for


def test_a_dry_run_writes_nothing_and_is_near_the_truth(corpus, planted, tmp_path):
    flags = ["--store", tmp_path / "study", *PERIOD_FLAGS, *QUICK_FLAGS, "--pair=*:*", "--dry-run"]
    stages = xdomain_json("build", corpus, *flags)
    assert not files_in(tmp_path)
    assert [row["stage"] for row in stages] == [
        stage.name for stage in stages_for(Settings(), ready_vectors=False)
    ]
    assert all(row["tasks"] > 0 and row["memory_bytes"] > 0 for row in stages)

    plan = xd.build(corpus, tmp_path / "study", periods=[EARLY, LATE], dry_run=True)
    real = [domain["tokens"] for domain in planted.status()["domains"].values()]
    assert plan.domains["tokens"].tolist() == pytest.approx(real, rel=0.05)
    assert "peak memory" in str(plan)


def test_a_job_that_cannot_fit_is_refused_before_it_starts(corpus, tmp_path):
    threads = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with Client(n_workers=1, memory_limit="8GB", dashboard_address="127.0.0.1:0", **threads):
        config = {"embeddings": {"dimensions": 100_000_000}}
        with pytest.raises(
            xd.XDomainError, match=r"needs about .* GB.*has .*embeddings.dimensions"
        ):
            xd.build(corpus, tmp_path / "study", periods=[EARLY, LATE], config=config)
    assert not files_in(tmp_path)
