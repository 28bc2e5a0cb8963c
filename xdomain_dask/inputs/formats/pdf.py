"""PDF files that have a text layer: one article in each."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import IO

from xdomain_dask.inputs.formats import nexis
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import Document, Row, Source
from xdomain_dask.inputs.streams import HEAD_BYTES, Stream, random_access
from xdomain_dask.inputs.values import printable

# PDFium must not be entered by two threads at once, even for different files.
_PDFIUM_LOCK = threading.Lock()
# PDFium writes one of these for a hyphen at a line's end, and joins the lines.
_LINE_HYPHEN = re.compile("[\x02\ufffe](?:\r\n)?")


def read_pdf(stream: Stream, source: Source) -> Iterator[Row]:
    import pypdfium2 as pdfium  # It loads a large library that few builds need.

    try:
        with random_access(stream) as file, _PDFIUM_LOCK:
            pages, scans = _pages(file, source)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code == pdfium.raw.FPDF_ERR_PASSWORD
        detail = "it has a password" if is_locked else "it is truncated or damaged"
        yield source.reject(1, "unreadable PDF", detail)
        return
    text = printable(_LINE_HYPHEN.sub("-\n", "\n".join(pages)).replace("\r\n", "\n"))
    if not text.strip():
        detail = "the PDF has no text layer; add one with an OCR program such as OCRmyPDF"
        yield source.reject(1, "scan without OCR", detail)
    elif nexis.is_download(text[:HEAD_BYTES]):
        yield from nexis.read_lines(enumerate(text.split("\n"), 1), source)
    else:
        if scans:
            yield Skipped(source.name, f"{scans:,} of its pages are pictures, and may need OCR")
        yield Document(1, {"text": text})


def _pages(file: IO[bytes], source: Source) -> tuple[list[str], int]:
    """The text of each page that has any, and how many of the others hold a picture."""
    import pypdfium2 as pdfium

    pages, scans, size = [], 0, 0
    with closing(pdfium.PdfDocument(file)) as document:
        for page in document:
            with closing(page):
                if text := page.get_textpage().get_text_range().strip():
                    pages.append(text)
                else:
                    scans += any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
            source.check_size(size := size + len(text), 1)
    return pages, scans


def _is_pdf(head: bytes, source: Source) -> bool:
    return head.startswith(b"%PDF-")


PDF = Format("pdf", (), read_pdf, _is_pdf, is_binary=True, is_divisible=False)
