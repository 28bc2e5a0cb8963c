"""No build loses or doubles an article, and no store holds a secret of its input's address."""

import base64
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import xdomain_dask as xd
from tests.pipeline.stores import objects_holding
from tests.support import EARLY, LATE, articles, files_in, write_articles

RECORDS = articles(each=50)


@pytest.fixture
def read(build, tmp_path):
    """A build that stops once the articles are stored, which is all that these tests need."""
    return lambda inputs, **options: build(inputs, tmp_path / "study", until="corpus", **options)


@pytest.fixture
def add(client, tmp_path):
    def add(inputs, **options):
        with client.as_current():
            return xd.build(inputs, tmp_path / "study", add=True, until="corpus", **options)

    return add


def counts(study):
    status = study.status()
    return status["read"], status["kept"], status["outside"], sum(status["rejected"].values())


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        (
            [a | {"id": f"new-{a['id']}", "text": "New."} for a in RECORDS],
            {},
            "100 of.*not in this",
        ),
        (RECORDS[3:], {}, rf"3 of the study's 100 articles \(3 not in this input\).*from {EARLY}"),
        (RECORDS, {"periods": [LATE]}, "50 outside the periods"),
        (RECORDS, {"where": {"id": ["*0", "*1"]}}, "80 not in this input or left out by --where"),
        ([RECORDS[0] | {"date": "soon"}, *RECORDS[1:]], {}, "1 not in this input or set aside"),
    ],
)
def test_a_build_that_would_drop_articles_refuses(read, tmp_path, records, options, message):
    fingerprint = read(RECORDS).fingerprint
    with pytest.raises(xd.XDomainError, match=f"would drop .*{message}.*--add.*--replace"):
        read(records, **options)
    assert xd.open(tmp_path / "study").fingerprint == fingerprint
    assert read(records, replace=True, **options).fingerprint != fingerprint


def test_corrected_renamed_and_reordered_articles_are_not_dropped(read):
    read(RECORDS)
    changed = [RECORDS[0] | {"text": "Corrected."}, RECORDS[1] | {"id": "renamed", "date": "1986"}]
    assert counts(read([*reversed(RECORDS[2:]), *changed])) == (100, 100, 0, 0)


def test_a_study_remembers_how_each_input_was_read(read, add, tmp_path):
    def renamed(records, field):
        return [{field if k == "text" else k: v for k, v in a.items()} for a in records]

    folder = tmp_path / "in"
    read(write_articles(folder / "main.jsonl", renamed(RECORDS[:90], "words")), text_field="words")
    add(write_articles(folder / "odd.jsonl", renamed(RECORDS[90:], "said")), text_field="said")
    moved = shutil.copytree(folder, tmp_path / "moved")
    for inputs, field in ((folder, "words"), (folder, None), (moved, None), (moved, "said")):
        assert counts(read(inputs, text_field=field)) == (100, 100, 0, 0)
    assert read(moved, text_field="id", replace=True).status()["domains"][LATE]["tokens"] == 50


def letters(folder, *numbers):
    """Text files, whose dates and authors only the catalogue beside them has."""
    folder.mkdir(exist_ok=True)
    for number in numbers:
        (folder / f"letter-{number}.txt").write_text(f"Letter {number}.")
    rows = [{"file": f"letter-{n}", "date": 1985 + n % 2 * 30, "author": f"A{n}"} for n in numbers]
    pd.DataFrame(rows).to_csv(folder / "catalogue.csv", index=False)
    return folder / "catalogue.csv"


def authors(study):
    catalogs = (study._domain(name).catalog for name in study.domains)
    ids = [id for catalog in catalogs for id in catalog.headings["id"].to_pylist()]
    return sorted(study.article(id)["fields"].get("author", "") for id in ids)


def test_a_study_remembers_the_catalogue_of_each_file(read, add, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    study = read(first, metadata=letters(first, 0, 1))
    assert read(first).fingerprint == study.fingerprint
    catalogue = letters(first, 0, 1, 2)
    assert authors(add(first)) == ["A0", "A1", "A2"]
    add(second, metadata=letters(second, 3))
    (dated := tmp_path / "1985.txt").write_text("No catalogue has this.")
    add(dated)
    everything, expected = [first, second, dated], ["", "A0", "A1", "A2", "A3"]
    assert authors(read(everything)) == expected
    moved = catalogue.rename(tmp_path / "moved.csv")
    with pytest.raises(xd.XDomainError, match="first/catalogue.csv, which cannot be used now"):
        read(everything)
    assert authors(read(everything, metadata=moved)) == expected


def test_a_catalogue_that_cannot_be_opened_again_is_asked_for(read, add, tmp_path):
    frame = pd.DataFrame({"id": [record["id"] for record in RECORDS], "author": "Ann"})
    read(RECORDS[:90], metadata=frame)
    for build in (read, add):
        with pytest.raises(xd.XDomainError, match="a DataFrame.*give it again.*--metadata none"):
            build(RECORDS)
    frame.to_csv(tmp_path / "catalogue.csv", index=False)
    read(RECORDS[:90], metadata=tmp_path / "catalogue.csv")
    assert authors(add(RECORDS)) == ["Ann"] * 100
    read(RECORDS, metadata="none")
    assert authors(read(RECORDS)) == [""] * 100


def test_a_moved_folder_adds_only_its_new_articles(read, add, tmp_path):
    (folder := tmp_path / "letters").mkdir()
    for number, record in enumerate(RECORDS[40:60]):
        (folder / f"{record['date'][:4]} letter {number}.txt").write_text(record["text"])
    write_articles(folder / "more.jsonl", [RECORDS[0], {"date": "1999", "text": "Out."}, {}])
    first = read(folder)
    moved = shutil.copytree(folder, tmp_path / "elsewhere" / "post")
    assert add(moved).fingerprint == first.fingerprint
    (moved / "2015 letter 99.txt").write_text(RECORDS[-1]["text"])
    assert counts(add(moved)) == (24, 22, 1, 1)


@pytest.mark.parametrize("dropped", [[], ["id"]], ids=["ids", "no ids"])
def test_a_grown_table_adds_only_its_new_rows(read, add, dropped):
    frame = pd.DataFrame([*RECORDS, RECORDS[0] | {"id": "copy", "title": "Copy", "paper": "Sun"}])
    frame = frame.drop(columns=dropped)
    read(frame[:78])
    for _ in range(2):
        assert counts(add(frame)) == (101, 101, 0, 0)


def test_a_corrected_article_is_not_added_beside_itself(read, add, tmp_path):
    read(RECORDS)
    with pytest.raises(xd.XDomainError, match="'1985-0-0' with another text.*without --add"):
        add([RECORDS[0] | {"text": "Corrected."}])
    add(write_articles(tmp_path / "in.jsonl", [{"date": "1985", "text": "No id."}]))
    with pytest.raises(xd.XDomainError, match="in.jsonl, line 1: .*another text"):
        add(write_articles(tmp_path / "in.jsonl", [{"date": "1985", "text": "Still no id."}]))


@pytest.mark.parametrize(
    ("good", "bad", "stops"), [(100, 20, False), (398, 21, True), (400, 21, False)]
)
def test_a_build_stops_past_five_percent_and_twenty_records(read, add, good, bad, stops):
    def batch(name):
        texts = ({"date": f"{1985 + n % 2 * 30}", "text": f"{name} {n}"} for n in range(good))
        return [*texts, *[{"date": "1985"}] * bad]

    if not stops:
        assert counts(read(batch("first")))[3] == bad
        return
    message = "21 of 419 records.*21 no text.*more than 5%.*max_rejected_share=1"
    with pytest.raises(xd.XDomainError, match=message):
        read(batch("first"))
    read(RECORDS)
    with pytest.raises(xd.XDomainError, match=message):
        add(batch("added"))
    assert counts(add(batch("added"), config={"corpus": {"max_rejected_share": 1}}))[3] == bad


def test_nothing_is_added_to_a_damaged_study(read, add, tmp_path):
    read(RECORDS[:90])
    shard = next(tmp_path.glob("study/shards/*/0.bodies.parquet"))
    shard.write_bytes(shard.read_bytes()[:-9])
    with pytest.raises(xd.XDomainError, match=f"{shard} has .* bytes instead of"):
        add(RECORDS[90:])


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_no_secret_of_an_address_is_stored_or_shown(read, add, tmp_path, capfd):
    for name, part in {"a": RECORDS[:60], "b": RECORDS[60:80], "c": [*RECORDS[80:], {}]}.items():
        write_articles(tmp_path / "web" / name / "in.jsonl", part)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "web"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host = f"127.0.0.1:{server.server_port}"
    urls = [
        f"http://ann:s3cr3t-1@{host}/a/in.jsonl",
        f"http://s3cr3t-2@{host}/b/in.jsonl",
        f"http://{host}/c/in.jsonl?X-Amz-Signature=s3cr3t-3",
    ]
    try:
        read(urls[0], progress=True)
        study = add(urls[1:])
        shown = [study.status(), study.rejected().to_dict(), read(urls, progress=True).status()]
        (tmp_path / "web" / "catalogue.csv").write_text(f"id,author\n{RECORDS[0]['id']},Ann\n")
        read(urls, metadata=f"http://ann:s3cr3t-4@{host}/catalogue.csv?s3cr3t=5", progress=True)
        with pytest.raises(xd.XDomainError, match=f"{host}/catalogue.csv.*never stored") as caught:
            read(urls)
        shown.append(caught.value)
        for url in urls:
            with pytest.raises(xd.XDomainError) as caught:
                add(url.replace("in.jsonl", "absent.jsonl"))
            shown.append(caught.getrepr(style="native"))
    finally:
        server.shutdown()
        server.server_close()
    assert counts(study) == (101, 100, 0, 1)
    assert "s3cr3t" not in " ".join(map(str, [*shown, *capfd.readouterr()]))
    login = base64.b64encode(b"ann:s3cr3t-1").decode()
    assert files_in(tmp_path / "study")
    assert objects_holding(tmp_path / "study", "s3cr3t", login) == []
