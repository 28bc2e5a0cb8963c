"""Small invented archives, each in a form that people have had trouble with.

A case's expected.json has the build's arguments, and the right counts of articles and words.
"""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.inputs.sample_archives import read
from xdomain_dask.errors import InputError, XDomainWarning
from xdomain_dask.text.domains import Partition
from xdomain_dask.text.tokens import Tokenizer, word_of

CASES = Path(__file__).parent / "cases"
REFUSED = ("dates-r-days", "delta-table", "text-column-of-paths")
READ = sorted(case.name for case in CASES.iterdir() if case.is_dir() and case.name not in REFUSED)
BINARY = (".parquet", ".xlsx", ".gz")
SAVED = {
    "as it is": lambda text: text.encode(),
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "on an old Mac": lambda text: text.replace("\n", "\r").encode(),
    "as UTF-16": lambda text: text.encode("utf-16"),
}


def expected_of(case):
    return json.loads((CASES / case / "expected.json").read_bytes())


def check(folder, expected, **options):
    given, *flags = expected["args"]
    result = read(folder / given, **options)
    partition = Partition.parse(flags[1::2], None, None)
    assert not result.rejected
    domains = (partition.domain_of(int(date[:4]), None).name for date in result.dates)
    assert Counter(domains) == expected["articles"]
    uses = Counter(word_of(form) for text in result.texts for form in Tokenizer().forms(text))
    assert {word: uses[word] for word in expected["words"]} == expected["words"]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("case", READ)
def test_a_case_holds_however_it_was_saved(tmp_path, case, saved):
    folder = shutil.copytree(CASES / case, tmp_path / "case")
    for file in folder.rglob("*.*"):
        if file.is_file() and file.suffix not in BINARY:
            file.write_bytes(SAVED[saved](file.read_text(encoding="utf-8-sig")))
    check(folder, expected_of(case))


@pytest.mark.parametrize("packing", ["zip", "gztar"])
@pytest.mark.parametrize("case", READ)
def test_a_case_holds_in_an_archive_with_names_in_capitals(tmp_path, case, packing):
    expected = expected_of(case)
    folder = shutil.copytree(CASES / case, tmp_path / "case")
    (folder / "expected.json").unlink()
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


def test_an_elided_word_is_counted_bare_and_with_its_article_only_in_quotes(build, tmp_path):
    study = build(CASES / "french-elision/articles.jsonl", tmp_path / "study", until="words")
    with pytest.warns(XDomainWarning, match="no word of this study. Ask 'état'"):
        found = study.frequency(["état", "l'état", '"l\'état"', "à l'État"])
    assert found.groupby("query", sort=False)["uses"].sum().tolist() == [4, 0, 3, 1]


def test_the_option_settles_day_numbers():
    check(CASES / "dates-r-days", expected_of("dates-r-days"), date_numbers="r")
