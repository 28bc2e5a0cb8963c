"""Short texts: expansions, snippets and filters, and BM25 against a literal loop."""

import math
from collections import Counter

import numpy as np
import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, articles, xdomain, xdomain_json
from xdomain_dask.errors import InputError, SettingsError, UnknownNameError

NEW, OLD = zip(*PLANTED, strict=True)
TEXTS = {a["id"]: a["text"] for a in articles(1)}


@pytest.fixture(scope="module")
def bridge(planted):
    return planted.bridge(LATE, EARLY)


def marked(found):
    return {row.snippet[a:b].lower() for row in found.itertuples() for a, b in row.marks}


@pytest.mark.parametrize("domain", [EARLY, None])
def test_search_is_bm25(planted, domain):
    texts = TEXTS if domain else {article["id"]: article["text"] for article in articles(2)}
    words = {key: [w for w in planted.domain(EARLY).words(t) if w] for key, t in texts.items()}
    mean, query = (
        np.mean([len(each) for each in words.values()]),
        [*OLD[2:5], *NEW[5:6] * (not domain)],
    )
    having = Counter(word for each in words.values() for word in set(each))
    idf = {w: math.log(1 + (len(words) - having[w] + 0.5) / (having[w] + 0.5)) for w in query}

    def score(own):
        damper = 2.5 * (0.25 + 0.75 * len(own) / mean)
        return sum(idf[w] * own.count(w) / (own.count(w) + damper) for w in query)

    expected = {key: score(own) / sum(idf.values()) for key, own in words.items() if score(own)}
    found = planted.search(" ".join(query), domain, k=1000)
    assert dict(found[["id", "score"]].values) == pytest.approx(expected)
    assert found["score"].is_monotonic_decreasing
    assert marked(found) == set(query)
    assert planted.search(" ".join(query), domain, k=1).attrs["total"] == len(expected)


def test_search_takes_operators_a_question_and_a_whole_article(planted):
    def having(word):
        return {key for key, text in TEXTS.items() if word in planted.domain(EARLY).words(text)}

    def ids(text):
        return set(planted.search(text, k=999)["id"])

    assert ids(f"{OLD[2]} NOT {OLD[3]}") == having(OLD[2]) - having(OLD[3])
    assert ids(f"({OLD[2]})?") == having(OLD[2])
    text = TEXTS["1985-0-3"]
    assert planted.search(" ".join([text] * 20))["id"][0] == "1985-0-3"
    assert planted.search(id="1985-0-3", k=3)["id"].str.fullmatch(r"(?!1985-0-3$).*").sum() == 3


def test_a_word_counts_as_its_counterpart_and_one_of_the_targets_is_kept(bridge):
    first = bridge.similar_documents(text=f"{NEW[2]} {OLD[3]}").iloc[0]
    assert {f"{NEW[2]} → {OLD[2]}", OLD[3]} == set(first["matches"].split(", "))
    assert {OLD[2], OLD[3]} == set(first["expansions"].split(", "))


@pytest.mark.parametrize("given", [{"text": NEW[2]}, {"text": f"{NEW[2]} " * 70}])
def test_expansions_can_be_struck_out_and_added(bridge, given):
    listed = bridge.expansions(**given)
    assert list(listed) == ["word", "expansion", "weight", "articles"]
    having = sum(OLD[2] in bridge.destination.words(text) for text in TEXTS.values())
    assert listed.set_index("expansion")["articles"][OLD[2]] == having
    assert OLD[2] in marked(bridge.similar_documents(**given))
    struck = [name.upper() for name in listed["expansion"] if name != OLD[9]]
    edits = {"without": [*struck, OLD[8]], "adding": {NEW[2]: [OLD[8], OLD[9]]}}
    assert bridge.expansions(**given, **edits)["expansion"].tolist() == [OLD[9]]
    assert marked(bridge.similar_documents(**given, **edits)) == {OLD[9]}


def test_phrases_prefixes_and_alternatives(planted, bridge):
    name = OLD[0].lower()
    for text in (f'"{name}"|{OLD[2]}', f"{name} | {OLD[2]}"):
        assert marked(planted.search(text, EARLY, k=999)) == {name, OLD[2]}
    assert all(m.startswith(OLD[2][:3]) for m in marked(planted.search(OLD[2][:3] + "*", EARLY)))
    words = bridge.expansions(f"“{NEW[0]}” {NEW[2]}|{NEW[3]}, {NEW[4]}")["word"]
    assert len(set(words)) == 3
    with pytest.warns(xd.XDomainWarning, match="No article was found"):
        assert planted.search(f'"{" ".join(OLD[2:6])}"', EARLY).empty


def test_filters_choose_the_results(planted, bridge):
    chosen = {"title": "Article 1*"}
    for found in (
        planted.search(OLD[2], EARLY, where=chosen),
        bridge.similar_documents(text=NEW[2], target_where=chosen),
        bridge.similar_documents("2015-0-3", target_where=chosen),
    ):
        assert len(found)
        assert found["title"].str.startswith("Article 1").all()


def test_a_title_is_searched_and_an_unknown_word_is_named(planted):
    with pytest.warns(xd.XDomainWarning, match="matches 'zzz'"):
        found = planted.search('"article 37" zzz', EARLY)
    assert found[["id", "marks"]].values.tolist() == [["1985-0-37", []]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"adding": {"other": "x"}}, SettingsError, "no word of the text"),
        ({"adding": ["x"]}, SettingsError, "adding must be like"),
        ({"without": [3]}, InputError, "some text"),
        ({"years": 1985}, UnknownNameError, "filter the target"),
        ({"target_years": 2015}, UnknownNameError, "target_years=2015"),
        ({"yeers": 2015}, SettingsError, "no argument"),
        ({"text": "?!"}, InputError, "no word"),
        ({"text": None, "id": "2015-0-3", "near": "x"}, SettingsError, "whole article"),
    ],
)
def test_mistakes(bridge, options, error, message):
    with pytest.raises(error, match=message):
        bridge.similar_documents(**{"text": NEW[2], **options})


def test_commands(planted):
    where = planted.url, "--base", LATE, "--target", EARLY, "--text", NEW[2]
    edits = "--without", OLD[2], "--add", f"{NEW[2]}={OLD[3]}"
    listed = {row["expansion"] for row in xdomain_json("similar", *where, *edits, "--expansions")}
    assert listed & {OLD[2], OLD[3]} == {OLD[3]}
    assert f"«{OLD[2]}»" in xdomain("search", planted.url, OLD[2], "--domain", EARLY).stdout
