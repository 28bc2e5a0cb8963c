"""`changes`, between two samples of one language in which some words were made to trade places."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import xdomain_dask as xd
from benchmarks.synthetic import spell
from tests.support import EARLY, LANGUAGE, LATE, LATER, xdomain
from xdomain_dask.change.sides import Side, count_phrases

COUNTS = ["base_count", "target_count"]
MASTHEAD = "printed by the gazette"


@pytest.fixture(scope="module")
def words():
    """Of middling frequency: two ordinary pairs, a pair of names and a pair of numbers."""
    text = " ".join(article["text"] for article in LANGUAGE.articles(0, 1985, 400))
    counts = Counter(re.findall(r"\b[a-z]{4,}\b", text))
    return [word for word, _ in counts.most_common()[100:108]]


def with_apparatus(text, number):
    """With a unit, an abbreviation, and a scanning error among garbled words, all new."""
    words, garbled = text.split(" "), [spell(9000 + 4 * number + i) for i in range(4)]
    words[20:20], words[50:50] = [str(number), "kg"], ["usw."]
    words[90:90] = [*garbled[:2], "anid", *garbled[2:]]
    return " ".join(words)


@pytest.fixture(scope="module")
def records(words):
    """The words trade places in the late period, which also has a new phrase and a masthead."""
    a, b, c, d, e, f, g, h = words
    spelt = {e: e.title(), f: f.title(), g: "1234", h: "5678"}
    traded = {a: b, b: a, c: d, d: c, e: f, f: e, g: h, h: g}

    def sample(year, part, trades):
        def rewrite(match):
            word = trades.get(match[0], match[0])
            return spelt.get(word, word)

        for number, article in enumerate(LANGUAGE.articles(0, year, 400, part=part)):
            text = re.sub(r"\w+", rewrite, article["text"]) + " seldom said." * (number < 2)
            text = text.replace(". ", ". mental health. ", number < (200 if trades else 4))
            if trades and number < 30:
                text = with_apparatus(text, number)
            text = f"{MASTHEAD}\n\n" * bool(trades) + text + " gazette" * (number < 3)
            yield article | {"text": text, "desk": "news" if number % 4 else "arts"}

    return [*sample(1985, 0, {}), *sample(2015, 1, traded), *sample(2025, 2, {})]


@pytest.fixture(scope="module")
def study(build, records, tmp_path_factory):
    store = tmp_path_factory.mktemp("changes") / "study"
    config = {"corpus": {"drop_repeated_lines": True}}
    return build(records, store, config, periods=[EARLY, LATE, LATER])


@pytest.fixture(scope="module")
def bridge(study):
    return study.bridge(EARLY, LATE)


def uses(study, term, **filters):
    return study.frequency(term, **filters)["uses"].tolist()[:2]


def test_only_the_ordinary_words_that_moved_are_listed(bridge, words):
    assert sorted(bridge.changes(kind="changed")["term"]) == sorted(words[:4])


def test_names_come_back_when_asked_for(bridge, words):
    listed = bridge.changes(kind="changed", names=True)["term"]
    assert set(listed) == {*words[:4], words[4].title(), words[5].title()}


def test_two_samples_of_one_language_show_no_change(study):
    assert study.bridge(EARLY, LATER).changes().empty


def test_each_row_has_contexts_and_passages_that_bear_it_out(study, bridge):
    for row in bridge.changes(kind="changed").itertuples():
        collocates = study.collocates(row.term, LATE, EARLY, k=400, window=15)
        shown = set(f"{row.gained} {row.lost}".replace(",", " ").split())
        assert shown <= set(collocates["word"])
        for id, passage, domain in (
            (row.base_id, row.base_passage, EARLY),
            (row.target_id, row.target_passage, LATE),
        ):
            assert row.term in passage.lower()
            text = study.article(id, domain=domain)["text"]
            assert " ".join(passage.strip("…").split()) in " ".join(text.split())


def test_a_phrase_that_is_no_term_on_one_side_is_counted_and_no_apparatus_is_listed(bridge):
    appeared = bridge.changes(kind="appeared")
    assert appeared[["term", *COUNTS]].to_numpy().tolist() == [["mental health", 4, 200]]
    assert bridge.changes(terms=["kg", "usw", "anid"])["target_count"].tolist() == [30] * 3


def test_a_word_of_a_masthead_is_counted_in_it_and_judged_outside_it(study, bridge):
    row = bridge.changes(terms="gazette").iloc[0]
    assert row[COUNTS].tolist() == uses(study, "gazette") == [3, 403]
    assert "Only 3 uses" in row["note"]
    side = Side(study.subcorpus(LATE).selections)
    assert side.count(["gazette", "the gazette", "mental health"]).tolist() == [3, 0, 200]


@pytest.mark.parametrize("filters", [{}, {"where": {"desk": "news"}}])
def test_counts_and_counterparts_are_those_of_the_other_questions(study, bridge, words, filters):
    table = bridge.changes(**filters)
    assert set(table["term"]) == {*words[:4], "mental health"}
    for row in table.itertuples():
        assert [row.base_count, row.target_count] == uses(study, row.term, **filters)
        if row.kind == "changed":
            first = bridge.counterparts(row.term, **filters, target_where=filters.get("where"))
            assert (row.counterpart, row.confidence) == (first["term"][0], first["confidence"][0])


def test_filters_on_uses_need_terms(study, bridge, words):
    near = LANGUAGE.spellings(0)[0].as_py()
    row = bridge.changes(terms=words[0], near=near).iloc[0]
    assert row[COUNTS].tolist() == uses(study, words[0], near=near) != uses(study, words[0])
    with pytest.raises(xd.XDomainError, match="give terms as well"):
        bridge.changes(near=near)
    with pytest.raises(xd.XDomainError, match="desk=sport"):
        bridge.changes(where={"desk": "sport"})


def test_subcorpora_may_span_domains_or_share_one(study, words):
    def changes(base, target):
        return study.bridge(study.select(**base), study.select(**target)).changes()

    spanning = changes({"years": "1985, 2025"}, {"domain": LATE})
    assert set(spanning["term"][spanning["rank"] <= 4]) == {*words[:4], "mental health"}
    for row in spanning.itertuples():
        early, late, later = study.frequency(row.term)["uses"]
        assert [row.base_count, row.target_count] == [early + later, late]
    assert changes(*({"domain": LATE, "where": {"desk": d}} for d in ("arts", "news"))).empty


def test_a_shorter_list_is_the_start_of_a_longer_one_from_any_thread(study):
    fresh = xd.open(study.url).bridge(EARLY, LATE)
    with ThreadPoolExecutor(4) as threads:
        tables = list(threads.map(lambda k: fresh.changes(k, "changed"), [1, 2, 3, 50]))
    for table in tables:
        pd.testing.assert_frame_equal(table, tables[-1].head(len(table)))
    assert [(len(t), t.attrs["total"]) for t in tables] == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_phrases_are_counted_as_a_loop_over_the_text_counts_them(study, records):
    texts = [r["text"] for r in records if r["date"] < "2000" and r["desk"] == "arts"]
    clauses = [clause.split() for text in texts for clause in text.lower().split(".")]
    runs = Counter(
        " ".join(clause[start : start + n])
        for clause in clauses
        for n in (2, 3, 5)
        for start in range(len(clause) - n + 1)
    )
    phrases = [*np.random.default_rng(0).choice(list(runs), 500), "nonesuch said", "said mental"]
    (selection,) = study.select(EARLY, where={"desk": "arts"}).selections
    assert count_phrases(selection, phrases).tolist() == [runs[phrase] for phrase in phrases]


def test_given_terms_are_all_scored_or_say_why_not(bridge, words):
    stable = LANGUAGE.planted_terms(0)[-1]
    terms = ["nonesuch", "*", stable, "seldom said", "1234", words[0]]
    table = bridge.changes(1, terms=terms).set_index("term")
    assert set(table.index[:2]) == {"1234", words[0]}
    assert table.index[-2:].tolist() == terms[:2]
    assert table["score"].notna().tolist() == [True] * 4 + [False] * 2
    notes = table["note"]
    assert not notes[words[0]]
    assert "chance" in notes[stable]
    assert notes["seldom said"] == f"Only 2 uses in {EARLY}."
    assert f"does not occur in {EARLY}" in notes["nonesuch"]
    assert "*" in notes["*"]
    listed = bridge.changes(kind="changed").set_index("term")
    assert table["score"][words[0]] == listed["score"][words[0]]
    with pytest.raises(xd.XDomainError, match="leave out the kind appeared"):
        bridge.changes(kind="appeared", terms=terms)


def test_the_command_prints_passages_from_both_sides(study, bridge, words):
    row = bridge.changes(terms=words[0], where="desk=news").iloc[0]
    flags = ["--base", EARLY, "--target", LATE, "--where", "desk=news", "--terms", words[0]]
    printed = xdomain("changes", study.url, *flags, "--passages").stdout
    assert f"{EARLY}: {row.lost}\n    [{row.base_id}] " in printed
    assert f"{LATE}: {row.gained}\n    [{row.target_id}] " in printed


@pytest.mark.parametrize("filters", [{}, {"domain": LATE}, {"where": {"desk": "arts"}}])
def test_senses_count_every_use_in_every_domain(study, filters):
    """The word has more uses than are sampled."""
    word, filters = LANGUAGE.spellings(0)[1].as_py(), {"domain": None} | filters
    senses, total = study.senses(word, **filters), study.frequency(word, **filters)["uses"].sum()
    assert senses["uses"].sum() == total > 1000
    assert senses["share"].tolist() == (senses["uses"] / total).tolist()
    assert senses["uses"].is_monotonic_decreasing


def test_the_senses_of_a_word_that_traded_places_are_its_periods(study, words):
    senses = study.senses(words[0], study.select(years="1985, 2015"))
    assert len(senses) > 1
    assert len({ids[0][:4] for ids in senses["ids"]}) == 2
