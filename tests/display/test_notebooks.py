"""The notebooks. The first runs in `test_docs`, which has built its study already."""

import nbformat
import pytest

from tests.display.notebooks import NOTEBOOKS, code_cells, run_notebook, shown_by


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_is_committed_without_outputs(path):
    assert not any(cell.outputs for cell in code_cells(nbformat.read(path, 4)))


@pytest.mark.parametrize("path", NOTEBOOKS[1:], ids=lambda path: path.stem)
def test_runs_with_progress_and_pictures(path, tmp_path):
    (building,) = (c for c in run_notebook(path, tmp_path) if "study = xd.build" in c.source)
    progress, study = (data["text/html"] for data in shown_by(building))
    assert '<a href="http://127.0.0.1:' in progress
    assert "words: " in progress
    assert "<progress" not in progress
    assert "<table" in study
