"""The corpus stage loses nothing in silence."""

import gzip
import json
import random
import zipfile

import pytest

import xdomain_dask as xd
from benchmarks.synthetic import json_lines
from tests.support import EARLY, LATE, PLANTED, articles, write_articles, xdomain, xdomain_json


@pytest.mark.parametrize("block_bytes", [64_000_000, 9_000])
def test_every_record_is_kept_outside_or_set_aside_with_its_line(build, tmp_path, block_bytes):
    lines = json_lines(articles(each=40)).splitlines()
    bad = {
        3: (b"{broken", "invalid JSON"),
        30: (b'{"date": "1985"}', "no text"),
        55: (b'{"date": "1985", "text": "... !"}', "no words"),
        79: (b'{"date": "some day", "text": "words"}', "unreadable date"),
    }
    for line, (record, _) in bad.items():
        lines[line - 1] = record
    lines += [b'{"date": "1999", "text": "between the periods"}', lines[0]]
    (tmp_path / "in.jsonl").write_bytes(b"\n".join(lines))
    config = {"corpus": {"block_bytes": block_bytes, "drop_reprints": True}}
    study = build(tmp_path / "in.jsonl", tmp_path / "study", config=config, until="corpus")

    status = study.status()
    assert (status["read"], status["kept"], status["outside"]) == (82, 76, 1)
    assert sum(status["rejected"].values()) == 5
    listed = xdomain_json("status", study.url, "--rejected")
    assert {row["line"]: row["reason"] for row in listed} == {
        **{line: reason for line, (_, reason) in bad.items()},
        82: "exact reprint",
    }
    assert all(row["source"].endswith("in.jsonl") for row in listed)
    assert "1 invalid JSON" in xdomain("status", study.url).stdout


def test_too_many_bad_records_stop_the_build_and_can_still_be_listed(build, tmp_path):
    records = articles(each=5) + [{"date": "1985"}] * 21
    with pytest.raises(xd.XDomainError, match="21 of 31 records.*max_rejected_share"):
        build(records, tmp_path / "study")
    assert xd.open(tmp_path / "study").rejected()["line"].tolist() == list(range(11, 32))


def test_a_truncated_archive_is_an_error_that_names_the_file(build, tmp_path):
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(json_lines(articles()))[:-500])
    with pytest.raises(xd.XDomainError, match=r"cut\.jsonl\.gz"):
        build(tmp_path / "cut.jsonl.gz", tmp_path / "study")


def test_dropped_reprints_give_the_study_of_the_clean_file(build, planted, tmp_path):
    records = articles()
    records[100:100] = [{**record, "id": f"again-{record['id']}"} for record in records[:50]]
    study = build(records, tmp_path / "study", config={"corpus": {"drop_reprints": True}})
    assert study.status()["rejected"] == {"exact reprint": 50}
    queries = [query for query, _ in PLANTED]
    found = [each.bridge(LATE, EARLY).counterparts(queries) for each in (study, planted)]
    assert found[0].equals(found[1])
    assert study.article("1985-0-399") == planted.article("1985-0-399")


def test_articles_keep_their_text_and_fields_and_get_stable_unique_ids(build, tmp_path):
    records = articles(each=60)
    records[0] |= {"text": "Ünï\tcode\n=1+1 \U0001f600 text", "desk": {"floor": 3}}
    records[2]["id"] = records[1]["id"]
    del records[3]["id"]
    with pytest.warns(xd.XDomainWarning, match="with an earlier one's id"):
        studies = [build(records[skip:], tmp_path / f"study{skip}") for skip in (0, 1)]
    assert studies[0].article(records[0]["id"]) == {
        "domain": EARLY,
        **{key: records[0][key] for key in ("id", "date", "title", "text")},
        "fields": {"desk": {"floor": 3}},
    }
    assert studies[0].article(records[1]["id"] + "#2")["text"] == records[2]["text"]
    given = studies[0].domain(EARLY).catalog.headings["id"][3].as_py()
    assert [study.article(given)["text"] for study in studies] == [records[3]["text"]] * 2


def test_unsegmented_text_is_warned_of_until_it_is_segmented(build, tmp_path, recwarn):
    text = "宇宙航空研究開発機構は新しいロケットを打ち上げました。"
    records = [{"date": year, "text": text} for year in ("1985", "2015")]
    with pytest.warns(xd.XDomainWarning, match="unsegmented.*--tokenizer japanese"):
        build(records, tmp_path / "plain", until="corpus")
    study = build(records, tmp_path / "split", until="corpus", tokenizer="japanese")
    assert study.status()["domains"][EARLY]["tokens"] > 10
    assert not [warning for warning in recwarn if warning.category is xd.XDomainWarning]


def test_a_users_tokenizer_is_recorded_by_name_and_never_imported(build, tmp_path):
    def split_at_bars(text):
        return text.split("|")

    records = [{**a, "text": a["text"].replace(".", "").replace(" ", "|")} for a in articles()]
    build(records, tmp_path / "study", tokenizer=split_at_bars)
    root = json.loads((tmp_path / "study" / "study.json").read_text())
    assert root["finished"]["settings"]["corpus"]["tokenizer"].endswith("split_at_bars")

    query, answer = PLANTED[-1]
    without = xd.open(tmp_path / "study").bridge(LATE, EARLY)
    assert without.explain(query).counterpart == answer
    with pytest.raises(xd.XDomainError, match="split_at_bars.*Pass it again"):
        without.similar_documents(text=records[-1]["text"])
    given = xd.open(tmp_path / "study", tokenizer=split_at_bars).bridge(LATE, EARLY)
    assert len(given.similar_documents(text=records[-1]["text"], k=3)) == 3


def test_a_store_inside_the_input_folder_is_not_read_as_input(build, tmp_path):
    write_articles(tmp_path / "in.jsonl", articles(each=20))
    reads = [build(tmp_path, tmp_path / "study", until="corpus").status()["read"] for _ in "12"]
    assert reads == [40, 40]


def test_a_zip_whose_directory_hides_members_is_an_error(build, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for name in ("1985.txt", "2015.txt", "2016.txt"):
            archive.writestr(name, "some words")
    data = bytearray((tmp_path / "in.zip").read_bytes())
    second_entry = data.index(b"PK\x01\x02", data.index(b"PK\x01\x02") + 1)
    data[second_entry + 32] = 200  # Its comment's length, which now swallows the third entry.
    (tmp_path / "in.zip").write_bytes(data)
    with pytest.raises(xd.XDomainError, match="in.zip.*2 of its 3 members"):
        build(tmp_path / "in.zip", tmp_path / "study", until="corpus")


def test_ten_thousand_files_make_few_tasks(build, tmp_path):
    for year in range(1900, 2000):
        (folder := tmp_path / "in" / str(year)).mkdir(parents=True)
        for number in range(100):
            (folder / f"story{number}.txt").write_text(f"Story {number} of {year}.")
    periods = ["1900-1949", "1950-1999"]
    study = build(tmp_path / "in", tmp_path / "study", periods=periods, until="corpus")
    assert [domain["articles"] for domain in study.status()["domains"].values()] == [5000] * 2
    assert len(list((tmp_path / "study" / "shards").iterdir())) < 20


def test_one_gzip_file_larger_than_a_workers_memory_is_read(tmp_path):
    from distributed import Client

    rng = random.Random(0)
    padding = [{"date": "1999", "text": "outside " * 100, "scan": rng.randbytes(100).hex() * 50}]
    member = gzip.compress(json_lines(articles(each=10) + padding * 900), compresslevel=1)
    (tmp_path / "huge.jsonl.gz").write_bytes(member * 70)  # 680 MB unpacked.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "set_as_default": False}
    with Client(n_workers=1, threads_per_worker=1, memory_limit="600MB", **options) as client:
        workers = client.nthreads()
        with client.as_current(), pytest.warns(xd.XDomainWarning, match="earlier one's id"):
            study = xd.build(
                tmp_path / "huge.jsonl.gz",
                tmp_path / "study",
                periods=[EARLY, LATE],
                until="corpus",
            )
        assert client.nthreads() == workers, "the worker was restarted"
    assert (study.status()["kept"], study.status()["outside"]) == (70 * 20, 70 * 900)
