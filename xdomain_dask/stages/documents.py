"""The documents stage."""

from __future__ import annotations

from xdomain_dask.document_settings import DocumentSettings
from xdomain_dask.execution.workshop import Workshop


def run(shop: Workshop, settings: DocumentSettings) -> None:
    pass
