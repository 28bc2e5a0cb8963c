"""Studies of ready vectors, where the paper's equations can be checked end to end."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.stats import ortho_group
from sklearn.linear_model import Ridge

import xdomain_dask as xd
from tests.support import xdomain, xdomain_json
from xdomain_dask.inputs.vector_files import write_vectors
from xdomain_dask.methods.maps import prepare
from xdomain_dask.ranking import mapping
from xdomain_dask.stages.models import hierarchy

TERMS = [f"w{i}" for i in range(300)]


@pytest.fixture
def spaces(tmp_path):
    """The old space is the new one, turned into more dimensions. Its last 20 terms are renamed."""
    rng = np.random.default_rng(0)
    new = rng.normal(size=(300, 8)).astype(np.float32)
    old = new @ ortho_group.rvs(10, random_state=0)[:8] + rng.normal(0, 0.02, (300, 10))
    files = {"new": tmp_path / "new.vec", "old": tmp_path / "old.bin"}
    write_vectors(files["new"], TERMS, new, binary=False)
    write_vectors(files["old"], TERMS[:280] + [f"Old_{t}" for t in TERMS[280:]], old, binary=True)
    return files, new, old.astype(np.float32)


def test_the_paper_preset_equals_the_papers_equations(build, spaces, tmp_path):
    files, new, old = spaces
    config = {"mappings": {"stored_matrices": 3}}
    study = build(None, tmp_path / "study", vectors=files, preset="paper", config=config)
    bridge = study.bridge("new", "old")

    merges = linkage(new.astype(float), "single", "cosine")
    parent = {int(child): 300 + i for i, merge in enumerate(merges) for child in merge[:2]}

    def path(node):
        return [*path(parent[node]), node] if node in parent else [node]

    anchors = range(14)  # The most frequent 5% of the 280 shared terms.
    query, cosines, matrices = path(290), [], []
    for level in range(len(query)):
        shared = [len({*query[: level + 1]} & {*path(anchor)}) for anchor in anchors]
        weights = np.exp(np.array(shared) - level - 1.0)
        ridge = Ridge(0.02, fit_intercept=False)
        ridge.fit(new[anchors].astype(float), old[anchors], weights / weights.mean())
        mapped = ridge.coef_ @ new[290]
        cosines.append(old @ mapped / np.linalg.norm(old, axis=1) / np.linalg.norm(mapped))
        matrices.append(ridge.coef_)

    for method, expected in (("global", cosines[0]), ("cluster", np.mean(cosines, axis=0))):
        found = bridge.counterparts("w290", k=300, method=method)
        np.testing.assert_allclose(found["score"], np.sort(expected)[::-1], atol=1e-4)
    clusters = bridge.cluster_path("w290")["cluster"]
    np.testing.assert_allclose([bridge.matrix(c) for c in clusters], matrices, atol=1e-4)


@pytest.mark.parametrize("kind", ["single", "average", "ward"])
def test_work_shared_out_gives_scipys_tree_and_the_same_maps(
    build, spaces, tmp_path, monkeypatch, capsys, kind
):
    files, new, _ = spaces
    config = {"hierarchy": {"linkage": kind}, "mappings": {"cluster_anchors": 10}}
    whole = build(None, tmp_path / "whole", vectors=files, config=config)
    monkeypatch.setattr(hierarchy, "TASK_FLOPS", 2e5)
    monkeypatch.setattr(hierarchy, "LONG_TASK_FLOPS", 2e5)
    monkeypatch.setattr(mapping, "TASK_FLOPS", 1e6)
    shared = build(
        None, tmp_path / "shared", vectors=files, config=config, progress=True, pairs="*:*"
    )
    tasks = dict(line.split()[:2] for line in capsys.readouterr().err.splitlines())
    assert min(int(tasks["hierarchy:"]), int(tasks["mappings:"])) > 4

    expected = linkage(
        prepare(new).astype(float), kind, "euclidean" if kind == "ward" else "cosine"
    )
    tree = shared.domain("new").tree.to_scipy()
    np.testing.assert_allclose(cophenet(tree), cophenet(expected), atol=1e-5)
    mapped = [study.bridge("new", "old").mapping.mapped.read() for study in (whole, shared)]
    np.testing.assert_allclose(*mapped, atol=1e-5)


def test_the_command_takes_vectors_and_says_what_they_cannot_answer(spaces, tmp_path):
    flags = [f"--vectors={name}={file}" for name, file in spaces[0].items()]
    xdomain("build", *flags, "--store", tmp_path / "study", "--workers", 1)
    bridge = ["--base", "new", "--target", "old"]
    found = xdomain_json("counterparts", tmp_path / "study", "W285", *bridge, "--explain")
    assert found[0]["term"] == "Old_w285"
    assert "no contexts or passages" in found[0]["explanation"]["notes"][-1]

    study = xd.open(tmp_path / "study")
    assert study.bridge("old", "new").counterparts("old w285")["term"][0] == "w285"
    assert set(study.bridge("new", "old").changes()["kind"]) == {"changed"}
    for question in (
        lambda: study.passages("w1", "new"),
        lambda: study.bridge("new", "old").changes(kind="appeared"),
        lambda: study.bridge("new", "old").similar_documents(text="w1 w2"),
        lambda: study.bridge("new", "old").counterparts("w1", method="joint"),
    ):
        with pytest.raises(xd.XDomainError, match="from the articles"):
            question()


def test_anchors_bridge_domains_that_share_no_spelling(build, spaces, tmp_path):
    files, _, old = spaces
    write_vectors(files["old"], [f"mot{i}" for i in range(300)], old, binary=True)
    with pytest.raises(xd.XDomainError, match="too few shared terms: 0.*--anchors"):
        build(None, tmp_path / "study", vectors=files)

    anchors = tmp_path / "anchors.txt"
    anchors.write_text("".join(f"w{i} mot{i}\n" for i in range(40)) + "w1 absent\n")
    with pytest.warns(xd.XDomainWarning, match="1 of the 41 anchor pairs"):
        study = build(None, tmp_path / "study", vectors=files, anchors=anchors)
    assert study.bridge("new", "old").counterparts("w200")["term"][0] == "mot200"
    assert study.bridge("old", "new").counterparts("mot200")["term"][0] == "w200"
    assert study.bridge("new", "old").changes().empty


def test_rows_set_aside_are_reported_with_their_lines(build, tmp_path):
    file = tmp_path / "glove.txt"
    file.write_text("a 1 0\nb 0 1\na 1 1\nc 0 0\nd 1 2\n")
    with pytest.warns(xd.XDomainWarning, match="glove.txt.*line 3: .*line 4: "):
        build(None, tmp_path / "study", vectors={"x": file, "y": file})
