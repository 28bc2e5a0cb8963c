"""A domain's own phrases, acronyms, old spellings and misspelt queries, each of them planted."""

import numpy as np
import pytest

import xdomain_dask as xd
from tests.support import EARLY, LANGUAGE, LATE, articles
from xdomain_dask.ranking.field_spread import spread_similarity
from xdomain_dask.ranking.query import ResolvedQuery

WORDS = LANGUAGE.spellings(0)[100:400].to_pylist()


@pytest.fixture(scope="module")
def study(build, tmp_path_factory):
    rng, records = np.random.default_rng(0), articles()

    def plant(term, role, chosen):
        for record in chosen:
            words = [
                *(f"{role}{n}word" for n in rng.choice([*"abcdefgh"], 6)),
                *rng.choice(WORDS, 2),
            ]
            rng.shuffle(words)
            record["text"] += " " + " ".join([*words[:4], term, *words[4:]]) + "."

    for number, record in enumerate(records):
        record["country"] = "ABCDE"[number % 5]
    early, late = records[:400], records[400:]
    plant("portco", "quay", late[::8])
    plant("portoc", "quay", late[1:2])
    plant("harbour trust", "quay", early[::9])
    plant("HT", "quay", early[4::9])
    for word in ("harbour", "trust"):  # So common apart in one period that the pair is no term.
        plant(word, "else", late[::2])
    plant("thunder", "sky", late[3::7])
    plant("thonder", "sky", early[3::14])
    plant("rumble", "sky", early[10::14])
    plant("newland", "land", late[2::5])
    plant("oldland", "land", early[2::5])
    plant("farland", "land", early[3::5])
    return build(records, tmp_path_factory.mktemp("phrases") / "study", pairs=[(LATE, EARLY)])


@pytest.fixture
def bridge(study):
    return study.bridge(LATE, EARLY)


def test_a_phrase_of_one_domain_is_an_answer_and_shares_a_row_with_its_acronym(study, bridge):
    assert "harbour trust" not in study.domain(EARLY).vocabulary.ids
    found = bridge.counterparts("portco", k=20)
    assert {"harbour trust", "HT"} <= {found["term"][0], *found["variants"][0].split(", ")}
    assert found["target_uses"][0] == study.frequency(found["term"][0], domain=EARLY)["uses"][0]
    assert not found["term"][1:].isin(["harbour trust", "HT", "harbour", "trust"]).any()


def test_a_misspelt_query_is_doubted_and_gets_the_usual_spelling(bridge):
    with pytest.warns(xd.XDomainWarning, match="Did you mean portco") as said:
        slip = bridge.counterparts("portoc").iloc[0]
    assert said[0].message.suggestions == ["portco"]
    assert slip["doubtful"]
    assert slip["confidence"] < bridge.counterparts("portco")["confidence"][0] / 2


def test_of_two_words_used_alike_the_one_spelt_alike_comes_first(bridge):
    assert bridge.counterparts("thunder", k=2)["term"].tolist() == ["thonder", "rumble"]


def test_the_spread_over_a_field_follows_its_formula(bridge):
    """One country in five uses each word, in 80 articles."""
    ids = np.array([bridge.destination.id_of(word) for word in ("oldland", "farland")])
    found = spread_similarity(bridge.pair, ResolvedQuery(bridge.source, "newland"), ids)
    np.testing.assert_allclose(found, [(np.sqrt(79 / 80) - np.sqrt(1 / 5)) ** 2, 0], atol=1e-5)
