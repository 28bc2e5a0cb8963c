"""A study stored by any release opens, whole, and gives the answers that it gave then.

Each `format-N.zip` holds a study and `answers.json`. Never rebuild one: add the next with
`python -m tests.compatibility.test_stored_studies`.
"""

import json
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import xdomain_dask as xd
from benchmarks.synthetic import Language
from xdomain_dask.store.root import FORMAT_VERSION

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


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_study_gives_its_answers(version, tmp_path):
    shutil.unpack_archive(HERE / f"format-{version}.zip", tmp_path)
    study = xd.open(tmp_path / "study")
    assert study.verify().empty
    found = answers_of(study)
    for name, then in json.loads((tmp_path / "answers.json").read_text()).items():
        expected = pd.DataFrame(then)
        now = pd.DataFrame(found[name])[expected.columns]  # Later releases may add columns.
        pd.testing.assert_frame_equal(now, expected, atol=1e-4, obj=name)


if __name__ == "__main__":
    records = [*LANGUAGE.articles(0, 1985, 60, 60), *LANGUAGE.articles(1, 2015, 60, 60), {"id": 1}]
    config = {"embeddings": {"dimensions": 8, "epochs": 10, "sample": 0.01}}
    with tempfile.TemporaryDirectory() as folder:
        built = xd.build(
            records, f"{folder}/study", every="1y", pairs="2015:1985", joint=True, config=config
        )
        Path(folder, "answers.json").write_text(json.dumps(answers_of(built), indent=1))
        archive = HERE / f"format-{FORMAT_VERSION}"
        assert not archive.with_suffix(".zip").exists(), "this format already has its study"
        shutil.make_archive(archive, "zip", folder)
