from tests.display.awkward import ANSWER, HERE, QUERY, SCRIPT, THERE, Page
from tests.support import EARLY, LATE, PLANTED


def page_of(shown):
    page = Page(shown._repr_html_())
    assert not page.has_foreign_markup
    assert ("class", "xdomain tex2jax_ignore mathjax_ignore") in page.attributes
    return page


def test_study_lists_its_domains(awkward):
    text = page_of(awkward).text
    for name, sizes in awkward.status()["domains"].items():
        assert f"{name} 400 {sizes['tokens']:,} {sizes['terms']:,}" in text
    assert "Of 800 records read, 800 were kept" in text
    assert "2 bridges" in text


def test_unfinished_study_says_so_and_counts_its_rejects(build, tmp_path):
    records = [{"date": year, "text": "some words"} for year in ["1985", "2015"] * 4 + ["soon"]]
    text = page_of(build(records, tmp_path / "study", until="corpus")).text
    assert "Unfinished" in text
    assert "1 were rejected" in text
    assert "study.rejected()" in text


def test_bridge(awkward):
    bridge = awkward.bridge(HERE, THERE)
    text = page_of(bridge).text
    assert f"{HERE} → {THERE}" in text
    assert f"{len(bridge.mapping.anchors)} anchors" in text


def test_explanation_keeps_articles_as_text_and_marks_the_terms(awkward):
    why = awkward.bridge(HERE, THERE).explain(QUERY, ANSWER, passages=2)
    page = page_of(why)
    assert page.inside["mark"] == [QUERY, QUERY, ANSWER, ANSWER]
    assert SCRIPT in why.passages["passage"][0]
    for row in why.passages.itertuples():
        assert row.passage in page.text
        assert row.id in page.text


def test_evaluation_has_every_figure(evaluation):
    text = page_of(evaluation).text
    for row in evaluation.summary.itertuples():
        assert f"{row.method} {row.mrr:.3f} {row.mrr_low:.3f}–{row.mrr_high:.3f}" in text
    assert "Against fused" in text


def test_imported_vectors(imported):
    bridge = imported.bridge(LATE, EARLY)
    assert "records" not in page_of(imported).text
    assert LATE in page_of(bridge).text
    assert "no contexts or passages" in page_of(bridge.explain(PLANTED[2][0])).text
