"""Small invented archives, each in a form that people have had trouble with.

A case's expected.json has the build's arguments, and the right counts of articles and words.
"""

import json
import re
import shutil
from collections import Counter
from itertools import cycle
from pathlib import Path

import pytest

from tests.inputs.sample_archives import read
from xdomain_dask.errors import InputError
from xdomain_dask.text.domains import Period
from xdomain_dask.text.tokens import Tokenizer, word_of

CASES = Path(__file__).parent / "cases"
REFUSED = (
    "dates-r-days", "delta-by-glob", "delta-table", "serial-number-in-name", "text-column-of-paths",
)  # fmt: skip
# These are about what a query means, so they are asked of a built study.
ASKED = sorted(case.name for case in CASES.glob("query-*"))
READ = sorted({case.name for case in CASES.iterdir() if case.is_dir()} - {*REFUSED, *ASKED})
# A file with one of these endings, or of one of these cases, cannot be saved anew as text.
BINARY = (".parquet", ".xlsx", ".gz", ".pdf", ".docx", ".arrow", ".warc", "legacy-encoding")
SAVED = {
    "as it is": lambda text: text.encode(),
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "on an old Mac": lambda text: text.replace("\n", "\r").encode(),
    "as UTF-16": lambda text: text.encode("utf-16"),
}


def expected_of(case):
    return json.loads((CASES / case / "expected.json").read_bytes())


def words_of(text, turns=None):
    return [word_of(form) for form in Tokenizer().forms(text, turns or ())]


def check(folder, expected, **options):
    path, *flags = expected["args"]
    if flags[0] == "--metadata":
        options["metadata"], flags = folder / flags[1], flags[2:]
    result = read(folder / path, **options)
    assert not result.rejected
    periods = list(map(Period.parse, flags[1::2]))
    kept = [(period, a) for a in result.articles for period in periods if period.holds(a.date)]
    assert Counter(str(period) for period, _ in kept) == expected["articles"]
    texts = [words_of(article.text, article.turns) for _, article in kept]
    for query, count in expected["words"].items():
        words = [query] if "_" in query else words_of(query)
        uses = sum(text[i : i + len(words)] == words for text in texts for i in range(len(text)))
        assert (query, uses) == (query, count)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("case", READ)
def test_a_case_holds_however_it_was_saved(tmp_path, case, saved):
    folder = shutil.copytree(CASES / case, tmp_path / "case")
    for file in folder.rglob("*"):
        if file.is_file() and file.suffix not in BINARY and case not in BINARY:
            file.write_bytes(SAVED[saved](file.read_text(encoding="utf-8-sig")))
    check(folder, expected_of(case))


@pytest.mark.parametrize(("case", "packing"), [*zip(READ, cycle(["zip", "gztar"]))])
def test_a_case_holds_in_an_archive_with_names_in_capitals(tmp_path, case, packing):
    expected = expected_of(case)
    folder = shutil.copytree(CASES / case, tmp_path / "case")
    (folder / "expected.json").unlink()
    if "--metadata" in expected["args"]:
        shutil.move(folder / expected["args"][2], tmp_path)
    for file in [each for each in folder.rglob("*") if each.is_file()]:
        file.rename(file.with_name(file.name.upper()))
    expected["args"][0] = shutil.make_archive(tmp_path / "all", packing, folder)
    check(tmp_path, expected, block=300, batch=200)


@pytest.mark.parametrize("case", ["alto-mets", "xml-beside-txt"])
def test_files_that_belong_together_are_read_by_one_task(case):
    check(CASES / case, expected_of(case), block=1)


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_cause(build, tmp_path, case):
    expected = expected_of(case)
    with pytest.raises(InputError, match=re.compile(expected["or_refuse"], re.IGNORECASE)):
        build(CASES / case / expected["args"][0], tmp_path / "study", until="corpus")


@pytest.mark.parametrize("case", ASKED)
def test_a_query_has_its_count(build, tmp_path, case):
    expected = expected_of(case)
    path, *flags = expected["args"]
    study = build(CASES / case / path, tmp_path / "study", periods=flags[1::2], until="words")
    uses = study.frequency(list(expected["words"])).groupby("query")["uses"].sum()
    assert uses.to_dict() == expected["words"]


def test_the_option_settles_day_numbers():
    check(CASES / "dates-r-days", expected_of("dates-r-days"), date_numbers="r")
