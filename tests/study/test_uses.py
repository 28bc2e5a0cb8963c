"""Subcorpora, speakers, samples and commands. `test_counts` checks the counts themselves."""

import csv
import json
import os
import re
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.stats import chi2

import xdomain_dask as xd
from tests.study import literal
from tests.support import EARLY, LATE, PLANTED, xdomain
from xdomain_dask.cli import main
from xdomain_dask.corpus import chunks, ngrams, selection
from xdomain_dask.errors import NotBuiltError, collect_warnings
from xdomain_dask.methods.association import count_interval

INTERVIEW = """JOURNALIST: Will you turn the ferry back? Is a ferry safe?
PRIME MINISTER: We will keep the ferry.
JOURNALIST: Can you promise me that ferry?
PRIME MINISTER: I can, and I have told you so many times that we mean to keep every promise."""
SHIP = INTERVIEW.replace("ferry", "ship")
RECORDS = literal.make_records(0, 60)
RECORDS += [
    {"id": "talk", "date": "2016", "speaker": "Howard, John", "text": INTERVIEW},
    {"id": "speech", "date": "2016", "speaker": "Howard, John", "text": "Una canción: a ferry."},
    {"id": "again", "date": "2019", "speaker": "Abbott", "text": SHIP},
    {
        "id": "short",
        "date": "2019",
        "speaker": "Abbott",
        "text": SHIP.replace("PRIME MINISTER", "PM"),
    },
    {"id": "signs", "date": "2018", "speaker": "Fraser", "text": "_Fare_ $5 today"},
    {"id": "long", "date": "2017", "speaker": "Rudd", "text": "gadget and " * 300 + "a tram"},
    *(
        {"id": f"t{n}", "date": "2017", "speaker": "Rudd", "text": f"tram 9{n}0 gadget tram"}
        for n in range(2)
    ),
    *({"id": f"u{n}", "date": "2017", "speaker": "Rudd", "text": f"{n} tram"} for n in range(6)),
]


@pytest.fixture(scope="module")
def study(build, tmp_path_factory):
    return build(RECORDS, tmp_path_factory.mktemp("uses") / "study", until="words")


def uses_of(word, records=RECORDS):
    return sum(token.word == word for r in records for token in literal.tokens_of(r["text"]))


@pytest.fixture(scope="module")
def large(build, tmp_path_factory):
    """One domain of 120,000 words, and one of ten times as many in several segments."""
    from xdomain_dask.stages.text import positions

    rng = np.random.default_rng(0)
    spelt = np.array([f"w{number}" for number in range(3000)])
    texts = [" ".join(spelt[rng.zipf(1.3, 3000) % 3000]) for _ in range(440)]
    records = [{"date": "1985" if n < 400 else "2015", "text": t} for n, t in enumerate(texts)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            positions, "block_spans", lambda n, tasks: [range(i, i + 1) for i in range(n)]
        )
        return texts, build(records, tmp_path_factory.mktemp("large") / "study", until="words")


def test_an_index_of_many_segments_and_pages_answers_alike(large):
    texts, study = large
    for query in ("w1", "w1 w2", "w299*", "w2999|w1 w700", "w5 w2* w1"):
        pattern = "(?=\\b(?:" + query.replace("*", r"\d*") + r")\b)"
        assert study.frequency(query)["uses"].sum() == len(re.findall(pattern, ".".join(texts)))
    assert set(study.concordance("w1 w700", sort="right")["match"]) == {"w1 w700"}
    row = study.wordlist(EARLY, k=900).iloc[-1]
    counts = [text.split().count(row["term"]) for text in texts[:400]]
    assert (row["uses"], row["articles"]) == (sum(counts), np.count_nonzero(counts))


@pytest.mark.parametrize(
    "ask",
    [
        lambda study, domain: study.concordance(
            "|".join(f"w{n}" for n in range(250)), domain, 5, "left"
        ),
        lambda study, domain: study.collocates("w1", domain),
        lambda study, domain: study.wordlist(domain, n=3),
    ],
    ids=["concordance", "collocates", "trigrams"],
)
def test_memory_does_not_grow_with_the_text(large, monkeypatch, ask):
    monkeypatch.setattr(chunks, "CHUNK_WORDS", 60_000)
    monkeypatch.setattr(ngrams, "KEYS_AT_ONCE", 60_000)
    monkeypatch.setattr(selection, "MOST_ENTRIES", 1000)
    peaks = []
    for domain in (LATE, EARLY):
        ask(large[1], domain)  # What an open study keeps is no part of the question's memory.
        tracemalloc.start()
        ask(large[1], domain)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_subcorpus_prints_its_definition_and_can_be_narrowed(study):
    part = study.select(years="2016-2019", where={"speaker": ["Howard*", "Rudd"]})
    assert (part.domains, part.years, len(part)) == ([LATE], "2016-2017", 11)
    assert repr(part.select(containing="una|absent")) == (
        "<Subcorpus all domains; years 2016-2019; speaker=Howard* or speaker=Rudd; "
        "containing 'una|absent': 1 article, 4 words>"
    )
    assert study.frequency("tram", domain=part, years=2017).attrs["asked"]["domain"] == str(part)
    assert study.fields(part).set_index("field")["values"][["speaker", "turn_speaker"]].eq(2).all()
    assert study.suggest("tr", part) == ["tram"]


def test_a_filter_on_the_speaker_says_how_many_uses_are_other_peoples(study):
    howard = {"speaker": "Howard*"}
    with pytest.warns(xd.XDomainWarning, match="3 of the 5 uses of 'ferry'"):
        table = study.frequency("ferry", where=howard)
    assert table[["uses", "other_turns"]].sum().tolist() == [5, 3]
    with collect_warnings() as caught:
        assert study.concordance("ferry", study.select(where=howard)).attrs["other_turns"] == 3
        assert study.frequency("ferry", by="speaker")["other_turns"].sum() == 3
        assert study.search("ferry absent", where=howard).attrs["other_turns"] == 3
        assert "3 of the 5 uses of 'ferry OR absent'" in str(caught[-1])
        caught.clear()
        study.search("ferry", where=howard, own_words=True)
        own = study.concordance("ferry", where=howard, own_words=True, fields="turn_speaker")
        assert own["turn_speaker"].fillna("").tolist() == ["PRIME MINISTER", ""]
        assert not caught


def test_a_filter_on_one_of_a_speakers_labels_says_what_it_misses(study):
    with pytest.warns(xd.XDomainWarning, match="1 more uses of 'ship' under other labels"):
        assert study.frequency("ship", where={"turn_speaker": "PM"})["uses"].sum() == 1
    with collect_warnings() as caught:
        assert study.frequency("ship", where={"turn_speaker": "JOURNALIST"})["uses"].sum() == 6
    assert not caught


def test_a_table_says_how_many_dates_were_too_vague(study):
    vague = [record for record in RECORDS if record["date"] == "1980s"]
    with pytest.warns(xd.XDomainWarning, match=f"{len(vague)} articles are too vague for a year"):
        table = study.frequency("boat", "year")
    assert table["uses"][table["group"].isna()].item() == uses_of("boat", vague)
    with pytest.warns(xd.XDomainWarning, match="too vague to lie wholly in 1984"):
        assert study.concordance("boat", years=1984).attrs["too_vague"] == len(vague)
    with pytest.warns(xd.XDomainWarning, match="too vague to lie wholly in 1984"):
        assert study.search("boat", years=1984).attrs["too_vague"] == len(vague)
    assert study.frequency("boat", "decade").attrs["too_vague"] == 0


def test_a_query_without_its_accents_is_told_what_the_text_has(study):
    with collect_warnings() as caught:
        assert not study.frequency("una cancion")["uses"].any()
        assert study.concordance("férry").empty
        assert study.concordance("peeple").empty
    assert [w.suggestions[0] for w in caught] == ["una canción", "ferry", "people"]
    assert "'una canción' (1 use)" in str(caught[0])


def test_an_accented_query_is_read_under_an_ascii_locale(study):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = xdomain("frequency", study.url, "canción", "--json", env=os.environ | locale)
    assert [(row["query"], row["uses"]) for row in json.loads(done.stdout)][1] == ("canción", 1)


def test_signs_can_be_asked_and_are_in_no_list(study):
    part = study.select(years=2018)
    assert study.frequency("$5", domain=part)["uses"].sum() == 1
    assert study.wordlist(part)["term"].tolist() == ["5", "fare", "today"]
    assert study.wordlist(part, n=2)["term"].tolist() == ["5 today"]
    with pytest.warns(xd.XDomainWarning, match="ask 'fare'"):
        assert not study.frequency("_fare_")["uses"].any()


def test_one_long_speech_makes_no_keyword(study):
    terms = study.keywords(study.select(years=2017))["term"].tolist()
    assert terms == ["tram"]


def test_near_duplicates_are_one_group_and_can_be_counted_once(study):
    copied = [record["id"] for record in RECORDS if "is_copied" in record]
    lines = study.concordance("boat", k=None)
    grouped = lines[lines["duplicate_group"].notna()]
    assert (set(grouped["id"]), set(grouped["duplicate_group"])) == (set(copied), {copied[0]})
    assert len(study.concordance("boat", k=None, copies=False)) == len(lines) - len(grouped) * 2 / 3


def test_a_sample_follows_its_seed_and_pages_do_not_overlap(study):
    def places(**options):
        lines = study.concordance("the", offsets=True, **options)
        return list(zip(lines["id"], lines["start"], strict=True))

    sample = places(k=40, sort="random", seed=3)
    assert sample == places(k=40, sort="random", seed=3) != places(k=40, sort="random")
    assert sample == [place for place in places(k=None) if place in sample]
    pages = [places(k=20, offset=offset, sort="random", seed=3) for offset in (0, 20)]
    assert sorted(pages[0] + pages[1]) == sorted(sample)
    by_right = places(sample=40, sort="right", seed=3)
    assert by_right == [place for place in places(k=None, sort="right") if place in sample]
    assert len({id for id, _ in sample}) > 15


def test_the_interval_is_poissons_and_widens_for_bursts(study):
    counts = np.array([3, 40, 500])
    low, high = count_interval(counts, counts.astype(float))
    assert low == pytest.approx(chi2.ppf(0.025, 2 * counts) / 2, rel=0.03)
    assert high == pytest.approx(chi2.ppf(0.975, 2 * counts + 2) / 2, rel=0.01)
    burst = study.frequency("gadget", domain=LATE).iloc[0]
    assert burst["per_million_low"] < burst["per_million"] / 10


@pytest.mark.parametrize("per", ["day", "month", "year", "decade", "speaker"])
def test_the_plot_shows_the_intervals(study, per):
    with collect_warnings():
        (axes,) = study.plot_frequency(["boat", "ferry"], per, years="1984-2011").axes
    assert any("95% intervals" in text.get_text() for text in axes.texts)
    assert len(axes.patches) > 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"years": 1990}, r"years=1990 leaves none .* the years 1980-1989, 2011, 2015\."),
        ({"years": 1982}, "No date is exact enough"),
        ({"where": "turn_speaker=PM"}, "They have the turn_speaker .*'JOURNALIST'"),
        ({"fields": ["speakr"]}, "Did you mean speaker"),
        ({"where": {"speaker": "Hawke"}}, r"speaker=Hawke' leaves none .* '(?i:Hawke, Robert) ?'"),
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


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda study: study.keywords(None), "leaves nothing of the study"),
        (lambda study: study.wordlist(near="x"), "no argument 'near'"),
        (lambda study: study.plot_frequency(["(a", "b)"], "domain"), "nothing to draw.* has no"),
        (lambda study: study.wordlist(n=11), "n must be from 1 to 10"),
        (lambda study: study.collocates("boat", window=(0, 0)), "window must be"),
        (lambda study: study.collocates("boat", measure="mi"), "Choose logdice, pmi, g2, t"),
        (lambda study: study.collocates("boat", EARLY, EARLY), "both 1980-1989"),
        (lambda study: study.select(containing="absent"), "containing='absent' leaves none"),
    ],
)
def test_bad_questions_are_explained(study, ask, message):
    with pytest.raises(xd.XDomainError, match=message):
        ask(study)


def test_collocates_stand_side_by_side(planted):
    query, options = PLANTED[2][0] + "|" + PLANTED[3][1], {"window": 15, "measure": "t"}
    table = planted.collocates(query, LATE, EARLY, **options)
    assert set(table["change"]) == {"gained", "lost"}
    for domain, prefix in ((LATE, ""), (EARLY, "versus_")):
        alone = planted.collocates(query, domain, k=9999, **options).set_index("word")
        expected = alone.reindex(table["word"])[["score", "uses", "articles"]]
        shown = table[[prefix + name for name in expected]]
        assert shown.fillna(0).values.tolist() == expected.fillna(0).values.tolist()


@pytest.mark.parametrize("years", ["1985", "1982, 1985", "1982 and 1985", "the 80s", EARLY])
def test_ask_names_the_years_that_it_searched(planted, years):
    with collect_warnings() as caught:
        table = planted.ask(f"{PLANTED[2][0]} in {years}", k=1)
    assert table[["term", "target", "target_years"]].values.tolist() == [
        [PLANTED[2][1], EARLY, "1985"]
    ]
    assert any("no article of 1982" in str(warning) for warning in caught) == ("1982" in years)


@pytest.mark.parametrize(
    ("years", "message"),
    [
        ("1982", "no article dated within 1982"),
        ("1960", "No domain fits"),
        ("1985, 2015", "could mean"),
    ],
)
def test_ask_does_not_widen_the_years(planted, years, message):
    with pytest.raises(xd.XDomainError, match=message):
        planted.ask(f"{PLANTED[2][0]} in {years}")


def test_a_text_that_names_no_domain_is_all_query(planted):
    for text in ("war in Iraq", '"war in 1985"', "wom?"):
        question = planted.parse_question(text)
        assert (question.query, question.target) == (text, None)


def test_the_questions_that_need_training_take_a_subcorpus(planted):
    part, query = planted.select(where={"title": "Article 1*"}), "|".join(PLANTED[2])
    passages = planted.passages(query, part, k=4)
    assert passages["domain"].tolist() == [EARLY, EARLY, LATE, LATE]
    assert passages["title"].str.startswith("Article 1").all()
    uses = planted.frequency(PLANTED[2][0], domain=part)["uses"].sum()
    assert planted.ask(f"{PLANTED[2][0]} in 1985", base=part)["base_uses"][0] == uses
    assert planted.timeline(PLANTED[2][0], part)["base_uses"].tolist() == [uses, uses]
    senses = planted.senses(PLANTED[2][0], part)
    assert senses["uses"].sum() == pytest.approx(
        planted.frequency(PLANTED[2][0], domain=part)["uses"].sum(), abs=2
    )


def test_a_list_goes_on_past_a_bad_query_and_a_wide_one_is_refused(study, monkeypatch):
    monkeypatch.setattr("xdomain_dask.corpus.query_plan.MOST_EXPANSIONS", 1)
    found = study.frequency(["*", "bo*", "boat"], domain=EARLY)
    assert found["uses"].isna().tolist() == [True, True, False]
    assert "stands for 2 words" in found["note"][1]


def test_an_article_marks_a_query(study):
    article = study.article("a4", query="bo*")
    marked = [article["text"][start:stop] for start, stop in article["matches"]]
    assert marked == re.findall(r"(?i)\bboats?\b", article["text"]) != []


@pytest.fixture
def run(study, capsys):
    def run(command, *arguments):
        assert main([command, study.url, *map(str, arguments)]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in arguments else printed

    return run


def test_the_commands_print_and_save_what_was_asked(run, tmp_path):
    flags = ["--where", "speaker=hawke*", "--years", "1980s", "--plot", tmp_path / "f.svg"]
    rows = run("frequency", "boat", *flags, "--save", tmp_path / "f.csv", "--json")
    assert [row["group"] for row in rows] == [EARLY, LATE]
    with open(tmp_path / "f.csv", encoding="utf-8-sig") as file:
        saved = next(csv.DictReader(file))
    assert (saved["asked_query"], saved["asked_years"]) == ("boat", "1980-1989")
    assert json.loads(saved["asked_where"]) == ["speaker=hawke*"]
    assert "<svg" in (tmp_path / "f.svg").read_text()

    shown = run(
        "concordance",
        "ferry",
        "--width",
        8,
        "--fields",
        "speaker,turn_speaker",
        "-k",
        4,
        "--save",
        tmp_path / "c.xlsx",
    )
    assert len({line.index("ferry") for line in shown.splitlines()[1:]}) == 1
    assert "Howard, John  JOURNALIST" in shown
    asked = dict(openpyxl.load_workbook(tmp_path / "c.xlsx")["Asked"].values)
    assert (asked["query"], asked["total_rows"]) == ("ferry", 5)
    assert INTERVIEW in run("article", "talk")


def test_all_lines_are_streamed_to_a_file(run, study, tmp_path, monkeypatch):
    monkeypatch.setattr("xdomain_dask.study.usage.concordance.BATCH_LINES", 50)
    run("concordance", "the", "--all", "--sort", "left", "--save", tmp_path / "all.csv")
    saved = pd.read_csv(tmp_path / "all.csv")
    assert saved["id"].tolist() == study.concordance("the", k=9999, sort="left")["id"].tolist()
    assert len(saved) == uses_of("the")


def test_flags_say_subcorpora(run, study):
    def terms(*arguments):
        return [row.get("term") or row["word"] for row in run(*arguments, "--json")]

    assert run("select", "--years", 2016, "--containing", "una", "--json")["words"] == 4
    assert terms("keywords", "--where", "speaker=Rudd") == ["tram"]
    sides = "--focus-years", 2017, "--reference", EARLY, "--reference-where", "speaker=Keating*"
    assert terms("keywords", *sides) == ["tram"]
    assert terms("wordlist", "-n", 2, "-k", 1, "--domain", LATE) == ["gadget and"]
    assert terms("collocates", "ferry", "--window", 1, 0, "--own-words") == ["a", "the"]
    sides = "--where", "speaker=Rudd", "--versus-where", "speaker=Howard*"
    assert terms("collocates", "tram|ferry", "--window", "0,1", *sides) == []
    assert "turn_speaker" in run("fields")


def test_counterparts_wait_for_a_finished_build(study):
    with pytest.raises(NotBuiltError, match="without --until"):
        study.bridge(EARLY, LATE)
