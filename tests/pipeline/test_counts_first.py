"""`--until counts`: answers before any training, and a later build that repeats nothing."""

import shutil

import numpy as np
import pytest
from distributed import Client

import xdomain_dask as xd
from tests.pipeline.stores import folders_in
from tests.support import (
    EARLY,
    LATE,
    PERIOD_FLAGS,
    PLANTED,
    QUICK_FLAGS,
    answers,
    files_in,
    xdomain,
    xdomain_json,
)
from xdomain_dask.corpus.candidate_pool import pool_of
from xdomain_dask.corpus.cooccurrence import contexts_of
from xdomain_dask.errors import NotBuiltError
from xdomain_dask.methods.contexts import CHANNELS
from xdomain_dask.ranking.calibration import calibration_of
from xdomain_dask.stages.counts import contexts, sampling

QUERY, ANSWER = PLANTED[3]


@pytest.fixture(scope="module")
def counted(corpus, client, tmp_path_factory):
    store, where = tmp_path_factory.mktemp("counted") / "study", client.scheduler.address
    flags = [*PERIOD_FLAGS, *QUICK_FLAGS, "--scheduler", where, "--until", "counts"]
    assert "finds counterparts" in xdomain("build", corpus, "--store", store, *flags).stdout
    return xd.open(store)


@pytest.fixture
def copy(counted, tmp_path):
    return shutil.copytree(counted.url, tmp_path / "copy")


def test_counts_alone_find_the_counterparts_and_say_what_they_lack(counted, planted):
    assert not any(folder.startswith("embeddings") for folder in folders_in(counted.url))
    assert (counted.complete, counted.has_counterparts) == (False, True)
    found = answers(counted)
    firsts = found[found["rank"] == 1]
    assert firsts["term"].tolist() == [answer for _, answer in PLANTED]
    assert firsts["note"].str.contains("without the map").all()
    assert found.attrs["missing_signals"] == ["map"]
    assert answers(planted).attrs["missing_signals"] == []
    assert not answers(planted)["note"].str.contains("without").any()
    calibrations = (calibration_of(s.bridge(LATE, EARLY).pair, "fused") for s in (counted, planted))
    assert len({calibration.floor for calibration in calibrations}) == 2

    rows = xdomain_json("counterparts", counted.url, QUERY, "--base", LATE, "--target", EARLY)
    assert rows[0]["term"] == ANSWER
    assert "without the map" in rows[0]["note"]


def test_evidence_search_and_filters_need_no_training(counted, tmp_path, client):
    bridge = counted.bridge(LATE, EARLY)
    why = bridge.explain(QUERY)
    assert (why.counterpart, why.missing_signals) == (ANSWER, ["map"])
    assert why.signals["adds"].sum() == pytest.approx(why.score, abs=1e-4)
    assert "map" not in why.signals["signal"].tolist()
    assert len(why.contexts)
    assert len(why.passages) == 6
    assert "without the map" in repr(why)
    assert ANSWER in why._repr_html_()

    found = bridge.similar_documents(text=QUERY)
    assert ANSWER in found["matches"][0]
    assert found.attrs["missing_signals"] == ["map"]
    assert "without the map" in found["note"][0]
    assert len(bridge.similar_documents("2015-0-3")) == 10
    with pytest.warns(xd.XDomainWarning, match="without the map"):
        assert bridge.translate(QUERY) == ANSWER
    with client.as_current(), pytest.warns(xd.XDomainWarning, match="without the map"):
        assert xd.compare(bridge, tmp_path / "out", k=2, progress=False)["matches"] == 800

    part = counted.select(EARLY, where="id=1985-0-1*")
    tables = [
        bridge.counterparts(f"{QUERY}|zzz", target_years=1985),
        counted.ask(f"{QUERY} in 1985"),
        counted.timeline(QUERY, LATE),
        counted.bridge(LATE, part).counterparts(QUERY),
    ]
    assert [(t["term"][0], t.attrs["missing_signals"]) for t in tables] == [(ANSWER, ["map"])] * 4
    assert len(
        counted.bridge(counted.select(EARLY, where="id!=1985-0-1*"), part).counterparts(ANSWER)
    )
    counted.report([QUERY], tmp_path / "report.html")
    assert "without the map" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "ask",
    [
        lambda b, _: b.counterparts(QUERY, method="cluster"),
        lambda b, _: b.counterparts([QUERY], method="joint"),
        lambda b, _: b.changes(),
        lambda b, _: b.cluster_path(QUERY),
        lambda b, _: b.matrix(),
        lambda b, _: b.plot_neighbourhoods(QUERY),
        lambda b, _: b.similar_documents("2015-0-3", metric_weight=0.5),
        lambda b, _: b.similarity("2015-0-3", "1985-0-3", method="transport"),
        lambda _, study: study.senses(QUERY, LATE),
    ],
)
def test_what_needs_vectors_says_how_to_get_them(counted, ask):
    with pytest.raises(NotBuiltError, match="without --until"):
        ask(counted.bridge(LATE, EARLY), counted)


def test_a_later_build_repeats_nothing_and_the_study_answers_all_along(
    build, corpus, planted, copy
):
    answers(xd.open(copy))
    before, lacked = files_in(copy), {}

    def ask_after_each_stage(event):
        if event["event"] == "stage" and not event["finished"] and event["stage"] not in lacked:
            found = xd.open(copy).bridge(LATE, EARLY).counterparts(QUERY)
            assert found["term"][0] == ANSWER
            lacked[event["stage"]] = found.attrs["missing_signals"]

    study = build(corpus, copy, joint=True, progress=ask_after_each_stage)
    assert lacked["words"] == lacked["embeddings"] == ["map"]
    assert lacked["documents"] == []
    after = files_in(copy)
    changed = {path.parts[0] for path in before if after.get(path) != before[path]}
    assert changed == {"study.json", "rankings"}, "only the work for counts alone is dropped"
    assert study.fingerprint == planted.fingerprint
    assert answers(study).equals(answers(planted))


def test_an_earlier_until_takes_nothing_away(build, corpus, copy):
    assert build(corpus, copy, until="words").has_counterparts


def test_a_study_of_counts_can_be_edited(client, copy):
    with client.as_current():
        xd.remove(copy, ["1985-0-3"], progress=False)
    study = xd.open(copy)
    assert study.status()["kept"] == 799
    assert study.bridge(LATE, EARLY).counterparts(QUERY)["term"][0] == ANSWER


def test_added_candidates_are_counted_as_the_positional_index_counts_them(counted):
    domain = counted.domain(EARLY)
    pool = pool_of(domain)
    added = np.arange(pool.terms, len(pool))
    uses = [pool.occurrences(candidate) for candidate in added]
    assert len(added) > 10
    assert pool.counts[added].tolist() == list(map(len, uses))
    assert pool.articles[added].tolist() == [each.article_count for each in uses]
    expected = contexts_of(domain, uses)
    for channel in CHANNELS:
        stored = pool.added_contexts(channel.name).read(len(added)).T.toarray()
        np.testing.assert_allclose(stored, expected[channel.name].toarray(), rtol=0.02, atol=0.035)


def test_shares_change_no_context_and_a_sample_changes_few(corpus, counted, tmp_path, monkeypatch):
    def near(study):
        domain = study.domain(EARLY)
        return domain.contexts("near").by_term.read(len(domain.vocabulary)).toarray()

    monkeypatch.setattr(sampling, "MOST_USES_A_TASK", 5000)
    monkeypatch.setattr(contexts, "MOST_USES", 300)
    threads = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with Client(n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0", **threads):
        options = {"periods": [EARLY, LATE], "until": "counts", "progress": False}
        sampled = near(xd.build(corpus, tmp_path / "study", **options))
    exact, is_rare = near(counted), counted.domain(EARLY).vocabulary.counts <= 300
    np.testing.assert_array_equal(sampled[is_rare], exact[is_rare])
    exact, sampled = exact[~is_rare], sampled[~is_rare]
    cosines = (exact @ sampled.T) / np.linalg.norm(sampled, axis=1)
    assert len(exact) > 10
    assert not np.array_equal(exact, sampled)
    assert (cosines.argmax(axis=1) == np.arange(len(exact))).mean() > 0.9
