import pytest

from tests.display.awkward import awkward_articles
from tests.support import EARLY, LATE, PLANTED


@pytest.fixture(scope="session")
def awkward(build, tmp_path_factory):
    """A study whose domains, terms, ids, titles and texts all look like markup."""
    store = tmp_path_factory.mktemp("awkward") / "study"
    return build(list(awkward_articles()), store, by="place", tokenizer="whitespace")


@pytest.fixture(scope="session")
def imported(build, planted, tmp_path_factory):
    """A study of vectors alone, with no counts or passages."""
    folder = tmp_path_factory.mktemp("imported")
    vectors = {name: folder / f"{name}.txt" for name in (EARLY, LATE)}
    for name, file in vectors.items():
        planted.export(name, file)
    return build(None, folder / "study", vectors=vectors)


@pytest.fixture(scope="session")
def evaluation(planted, tmp_path_factory):
    common = planted.domain(LATE).vocabulary.terms[:5]
    pairs = [*PLANTED, *zip(common, common, strict=True), ("unheard", "of")]
    gold = tmp_path_factory.mktemp("gold") / "gold.csv"
    lines = [f"{LATE},{EARLY},{query},{answer}" for query, answer in pairs]
    gold.write_text("\n".join(["base,target,query,answers", *lines]))
    return planted.evaluate(gold, method=["fused", "global", "joint"])
