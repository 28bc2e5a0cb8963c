"""Variants, readings, senses and filters, on a study in which each of them is planted."""

import numpy as np
import pandas as pd
import pytest

import xdomain_dask as xd
from tests.support import EARLY, LANGUAGE, LATE, PLANTED, articles, xdomain, xdomain_json
from xdomain_dask.corpus.cooccurrence import contexts_of, stored_contexts
from xdomain_dask.corpus.resolver import uses_of_term
from xdomain_dask.methods.contexts import CHANNELS

WORDS = LANGUAGE.spellings(0)[:400].to_pylist()
# Each role has words of its own, and is held by a term of each period.
ROLES = ["premier", "lock", "money", "river", "first half", "second half", "guest"]
COMPANY = {role: [f"{role[:3]}{n}word" for n in "abcdefgh"] for role in ROLES}
LONG_NAME = "Ana Bel Cor Dun"
GUESTS = ["Eli Fon", "Gus Hab", "Ida Jex"]


def make_records():
    rng = np.random.default_rng(0)
    records = articles()

    def plant(term, role, chosen):
        for record in chosen:
            words = [*rng.choice(COMPANY[role], 6), *rng.choice(WORDS[100:], 2)]
            rng.shuffle(words)
            record["text"] += " " + " ".join([*words[:4], term, *words[4:]]) + "."

    early, late = records[:400], records[400:]
    for number, record in enumerate(early):
        record["date"] = "1984" if number % 2 else "1987"
        record["speaker"] = "Odd" if number % 2 else "Even"
    plant("Key", "premier", late[:60])
    plant("key", "lock", late[60:160])
    plant(LONG_NAME, "premier", early[:60])
    plant("key", "lock", early[60:160])
    plant("bank", "money", late[160:250])
    plant("bank", "river", late[250:320])
    plant("lender", "money", early[160:240])
    plant("shore", "river", early[240:320])
    plant("holder", "first half", late[320:400])
    plant("former", "first half", early[321:400:2])
    plant("latter", "first half", early[320:400:2])
    hosts = [{"date": "2015", "text": ""} for _ in range(40)]
    guests = [{"date": "1984", "text": ""} for _ in range(62)]
    plant("visitor", "guest", hosts)
    for name in GUESTS:
        plant(f"President {name}", "guest", guests[:50])
        plant(name, "guest", guests[50:58])
        plant(f"President {name.split()[1]}", "guest", guests[58:])
    plant("KEEP UNTIL NOON", "guest", guests[:30])
    plant("ZOG", "guest", guests[30:])
    return records + hosts + guests


@pytest.fixture(scope="module")
def study(build, tmp_path_factory):
    store = tmp_path_factory.mktemp("aliases") / "study"
    config = {"embeddings": {"epochs": 10}}
    with pytest.warns(xd.XDomainWarning, match=f"Too few words to trust .* {EARLY}"):
        return build(make_records(), store, pairs=[(LATE, EARLY)], config=config)


@pytest.fixture
def bridge(study):
    return study.bridge(LATE, EARLY)


def first(bridge, query, **filters):
    return bridge.counterparts(query, k=1, **filters).iloc[0]


def test_contexts_counted_now_are_the_stored_ones(study):
    domain = study.domain(LATE)
    terms = np.array([domain.id_of(t) for t in ["bank", PLANTED[0][0], *PLANTED[0][0].split()]])
    counted = contexts_of(domain, [uses_of_term(domain, term) for term in terms])
    for channel in CHANNELS:
        stored = stored_contexts(domain, terms)[channel.name].toarray()
        np.testing.assert_allclose(counted[channel.name].toarray(), stored, rtol=0.02, atol=0.04)


def test_letter_case_keeps_two_words_apart(study, bridge):
    name, word = first(bridge, "Key"), first(bridge, "key")
    assert (name["term"], name["base_uses"], name["kept_name"]) == (LONG_NAME, 60, False)
    assert (word["term"], word["base_uses"], word["kept_name"]) == ("key", 100, True)
    assert "read as Key, not key" in name["note"]
    assert first(study.bridge(EARLY, LATE), LONG_NAME)["term"] == "Key"
    assert first(bridge, "Key", method="global")["base_uses"] == 160


def test_a_long_name_comes_back_whole_and_can_be_explained(bridge):
    found = bridge.counterparts("Key", k=30)
    assert not found["term"][1:].str.replace(LONG_NAME, "").str.contains("Ana|Bel|Cor|Dun").any()
    why = bridge.explain("Key", "Cor")
    assert (why.counterpart, why.rank, why.score) == (LONG_NAME, 1, found["score"][0])
    assert why.signals["adds"].sum() == pytest.approx(why.score, abs=1e-5)
    assert why.support == dict(found.iloc[0][list(why.support)])


def test_a_person_is_named_without_a_title_and_is_right_under_any_variant(study, bridge, tmp_path):
    found = bridge.counterparts("visitor", k=30).set_index("term")
    assert set(GUESTS) <= set(found.index)
    assert "Eli" in found["variants"]["Eli Fon"].split(", ")
    (tmp_path / "gold.csv").write_text(f"base,target,query,answers\n{LATE},{EARLY},visitor,eli")
    assert study.evaluate(tmp_path / "gold.csv").rows["rank"][0] == found["rank"]["Eli Fon"]


def test_a_person_is_answered_by_a_person(study):
    signals = study.bridge(EARLY, LATE).explain("Eli Fon", "visitor").signals.set_index("signal")
    assert signals["adds"]["person"] == 0
    one, other = (study.select(EARLY, containing=name) for name in ("ZOG", "NOON"))
    signals = study.bridge(one, other).explain("Eli Fon", "Gus Hab").signals.set_index("signal")
    assert signals["adds"]["person"] > 0


def test_a_heading_counts_for_less_and_an_acronym_does_not(bridge):
    heading, acronym = (bridge.explain("visitor", term).signals for term in ("NOON", "ZOG"))
    assert heading.set_index("signal")["adds"]["scrap"] < 0
    assert acronym.set_index("signal")["adds"]["scrap"] == 0


def test_exclude_self_asks_what_else(bridge):
    found = bridge.counterparts("key", exclude_self=True)
    assert "key" not in found["term"].tolist()
    assert found["kept_confidence"][0] > 0.7 > found["confidence"][0]


def test_the_cues_of_a_sense_choose_its_counterpart(study, bridge):
    senses = xdomain_json("senses", study.url, "bank", "--domain", LATE)
    assert [sense["uses"] for sense in senses] == pytest.approx([90, 70], abs=5)
    assert [first(bridge, "bank", near=s["cues"])["term"] for s in senses] == ["lender", "shore"]
    assert all("bank" in passage for sense in senses for passage in sense["passages"])
    assert "several large senses" in first(bridge, "bank")["note"]
    assert len(study.senses("holder", LATE)) == 1


@pytest.mark.parametrize(
    ("filters", "answer"),
    [({"target_years": 1984}, "former"), ({"target_where": {"speaker": "even"}}, "latter")],
)
def test_the_targets_filters_choose_the_answer_and_its_passages(study, bridge, filters, answer):
    found = bridge.counterparts("holder", k=20, **filters)
    assert (found["term"][0], found["target_uses"][0]) == (answer, 40)
    assert len({"former", "latter"} & set(found["term"])) == 1
    why = bridge.explain("holder", **filters)
    assert why.signals["adds"].sum() == pytest.approx(why.score, abs=1e-5)
    dates = why.passages[why.passages["domain"] == EARLY]["date"]
    assert set(dates) == {"1984" if answer == "former" else "1987"}


def test_ask_honours_a_year_and_says_so(study):
    shown = xdomain("ask", study.url, "holder in 1987", "-k", 1).stdout.splitlines()
    assert (shown[0], shown[2].split()[1]) == (f"holder of {LATE}, in 1987 of {EARLY}:", "latter")
    with pytest.raises(xd.XDomainError, match="years 1984, 1987"):
        study.ask("holder in 1985")


def test_a_phrase_that_was_not_stored_is_asked_and_can_be_the_answer(study, bridge):
    pairs = (" ".join(text.split()[1:3]) for text in LANGUAGE.texts(1, 60, 6))
    counts = study.frequency([pair for pair in pairs if pair not in bridge], domain=EARLY)
    phrase = counts["query"][counts["uses"].idxmax()]
    found = bridge.counterparts(phrase, k=5)
    assert phrase in found["term"].tolist()
    assert found.set_index("term")["target_uses"][phrase] == counts["uses"].max()
    assert bridge.explain(phrase, phrase).counterpart == phrase
    assert first(bridge, "hold*|absent")["term"] in ("former", "latter")


def test_a_list_goes_on_and_every_flag_combines(study, tmp_path):
    flags = ["--base", LATE, "--target", EARLY, "-k", 1, "--explain", "--save", tmp_path / "a.csv"]
    rows = xdomain_json("counterparts", study.url, "nonesuch", "Key", "*", *flags)
    assert [row["rank"] for row in rows] == [None, 1, None]
    assert "is not a term of" in rows[0]["note"]
    assert rows[1]["explanation"]["counterpart"] == LONG_NAME
    assert len(pd.read_csv(tmp_path / "a.csv")) == 3


def test_collocates_are_counted_once_a_place_and_compared(study):
    found = study.collocates("holder", LATE, k=8).set_index("word")
    assert set(found.index) == set(COMPANY["first half"])
    assert found["uses"].sum() == 80 * 6
    changed = study.collocates("key", LATE, versus=EARLY, k=8)
    assert set(changed[changed["change"] == "gained"]["word"]) == set(COMPANY["premier"])


def test_gold_rows_bring_their_own_filters(study, tmp_path):
    rows = ["base,target,Target Years,near,query,answers"]
    rows += [f"{LATE},{EARLY},1984.0,,holder,former", f"{LATE},{EARLY},,riv*,bank,shore"]
    (tmp_path / "gold.csv").write_text("\n".join(rows))
    assert study.evaluate(tmp_path / "gold.csv").rows["rank"].tolist() == [1, 1]


def test_a_report_obeys_filters_and_names_what_it_left_out(study, tmp_path):
    with pytest.warns(xd.XDomainWarning, match="Left out"):
        study.report(["holder", "nonesuch"], tmp_path / "r.html", k=1, target_years=1984)
    page = (tmp_path / "r.html").read_text()
    assert all(text in page for text in ("former", "--target-years=1984", "is left out"))
    assert "latter" not in page


def test_two_speakers_of_one_domain_have_counterparts(study):
    odd, even = (study.select(EARLY, where={"speaker": name}) for name in ("odd", "even"))
    bridge = study.bridge(odd, even)
    found = bridge.counterparts("former", k=5)
    assert (found["term"][0], found["base_uses"][0], found["target_uses"][0]) == ("latter", 40, 40)
    assert found.attrs["asked"]["target"] == str(even)
    why = bridge.explain("former")
    assert (why.counterpart, why.confidence) == ("latter", found["confidence"][0])
    assert why.passages["date"].tolist() == ["1984"] * 3 + ["1987"] * 3
    assert ("former" in bridge, "latter" in bridge) == (True, False)
    with pytest.raises(xd.XDomainError, match="lies within"):
        study.bridge(odd, EARLY)


def test_a_target_that_spans_domains_counts_an_answer_in_all(study):
    odd = study.select(where={"speaker": "odd"})
    others = study.select(where="speaker!=odd")
    assert others.domains == [EARLY, LATE]
    bridge = study.bridge(odd, others)
    found = bridge.counterparts("former", k=8)
    assert set(found["term"][:2]) == {"holder", "latter"}
    assert found["confidence"].is_monotonic_decreasing
    assert found["confidence"].sum() <= 1
    counted = study.frequency(found["term"], domain=others).groupby("query")["uses"].sum()
    assert found["target_uses"].tolist() == counted[found["term"]].tolist()
    assert bridge.explain("former", found["term"][1]).rank == 2
