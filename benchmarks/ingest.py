"""Read and tokenize one corpus in several formats, and print a Markdown table.

    python -m benchmarks.ingest [--articles N]

Times are one process's CPU seconds, the best of three interleaved rounds, as ratios to clean
JSON Lines.
"""

import tempfile
import time
from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd

from benchmarks.harness import machine, parser_for, print_table
from xdomain_dask.inputs import InputSettings, find_files, plan_units, read_unit
from xdomain_dask.text.encoding import encode
from xdomain_dask.text.spelling import forms_in
from xdomain_dask.text.tokens import Tokenizer


def paragraphs(text):
    return "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())


def write_files(frame, folder):
    frame.to_json(folder / "clean.jsonl", orient="records", lines=True)
    marked_up = frame.assign(text=frame["text"].map(paragraphs))
    marked_up.to_json(folder / "html-in-text.jsonl", orient="records", lines=True)
    frame.to_csv(folder / "windows.csv", index=False, encoding="cp1252", errors="replace")
    texts = "".join(f"<text><body>{text}</body></text>" for text in marked_up["text"])
    (folder / "tei.xml").write_text(f"<TEI><text><group>{texts}</group></text></TEI>", "utf-8")


def ingest(path):
    """CPU seconds and tokens."""
    forms_in.cache_clear()
    settings, tokenizer = InputSettings(), Tokenizer()
    started, tokens = time.process_time(), 0
    for unit in plan_units(find_files([str(path)]).files, settings, block_bytes=1 << 40):
        for batch in read_unit(unit, settings, by=None, need_date=False):
            tokens += len(encode([each.text for each in batch.articles], tokenizer)[0].codes)
    return time.process_time() - started, tokens


def main():
    parser = parser_for(__doc__, work=False)
    parser.add_argument("--articles", type=int, default=2000)
    arguments = parser.parse_args()
    files = sorted((arguments.data / "pm_transcripts").glob("*.jsonl.gz"))
    frame = pd.concat(pd.read_json(file, lines=True, dtype=False) for file in files)
    frame = frame.sample(arguments.articles, random_state=0)
    frame["text"] = frame["text"].str.replace(r"[\x00-\x08\x0b-\x1f]", " ", regex=True)
    with tempfile.TemporaryDirectory() as name:
        write_files(frame, folder := Path(name))
        paths = sorted(folder.iterdir())
        rounds = [[ingest(path) for path in paths] for _ in range(3)]
    best = [min(results) for results in zip(*rounds, strict=True)]
    rows = [
        {"File": path.name, "Tokens": tokens, "Ratio": took / best[0][0]}
        for path, (took, tokens) in zip(paths, best, strict=True)
    ]
    print_table(f"Reading and tokenizing; {machine()}", rows)


if __name__ == "__main__":
    main()
