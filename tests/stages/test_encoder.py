"""The pretrained encoder. Its model is downloaded by name, as a user's would be."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import EARLY, LATE
from xdomain_dask.corpus.candidate_pool import pool_of
from xdomain_dask.corpus.encodings import encode, name_vectors, passage_vectors
from xdomain_dask.errors import InputError, collect_warnings
from xdomain_dask.inputs.encoder_files import find_encoder
from xdomain_dask.methods.encoder import Encoder, passage_spans
from xdomain_dask.stages.models import encoder as stage

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EXPORTED = "Xenova/all-MiniLM-L6-v2"  # The same model, as PyTorch exports it to ONNX.
SUBJECTS = {
    "ferry": "The ferry crossed the harbour in a storm, and the sailors were soaked by the waves.",
    "wheat": "Farmers harvested the wheat early, because the drought had dried every paddock.",
    "clinic": "Nurses at the clinic treated each patient, and a surgeon waited for the ambulance.",
    "budget": "The treasurer said that the budget would lower taxes and repay the public debt.",
}


def records():
    return [
        {"id": f"{subject}-{year}-{n}", "date": str(year), "text": f"Report {n}. {text}"}
        for year in (1985, 2015)
        for subject, text in SUBJECTS.items()
        for n in range(6)
    ]


@pytest.fixture(scope="module")
def study(build, tmp_path_factory):
    return build(records(), tmp_path_factory.mktemp("encoder") / "study", encoder=MODEL)


@pytest.fixture(scope="module")
def exported():
    files = find_encoder(EXPORTED)
    return Encoder(files.weights.read_bytes(), files.tokenizer.read_bytes(), files.pooling)


def folder_of_weights(path):
    """A copy of the model with no ONNX file."""
    from huggingface_hub import snapshot_download

    files = snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])
    return shutil.copytree(
        files,
        path,
        ignore=shutil.ignore_patterns("onnx"),
        copy_function=lambda source, copy: Path(copy).symlink_to(Path(source).resolve()),
    )


def test_a_graph_made_from_weights_computes_what_the_exported_one_does(exported, tmp_path):
    model = stage._load(str(folder_of_weights(tmp_path / "minilm")))
    assert (model.info["model"], model.info["revision"]) == ("minilm", None)
    texts = [*SUBJECTS.values(), "", "Walkman", "東京", "very " * 1000]
    one_by_one = np.vstack([exported.encode([text]) for text in texts])
    vectors = Encoder(model.graph, model.tokenizer, "mean").encode(texts)
    np.testing.assert_allclose(vectors, one_by_one, atol=1e-5)


def test_names_and_passages_are_stored_with_the_models_revision(study, exported):
    domain = study.bridge(LATE, EARLY).source
    assert len(domain.contents.get("encoder").info["revision"]) == 40
    names = pool_of(domain).written
    ids = np.arange(len(names))[::-3]
    expected = exported.encode(names[ids].tolist())
    np.testing.assert_allclose(name_vectors(domain).take(ids), expected, atol=1e-3)
    np.testing.assert_allclose(encode(domain, names[ids].tolist()), expected, atol=1e-5)
    texts = [record["text"] for record in records() if record["date"] == "2015"]
    np.testing.assert_allclose(passage_vectors(domain).vectors, exported.encode(texts), atol=1e-3)


def test_a_rebuild_needs_no_network_and_encodes_only_what_is_missing(study, build, monkeypatch):
    monkeypatch.setattr(stage, "find_encoder", lambda _: pytest.fail("The model was fetched."))
    lost, *others = sorted(Path(study.url).glob("passages/*/segment-0/vectors/c.*"))
    content, written = lost.read_bytes(), [path.stat().st_mtime_ns for path in others]
    lost.unlink()
    assert build(records(), study.url, encoder=MODEL).fingerprint == study.fingerprint
    assert lost.read_bytes() == content
    assert [path.stat().st_mtime_ns for path in others] == written


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "must have tokenizer.json"),
        ("model.safetensors", "cut short", "cannot be run"),
        ("config.json", json.dumps({"model_type": "mpnet"}), "has no ONNX file"),
        ("modules.json", json.dumps([{"type": "models.Dense"}]), r"steps .* \(Dense\)"),
    ],
)
def test_a_model_that_cannot_be_run_is_refused(name, content, message, tmp_path):
    folder = folder_of_weights(tmp_path / "model")
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        stage._load(str(folder))


def test_a_missing_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor a model's name"):
        find_encoder(str(tmp_path / "missing"))


@pytest.mark.parametrize("text", ["", "word", "A ferry left. " * 500, "渡し船" * 900, "x" * 561])
def test_passages_cover_a_text_without_gaps(text):
    passages = [text[start:stop] for start, stop in passage_spans(text, 1000)]
    assert "".join(passages) == text
    assert max(len(passage.encode()) for passage in passages) <= 700
    assert len(passage_spans(text, 3)) == min(3, len(passages))


def test_search_finds_a_subject_in_words_that_no_article_has(study, exported):
    text, bridge = "agricultural crop yields suffer with no rain", study.bridge(LATE, EARLY)
    with collect_warnings():
        across, within = bridge.similar_documents(text=text, k=6), study.search(text, EARLY, k=6)
        assert study.search(text, EARLY, encoder_weight=0).empty
        assert study.search(f'"{text}"', EARLY).empty
    for results in (across, within):
        assert results["id"].str.startswith("wheat-1985").tolist() == [True] * 6
        assert results["snippet"].str.endswith(SUBJECTS["wheat"]).all()
    cosines = exported.encode([r["text"] for r in records()[:24]]) @ exported.encode([text])[0]
    expected = (cosines.max() - np.median(cosines)) / (1 - np.median(cosines))
    alone = bridge.similar_documents(text=text, encoder_weight=1)
    assert alone["score"][0] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="no term"):
        bridge.similar_documents(text="quantum chromodynamics")


def test_the_names_similarity_is_a_signal_that_explain_shows_apart(study):
    bridge, names = study.bridge(LATE, EARLY), ["nurses", "surgeon", "wheat"]
    near, far = (bridge.explain("nurses", name) for name in names[1:])
    adds = [why.signals.set_index("signal")["adds"]["encoder"] for why in (near, far)]
    shown = [bridge.explain("nurses").term, near.counterpart, far.counterpart]
    query, *others = encode(study.domain(LATE), shown)
    assert np.sign(adds[0] - adds[1]) == np.sign(query @ others[0] - query @ others[1]) != 0
    assert any("no evidence from the archive" in note for note in near.notes)
