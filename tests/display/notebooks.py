"""Running a notebook in a real kernel, whose event loop is running."""

import re

import nbformat
from nbclient import NotebookClient

from tests.support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def shown_by(cell):
    return [output.data for output in cell.outputs if "data" in output]


def run_notebook(path, folder):
    """The executed code cells. None may warn but of size, and each plot is one picture."""
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    nbformat.write(notebook, folder / path.name)  # To look at, if a check fails.
    for cell in code_cells(notebook):
        # Python's warnings only: on a busy machine, Dask logs that its workers are slow to close.
        texts = "".join(output.get("text", "") for output in cell.outputs)
        assert not re.findall(r"Warning: (?!Too few words to trust).*", texts)
        if ".plot" in cell.source:
            assert ["image/png" in data for data in shown_by(cell)] == [True]
    return code_cells(notebook)
