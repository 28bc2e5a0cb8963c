"""The page's script and style sheet, which a browser's window and a notebook share."""

from __future__ import annotations

from pathlib import Path
from string import Template

STATIC = Path(__file__).parent / "static"


def script(host: str) -> str:
    """The shared scripts, then that of the ``"window"`` or the ``"notebook"``.

    They are joined because a notebook's output cannot import files.
    """
    return _joined([*sorted(STATIC.glob("*.js")), STATIC / "hosts" / f"{host}.js"])


def stylesheet() -> str:
    return _joined(sorted(STATIC.glob("*.css")))


def window(token: str) -> str:
    return Template(_joined([STATIC / "hosts" / "window.html"])).substitute(token=token)


def _joined(files: list[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)
