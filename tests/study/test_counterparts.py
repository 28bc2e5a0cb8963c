"""Questions about terms, to a study with planted counterparts."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import zarr
from scipy.linalg import orthogonal_procrustes

import xdomain_dask as xd
from tests.support import EARLY, LANGUAGE, LATE, LATER, PLANTED, articles, xdomain, xdomain_json
from xdomain_dask.methods.maps import prepare

QUERY, ANSWER = PLANTED[-1]
BRIDGE_FLAGS = ["--base", LATE, "--target", EARLY]


@pytest.fixture
def bridge(planted):
    return planted.bridge(base=LATE, target=EARLY)


@pytest.mark.parametrize("method", ["fused", "cluster", "global", "joint"])
def test_results_are_ranked_and_confidence_is_a_probability(bridge, method):
    found = bridge.counterparts(QUERY, k=25, method=method)
    assert found.columns[:4].tolist() == ["rank", "term", "score", "confidence"]
    assert found["rank"].tolist() == list(range(1, 26))
    assert found["score"].is_monotonic_decreasing
    assert found["confidence"].is_monotonic_decreasing
    assert found["confidence"].between(0, 1).all()
    assert bridge.counterparts(QUERY, k=3, method=method).equals(found[:3])


def test_global_scores_equal_procrustes_on_the_stored_arrays(planted, bridge):
    def read(*where, **into):
        return zarr.open_array(planted.array_url(*where, **into), mode="r")[:]

    base, target = prepare(read("vectors", LATE)), prepare(read("vectors", EARLY))
    anchors = read("anchors", LATE, into=EARLY)
    rotation, _ = orthogonal_procrustes(base[anchors[:, 0]], target[anchors[:, 1]])
    expected = target @ (base[read("terms", LATE).tolist().index(QUERY)] @ rotation)
    found = bridge.counterparts(QUERY, method="global")
    np.testing.assert_allclose(found["score"], np.sort(expected)[::-1][:10], atol=1e-5)
    np.testing.assert_allclose(bridge.matrix(), rotation.T, atol=1e-5)


def test_a_name_is_one_row_however_it_is_asked(bridge):
    query, answer = PLANTED[0]
    uses = sum(article["text"].count(answer) for article in articles())
    for spelling in (query, query.upper(), query.replace(" ", "_"), f" {query}. ", *query.split()):
        found = bridge.counterparts(spelling, k=50)
        assert (found["term"][0], found["count"][0]) == (answer, uses)
        assert set(found["variants"][0].split(", ")) == set(answer.split())
        assert not found["term"].isin(answer.split()).any()
    apart = bridge.counterparts(query, k=1000, method="cluster")["term"]
    assert {answer, *answer.split()} <= set(apart)


def test_a_list_of_terms_gives_each_its_rows(bridge):
    queries = [query for query, _ in PLANTED[2:5]]
    found = bridge.counterparts(pd.Series(queries), k=2)
    assert found["query"].tolist() == np.repeat(queries, 2).tolist()
    assert found["term"][::2].tolist() == [answer for _, answer in PLANTED[2:5]]


def test_a_word_that_kept_its_role_is_its_own_counterpart(bridge):
    words = LANGUAGE.spellings(0)[100:140].to_pylist()
    assert (bridge.counterparts(words, k=1)["term"] == words).mean() >= 0.95


def test_an_unknown_term_names_the_domain_and_near_spellings(planted):
    done = xdomain("counterparts", planted.url, QUERY + "z", *BRIDGE_FLAGS, ok=False)
    assert f"not a term of {LATE}. Did you mean {QUERY}" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda bridge: bridge.counterparts(" "), "must be some text"),
        (lambda bridge: bridge.counterparts(None), "must be some text"),
        (lambda bridge: bridge.counterparts([]), "empty"),
        (lambda bridge: bridge.counterparts(QUERY, k=0), "1 or more"),
        (lambda bridge: bridge.counterparts(QUERY, method="best"), "no method 'best'"),
        (lambda bridge: bridge.counterparts(f"{QUERY} {ANSWER}"), "to be a phrase"),
        (lambda bridge: bridge.changes(kind="odd"), "no kind 'odd'"),
    ],
)
def test_bad_questions_are_explained(bridge, ask, message):
    with pytest.raises(xd.XDomainError, match=message):
        ask(bridge)


def test_doubtful_answers_say_so(build, tmp_path):
    records = articles()
    rng = np.random.default_rng(0)
    companions = rng.choice(LANGUAGE.spellings(1)[150:400].to_pylist(), 30)
    for number, record in enumerate(records[400:440]):  # No earlier word keeps such company.
        record["text"] += " ".join(
            ["", *rng.choice(companions, 3), "novelty", *rng.choice(companions, 3)]
        )
        record["text"] += " seldom" * (number < 6) + " once" * (number == 0)
    config = {"phrases": {"enabled": False}}
    bridge = build(records, tmp_path / "study", config=config).bridge(LATE, EARLY)
    found = bridge.counterparts(["novelty", "seldom", QUERY], k=1).set_index("query")
    small = f"{LATE} is too small to trust"
    assert [note.split("; ")[0].split(" (4")[0] for note in found["note"]] == [
        "no convincing counterpart",
        "too few occurrences to judge (6)",
        small,
    ]
    assert found["confidence"][QUERY] > 0.8
    assert bridge.counterparts("once")["note"][0].startswith("too few occurrences to judge (1)")


def test_an_explanation_adds_up_and_quotes_the_articles(planted, bridge):
    why = bridge.explain(QUERY, ANSWER)
    first = bridge.counterparts(QUERY, k=1).iloc[0]
    assert (why.rank, why.score, why.confidence) == (1, first["score"], first["confidence"])
    assert why.signals["adds"].sum() == pytest.approx(why.score, abs=1e-5)
    assert len(why.contexts) == 15
    assert why.contexts["adds"].is_monotonic_decreasing
    assert min(len(why.anchors), len(why.cluster)) >= 5
    assert why.passages["domain"].tolist() == [LATE] * 3 + [EARLY] * 3
    for row, term in zip(why.passages.itertuples(), [QUERY] * 3 + [ANSWER] * 3, strict=True):
        article = planted.article(row.id)
        assert row.passage.strip("…") in article["text"]
        assert row.passage[row.start : row.stop] == term
        assert row.date == article["date"]
    assert bridge.explain(QUERY, "babe").rank > 1


def test_the_command_explains_in_text_and_in_json(planted):
    shown = xdomain("counterparts", planted.url, QUERY, *BRIDGE_FLAGS, "--explain").stdout
    for heading in ("Shared contexts:", "Nearest anchors:", f"Cluster in {LATE}:", f"In {EARLY}:"):
        assert heading in shown
    found = xdomain_json("ask", planted.url, f"{QUERY} in the 1980s", "--explain", "-k", "2")
    assert (found[0]["base"], found[0]["target"]) == (LATE, EARLY)
    assert found[0]["explanation"]["counterpart"] == ANSWER


def test_a_query_imports_neither_dask_nor_gensim(planted):
    script = (
        "import sys, xdomain_dask as xd\n"
        f"xd.open({planted.url!r}).bridge({LATE!r}, {EARLY!r}).explain({QUERY!r})\n"
        "print({'dask', 'distributed', 'gensim', 'matplotlib', 'sklearn'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.fixture(scope="module")
def three_periods(build, tmp_path_factory):
    """In the last period, five pairs of words have swapped their roles."""
    words = LANGUAGE.spellings(0)[91:101].to_pylist()
    swap = dict(zip(words, words[::-1], strict=True))
    records = articles(3)
    for record in records[800:]:
        record["text"] = " ".join(
            swap.get(word.rstrip("."), word.rstrip(".")) + "." * word.endswith(".")
            for word in record["text"].split()
        )
    store = tmp_path_factory.mktemp("three") / "study"
    return build(records, store, periods=[EARLY, LATE, LATER]), swap


@pytest.mark.parametrize(
    ("question", "target"),
    [
        ("{} in the 1980s", EARLY),
        ("What was {} in the '80s?", EARLY),
        ("'{}' in 2025", LATER),
        ("{} during 2018-2027", LATER),
    ],
)
def test_ask_chooses_the_domains(three_periods, question, target):
    found = three_periods[0].ask(question.format(QUERY), k=1).iloc[0]
    assert (found["base"], found["target"]) == (LATE, target)
    assert found["term"] == LANGUAGE.planted_terms(0 if target == EARLY else 2)[-1]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (QUERY, "TERM in DOMAIN"),
        (f"{QUERY} in the 1950s", "No domain fits 'the 1950s'"),
        (f"{QUERY} in 2015-2024", "could mean"),
        ("nonesuch in 1985", "not a term of"),
    ],
)
def test_ask_explains_what_it_cannot_read(three_periods, question, message):
    with pytest.raises(xd.XDomainError, match=message):
        three_periods[0].ask(question)


def test_a_timeline_has_every_period(three_periods):
    found = xdomain_json("timeline", three_periods[0].url, QUERY, "--base", LATE)
    assert [(row["domain"], row["term"]) for row in found] == [
        (name, LANGUAGE.planted_terms(period)[-1])
        for period, name in enumerate([EARLY, LATE, LATER])
    ]


def test_a_timeline_says_once_that_it_must_work_out_bridges(build, corpus, tmp_path, monkeypatch):
    study = build(corpus, tmp_path / "study", pairs=[(EARLY, LATE)])
    monkeypatch.setattr("xdomain_dask.study.terms.timeline.WORTH_A_WARNING", 1)
    with pytest.warns(xd.XDomainWarning, match=f"first time.* --pair '{LATE}:\\*'") as said:
        found = [study.timeline(QUERY, LATE)["term"][0] for _ in range(2)]
    assert (found, len(said)) == ([ANSWER, ANSWER], 1)


def test_changes_finds_swapped_new_and_lost_words(three_periods):
    study, swap = three_periods
    found = pd.DataFrame(
        xdomain_json("changes", study.url, "--base", LATE, "--target", LATER, "-k", 10)
    )
    by_kind = dict(list(found.groupby("kind")))
    listed = dict(by_kind["changed"][["term", "counterpart"]].to_numpy())
    assert listed.items() <= swap.items()
    assert len(listed) >= 7  # Two words that keep like company can swap within their noise.
    given = study.bridge(LATE, LATER).changes(terms=list(swap))
    assert (given["counterpart"] == given["term"].map(swap)).sum() >= 8
    assert given["score"].min() > 0.25
    for kind, period in (("appeared", 2), ("vanished", 1)):
        planted = " ".join(LANGUAGE.planted_terms(period)).split()
        assert len(by_kind[kind]) == 10
        assert all({*term.split()} & {*planted} for term in by_kind[kind]["term"])
