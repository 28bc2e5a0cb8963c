"""What a file's name says: its ending, and whether it can hold articles."""

from __future__ import annotations

import re

_COMPRESSED = re.compile(r"(?i)(\.(gz|gzip|bz2|xz|zst|zstd))+$")
_ENDING = re.compile(r"(?i)\.[a-z]{1,9}\d?$")
_BINARY = {
    "an image, sound or film": "png jpg jpeg gif tif tiff bmp webp ico svg jp2 mp3 mp4 wav mov avi",
    "a document: save it as .docx, .pdf or .txt": "doc odt rtf ppt pptx epub ps",
    "a spreadsheet: save it as .xlsx or .csv": "xls xlsb ods numbers",
    "mail: export it as .mbox or .eml": "pst ost msg",
    "an archive: unpack it first": "7z rar",
    "a program or its data": "exe dll so jar class pyc npy npz pkl pickle crc",
}
_TEXTUAL = {
    "an index or the metadata of a crawl": "cdx cdxj wat",
    "a program or its data": "py ipynb r sh bat java js css dtd xsd xsl ini toml yaml yml cfg log",
    "subtitles: save them as .srt or .vtt": "ass ssa sub smi ttml",
    "the index of a mailbox": "msf",
    "a checksum": "md5 sha1 sha256",
    "a temporary file": "tmp bak part crdownload swp",
}
_NOTES = re.compile(
    r"(read_?me([-_.].*)?|licen[cs]e|copying|copyright|notice|changelog|citation|(md5|sha\d+)sums)"
    r"(\.(txt|md|rst|cff))?"
)
_BOOKKEEPING = re.compile(
    r"__macosx|__pycache__|_success|_(common_)?metadata|thumbs\.db|cache-[0-9a-f]{16}\w*\.arrow"
)
_TWEETS = re.compile(r"tweets?(-part\d+)?\.js")
# The folders of these tables keep the files of their earlier versions too.
_TABLE_LOGS = {
    "Delta": re.compile(r"(^|/)_delta_log(/|$)"),
    "Hudi": re.compile(r"(^|/)\.hoodie(/|$)"),
    "Iceberg": re.compile(r"(^|/)metadata/[^/]+\.metadata\.json$"),
}
_BINARY_REASONS = {ending: why for why, endings in _BINARY.items() for ending in endings.split()}
_TEXTUAL_REASONS = {ending: why for why, endings in _TEXTUAL.items() for ending in endings.split()}


def ending_of(path: str) -> str:
    """The ending of the name, in lower case and under any compression.

    >>> ending_of("news/1987.JSONL.gz"), ending_of("01.tgz"), ending_of("12345.gz")
    ('jsonl', 'tgz', '')
    """
    name = _COMPRESSED.sub("", path.rpartition("/")[2]).lower()
    return name.rpartition(".")[2] if "." in name else ""


def is_compressed(path: str) -> bool:
    return bool(_COMPRESSED.search(path))


def without_ending(path: str) -> str:
    """``path`` without the endings that name its format and compression."""
    return _ENDING.sub("", _COMPRESSED.sub("", path))


def why_unreadable(path: str) -> str | None:
    """Why this file cannot be read even when it is asked for by name."""
    return _BINARY_REASONS.get(ending_of(path))


def why_refused(path: str) -> str | None:
    """Why the folder or archive that holds this file must not be read file by file."""
    for kind, log in _TABLE_LOGS.items():
        if log.search(path):
            return (
                f"this is part of a {kind} table, whose folder also holds rows that were replaced "
                "or deleted. Export the table to Parquet, or read it into a DataFrame for xd.build."
            )
    return None


def why_hidden(name: str) -> str | None:
    """Why a file or folder of this name is passed over with all it holds."""
    if (name.startswith((".", "~$")) and name not in (".", "..")) or _BOOKKEEPING.fullmatch(
        name.lower()
    ):
        return "hidden"
    if name.lower() == "_temporary" or name.startswith(("_committed_", "_started_", "_spark_meta")):
        return "Spark's unfinished work or its log"
    return "a study or Zarr store" if name.endswith((".study", ".zarr")) else None


def why_skipped(path: str) -> str | None:
    """Why a file met at this path inside a folder or archive is no article.

    >>> why_skipped("1987/README.txt"), why_skipped(".git/config"), why_skipped("1987/a.txt")
    ('notes about the data', 'hidden', None)
    """
    parts = path.split("/")
    if reason := next(filter(None, map(why_hidden, parts)), None):
        return reason
    if _NOTES.fullmatch(parts[-1].lower()):
        return "notes about the data"
    if _TWEETS.fullmatch(parts[-1].lower()):
        return None
    if path.endswith("~"):
        return "a temporary file"
    return why_unreadable(path) or _TEXTUAL_REASONS.get(ending_of(path))
