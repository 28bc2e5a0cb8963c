"""Questions about whole documents, on a study in which some articles have a known twin."""

import json
import shutil

import numpy as np
import pytest
import zarr

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, articles, write_articles, xdomain, xdomain_json
from xdomain_dask.errors import InputError, SettingsError, UnknownNameError

NEW, OLD = zip(*PLANTED, strict=True)
TWINS = [(2, 3), (4, 5), (6, 7), (8, 9), (10, 11)]


def records():
    """Twins consist of planted terms alone, so they share no word."""
    found = [{**article, "desk": {"name": i % 5}} for i, article in enumerate(articles())]
    for year, terms in ((1985, OLD), (2015, NEW)):
        texts = [f"{terms[a]}, {terms[b]}" for a, b in TWINS]
        found += [{"id": f"twin-{year}-{i}", "date": year, "text": t} for i, t in enumerate(texts)]
    return [*found, {"id": "blank", "date": 2015, "text": "unheard-of"}]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_articles(tmp_path_factory.mktemp("twins") / "articles.jsonl", records())


@pytest.fixture(scope="module")
def study(build, source):
    return build(source, source.parent / "study")


@pytest.fixture(scope="module")
def bridge(study):
    return study.bridge(LATE, EARLY)


@pytest.fixture(scope="module")
def common(study):
    """Some words that both periods use alike."""
    shared = set(study.domain(EARLY).vocabulary.terms)
    return [t for t in study.domain(LATE).vocabulary.terms if t in shared and " " not in t][10:40]


def test_translate_rewrites_what_changed_and_nothing_else(bridge, common):
    pattern = "({}) {}  {}; {}'s\n{} unheard-of café!"
    text = pattern.format(NEW[0], " ".join(common), NEW[2], NEW[3].title(), common[0].upper())
    wanted = pattern.format(OLD[0], " ".join(common), OLD[2], OLD[3].title(), common[0].upper())
    assert bridge.translate(text) == wanted


@pytest.mark.parametrize("twin", range(len(TWINS)))
def test_an_article_finds_its_twin_through_counterparts_alone(bridge, twin):
    found = bridge.similar_documents(id=f"twin-2015-{twin}", k=3)
    assert list(found)[:6] == ["rank", "id", "date", "title", "score", "matches"]
    assert found["id"][0] == f"twin-1985-{twin}"
    assert set(found["matches"][0].split(", ")) >= {f"{NEW[i]} → {OLD[i]}" for i in TWINS[twin]}


def test_an_id_its_text_and_its_file_give_the_same_answer(bridge, study, tmp_path):
    article = study.article("2015-0-7")
    (tmp_path / "one.json").write_text(json.dumps({k: article[k] for k in ("title", "text")}))
    (tmp_path / "one.txt").write_text(article["text"], encoding="utf-16")
    expected = bridge.similar_documents(id="2015-0-7")
    assert expected.equals(bridge.similar_documents(text=article["text"]))
    for name in ("one.json", "one.txt"):
        assert expected.equals(bridge.similar_documents(file=tmp_path / name))


@pytest.mark.parametrize("weight", [0, 0.3, 1])
def test_similarity_is_the_score_that_search_gives(bridge, study, weight):
    for found in bridge.similar_documents("2015-0-3", 4, metric_weight=weight).itertuples():
        for other in (found.id, study.article(found.id)["text"]):
            assert bridge.similarity("2015-0-3", other, metric_weight=weight) == found.score


@pytest.mark.parametrize("method", ["terms", "transport"])
def test_aligned_pairs_sum_to_the_similarity(bridge, method):
    pairs = bridge.align("twin-2015-0", "twin-1985-0", method=method)
    assert set(zip(pairs["base_term"][:2], pairs["target_term"], strict=False)) == {*PLANTED[2:4]}
    scores = [bridge.similarity("twin-2015-0", f"twin-1985-{i}", method=method) for i in (0, 1)]
    assert scores[0] == pytest.approx(pairs["weight"].sum(), rel=1e-2)
    assert scores[0] > 2 * scores[1]


def test_map_graph_finds_the_planted_terms(bridge):
    for edges in (None, [(NEW[2], NEW[3])]):
        assert bridge.map_graph(NEW[2:6], edges)["term"].tolist() == list(OLD[2:6])


@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (lambda b: b.similar_documents(text=" "), InputError, "empty"),
        (lambda b: b.similar_documents(text="zzz qqq"), InputError, "no term"),
        (lambda b: b.similar_documents(text=np.nan), InputError, "nan"),
        (lambda b: b.similar_documents(id="blank"), InputError, "blank has no term"),
        (lambda b: b.similar_documents(id="nope"), UnknownNameError, "look like '2015-0-0'"),
        (lambda b: b.similar_documents(id="1985-0-1"), UnknownNameError, f"belongs to {EARLY}"),
        (lambda b: b.similar_documents(file="absent.txt"), InputError, "absent.txt"),
        (lambda b: b.similar_documents(), SettingsError, "exactly one"),
        (lambda b: b.similar_documents(id="2015-0-1", text="x"), SettingsError, "exactly one"),
        (lambda b: b.similar_documents(id="2015-0-1", k=0), SettingsError, "1 or more"),
        (lambda b: b.similar_documents("2015-0-1", metric_weight=np.nan), SettingsError, "0 to 1"),
        (lambda b: b.similarity("2015-0-1", f"{OLD[2]}_9"), UnknownNameError, "id"),
        (lambda b: b.similarity("2015-0-1", ""), InputError, "empty"),
        (lambda b: b.similarity("2015-0-1", "1985-0-1", method="x"), SettingsError, "transport"),
        (lambda b: b.translate(""), InputError, "empty"),
        (lambda b: b.translate("zzz"), InputError, "no term"),
        (lambda b: b.map_graph([]), InputError, "1 to 50"),
        (lambda b: b.map_graph([NEW[2], NEW[2]]), InputError, "once"),
        (lambda b: b.map_graph(["zzz"]), UnknownNameError, "zzz"),
        (lambda b: b.map_graph(NEW[2:4], [NEW[3:5]]), InputError, "own terms"),
    ],
)
def test_mistakes_are_errors_not_zeros(bridge, ask, error, message):
    with pytest.raises(error, match=message):
        ask(bridge)


def test_a_file_of_many_articles_is_refused(bridge, source):
    with pytest.raises(InputError, match="several articles"):
        bridge.similar_documents(file=source)


def test_a_title_is_searched(build, study, tmp_path):
    titled = [{**r, "title": OLD[2]} if r["id"] == "1985-0-9" else r for r in records()]
    source = write_articles(tmp_path / "titled.jsonl", titled)
    store = shutil.copytree(study.url, tmp_path / "study")

    def score(**settings):
        bridge = build(source, store, {"documents": settings}).bridge(LATE, EARLY)
        return bridge.similarity(NEW[2], "1985-0-9")

    without = study.bridge(LATE, EARLY).similarity(NEW[2], "1985-0-9")
    assert score() > without + 0.05
    assert score(title_weight=0) == without


def test_the_metric_is_learned_from_a_label_field(build, source, study, tmp_path):
    store = shutil.copytree(study.url, tmp_path / "study")
    labelled = build(source, store, {"documents": {"label_field": "Desk.name", "shrinkage": 0}})
    domain = labelled.domain(EARLY)
    stored = domain.contents.get("documents", EARLY)

    vectors = labelled.bridge(LATE, EARLY)._matcher.target_vectors.read(0, 400).toarray()
    means = vectors @ domain.space / vectors.sum(axis=1, keepdims=True)
    expected = xd.ClusterMetric().fit(means, np.arange(400) % 5).components_
    np.testing.assert_allclose(zarr.open(stored.url("components"))[:], expected, atol=1e-3)

    with pytest.raises(SettingsError, match="fields are: date, desk.name"):
        build(source, store, {"documents": {"label_field": "section"}})


def test_commands(study, bridge):
    where = study.url, "--base", LATE, "--target", EARLY
    found = xdomain_json("similar", *where, "--id", "twin-2015-1", "-k", 2)
    assert [row["id"] for row in found] == bridge.similar_documents("twin-2015-1", 2)["id"].tolist()
    assert "empty" in xdomain("similar", *where, "--text", "", ok=False).stderr
    assert xdomain("translate", *where, NEW[2]).stdout.strip() == OLD[2]
