"""Turn the user's files, folders, globs and URLs into one sorted list of files."""

from __future__ import annotations

import glob
import hashlib
import os
import posixpath
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

from xdomain_dask import urls
from xdomain_dask.errors import InputError
from xdomain_dask.inputs.catalogue import Catalogue
from xdomain_dask.inputs.names import (
    ending_of,
    why_hidden,
    why_refused,
    why_skipped,
    why_unreadable,
)
from xdomain_dask.inputs.paths import Slot, folder_above, is_year, number_slots, serial_slots
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.streams import (
    StorageOptions,
    is_http,
    is_packed_in_transit,
    reporting_failures,
)
from xdomain_dask.inputs.values import printable

_STAMPS = ("ETag", "etag", "md5Hash", "mtime", "LastModified", "Last-Modified", "last_modified")
# A web server can invent folder pages without end, and real archives are far shallower.
_MAX_WEB_FOLDER_DEPTH = 20
_PARTITIONS_AND_NAME = re.compile(r"(/[^/=]+=[^/]*)*/[^/]*$")


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file to read. ``url`` may hold credentials; ``name`` is short and safe to show.

    ``stamp`` changes when the file does. ``size`` is 0 where a web server does not tell,
    and says little of a file that is ``packed`` in transit. ``own_path`` is the end of ``path``,
    from the input's own folder on, and ``serials`` says which of its numbers only count files.
    The file ``is_input`` if it was named by itself, and not found in a folder or by a glob.
    """

    url: str = field(repr=False)
    name: str
    size: int
    stamp: str
    packed: bool = False
    path: str = ""
    own_path: str = ""
    is_input: bool = False
    serials: tuple[Slot, ...] = ()
    catalogue: Catalogue | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Listing:
    """The files to read, in order, and those passed over."""

    files: list[InputFile]
    skipped: list[Skipped]


class _Entry(NamedTuple):
    url: str
    path: str
    size: int = 0
    stamp: str = ""
    problem: str | None = None
    packed: bool = False


def find_files(
    inputs: Sequence[str],
    storage_options: StorageOptions = None,
    *,
    exclude: str | None = None,
) -> Listing:
    """List the files that ``inputs`` name, each once, sorted by URL.

    The inputs are files, folders and globs, as paths or fsspec URLs. ``exclude`` is a folder to
    leave out: the study itself, which may lie inside an input.
    """
    if not inputs:
        raise InputError("No input was given. Name a file, a folder, a glob or a URL.")
    excluded = urls.absolute(exclude).rstrip("/") + "/" if exclude else None
    files: dict[str, InputFile] = {}
    skipped: dict[str, Skipped] = {}
    for location in inputs:
        usable, passed_over = _list_input(os.fspath(location), storage_options, excluded)
        files = usable | files
        skipped = passed_over | skipped
    if not files:
        examples = "; ".join(f"{name} is {why}" for name, why in list(skipped.values())[:3])
        shown = ", ".join(urls.redact(os.fspath(location)) for location in inputs[:3])
        raise InputError(f"Found no file of articles in {shown}: {examples}.")
    return Listing(
        _with_serials(_with_distinct_names([files[url] for url in sorted(files)])),
        [skipped[url] for url in sorted(skipped) if url not in files],
    )


def _list_input(
    location: str, storage_options: StorageOptions, excluded: str | None
) -> tuple[dict[str, InputFile], dict[str, Skipped]]:
    url = urls.absolute(location)
    with reporting_failures(urls.redact(location), url):
        root, entries = (
            _list_remote(url, storage_options) if "://" in url else _list_local(url, excluded)
        )
    entries = [entry for entry in entries if not (excluded and entry.url.startswith(excluded))]
    if not entries:
        raise InputError(f"No file matches {urls.redact(location)}. Check the path.")
    files, skipped = {}, {}
    own_folder = root or posixpath.dirname(entries[0].path)
    above, outside = posixpath.dirname(own_folder), folder_above(own_folder)
    for entry in entries:
        name = printable(entry.path.removeprefix(above).lstrip("/"))
        if root is None:
            reason = why_unreadable(entry.path)
        elif refusal := why_refused(entry.path.removeprefix(root)):
            raise InputError(f"{name}: {refusal}")
        else:
            reason = entry.problem or why_skipped(entry.path.removeprefix(root))
        if reason:
            skipped[entry.url] = Skipped(name, reason)
        else:
            path = printable(entry.path)
            own_path = path.removeprefix(printable(outside))
            details = entry.size, entry.stamp, entry.packed, path, own_path, root is None
            files[entry.url] = InputFile(entry.url, name, *details)
    with reporting_failures(urls.redact(location), url):
        _refuse_table_parts(files.values(), storage_options)
    return files, skipped


def _refuse_table_parts(files: Iterable[InputFile], storage_options: StorageOptions) -> None:
    """A glob or a file's name may pick the data files of a table, and leave its log out."""
    parts = (file for file in files if ending_of(file.name) == "parquet")
    tables = {_PARTITIONS_AND_NAME.sub("", _slashed(file.url)): file for file in parts}
    for table, file in tables.items():
        if is_http(table) or "::" in file.url:
            continue
        fs, path = urls.filesystem(table or "/", storage_options)
        logs = [log for log in ("_delta_log", ".hoodie") if fs.exists(f"{path}/{log}")]
        if path.endswith("/data") and fs.isdir(metadata := path.removesuffix("data") + "metadata"):
            logs += fs.ls(metadata, detail=False)
        if refusal := next(filter(None, map(why_refused, logs)), None):
            raise InputError(f"{file.name}: {refusal}")


def _with_serials(files: list[InputFile]) -> list[InputFile]:
    serials = serial_slots(file.own_path for file in files)
    for position, file in enumerate(files if serials else ()):
        slots = (slot for slot, number in number_slots(file.own_path) if is_year(number[0]))
        if doubted := serials.intersection(slots):
            files[position] = replace(file, serials=tuple(sorted(doubted)))
    return files


def _with_distinct_names(files: list[InputFile]) -> list[InputFile]:
    """Files of one name are named from the folders in which their addresses differ."""
    namesakes = defaultdict(list)
    for position, file in enumerate(files):
        namesakes[file.name].append(position)
    for name, positions in namesakes.items():
        if len(positions) > 1:
            addresses = [printable(_slashed(urls.redact(files[i].url))) for i in positions]
            columns = zip(*(address.split("/") for address in addresses), strict=False)
            shared = sum(
                len(parts[0]) + 1 for parts in takewhile(lambda p: len(set(p)) == 1, columns)
            )
            for i, address in zip(positions, addresses, strict=True):
                files[i] = replace(files[i], name=max(address[shared:], name, key=len))
    return files


def _list_local(path: str, excluded: str | None) -> tuple[str | None, list[_Entry]]:
    """The folder searched (None for a single file) and what it holds.

    fsspec would do, but it passes over linked folders and unreadable ones without a word.
    """
    if os.path.isdir(path):
        return _slashed(path), list(_walk(path, excluded, ()))
    if os.path.exists(path):
        return None, [_local_file(path)]
    # The pattern may start in a real folder with brackets in its name.
    root = os.path.dirname(path)
    while not os.path.isdir(root) and root != os.path.dirname(root):
        root = os.path.dirname(root)
    entries: list[_Entry] = []
    for match in glob.glob(os.path.relpath(path, root), root_dir=root, recursive=True):
        match = os.path.normpath(os.path.join(root, match))
        entries += _walk(match, excluded, ()) if os.path.isdir(match) else [_local_file(match)]
    return _slashed(root), entries


def _slashed(path: str) -> str:
    return path.replace(os.sep, "/")


def _local_file(path: str) -> _Entry:
    if not os.path.isfile(path):
        if why_skipped(os.path.basename(path)):
            return _Entry(path, _slashed(path))
        raise InputError(f"{path} is a broken link, a pipe or a device. Give ordinary files.")
    stat = os.stat(path)
    return _Entry(path, _slashed(path), stat.st_size, str(stat.st_mtime_ns))


def _walk(folder: str, excluded: str | None, parents: tuple[str, ...]) -> Iterator[_Entry]:
    real = os.path.realpath(folder)
    if excluded and real == os.path.realpath(excluded):
        return
    if real in parents:
        yield _Entry(folder, _slashed(folder), problem="a link to a folder that holds it")
        return
    for entry in list(os.scandir(folder)):
        if not entry.is_dir():
            yield _local_file(entry.path)
        elif reason := why_hidden(entry.name):
            if f"{entry.path}/" != excluded:
                yield _Entry(entry.path, _slashed(entry.path), problem=reason)
        else:
            yield from _walk(entry.path, excluded, (*parents, real))


def _list_remote(url: str, storage_options: StorageOptions) -> tuple[str | None, list[_Entry]]:
    fs, path = urls.filesystem(url, storage_options)
    if is_http(url):  # "?" starts a query there, and any page can pass for a folder
        is_glob, is_folder = "*" in path.partition("?")[0], url.endswith("/")
    else:
        is_glob = glob.has_magic(path) and not fs.exists(path)
        is_folder = not is_glob and fs.isdir(path)
    if not is_glob and not is_folder:
        return None, [_remote_file(url, path, fs.info(path))]
    infos = fs.glob(path, detail=True) if is_glob else {path: {"type": "directory"}}
    for name in [name for name, info in infos.items() if info["type"] == "directory"]:
        infos |= dict(_web_folder(fs, name, 0)) if is_http(url) else fs.find(name, detail=True)
    # Keep the host, the login and any chained URL, which fsspec strips from the names it lists.
    outer, chain, inner = url.partition("::")
    stem, tail = outer.rstrip("/"), path.rstrip("/")
    prefix = stem.removesuffix(tail) if stem.endswith(tail) and tail else None
    entries = [
        _remote_file(
            (fs.unstrip_protocol(name) if prefix is None else prefix + name) + chain + inner,
            name,
            fs.info(name) if is_http(url) else info,
        )
        for name, info in infos.items()
        if info["type"] != "directory"
        and not name.endswith("/")
        and not (is_http(url) and "/?" in name)
    ]
    root = posixpath.dirname(re.split(r"[*?\[]", path)[0]) if is_glob else tail
    return urls.redact(root), entries


def _web_folder(fs: Any, folder: str, depth: int) -> Iterator[tuple[str, Any]]:
    """The files below a web server's folder page, which also links to its parent and its orders."""
    folder = folder.rstrip("/") + "/"
    for info in fs.ls(folder, detail=True):
        name = info["name"]
        below = name.removeprefix(folder) if name.startswith(folder) else ""
        if not below or re.search(r"(^|/)([?#/]|\.\.?(/|$))", below):
            continue
        if info["type"] != "directory":
            yield name, info
        elif depth < _MAX_WEB_FOLDER_DEPTH:
            yield from _web_folder(fs, name, depth + 1)
        else:
            raise InputError(f"The folders of {urls.redact(folder)} never end. Name the files.")


def query_digest(url: str) -> str:
    """A URL's query may choose its content, and may be a secret: hence a slow and short hash."""
    query = url.partition("?")[2] if "://" in url else ""
    return query and "?" + hashlib.pbkdf2_hmac("sha256", query.encode(), b"query", 5000, 6).hex()


def _remote_file(url: str, path: str, info: Mapping[str, Any]) -> _Entry:
    stamp = str(next((info[key] for key in (*_STAMPS, "created", "CRC") if info.get(key)), ""))
    if is_http(url) and not stamp:
        stamp = uuid.uuid4().hex  # Nothing short of reading it shows that it is unchanged.
    if query := query_digest(url):
        stamp += f" {query}"
    size, packed = info.get("size") or 0, is_packed_in_transit(info)
    return _Entry(url, urls.redact(path), size, stamp, packed=packed)
