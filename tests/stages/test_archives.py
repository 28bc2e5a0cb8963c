"""Places, conditions, vague dates and repeated lines, in a build."""

import json

import numpy as np
import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, articles
from xdomain_dask.store.kinds.terms import TermText


def sizes(study):
    return {name: domain["articles"] for name, domain in study.status()["domains"].items()}


def test_all_spellings_of_a_place_are_one_domain_also_in_an_addition(build, tmp_path):
    places = ["FRANCE", "France", "France ", "usa", "USA", "USA"]
    for n, place in enumerate(places):
        record = {"text": f"Story {n}", "country": place, "date": 1985}
        (tmp_path / f"{n}.jsonl").write_text(json.dumps(record))
    options = {"by": "country", "every": "10y", "until": "corpus"}
    options["config"] = {"corpus": {"block_bytes": 1}}
    study = build(tmp_path / "*.jsonl", tmp_path / "study", **options)
    assert sizes(study) == {"France/1980-1989": 3, "USA/1980-1989": 3}
    more = [{"text": f"More {n}", "country": "FRANCE", "date": 1985} for n in range(9)]
    assert sizes(build(more, study.url, add=True, **options))["France/1980-1989"] == 12


def test_where_keeps_some_records_and_says_when_it_keeps_none(build, tmp_path):
    records = [
        {"date": date, "text": f"By {name} in {date}", "By": {"name": name}}
        for date in ("1985", "2015")
        for name in ("Hawke, R.", "Keating", "Howard")
    ] + [{"date": "1985", "By": {"name": "Nobody, with no text"}}]
    where = {"by.name": ["hawke*", "KEATING"]}
    study = build(records, tmp_path / "study", where=where, until="corpus")
    status = study.status()
    assert (status["read"], status["kept"], status["outside"]) == (7, 4, 3)
    with pytest.raises(xd.XDomainError, match=r"No record has 'speaker=x'.*By.name=Hawke"):
        build(records, tmp_path / "other", where="speaker=x", until="corpus")


def test_a_run_of_years_must_lie_in_one_period(build, tmp_path):
    dates = ["1983-1985", "[1984?]", "c. 2015", "2015", "1985-2015"]
    records = [{"id": date, "date": date, "text": f"Of {date}"} for date in dates]
    study = build(records, tmp_path / "study", until="corpus")
    assert sizes(study) == {EARLY: 2, LATE: 2}
    assert study.status()["rejected"] == {"date too vague": 1}
    assert study.article("1983-1985")["fields"] == {"date_as_written": "1983-1985"}


def test_a_catalogue_dates_records_by_their_id(build, tmp_path):
    records = [{"id": n, "text": f"Words {n}"} for n in range(3)]
    (tmp_path / "catalogue.csv").write_text("id,year\n0,1985\n1,1985\n2,2015\n")
    study = build(records, tmp_path / "study", metadata=tmp_path / "catalogue.csv", until="corpus")
    assert sizes(study) == {EARLY: 2, LATE: 1}


def test_repeated_lines_are_reported_and_left_out_of_training_only(build, planted, tmp_path):
    records = [
        record | {"text": f"The Gazette, No. {n}\n{record['text']}\nCheck against delivery"}
        for n, record in enumerate(articles())
    ]
    config = {"corpus": {"drop_repeated_lines": True}}
    study = build(records, tmp_path / "study", config=config)
    domain, clean = study.domain(EARLY), planted.domain(EARLY)
    count = len(domain.catalog)
    assert domain.contents.snapshot.domains[EARLY]["repeated_lines"] == [
        {"line": "Check against delivery", "articles": count},
        {"line": "The Gazette, No. 0", "articles": count},
    ]
    assert not clean.contents.snapshot.domains[EARLY]["repeated_lines"]
    assert study.frequency("check against delivery", domain=EARLY)["uses"].tolist() == [count]

    def trained_on(domain):
        text = TermText.of(domain.contents, EARLY)
        words = text.block(0).words
        return np.asarray(text.vocabulary.terms)[words[words >= 0]].tolist()

    assert trained_on(domain) == trained_on(clean)
    assert "gazette" not in TermText.of(domain.contents, EARLY).vocabulary.ids
    query, answer = PLANTED[-1]
    assert study.bridge(LATE, EARLY).counterparts(query)["term"][0] == answer
