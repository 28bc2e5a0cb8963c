"""Files that belong together: a text and its metadata, or an issue's METS file and ALTO pages.

They may come from a folder or from an archive that is read once, so they are matched as they
pass, within a window.
"""

from __future__ import annotations

import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from xdomain_dask.inputs.fields import find_layout
from xdomain_dask.inputs.formats.alto import Issue, Page, issue_rows
from xdomain_dask.inputs.formats.xml_trees import XML_ENDINGS
from xdomain_dask.inputs.names import ending_of, without_ending
from xdomain_dask.inputs.records import Skipped
from xdomain_dask.inputs.source import Fields, Piece, Record, Row

# The window holds a large newspaper issue. Each piece in it also costs some memory of its own.
_WINDOW_BYTES, _PIECE_OVERHEAD_BYTES = 24_000_000, 500
_TEXT_ENDINGS = ("txt", "text", "md")
_PRINT_ENDINGS = ("docx", "pdf")
# Beside a file of the same name in one of these forms, a Word file or a PDF is only a copy.
_ORIGINAL_ENDINGS = (*_TEXT_ENDINGS, "html", "htm", *XML_ENDINGS, "docx")
_METADATA_ENDING = re.compile(r"(\.txt)?([-_.](meta(data)?|dc|mods))?$")


def _stem(path: str) -> str:
    return _METADATA_ENDING.sub("", without_ending(path).lower(), 1)


def last_companions(paths: Sequence[str]) -> list[int]:
    """For each of the sorted paths, the position of the last file that it may belong with."""
    xml = [without_ending(path) for path in paths if ending_of(path) in XML_ENDINGS]
    if not xml and not any(ending_of(path) in _PRINT_ENDINGS for path in paths):
        return list(range(len(paths)))
    issues = {
        folder
        for folder, name in map(posixpath.split, xml)
        if re.search(r"(?<![a-z])mets(?![a-z])", name.lower()) or folder.endswith(f"/{name}")
    }

    def family(path: str) -> str:
        folder = posixpath.dirname(path)
        return next((f for f in (folder, posixpath.dirname(folder)) if f in issues), _stem(path))

    families = list(map(family, paths))
    last = {name: position for position, name in enumerate(families)}
    return [last[name] for name in families]


def join_companions(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The same pieces in order, with each family's articles in the place of its first file."""
    window = _Window()
    for piece in pieces:
        window.note_original(piece)
        if not window.waiting and not _role(piece):
            yield piece
            continue
        window.add(piece)
        while window.size > _WINDOW_BYTES:
            yield from window.pop()
    while window.waiting:
        yield from window.pop()


def _role(piece: Piece) -> tuple[str, str] | None:
    """What the file is to others, and the name by which they look for it."""
    path = piece.source.path
    if isinstance(piece.companion, Page | Issue):
        return type(piece.companion).__name__, without_ending(path).lower()
    if piece.companion is not None:
        return "metadata", _stem(path)
    ending = ending_of(path)
    # A download of many numbered articles is the copy of no other file.
    if ending in _PRINT_ENDINGS and not any(getattr(row, "number", 0) for row in piece.rows()):
        return ending, without_ending(path).lower()
    return ("text", without_ending(path).lower()) if ending in _TEXT_ENDINGS else None


class _Window:
    def __init__(self) -> None:
        self.waiting: deque[Piece] = deque()
        self.size = 0
        self._named: dict[tuple[str, str] | None, Piece] = {}
        self._taken: set[int] = set()
        self._originals: LRUCache[str, str] = LRUCache(_WINDOW_BYTES // _PIECE_OVERHEAD_BYTES)

    def note_original(self, piece: Piece) -> None:
        """Remember a file that holds a text, and that a Word file or a PDF may be a copy of."""
        path, is_metadata = piece.source.path, isinstance(piece.companion, dict)
        if (ending := ending_of(path)) in _ORIGINAL_ENDINGS and not is_metadata:
            name = without_ending(path).lower()
            if ending != "docx" or name not in self._originals:
                self._originals[name] = ending

    def add(self, piece: Piece) -> None:
        self.waiting.append(piece)
        self.size += piece.size + _PIECE_OVERHEAD_BYTES
        if role := _role(piece):
            self._named[role] = piece
        if isinstance(piece.companion, Issue):
            self._named |= {("issue of", page): piece for page in piece.companion.pages.values()}

    def pop(self) -> Iterator[Piece]:
        piece = self.waiting.popleft()
        self.size -= piece.size + _PIECE_OVERHEAD_BYTES
        if id(piece) not in self._taken:
            yield from self._articles(piece)
        self._taken.discard(id(piece))
        if self._named.get(role := _role(piece)) is piece:
            del self._named[role]

    def _take(self, role: str, name: str) -> Piece | None:
        if piece := self._named.pop((role, name), None):
            self._taken.add(id(piece))
        return piece

    def _articles(self, piece: Piece) -> Iterator[Piece]:
        role, name = _role(piece) or ("", "")
        if role == "Page" and (issue := self._take("issue of", name)):
            yield self._issue(issue)
        elif role == "Issue":
            yield self._issue(piece)
        elif role == "text" and ("Page", name) in self._named:
            skipped = Skipped(piece.source.name, "the text of the ALTO page beside it")
            yield piece._replace(rows=lambda: [skipped])
        elif role in _PRINT_ENDINGS and (original := self._originals.get(name, role)) != role:
            skipped = Skipped(piece.source.name, f"a copy of the .{original} file beside it")
            yield piece._replace(rows=lambda: [skipped])
        elif role in ("text", *_PRINT_ENDINGS) and (metadata := self._take("metadata", name)):
            yield piece._replace(rows=partial(_with_metadata, piece, metadata.companion))
        elif role == "metadata" and (
            text := self._take("text", name) or self._take("docx", name) or self._take("pdf", name)
        ):
            yield text._replace(rows=partial(_with_metadata, text, piece.companion))
        else:
            yield piece

    def _issue(self, piece: Piece) -> Piece:
        issue, pages, size = piece.companion, {}, piece.size
        for key, name in issue.pages.items():
            self._named.pop(("issue of", name), None)
            if page := self._take("Page", name):
                pages[key] = page.companion
                size += page.size
        return Piece(piece.source, size, partial(issue_rows, issue, pages, piece.source))


def _with_metadata(text: Piece, metadata: Fields) -> Iterator[Row]:
    """The text's rows with the metadata's fields, none of which replaces the text itself."""
    text_field = find_layout(metadata, text.source.options).text
    others = {key: metadata[key] for key in metadata if not text_field or key != text_field.key}
    for row in text.rows():
        yield replace(row, fields=others | row.fields) if isinstance(row, Record) else row
