"""Turns, lemmas, near-duplicates and offsets of a built study, against loops over its input."""

import random
import re
import sys
from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import DisjointSet

from xdomain_dask.corpus.lemmas import lemma_places
from xdomain_dask.corpus.offsets import LocatedArticle
from xdomain_dask.corpus.turns import others_turns
from xdomain_dask.errors import SettingsError
from xdomain_dask.methods import minhash
from xdomain_dask.stages.text.duplicates import LEAST_RESEMBLANCE
from xdomain_dask.store.kinds.duplicates import Duplicates
from xdomain_dask.store.kinds.turns import Turns
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.lemmas import Lemmatiser

WORDS = re.findall(
    r"\w+",
    """the of and to we go went gone going goes goat prime minister journalist dam rain tax school
    farm road city vote plan bill law war peace trade ship port coal wool wheat""",
)
LABELS = ["JOURNALIST", "PRIME MINISTER", "MR. LAWS"]


def make_records():
    """A record's ``lines`` are each a label or None, and words. Many are edited copies."""
    rng, records = random.Random(0), []
    for number in range(120):
        if number > 20 and rng.random() < 0.5:
            errors = rng.choice([0, 0.02, 0.05, 0.08, 0.12, 0.3])
            lines = [
                (label, [rng.choice(WORDS) if rng.random() < errors else word for word in words])
                for label, words in rng.choice(records)["lines"]
            ]
        else:
            labels = [None, *rng.choice([[], LABELS[:2], LABELS * 2])]
            lines = [(label, rng.choices(WORDS, k=rng.randint(1, 40))) for label in labels]
        text = "\n".join(
            f"{f'{label}: ' if label else ''}{' '.join(words)}" for label, words in lines
        )
        date = f"{rng.randint(1980, 1999)}-01-{rng.randint(10, 28)}"
        records.append({"id": f"a{number}", "date": date, "text": text, "lines": lines})
    return records


RECORDS = {record["id"]: record for record in make_records()}


@pytest.fixture(scope="module")
def domains(build, tmp_path_factory):
    records = [
        {key: record[key] for key in ("id", "date", "text")} | {"speaker": "Hawke, Robert"}
        for record in RECORDS.values()
    ]
    study = build(records, tmp_path_factory.mktemp("index") / "study", every="10", until="words")
    return list(map(study._domain, study.domains))


def records_of(domain):
    return [RECORDS[id_] for id_ in domain.catalog.column("id").to_pylist()]


def tokens_of(record):
    return [(label, word) for label, words in record["lines"] for word in words]


def test_every_token_has_its_speaker(domains):
    for domain in domains:
        expected = [token for record in records_of(domain) for token in tokens_of(record)]
        index, turns = domain.positions, Turns(domain.positions.artifact)
        places = np.arange(index.starts[-1])
        speakers = [[*turns.names, None][code] for code in turns.speaker_at(places)]
        words = map(index.spelling, number_of(index.codes_at(places)))
        assert list(zip(speakers, words, strict=True)) == expected
        is_other = others_turns(domain)[turns.at(places)].tolist()
        assert is_other == [label in ("JOURNALIST", "MR. LAWS") for label, _ in expected]


def test_every_token_is_found_at_its_own_characters(domains):
    domain = domains[0]
    for position, record in enumerate(records_of(domain)[:25]):
        article, first = (
            LocatedArticle(domain, position, record["text"]),
            domain.positions.starts[position],
        )
        for place, word in enumerate(re.finditer("[a-z]+", record["text"]), first):
            assert article.spans([place], [place]) == [word.span()]


def test_a_lemma_stands_wherever_its_forms_do(domains):
    words = [word for record in records_of(domains[0]) for _, word in tokens_of(record)]
    expected = [
        n for n, word in enumerate(words) if word in ("go", "goes", "going", "gone", "went")
    ]
    assert lemma_places(domains[0], "Go").tolist() == expected


def test_the_inputs_own_lemmas_go_before_the_lemmatisers(build, tmp_path):
    tokens = [("We", "we"), ("saw", "see"), ("a", "a"), ("saw", "saw"), ("seen", "_")]
    rows = (f"{n}\t{form}\t{lemma}" + "\t_" * 7 for n, (form, lemma) in enumerate(tokens, 1))
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1984-a.conllu").write_text("\n".join(rows) + "\n\n")
    (tmp_path / "in/1985-b.txt").write_text("The saws of the mill were seen.")
    study = build(tmp_path / "in", tmp_path / "study", every="10", until="words")
    domain = study._domain("1980-1989")
    assert lemma_places(domain, "see").tolist() == [1, 11]
    assert lemma_places(domain, "saw").tolist() == [3, 6]


def test_the_lemmatiser_tells_the_language_and_refuses_an_unknown_one():
    french = re.findall(r"\w+", "les chevaux sont dans une maison avec leur cheval et nous allons")
    assert Lemmatiser(french).forms_of("cheval") == {"cheval", "chevaux"}
    with pytest.raises(SettingsError, match="no lemmatiser for the language 'ja'"):
        Lemmatiser([], "ja").forms_of("iku")


def test_only_english_needs_no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "simplemma", None)
    assert Lemmatiser(WORDS).forms_of("blog") >= {"blog", "blogs"}
    with pytest.raises(SettingsError, match=r"xdomain-dask\[lemmas\]"):
        Lemmatiser(["le", "cheval"]).forms_of("cheval")


def test_near_duplicates_are_those_that_comparing_every_pair_finds(domains):
    shingles = {}
    for id_, record in RECORDS.items():
        words = [word for _, word in tokens_of(record)]
        shingles[id_] = set(zip(words, words[1:], words[2:], strict=False))
    groups = DisjointSet(RECORDS)
    for (one, ones), (other, others) in combinations(shingles.items(), 2):
        if ones and len(ones & others) >= LEAST_RESEMBLANCE * len(ones | others):
            groups.merge(one, other)
    assert 60 < groups.n_subsets < 100

    for domain in domains:
        duplicates = Duplicates.of(domain.contents, domain.name)
        for record, group, rank in zip(
            records_of(domain), duplicates.groups, duplicates.ranks, strict=True
        ):
            members = sorted(
                groups.subset(record["id"]), key=lambda i: (RECORDS[i]["date"], int(i[1:]))
            )
            assert (group >= 0, rank) == (len(members) > 1, members.index(record["id"]))
            if group >= 0:
                assert duplicates.original_ids[group] == members[0]
                assert duplicates.sizes[group] == len(members)


def test_many_copies_give_few_pairs():
    words = np.tile(np.random.default_rng(0).integers(1 << 63, size=50, dtype=np.uint64), 2000)
    pairs = minhash.candidate_pairs(minhash.sketch(words, np.arange(2001) * 50), 0.6)
    assert len(pairs) == 1999
    assert not minhash.components(*pairs.T, 2000).any()
