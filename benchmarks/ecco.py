"""English books of the 18th century as JSON Lines, one file a decade.

They come from a clone of github.com/lofhm/ECCO-TCP (the Text Creation Partnership's
transcriptions), which needs no work tree. A book is one article.
"""

import argparse
import re
import subprocess
from pathlib import Path

import msgspec
from isal import igzip
from lxml import etree

YEAR = re.compile(r"<SOURCEDESC>.*?<DATE>[^<]*?(1[78]\d\d)", re.S)
TITLE = re.compile(r"<TITLE [^>]*>([^<]*)")
# The transcribers' mark for a word that was broken at a line's end.
BROKEN_WORD = re.compile("[∣¦]")
PARSER = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)


def books(repository):
    """Each book's record, or None for one with no year of printing."""
    git = ["git", "-C", repository]
    paths = subprocess.check_output([*git, "ls-tree", "--name-only", "HEAD:xml"], text=True)
    for name in (path.removesuffix(".xml") for path in paths.split()):
        header, book = (
            subprocess.check_output([*git, "show", f"HEAD:{path}"])
            for path in (f"headers.ecco/{name}.hdr", f"xml/{name}.xml")
        )
        header = header.decode(errors="replace")
        if not (year := YEAR.search(header)):
            yield None
            continue
        body = etree.fromstring(book, PARSER).find("EEBO")
        etree.strip_elements(body, "IDG")
        text = BROKEN_WORD.sub("", "".join(body.itertext()))
        yield {"id": name, "date": year[1], "title": TITLE.search(header)[1], "text": text}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    found = list(books(args.repository))
    dated = list(filter(None, found))
    for decade in {book["date"][:3] for book in dated}:
        lines = msgspec.json.Encoder().encode_lines(b for b in dated if b["date"][:3] == decade)
        (args.out / f"{decade}0s.jsonl.gz").write_bytes(igzip.compress(lines))
    print(f"{len(dated):,} books written; {len(found) - len(dated):,} have no year")


if __name__ == "__main__":
    main()
