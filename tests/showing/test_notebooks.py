"""The notebooks, run in a real kernel, whose event loop is running."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@each_notebook
def test_is_committed_without_outputs(path):
    assert not any(cell.outputs for cell in code_cells(nbformat.read(path, 4)))


@each_notebook
@pytest.mark.timeout(900)
def test_runs_with_progress_and_pictures(path, tmp_path):
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / path.name)  # To look at, if a check below fails.

    for cell in code_cells(notebook):
        # Python's warnings only: on a busy machine, Dask logs that its workers are slow to close.
        assert not [output.text for output in cell.outputs if "Warning:" in output.get("text", "")]
        shown = [output.data for output in cell.outputs if "data" in output]
        if ".plot" in cell.source:
            assert ["image/png" in data for data in shown] == [True]
        if "study = xd.build" in cell.source:
            progress, study = (data["text/html"] for data in shown)
            assert '<a href="http://127.0.0.1:' in progress
            assert "embeddings: " in progress
            assert "<progress" not in progress
            assert "<table" in study
