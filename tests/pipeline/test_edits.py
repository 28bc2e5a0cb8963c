"""`annotate` and `remove` change a built study, train nothing, and outlast later builds."""

import shutil

import pandas as pd
import pytest

import xdomain_dask as xd
from tests.pipeline.stores import contents_of, objects_holding, vectors_by_term
from tests.support import EARLY, LATE, LATER, articles, files_in, write_articles, xdomain_json
from xdomain_dask.execution.jobs import Job
from xdomain_dask.pipeline import remove as removing

SECRET = "Zelda Quoxworth lives at Marrowgate. " * 12
NAMES = "zelda", "quoxworth", "marrowgate"
PRIVATE = ["quoxworth-1", "quoxworth-2"]


def records_with_a_secret():
    records = [{**a, "speaker": f"Speaker {n % 3}"} for n, a in enumerate(articles(3, each=40))]
    for number, id in enumerate(PRIVATE):
        text = f"QUOXWORTH: {SECRET}\nASKER: {records[number]['text']}\n" * 2
        private = {"id": id, "text": text, "title": "Zelda", "speaker": "Z. Quoxworth"}
        records.insert(5, records[number] | private)
    return [*records, records[5] | {"id": "quoxworth-reprint"}, {"id": "no text"}]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_articles(tmp_path_factory.mktemp("in") / "in.jsonl", records_with_a_secret())


@pytest.fixture(scope="module")
def rebuild(build, source):
    config = {"corpus": {"drop_reprints": True, "block_bytes": 40_000}}
    return lambda store, **options: build(source, store, config, joint=True, **options)


@pytest.fixture(scope="module")
def original(rebuild, tmp_path_factory):
    return rebuild(tmp_path_factory.mktemp("edits") / "study")


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original.url, tmp_path / "study")


@pytest.fixture(autouse=True)
def _on_the_shared_workers(client):
    with client.as_current():
        yield


def folders(store, kind):
    return contents_of(store).snapshot.artifacts[kind]


def test_removed_articles_leave_no_trace_and_do_not_come_back(original, store, rebuild, tmp_path):
    people = pd.DataFrame({"speaker": ["Z. Quoxworth", "Speaker 1"], "home": ["Marrowgate", "X"]})
    xd.annotate(store, people, on="speaker")
    rebuild(store, periods=[EARLY, LATE, LATER], until="phrases")
    (store / "study.json.1a2b3c4d.partial").write_text(SECRET)
    holders = {path.split("/")[0] for path in objects_holding(store, *NAMES)}
    assert holders >= {"shards", "catalog", "words", "phrases", "terms", "edits.json"}

    report = xd.remove(store, PRIVATE)
    assert objects_holding(store, *NAMES) == []
    assert "trained" in report["cannot_undo"][0]
    study = xd.open(store)
    assert study.verify().empty
    assert study.status()["kept"] == 80
    assert study.rejected()["reason"].tolist() == ["no text"]
    assert study.rejected()["line"].tolist() == [len(records_with_a_secret())]
    for domain in (EARLY, LATE):
        before, after = (vectors_by_term(each, domain) for each in (original, study))
        assert after.items() <= before.items()
        assert all(
            any(name in term for name in (*NAMES, "lives", "at"))
            for term in before.keys() - after.keys()
        )
    assert folders(store, "contexts")[LATE] == folders(original.url, "contexts")[LATE]

    trained = folders(store, "embeddings"), folders(store, "joint")
    study = rebuild(store)
    assert objects_holding(store, *NAMES) == []
    assert (folders(store, "embeddings"), folders(store, "joint")) == trained
    assert study.article("1985-0-1")["fields"] == {"speaker": "Speaker 1", "home": "X"}
    moved = write_articles(tmp_path / "moved.jsonl", records_with_a_secret())
    assert xd.build(moved, store, add=True).status()["kept"] == 80
    assert xdomain_json("remove", store, *PRIVATE)["removed"] == PRIVATE

    rebuild(store, refresh_phrases=True, until="embeddings")
    assert len(list(store.glob("embeddings/*"))) > 2, "the way to train without them"


def test_an_interrupted_removal_is_finished_by_the_same_call(store, rebuild, monkeypatch):
    finish = Job.finish

    def stop(*_):
        raise KeyboardInterrupt

    def stop_at_the_vectors(job, info):
        return stop() if job.writer.kind == "embeddings" else finish(job, info)

    for step in ((Job, "finish", stop_at_the_vectors), (removing, "_delete_all_else", stop)):
        with monkeypatch.context() as patch:
            patch.setattr(*step)
            with pytest.raises(KeyboardInterrupt):
                xd.remove(store, PRIVATE)
        assert xd.open(store).verify().empty
    xd.remove(store, PRIVATE)
    assert objects_holding(store, *NAMES) == []

    (store / "study.json").unlink()
    assert rebuild(store, until="corpus").status()["kept"] == 80
    (store / "edits.json").write_text("{}")
    assert xd.open(store).verify().values.tolist() == [["edits.json", "is damaged"]]
    (store / "edits.json").unlink()
    assert xd.open(store).verify().values.tolist() == [["edits.json", "is missing"]]
    with pytest.raises(xd.XDomainError, match="edits.json is missing"):
        rebuild(store)


def test_an_article_of_a_domain_that_has_left_can_be_removed(store, rebuild):
    rebuild(store, periods=[LATE, LATER], replace=True)
    assert xd.remove(store, PRIVATE)["pruned_domains"] == [EARLY]
    assert objects_holding(store, *NAMES) == []


def test_a_whole_domain_can_be_removed(store):
    ids = [article["id"] for article in articles(each=40)[40:]]
    xd.build([{"id": "last", "date": "2015", "text": "The end. " * 5}], store, add=True)
    for removed, domains in ((ids, [EARLY, LATE]), ("last", [EARLY])):
        xd.remove(store, removed)
        study = xd.open(store)
        assert (study.domains, study.bridges, study.complete) == (domains, [], True)


def test_one_of_two_copies_is_removed_and_every_other_id_stays(build, tmp_path):
    a, b, c = ({"date": "1985", "text": f"Some {word}."} for word in ("rain", "sun", "wind"))
    records = [
        a | {"id": "a"},
        a | {"id": "a"},
        b | {"id": "a"},
        c,
        c | {"id": "a", "date": "2015"},
    ]
    with pytest.warns(xd.XDomainWarning, match="earlier one's id"):
        build(records, tmp_path, until="words")
    before = files_in(tmp_path)
    for ids, message in (["a"], "have the id 'a'.*--domain"), (["a#2", "z"], "has the id 'z'"):
        with pytest.raises(xd.XDomainError, match=message):
            xd.remove(tmp_path, ids)
    assert files_in(tmp_path) == before

    for _ in range(2):
        xd.remove(tmp_path, "a", domain=EARLY)
    with pytest.warns(xd.XDomainWarning, match="earlier one's id"):
        studies = xd.open(tmp_path), build(records, tmp_path, until="words")
    study = studies[1]
    assert study.concordance("some")[["id", "after"]].to_numpy().tolist()[:2] == [
        ["a#2", " rain."],
        ["a#3", " sun."],
    ]
    assert (study.status()["kept"], study.article("a")["domain"]) == (4, LATE)


def test_a_file_that_is_removed_leaves_no_name(build, tmp_path):
    for name in ("1985 quoxworth.txt", "1985 rain.txt", "2015 sun.txt"):
        (tmp_path / name).write_text(f"About {name}.")
    study = build(sorted(tmp_path.iterdir()), tmp_path / "study", until="words")
    xd.remove(study.url, study.concordance("quoxworth")["id"])
    assert objects_holding(tmp_path / "study", *NAMES) == []


def test_added_fields_can_be_asked_and_outlast_builds(original, store, rebuild, tmp_path):
    table = tmp_path / "parties.csv"
    table.write_text("Speaker,party\nspeaker 0,Labor\nSpeaker  1,Liberal\nSpeaker 2,\nNobody,X\n")
    report = xdomain_json("annotate", store, table, "--on", "speaker", "--workers", 1)
    assert report == {
        "fields": ["party"],
        "articles": 80,
        "articles_without": 2,
        "unmatched": ["Nobody"],
    }
    for kind in ("shards", "words", "embeddings", "hierarchy"):
        assert folders(store, kind) == folders(original.url, kind)

    xd.annotate(store, pd.DataFrame({"party": ["Labor"], "side": ["left"]}), on="party")
    word = original.article("1985-0-0")["text"].split()[0]
    expected = original.frequency(word, where={"speaker": "Speaker 0"})["uses"].tolist()
    for study in (xd.open(store), rebuild(store)):
        assert study.frequency(word, where={"side": "left"})["uses"].tolist() == expected
    new = {"id": "new", "date": "2015", "text": "A late word.", "speaker": "Nobody"}
    assert xd.build([new], store, add=True).article("new")["fields"]["party"] == "X"


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"name": ["Speaker 0"], "party": ["A"]}, "no column 'speaker', only name, party"),
        ({"speaker": ["Speaker 0", "speaker 0"], "party": ["A", "B"]}, "Rows 1 and 2"),
        ({"speaker": ["Speaker 0", None], "party": ["A", "B"]}, "Row 2.*no 'speaker'"),
        ({"speaker": ["Speaker 0"], "Date": ["1999"]}, "'Date' cannot be changed"),
        ({"speaker": ["Speaker 0"]}, "no values to add"),
        ({"speaker": ["0, Speaker"], "party": ["A"]}, "No row.*'0, Speaker'.*'speaker 0'"),
    ],
)
def test_a_table_that_cannot_be_joined_changes_nothing(store, columns, message):
    before = files_in(store)
    with pytest.raises(xd.XDomainError, match=message):
        xd.annotate(store, pd.DataFrame(columns), on="speaker")
    assert files_in(store) == before


def test_the_users_anchors_outlast_a_removal(original, store, rebuild):
    shared = [term for term in vectors_by_term(original, EARLY) if term.isalpha()][:8]
    rebuild(store, anchors=[(term, term) for term in shared])
    xd.remove(store, PRIVATE)
    for pair in ((EARLY, LATE), (LATE, EARLY)):
        assert len(xd.open(store).bridge(*pair).mapping.anchors) == len(shared)
