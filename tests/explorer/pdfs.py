"""A PDF with a text layer, written by Matplotlib."""

import textwrap

from matplotlib import rc_context
from matplotlib.figure import Figure


def write_pdf(path, text):
    with rc_context({"pdf.use14corefonts": True}):
        page = Figure(figsize=(8.3, 11.7))
        page.text(0.05, 0.97, textwrap.fill(text, 150), va="top", size=6, weight="medium")
        page.savefig(path)
