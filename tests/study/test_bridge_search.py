"""What a search across a bridge looks for, and what it says of its results."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, articles
from xdomain_dask.errors import NotBuiltError, SettingsError, collect_warnings
from xdomain_dask.retrieval import coverage
from xdomain_dask.retrieval.expansion import RESPELT_WEIGHT, holds

NEW, OLD = zip(*PLANTED, strict=True)
ARTICLES = {article["id"]: article for article in articles()}
CHOSEN = {"title": "Article 1*"}
SEARCHES = [{"text": f"{NEW[2]} {NEW[3]}"}, {"id": "2015-0-3"}]


@pytest.fixture(scope="module")
def bridge(planted):
    return planted.bridge(LATE, EARLY)


def having(bridge, word, title=""):
    """The ids of the early articles that use a word, by a literal loop."""
    return {
        key
        for key, article in ARTICLES.items()
        if key.startswith("1985") and article["title"].startswith(title)
        if word.lower() in bridge.destination.words(article["text"])
    }


def test_the_results_are_the_chosen_articles_that_have_a_listed_expansion(bridge):
    listed = bridge.expansions(NEW[2], target_where=CHOSEN)
    users = [having(bridge, name, "Article 1") for name in listed["expansion"]]
    assert listed["articles"].tolist() == list(map(len, users))
    results = bridge.similar_documents(text=NEW[2], k=1000, target_where=CHOSEN)
    assert set(results["id"]) == set().union(*users)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_short_list_is_the_start_of_a_long_one_and_states_its_total(bridge, search):
    few, every = (bridge.similar_documents(**search, k=k) for k in (3, 1000))
    assert few.equals(every[:3])
    assert few.attrs["total"] == len(every)


def test_threads_share_a_bridge(planted, bridge):
    fresh, searches = xd.open(planted.url).bridge(LATE, EARLY), 3 * SEARCHES
    with ThreadPoolExecutor(len(searches)) as pool:
        tables = list(pool.map(lambda search: fresh.similar_documents(**search), searches))
    for search, table in zip(searches, tables, strict=True):
        assert table.equals(bridge.similar_documents(**search))


def test_a_file_is_cited_without_its_folder(bridge, tmp_path):
    (file := tmp_path / "speech.txt").write_text(ARTICLES["2015-0-3"]["text"])
    assert bridge.similar_documents(file=file).attrs["asked"]["file"] == "speech.txt"


def test_an_article_that_has_the_whole_text_fits_and_the_others_have_a_note(bridge):
    with collect_warnings() as caught:
        results = bridge.similar_documents(text=f"{OLD[2]} {OLD[3]}", k=1000)
    assert not caught
    having_both = having(bridge, OLD[2]) & having(bridge, OLD[3])
    assert set(results["id"][results["note"] == ""]) == having_both


def test_guesses_give_way_to_partial_matches_when_nothing_fits(bridge, monkeypatch):
    monkeypatch.setattr(coverage, "LIKELY_CONFIDENCE", 2)
    with pytest.warns(xd.XDomainWarning, match=f"Nothing in {EARLY} fits .* are guesses"):
        guesses = bridge.similar_documents(text=NEW[2])
    assert guesses["note"][0] == f"rests on a doubtful counterpart: {OLD[2]}"
    with pytest.warns(xd.XDomainWarning, match=f"no use of '{NEW[2]}'.* only part of the text"):
        partial = bridge.similar_documents(text=f"{NEW[2]} {OLD[3]}", k=1000)
    assert set(partial["id"]) == having(bridge, OLD[3])
    assert partial["note"].all()


def test_a_name_is_expanded_as_a_whole_and_with_no_fragment(bridge):
    listed = bridge.expansions(NEW[0])
    # The planted words are all spelt nearly alike, so some pass for other spellings.
    counterparts = listed[
        (listed["word"] != listed["expansion"]) & (listed["weight"] != RESPELT_WEIGHT)
    ]
    assert set(counterparts["word"]) == {NEW[0]}
    first, *others = counterparts["expansion"]
    assert first.lower() == OLD[0].lower()
    assert not any(holds(first, other) for other in others)


def test_a_subcorpus_that_spans_domains_is_searched_in_each(planted):
    base, target = planted.select(LATE, where="title!=Article 1*"), planted.select(where=CHOSEN)
    bridge = planted.bridge(base=base, target=target)
    results = bridge.similar_documents(text=NEW[2], k=1000)
    assert results["title"].str.startswith("Article 1").all()
    assert np.all(np.diff(results["score"]) <= 0)
    matches = results.groupby("domain")["expansions"].first()
    assert matches.to_dict() == {EARLY: OLD[2], LATE: NEW[2]}
    assert "2015-0-1" not in bridge.similar_documents("2015-0-1")["id"].tolist()
    for ask in (lambda: bridge.translate(NEW[2]), lambda: xd.score_matrix(bridge)):
        with pytest.raises(SettingsError, match="whole domains"):
            ask()


def test_words_joined_by_a_slash_are_searched_as_words(planted):
    assert len(planted.search(f"{OLD[2]}/{OLD[3]}", EARLY))


def test_a_weight_for_an_encoder_that_the_study_lacks_is_refused(bridge):
    with pytest.raises(NotBuiltError, match="--encoder"):
        bridge.similar_documents(text=NEW[2], encoder_weight=0.5)
