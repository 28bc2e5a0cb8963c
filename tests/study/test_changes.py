"""`changes`, between two samples of one language in which some words were made to trade places."""

import re
from collections import Counter

import pytest

import xdomain_dask as xd
from tests.support import EARLY, LANGUAGE, LATE, xdomain, xdomain_json

BRIDGE = ["--base", EARLY, "--target", LATE]


@pytest.fixture(scope="module")
def words():
    """Of middling frequency: two ordinary pairs, a pair of names and a pair of numbers."""
    text = " ".join(article["text"] for article in LANGUAGE.articles(0, 1985, 400))
    counts = Counter(re.findall(r"\b[a-z]{4,}\b", text))
    return [word for word, _ in counts.most_common()[100:108]]


@pytest.fixture(scope="module")
def study(build, words, tmp_path_factory):
    a, b, c, d, e, f, g, h = words
    spelt = {e: e.title(), f: f.title(), g: "1234", h: "5678"}
    traded = {a: b, b: a, c: d, d: c, e: f, f: e, g: h, h: g}

    def sample(year, part, trades):
        def rewrite(found):
            word = trades.get(found[0], found[0])
            return spelt.get(word, word)

        for number, article in enumerate(LANGUAGE.articles(0, year, 400, part=part)):
            text = re.sub(r"\w+", rewrite, article["text"]) + " seldom said" * (number < 2)
            yield article | {"text": text}

    records = [*sample(1985, 0, {}), *sample(2015, 1, traded), *sample(2025, 2, {})]
    periods = [EARLY, LATE, "2020-2029"]
    return build(records, tmp_path_factory.mktemp("changes") / "study", periods=periods)


def test_only_the_ordinary_words_that_moved_are_listed(study, words):
    assert sorted(study.bridge(EARLY, LATE).changes(kind="changed")["term"]) == sorted(words[:4])


def test_names_come_back_when_asked_for(study, words):
    found = xdomain_json("changes", study.url, *BRIDGE, "--kind", "changed", "--names")
    assert {row["term"] for row in found} == {*words[:4], words[4].title(), words[5].title()}


def test_two_samples_of_one_language_show_no_change(study):
    assert study.bridge(EARLY, "2025").changes().empty


def test_each_row_has_contexts_and_passages_that_bear_it_out(study):
    for row in study.bridge(EARLY, LATE).changes(kind="changed").itertuples():
        company = study.collocates(row.term, LATE, EARLY, k=5)
        assert ", ".join(filter(None, [row.gained, row.lost])) == ", ".join(company["word"])
        assert [row.base_count, row.target_count] == study.frequency(row.term)["uses"].tolist()[:2]
        for id, passage, domain in (
            (row.base_id, row.base_passage, EARLY),
            (row.target_id, row.target_passage, LATE),
        ):
            assert row.term in passage.lower()
            assert passage.strip("…") in study.article(id, domain=domain)["text"]


def test_given_terms_are_all_scored_or_say_why_not(study, words):
    bridge, stable = study.bridge(EARLY, LATE), LANGUAGE.planted_terms(0)[-1]
    terms = ["nonesuch", "*", stable, "seldom said", "1234", words[0]]
    found = bridge.changes(1, terms=terms).set_index("term")
    assert set(found.index[:2]) == {"1234", words[0]}
    assert found.index[-2:].tolist() == terms[:2]
    assert found["score"].notna().tolist() == [True] * 4 + [False] * 2
    notes = found["note"]
    assert not notes[words[0]]
    assert "chance" in notes[stable]
    assert notes["seldom said"] == f"Only 2 uses in {EARLY}."
    assert f"does not occur in {EARLY}" in notes["nonesuch"]
    assert "*" in notes["*"]
    listed = bridge.changes(kind="changed").set_index("term")
    assert found["score"][words[0]] == listed["score"][words[0]]
    with pytest.raises(xd.XDomainError, match="leave out the kind appeared"):
        bridge.changes(kind="appeared", terms=terms)


def test_the_command_prints_passages_from_both_sides(study, words):
    row = study.bridge(EARLY, LATE).changes(terms=words[0]).iloc[0]
    printed = xdomain("changes", study.url, *BRIDGE, "--terms", words[0], "--passages").stdout
    assert f"{EARLY}: {row.lost}\n    [{row.base_id}] " in printed
    assert f"{LATE}: {row.gained}\n    [{row.target_id}] " in printed
