import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

import xdomain_dask as xd
from tests.display.awkward import ANSWER, HERE, QUERY, THERE, faults_in, labels_of
from tests.support import EARLY, LATE, PLANTED
from xdomain_dask.display.plots.alignment import draw_alignment
from xdomain_dask.display.plots.cluster_path import draw_cluster_path
from xdomain_dask.display.plots.labels import place_labels
from xdomain_dask.display.plots.picture import Sheet
from xdomain_dask.display.plots.timeline import draw_timeline

WIDE = "W$^^$" * 30


def checked(figure):
    assert isinstance(figure, Figure)
    assert faults_in(figure) == []
    return labels_of(figure)


def test_the_check_itself_finds_faults():
    sheet = Sheet()
    sheet.write(0, 0, "one")
    sheet.write(0.1, 0.05, "two")
    sheet.write(5, 0, "far", size=5)
    faults = faults_in(sheet.finish(1, 1, "Title", "Caption"))
    assert faults == ["one overlaps two", "far is cut off", "far is tiny"]


def test_timeline(awkward):
    found = awkward.timeline(QUERY, HERE, k=3)
    labels = checked(awkward.plot_timeline(QUERY, HERE))
    assert {QUERY, ANSWER, HERE, *found["term"]} <= set(labels)
    assert {f"{sure:.2f}" for sure in found["confidence"].dropna()} <= set(labels)


@pytest.mark.parametrize("term", ["tax", WIDE])
def test_timeline_of_many_domains_wraps(term):
    rows = [
        (str(year), rank, term, 0.1, "too few") for year in range(1990, 2013) for rank in (1, 2)
    ]
    timeline = pd.DataFrame(rows, columns=["domain", "rank", "term", "confidence", "note"])
    figure = draw_timeline(timeline.assign(doubtful=True), "2000")
    assert any("doubtful" in label for label in checked(figure))
    assert figure.get_figwidth() < 11


@pytest.mark.parametrize("k", [1, 12, 60])
def test_neighbourhoods(awkward, k):
    labels = checked(awkward.bridge(HERE, THERE).plot_neighbourhoods(QUERY, k=k))
    assert (labels[0], labels[k + 1]) == (QUERY, ANSWER)
    base = awkward.domain(HERE)
    nearest = np.argsort(np.linalg.norm(base.space - base.space[base.id_of(QUERY)], axis=1))
    assert set(labels[: k + 1]) == set(base.vocabulary.written[nearest[: k + 1]])


def test_labels_of_points_in_one_spot_cover_nothing():
    sizes = np.column_stack([np.linspace(0.3, 2, 40), np.full(40, 0.2)])
    centres = place_labels(np.zeros((40, 2)), sizes)
    apart = (np.abs(centres[:, None] - centres) >= (sizes[:, None] + sizes) / 2).any(axis=2)
    assert (apart == ~np.eye(40, dtype=bool)).all()
    assert (np.abs(centres) > sizes / 2).any(axis=1).all()


def test_cluster_path(awkward):
    bridge = awkward.bridge(HERE, THERE)
    path, labels = bridge.cluster_path(QUERY), checked(bridge.plot_cluster_path(QUERY))
    assert {QUERY, *map(str, path["terms"]), f"{path['weight'][0]:.2f}"} <= set(labels)


@pytest.mark.parametrize(("depth", "gap"), [(1, []), (27, []), (7000, ["6,974 more clusters"])])
def test_a_long_path_says_what_it_leaves_out(depth, gap):
    below = np.arange(depth, 0, -1)
    path = pd.DataFrame(
        {"terms": below, "anchors": below, "own_map": True, "weight": 1e4 / below, "examples": WIDE}
    )
    assert [text for text in checked(draw_cluster_path(path, WIDE, WIDE)) if "more" in text] == gap


@pytest.mark.parametrize("method", ["terms", "transport"])
def test_alignment(awkward, method):
    bridge = awkward.bridge(HERE, THERE)
    ours = awkward.passages(QUERY, HERE)["id"][0]
    theirs = awkward.passages(ANSWER, THERE)["id"][0]
    heaviest = bridge.align(ours, theirs, method=method).nlargest(10, "weight")
    figure = bridge.plot_alignment(ours, theirs, k=10, method=method)
    checked(figure)

    def term_at(point):
        texts = figure.axes[0].texts
        return min(texts, key=lambda text: np.hypot(*(text.get_position() - point))).get_text()

    links = [tuple(map(term_at, line.get_xydata()[[0, -1]])) for line in figure.axes[0].lines]
    assert links == list(zip(heaviest["base_term"], heaviest["target_term"], strict=True))


def test_alignment_of_a_text_and_a_file(planted, tmp_path):
    query, answer = PLANTED[2]
    (file := tmp_path / "letter.txt").write_text(answer)
    labels = checked(planted.bridge(LATE, EARLY).plot_alignment(query, file))
    assert {query, answer, f"“{query}”", "letter.txt"} <= set(labels)


def test_alignment_without_a_match_is_an_error():
    pairs = pd.DataFrame(columns=["base_term", "target_term", "weight"])
    with pytest.raises(xd.XDomainError, match="no matched terms"):
        draw_alignment(pairs, ("a", "b"), ("c", "d"), 5)


def test_methods_stand_at_their_scores(evaluation):
    figure = evaluation.plot()
    checked(figure)
    axes = figure.axes[0]
    zero, one = (text.get_position()[0] for text in axes.texts if text.get_text() in ("0.0", "1.0"))
    dots = np.array([line.get_xdata()[0] for line in axes.lines if line.get_marker() == "o"])
    np.testing.assert_allclose((dots - zero) / (one - zero), evaluation.summary["mrr"])


def test_precision_recall():
    labels = checked(xd.plot_precision_recall({"$^^$": [[1, 0, 0, 1]], WIDE: [[1, 1, 0, 0]]}))
    assert "$^^$ (0.77)" in labels  # Six levels of recall at 1, and five at 1/2.
    labels = checked(xd.plot_precision_recall({"apart": [[0], [1], [5], [6]]}, [*"aabb"]))
    assert "apart (1.00)" in labels


@pytest.mark.parametrize(
    ("methods", "advice"), [({}, "a name"), ([[1]], "a name"), ({"a": [[0.3, 2]]}, "give labels")]
)
def test_precision_recall_mistakes(methods, advice):
    with pytest.raises(xd.XDomainError, match=advice):
        xd.plot_precision_recall(methods)


def test_imported_vectors(imported):
    term, bridge = PLANTED[2][0], imported.bridge(LATE, EARLY)
    assert term in checked(imported.plot_timeline(term, LATE))
    assert term in checked(bridge.plot_neighbourhoods(term))
    assert term in checked(bridge.plot_cluster_path(term))


def test_a_users_style_does_not_spoil_a_picture(planted):
    style = {"font.size": 30, "figure.facecolor": "black", "figure.autolayout": True}
    with matplotlib.rc_context(style):
        figure = planted.plot_timeline(PLANTED[0][0], LATE)
        checked(figure)
        png, size = figure._repr_png_()
    image = imread(io.BytesIO(png))
    assert image.shape[1] == pytest.approx(2 * size["width"], abs=2)
    assert (image[0, 0] == 1).all()


def test_questions_load_no_matplotlib_and_pictures_no_pyplot(planted):
    script = f"""
import sys, xdomain_dask as xd, xdomain_dask.cli
study = xd.open({planted.url!r})
study.bridge({LATE!r}, {EARLY!r}).explain({PLANTED[0][0]!r})._repr_html_()
assert "matplotlib" not in sys.modules
study.plot_timeline({PLANTED[0][0]!r}, {LATE!r})._repr_png_()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
