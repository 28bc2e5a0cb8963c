"""A small archive of interviews in three periods, with the counterparts `support.PLANTED`."""

import re

from tests.support import LANGUAGE, PLANTED

EARLY, MIDDLE, LATE = "1984-1991", "1992-1999", "2010-2017"
NAME, OLD_NAME = PLANTED[0]
WORD, OLD_WORD = PLANTED[2]
OTHER, OLD_OTHER = PLANTED[3]
MIDDLE_WORD = LANGUAGE.planted_terms(2)[2]
SPEAKERS = ("Reed, Ada", "Stone, Ben")
ODD_TITLE = "R&D at 100% {of} #1 <script>document.title='ran'</script>"


def interviews():
    for language, first_year in ((0, 1984), (1, 2010), (2, 1992)):
        for number, text in enumerate(LANGUAGE.texts(language, 320, 180)):
            year, speaker = first_year + number % 8, SPEAKERS[number // 8 % 2]
            sentences = re.findall(r"[^.]+\.", text)
            turns = ["".join(sentences[start : start + 5]).strip() for start in range(0, 30, 5)]
            labels = ["JOURNALIST", speaker.split(",")[0].upper()] * 3
            text = "\n".join(f"{label}: {turn}" for label, turn in zip(labels, turns, strict=True))
            # A word that each speaker has to themselves, and a phrase that reads like a question.
            text += f" {speaker.split()[1].lower()}ism." + f" {WORD} in 1996." * (
                year == 2010 + number
            )
            yield {
                "id": f"{year}-{number}",
                "date": f"{year}-{1 + number % 11:02}-15",
                "title": {0: "UNKNOWN", 1: ODD_TITLE}.get(number, f"Interview {number}"),
                "speaker": speaker,
                "text": text,
            }
