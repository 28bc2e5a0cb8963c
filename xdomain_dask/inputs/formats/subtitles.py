"""Subtitles in SRT, WebVTT and SBV: the spoken lines of a file are one article."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from xdomain_dask.inputs.decoding import numbered_lines
from xdomain_dask.inputs.formats.base import Format
from xdomain_dask.inputs.formats.text_builder import LINE, TextBuilder
from xdomain_dask.inputs.source import Row, Source
from xdomain_dask.inputs.streams import Stream

_TIMESTAMP = r"(?:\d+:)?\d\d?:\d\d(?:[.,:]\d{1,3})?"
_TIMING = rf"[ \t]*{_TIMESTAMP}(?:[ \t]*-+>[ \t]*|,){_TIMESTAMP}"
# A cue starts with its number or name, if it has one, and its timing.
_CUE_START = re.compile(rf"(?m)^(?:[ \t]*\d+[ \t]*\n|(?<=\n\n).+\n)?{_TIMING}.*\n")
_FIRST_CUE = re.compile(rf"\s*(?:WEBVTT\s|\d+[ \t]*[\r\n]+{_TIMING})".encode())
_COMMENT = re.compile(r"(?m)\n\nNOTE\b.*(?:\n.+)*")
_VOICE = re.compile(r"<(?:v(?:\.[\w.-]+)?[ \t]+([^<>]*)|/v)>")
_STYLING = re.compile(
    r"(?i)</?(?:[biusc]|font|lang|ruby)\b[^<>]*>|<[\d:.]+>|<rt>[^<]*(?:</rt>)?|\{\\[^{}]*\}"
)
# A dash or chevrons show that another speaks, and would hide a label such as "JOHN:".
_NEW_SPEAKER_MARK = re.compile(r"^(?:-|>>+)[ \t]*(?=\D)")


def read_subtitles(stream: Stream, source: Source) -> Iterator[Row]:
    lines, size = [], 0
    for _, line in numbered_lines(stream, source):
        lines.append(line)
        source.check_size(size := size + len(line), 1)
    content = "\n".join([*lines, ""])
    if content.startswith("WEBVTT"):
        content = _COMMENT.sub("", content)
    cues = [_cue_lines(cue) for cue in _CUE_START.split(content)[1:]]
    text, speaker = TextBuilder(), ""
    for cue in _without_rolling([cue for cue in cues if cue]):
        parts = _VOICE.split("\n".join(cue))
        for voice, words in zip([None, *parts[1::2]], parts[::2], strict=True):
            if words.strip() and (name := html.unescape(voice or "").strip()) != speaker:
                text.start_turn(speaker := name)
            for line in html.unescape(words).splitlines():
                text.gap(LINE)
                text.write(_NEW_SPEAKER_MARK.sub("", line.strip()))
    yield text.document(1, {})


def _cue_lines(cue: str) -> list[str]:
    return [line.strip() for line in _STYLING.sub("", cue).split("\n") if line.strip()]


def _without_rolling(cues: list[list[str]]) -> list[list[str]]:
    """Automatic captions roll: most cues start by showing the last one's last line again."""
    repeats = [later[0] == earlier[-1] for earlier, later in pairwise(cues)]
    if sum(repeats) < 2 or 2 * sum(repeats) <= len(repeats):
        return cues
    return [cue[1:] if repeat else cue for cue, repeat in zip(cues, [False, *repeats], strict=True)]


SUBTITLES = Format(
    "srt",
    ("vtt", "sbv"),
    read_subtitles,
    lambda head, _: _FIRST_CUE.match(head),
    is_divisible=False,
)
