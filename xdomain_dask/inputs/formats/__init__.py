"""One module for each format, which declares a `base.Format` and has a place in `FORMATS`."""

from importlib import import_module

from xdomain_dask.inputs.formats.base import Format

# Files are sniffed in this order. Of formats that share an ending, the last is the default.
_MODULES = """
    word excel archives warc parquet arrow sqlite pdf mail
    json_lines json_documents csv_files
    tei alto nitf web_pages conllu vertical xml_metadata
    subtitles markdown factiva nexis proquest text_files
"""
FORMATS: list[Format] = [
    declared
    for module in _MODULES.split()
    for declared in vars(import_module(f"{__name__}.{module}")).values()
    if isinstance(declared, Format)
]


def formats_for(ending: str) -> list[Format]:
    """The formats that a file's ending, or a name given to ``--format``, may mean."""
    return [format for format in FORMATS if ending and ending in (format.name, *format.endings)]
