"""Counts and concordances, against a plain scan of the articles' tokens."""

import csv
import json
import re
import warnings

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xdomain_dask as xd
from tests.support import EARLY, LATE, xdomain, xdomain_json
from xdomain_dask.errors import NotBuiltError
from xdomain_dask.text.tokens import BREAK, Tokenizer, word_of

FORMS = ["boat", "Boat", "BOAT", "boats", "people", "People", "US", "us", "U.S.", "the", "of", "9"]
FORMS += ["11", "café", "Straße", "Hawke's", "long-term", "peo-\nple", *"abcdefghij"]
JOINTS = [" "] * 12 + [", ", ". ", "/", "\n", " (", ") ", "  "]
SPEAKERS = ["Hawke, Robert", "HAWKE, robert ", "Keating, Paul", None]


def make_records():
    rng = np.random.default_rng(0)
    return [
        {
            "id": f"a{number}",
            "date": f"{rng.choice([1984, 1985, 1987, 2011, 2015])}-0{rng.integers(1, 10)}-01",
            "title": f"Title {number}",
            "speaker": SPEAKERS[number % 4],
            "about": {"tags": ["x", "y"][: number % 3]},
            "text": "".join(
                rng.choice(FORMS) + rng.choice(JOINTS) for _ in range(rng.integers(1, 150))
            ).strip(),
        }
        for number in range(120)
    ]


RECORDS = make_records()


def tokens_of(text):
    """Each form, with whether punctuation comes before it."""
    forms = Tokenizer().forms(text)
    pairs = zip([BREAK, *forms], forms, strict=False)
    return [(form, before == BREAK) for before, form in pairs if form != BREAK]


TOKENS = [tokens_of(record["text"]) for record in RECORDS]


def scan(tokens, query, match_case=False):
    def fits(form, word):
        if not match_case:
            form, word = word_of(form), word.casefold()
        form = re.sub(r"[^\w.'-]", "", form)
        return form.startswith(word[:-1]) if word.endswith("*") else form == word

    found = {
        (start, start + len(words) - 1)
        for words in (phrase.split() for phrase in query.split("|"))
        for start in range(len(tokens) - len(words) + 1)
        if all(
            fits(tokens[start + i][0], word) and not (i and tokens[start + i][1])
            for i, word in enumerate(words)
        )
    }
    return sorted(
        u for u in found if not any(o != u and o[0] <= u[0] <= u[1] <= o[1] for o in found)
    )


def expected_uses(query, years=None, where=None, near=None, match_case=False):
    for record, tokens in zip(RECORDS, TOKENS, strict=True):
        if years and not years[:4] <= record["date"][:4] <= years[-4:]:
            continue
        if where and not (record["speaker"] or "").lower().startswith("hawke"):
            continue
        others = scan(tokens, near) if near else []
        for first, last in scan(tokens, query, match_case):
            if not near or any(0 < max(first - b, a - last) <= 15 for a, b in others):
                yield record, tokens, first, last


@pytest.fixture(scope="module")
def study(build, tmp_path_factory):
    return build(RECORDS, tmp_path_factory.mktemp("uses") / "study", until="words")


words = st.sampled_from(
    ["boat", "Boat", "people", "US", "us", "U.S.", "the", "bo*", "9", "café", "a"]
)
phrases = st.lists(words, min_size=1, max_size=3).map(" ".join)
queries = st.lists(phrases, min_size=1, max_size=2).map("|".join)
filters = st.fixed_dictionaries(
    {},
    optional={
        "years": st.sampled_from(["1985", "1985-2011"]),
        "where": st.just({"Speaker": "hawke*"}),
        "near": st.sampled_from(["11", "long-term|of the", "boat"]),
        "match_case": st.just(True),
    },
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(queries, filters, st.sampled_from(["date", "left", "right"]))
def test_counts_and_lines_equal_a_scan(study, query, filters, sort):
    expected = list(expected_uses(query, **filters))
    with warnings.catch_warnings(action="ignore"):
        counted = study.frequency(query, per="year", **filters).set_index("group")
    for year, row in counted.iterrows():
        ids = [record["id"] for record, *_ in expected if record["date"].startswith(str(year))]
        assert (row["uses"], row["articles"]) == (len(ids), len(set(ids)))
    assert counted["uses"].sum() == len(expected)
    if not expected:
        return

    def key(use):
        record, tokens, first, last = use
        side = {"date": [], "left": tokens[:first][::-1], "right": tokens[last + 1 :]}[sort]
        return [*[word_of(form) for form, _ in side], "", "", ""][:3], record["date"]

    lines = study.concordance(query, k=12, sort=sort, width=5000, **filters)
    assert lines.attrs["uses"] == len(expected)
    for line, use in zip(lines.itertuples(), sorted(expected, key=key)[:12], strict=True):
        record, _, first, last = use
        text = re.sub(r"\s+", " ", record["text"].replace("-\n", "-"))
        assert (line.id, line.before + line.match + line.after) == (record["id"], text)
        assert (len(tokens_of(line.before)), len(tokens_of(line.match))) == (
            first,
            last - first + 1,
        )


def test_an_index_of_many_segments_and_pages_answers_alike(build, tmp_path, monkeypatch):
    from xdomain_dask.stages.text import positions

    rng = np.random.default_rng(0)
    spelt = np.array([f"w{number}" for number in range(3000)])
    texts = [" ".join(spelt[rng.zipf(1.3, 300_000) % 3000]) for _ in range(4)]
    monkeypatch.setattr(
        positions, "block_spans", lambda n, tasks: [range(i, i + 1) for i in range(n)]
    )
    records = [{"date": "1985", "text": text} for text in texts]
    study = build(records, tmp_path / "study", periods=[EARLY], until="words")
    for query in ("w1 w2", "w299*", "w2999|w1 w700", "w5 w2* w1"):
        pattern = "(?=\\b(?:" + query.replace("*", r"\d*") + r")\b)"
        assert study.frequency(query)["uses"][0] == sum(len(re.findall(pattern, t)) for t in texts)
    assert set(study.concordance("w1 w700", sort="right")["match"]) == {"w1 w700"}


def test_fields_group_without_case_and_lose_no_use(study):
    found = study.frequency(["boat", "absent"], per="speaker")
    assert found["group"].fillna("").str.lower().tolist()[:3] == [
        "hawke, robert",
        "keating, paul",
        "",
    ]
    assert found["uses"][:3].sum() == len(list(expected_uses("boat")))
    assert found["uses"][3:].tolist() == [0, 0, 0]
    words = sum(len(tokens) for tokens in TOKENS[2::4])
    assert found["per_million"][1] == pytest.approx(1e6 * found["uses"][1] / words)
    tagged = study.frequency("boat", where="about.tags=Y")["uses"].sum()
    assert tagged == sum(len(scan(tokens, "boat")) for tokens in TOKENS[2::3])
    assert study.fields().set_index("field")["articles"]["speaker"] == 90


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"years": 1990}, r"years=1990 leaves none .* the years 1984-1985, 1987, 2011, 2015"),
        ({"where": {"speaker": "Hawke"}}, r"speaker=Hawke' leaves none .* 'Hawke, Robert'"),
        ({"years": 1985, "near": "absent"}, "near='absent' leaves none .* the other filters keep"),
        ({"where": {"speakr": "x"}}, "Did you mean speaker. Their fields are about.tags, date"),
        ({"year": 1985}, "no argument 'year'"),
        ({"k": -1}, "k must be a whole number"),
        ({"sort": "up"}, "no sort 'up'"),
    ],
)
def test_bad_filters_are_explained(study, arguments, message):
    with pytest.raises(xd.XDomainError, match=message):
        study.concordance("boat", **arguments)


def test_a_list_goes_on_past_a_bad_query_and_a_wide_one_is_refused(study, monkeypatch):
    monkeypatch.setattr("xdomain_dask.corpus.query_plan.MOST_EXPANSIONS", 2)
    found = study.frequency(["*", "b*", "boat"], domain=EARLY)
    assert found["uses"].isna().tolist() == [True, True, False]
    assert "stands for 3 words" in found["note"][1]


def test_an_article_marks_a_query(study):
    article = study.article("a5", query="bo*")
    marked = [article["text"][start:stop] for start, stop in article["matches"]]
    assert marked == re.findall(r"(?i)\bboats?\b", RECORDS[5]["text"]) != []


def test_the_commands_print_and_save_what_was_asked(study, tmp_path):
    flags = ["--where", "speaker=hawke*", "--years", "1980s"]
    rows = xdomain_json(
        "frequency",
        study.url,
        "boat",
        *flags,
        "--save",
        tmp_path / "f.csv",
        "--plot",
        tmp_path / "f.svg",
    )
    assert [row["group"] for row in rows] == [EARLY, LATE]
    with open(tmp_path / "f.csv") as file:
        saved = next(csv.DictReader(file))
    assert (saved["asked_query"], saved["asked_years"]) == ("boat", "1980-1989")
    assert json.loads(saved["asked_where"]) == ["speaker=hawke*"]
    assert (saved["asked_study"], saved["asked_version"]) == ("study", xd.__version__)
    assert "<svg" in (tmp_path / "f.svg").read_text()

    shown = xdomain("concordance", study.url, "U.S.", "-k", 5, "--save", tmp_path / "c.xlsx")
    assert (
        len(
            {
                line.index("U.S.", 50)
                for line in shown.stdout.splitlines()[1:]
                if line.count("U.S.") == 1
            }
        )
        == 1
    )
    assert dict(openpyxl.load_workbook(tmp_path / "c.xlsx")["Asked"].values)["query"] == "U.S."
    assert RECORDS[7]["text"] in xdomain("article", study.url, "a7").stdout


def test_counterparts_wait_for_a_finished_build(study):
    with pytest.raises(NotBuiltError, match="without --until"):
        study.bridge(EARLY, LATE)
