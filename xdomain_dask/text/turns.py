"""Finds the speaker turns of a transcript from its labels, such as ``JOURNALIST:``.

A colon alone proves nothing, so a text is first judged as a whole: its labels must name a
speaker's role, take turns, or introduce speech. Only then does each label start a turn.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

# Where its label starts, where its words start, and its speaker (empty if nobody speaks).
Turn = tuple[int, int, str]

# Enough for "DEPUTY NATIONAL SECURITY ADVISOR BEN RHODES".
LONGEST_LABEL_WORDS = 6
# A longer label that occurs once is more often a heading than a name.
LONGEST_SINGLE_LABEL_WORDS = 3
# A word alone on a line may twice be chance.
FEWEST_BARE_LABELS = 3
# How many characters at a turn's start are read to see whether it is speech.
OPENING_CHARACTERS = 200

_LABEL_AT_LINE_START = re.compile(
    r"""(?x) \n [ \t\xa0*_>]*+ (?:\[[\d:.]++\][ ]?)? (?=[^\W\d_a-z]) (?:
        (?P<question>Q) \.? (?=[ \t\xa0]{2}|[ \t\xa0][^a-z&:]) (?![ \t\xa0]*+:)
      | (?P<bare>PM|P\.[ ]?M|Question|QUESTION|Answer) [.;]? (?=[ ][A-Z](?![\w'’ ]{0,24}+:))
      | (?P<sure>[^\n:：]{1,60}+) (?::(?![\d/])|：)
      | (?P<dotted>[A-Z]{1,20}+(?:[ ][A-Z]{2,20}+)?+) [.;] (?=\s)
      | (?P<alone>[A-Z][A-Za-z]{1,20}+(?:[ ][A-Z][A-Za-z]{1,20}+)?+) (?=\n)
    )"""
)
_COLON_AFTER_CAPITALS = re.compile(r":(?<=[A-Z]{2}:)")
_LABEL_AFTER_SENTENCE = re.compile(r"[.?!)-][ \xa0]+((?:M[RS]S?\. )?[A-Z][A-Z'’ ]+):$")
_QUESTION_AFTER_SENTENCE = re.compile(r"Q(?<=[.?!-][ \xa0]Q):?(?=[ \xa0]++[A-Z-])")
_NAME = re.compile(r"(?P<name>[\w.,;'‘’&/ -]+?) ?(?:[(\[].*[)\]]|cont(?:'?d|inued)?\.?)?[ *_]*")
# The end of a sentence, or the digits of a fax machine's heading.
_NO_NAME = re.compile(
    r"\b(?!(?:Mrs?|Ms|Mme|Dr|St|Prof|Rev|Sen|Rep|Gen|Gov|Hon|Lt|Col|Capt|Sgt)\.)\w*[a-z.]\. "
    r"|\d\D+\d"
)
_PARTICLES = frozenset(
    {"al", "bin", "da", "de", "del", "der", "di", "du", "la", "le", "van", "von"}
)
_QUESTION_OR_ANSWER = frozenset({"q", "a", "question", "answer"})
_QUESTIONERS = "q|question(?:er)?|journalist|reporter|interviewer|host|presenter|compere|caller"
_OFFICES = "(?:deputy )?prime minister|p\\.? ?m\\.?|minister|(?:vice )?president|premier"
_ROLE = re.compile(
    rf"(?:the )?(?:(?:mrs?|ms|miss|dr|sir|senator|{_OFFICES})\.?(?: [\w'’-]+){{1,2}}"
    rf"|(?:{_QUESTIONERS}|{_OFFICES}|answer|interviewee|moderator|chair(?:man|woman)?|speaker"
    r"|witness|court|treasurer|secretary)(?: \d+)?)"
)
# What stands before a colon in the headings of letters, releases, minutes and abstracts.
_HEADINGS = """
    abstract action address agenda attachment attention author background by caution cc conclusion
    contact copyright cost date description detail e&oe e-?mail embargo embargoed end [ei]nquirie
    example fax for from headline important information issue item keyword location method mobile
    name n\\.?b note objective pg phone photo p\\.?s purpose re recommendation ref
    reference release reminder resolved result source status step subject summary tel telephone
    time tip title to topic total transcript update venue warning website what when where who why
"""
_HEADING = re.compile(rf"\b(?:{'|'.join(_HEADINGS.split())})s?\b")
_SENTENCE = re.compile(r"\s*+(?:[^\W\dA-Z]|[^\n]*?(?:[.?!。？؟]|\w [^\W\dA-Z]\S* \w))")
_PERSONAL = re.compile(r"\b(?:I|[Yy]ou)\b|[?？؟]")


class _Speaker(NamedTuple):
    """What a label says by itself. ``key`` is its name without letter case."""

    name: str
    key: str
    in_capitals: bool
    is_role: bool


class _Label(NamedTuple):
    """A ``sure`` label starts a line and ends in a colon. Others need more evidence."""

    start: int
    stop: int
    speaker: _Speaker
    sure: bool


def find_turns(text: str) -> list[Turn]:
    """The labelled turns of a transcript, in order; none for any other text.

    >>> find_turns("JOURNALIST: Will you?\\nMR. GIBBS:\\nNo.")
    [(0, 11, 'JOURNALIST'), (22, 32, 'MR. GIBBS')]
    >>> find_turns("NOTE: The dam is full.\\nEngineers said: keep away.")
    []
    """
    labels = list(_labels_at_line_starts(text))
    labels += _labels_inside_lines(text, {label.stop for label in labels})
    labels = labels and _likely(text, sorted(labels))
    if not _is_transcript(text, labels):
        return []
    return [(start, stop, speaker.name) for start, stop, speaker, _ in labels]


def is_questioner(name: str) -> bool:
    """Whether a label is that of someone who asks or presents, and is never the one asked."""
    return bool(re.fullmatch(rf"(?:the )?(?:{_QUESTIONERS})(?: \d+)?", name.casefold()))


@lru_cache(maxsize=1 << 16)
def _speaker_of(label: str) -> _Speaker | None:
    """None if these words cannot name a speaker."""
    if not (match := _NAME.fullmatch(" ".join(label.split()))):
        return None
    name = match["name"]
    words, key = name.split(), name.casefold()
    in_capitals = sum(map(str.isupper, name)) > 2 * sum(map(str.islower, name))
    is_role = bool(_ROLE.fullmatch(key))
    has_lower_case_word = any(word[0].islower() and word not in _PARTICLES for word in words)
    is_heading = not is_role and _HEADING.search(key.replace("minister for", ""))
    if len(words) > LONGEST_LABEL_WORDS or is_heading or _NO_NAME.search(name):
        return None
    if (has_lower_case_word and key != "prime minister") or ("," in name and not in_capitals):
        return None
    return _Speaker(name, key, in_capitals, is_role)


def _labels_at_line_starts(text: str) -> Iterator[_Label]:
    for match in _LABEL_AT_LINE_START.finditer("\n" + text):
        if speaker := _speaker_of(match[match.lastindex or 0]):
            yield _Label(match.start(), match.end() - 1, speaker, match.lastgroup == "sure")


def _labels_inside_lines(text: str, taken_stops: set[int]) -> Iterator[_Label]:
    """Scanning often joins a label to the line before it, and some exports join all lines."""
    for colon in _COLON_AFTER_CAPITALS.finditer(text):
        if (stop := colon.end()) not in taken_stops:
            match = _LABEL_AFTER_SENTENCE.search(text, max(stop - 60, 0), stop)
            if match and (speaker := _speaker_of(match[1])):
                yield _Label(match.start(1), stop, speaker, False)
    for match in _QUESTION_AFTER_SENTENCE.finditer(text) if "Q" in text else ():
        yield _Label(*match.span(), _Speaker("Q", "q", True, True), False)


def _likely(text: str, labels: list[_Label]) -> list[_Label]:
    """Those of the labels that would start a turn if the text were a transcript."""
    uses = Counter(label.speaker.key for label in labels)
    with_colon = {label.speaker.key for label in labels if label.sure}
    # Some typists put every label alone on its line, with no colon.
    lacks_colons = any(
        count >= FEWEST_BARE_LABELS and key != "q" and _ROLE.fullmatch(key)
        for key, count in uses.items()
        if key not in with_colon
    )
    kept: list[_Label] = []
    for label in labels:
        start, stop, speaker, sure = label
        recurs = uses[speaker.key] > 1
        if kept and start < kept[-1].stop:
            is_likely = False
        elif sure and (recurs or speaker.is_role):
            is_likely = True
        elif sure:
            is_short = speaker.name.count(" ") < LONGEST_SINGLE_LABEL_WORDS
            is_apart = speaker.in_capitals or not start or _after_sentence(text, start)
            is_likely = is_short and is_apart and not text[stop : stop + 3].strip()[:1].isdigit()
        elif speaker.key == "a":
            is_likely = bool(kept) and kept[-1].speaker.key == "q"
        elif speaker.key == "q":
            is_likely = recurs or bool(with_colon)
        else:
            # A letterhead has the same words alone on a line, but follows no sentence or turn.
            is_known = speaker.key in with_colon or (speaker.is_role and recurs)
            follows_turn = is_known and speaker.in_capitals and bool(kept)
            is_known |= lacks_colons and uses[speaker.key] >= FEWEST_BARE_LABELS
            is_apart = follows_turn or text[stop - 1] == ":" or _after_sentence(text, start)
            is_likely = is_known and is_apart
        if is_likely:
            kept.append(label)
    return kept


def _is_transcript(text: str, labels: list[_Label]) -> bool:
    def opening(label: _Label) -> str:
        return text[label.stop : label.stop + OPENING_CHARACTERS]

    def most(is_so: Callable[[_Label], object]) -> bool:
        return 2 * sum(map(bool, map(is_so, labels))) >= len(labels)

    keys = [key for key, _ in groupby(label.speaker.key for label in labels)]
    for label in labels:
        name, key, in_capitals, is_role = label.speaker
        if not (label.sure and in_capitals and is_role) or key in _QUESTION_OR_ANSWER:
            continue
        # In a list of officers, only a name follows "PRESIDENT:".
        if _SENTENCE.match(opening(label)) or (is_questioner(name) and len(keys) > 1):
            return True
    if len(keys) < 2 or not most(lambda label: _SENTENCE.match(opening(label))):
        return False
    has_role = any(label.speaker.is_role for label in labels)
    look_like_labels = has_role or most(lambda label: label.speaker.in_capitals)
    is_speech = most(lambda label: _PERSONAL.search(opening(label)))
    turn_counts = Counter(keys)
    # Speakers come back after one another, and most headings never do.
    if most(lambda label: turn_counts[label.speaker.key] > 1):
        has_colon = any(text[label.stop - 1] in ":：" for label in labels)
        return is_speech or (look_like_labels and has_colon)
    are_apart = all(label.sure and _after_sentence(text, label.start) for label in labels[1:])
    return is_speech and look_like_labels and are_apart


def _after_sentence(text: str, start: int) -> bool:
    before = text[max(start - OPENING_CHARACTERS, 0) : start].rstrip()
    return before.endswith(tuple('.?!"”)]…¶。？؟'))
