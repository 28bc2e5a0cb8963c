"""The US Supreme Court's oral arguments as JSON Lines, one file a term.

They come from a clone of github.com/walkerdb/supreme_court_transcripts (Oyez, CC BY-NC), which
needs no work tree. A turn of speech is a line of the text.
"""

import argparse
import re
import subprocess
from datetime import datetime
from itertools import groupby
from pathlib import Path

import msgspec
from isal import igzip

HEARING = re.compile(r"oyez/cases/((\d{4})\..*-t\d+)\.json")
DATE = re.compile(r"[A-Z][a-z]+ \d{1,2}, \d{4}")


def hearings(repository):
    """The term, id and parsed JSON of each hearing, in order."""
    git = ["git", "-C", repository]
    paths = subprocess.check_output([*git, "ls-tree", "-rz", "--name-only", "HEAD"], text=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*git, "cat-file", "--batch"], **pipes) as reader:
        for found in filter(None, map(HEARING.fullmatch, paths.split("\0"))):
            reader.stdin.write(f"HEAD:{found[0]}\n".encode())
            reader.stdin.flush()
            size = reader.stdout.readline().split()[-1]
            data = reader.stdout.read(int(size) + 1) if size.isdigit() else b"{}"
            yield found[2], found[1], msgspec.json.decode(data) or {}


def article(name, hearing):
    """None for a hearing that has no transcript or no date."""
    transcript, date = hearing.get("transcript"), DATE.search(hearing.get("title") or "")
    if not transcript or not date:
        return None
    turns = (turn for section in transcript["sections"] for turn in section["turns"])
    text = "\n".join(" ".join(block["text"] for block in turn["text_blocks"]) for turn in turns)
    day = datetime.strptime(date[0], "%B %d, %Y").date().isoformat()
    return {"id": name, "date": day, "title": transcript["title"], "text": text}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    kept = left_out = 0
    for term, own in groupby(hearings(args.repository), key=lambda hearing: hearing[0]):
        found = [article(name, hearing) for _, name, hearing in own]
        articles = [each for each in found if each]
        kept, left_out = kept + len(articles), left_out + found.count(None)
        if articles:
            lines = msgspec.json.Encoder().encode_lines(articles)
            (args.out / f"{term}.jsonl.gz").write_bytes(igzip.compress(lines))
    print(f"{kept:,} hearings written; {left_out:,} have no transcript or no date")


if __name__ == "__main__":
    main()
