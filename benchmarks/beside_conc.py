"""Indexing and corpus questions beside Conc, in processor seconds, on the same articles.

Conc needs its own environment, with spaCy's en_core_web_sm: give its Python with --conc. Every
question is asked once of a newly opened corpus (cold), and then with other words of the same one
(warm). Neither program keeps its keywords or trigrams, so those are simply asked again.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

FOCUS, REFERENCE = (2008, 2013), (2000, 2007)
# The first is asked cold. They have from 100 to 130,000 uses.
WORDS = ["economy", "government", "tax", "climate change", "Vietnam", "asylum seekers", "ferry"]


def seconds(ask, *arguments):
    started = time.process_time()
    ask(*arguments)
    return time.process_time() - started


def measure(questions):
    """Each question is a function that opens a corpus, and one that asks it about a word."""
    times = {}
    for name, (opening, ask) in questions.items():
        started = time.process_time()
        opened = opening()
        ask(opened, WORDS[0])
        cold = time.process_time() - started
        words = WORDS[1:] if name in ("Sorted concordance", "Collocates") else WORDS[:1]
        times[name] = cold, sum(seconds(ask, opened, word) for word in words) / len(words)
    return times


def ask_xdomain(work):
    import xdomain_dask as xd

    def opening():
        return xd.open(work / "pm.study")

    focus, reference = (f"{first}-{last}" for first, last in (FOCUS, REFERENCE))
    opening()  # Imports are timed for neither.
    return measure(
        {
            "Sorted concordance": (opening, lambda s, w: s.concordance(w, k=50, sort="right")),
            "Collocates": (opening, lambda s, word: s.collocates(word, k=50)),
            "Keywords": (opening, lambda s, _: s.keywords(focus, reference, k=50)),
            "Trigrams": (opening, lambda s, _: s.wordlist(k=50, n=3)),
        }
    )


def build_conc(work, name):
    from conc.corpus import Corpus

    started = time.process_time()
    corpus = Corpus(name=name)
    corpus.build_from_csv(str(work / f"{name}.csv"), f"{work}/", metadata_columns=["id", "date"])
    return time.process_time() - started


def ask_conc(work):
    from conc.conc import Conc
    from conc.corpus import Corpus

    def opening():
        return Conc(Corpus().load(str(work / "all.corpus")))

    def opening_two():
        focus = Conc(Corpus().load(str(work / "focus.corpus")))
        focus.set_reference_corpus(Corpus().load(str(work / "reference.corpus")))
        return focus

    return measure(
        {
            "Sorted concordance": (opening, lambda c, w: c.concordance(w, page_size=50)),
            "Collocates": (opening, lambda c, word: c.collocates(word, page_size=50)),
            "Keywords": (opening_two, lambda c, _: c.keywords(page_size=50)),
            "Trigrams": (opening, lambda c, _: c.ngram_frequencies(3, page_size=50)),
        }
    )


def run_part(python, function, *arguments):
    """One of this file's functions, in a process of its own."""
    command = [python, "-m", "benchmarks.beside_conc", function.__name__, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def main():
    import pandas as pd

    from benchmarks.harness import PM_PERIODS, Timer, parser_for, print_table, xdomain

    parser = parser_for(__doc__)
    parser.add_argument("--conc", required=True, help="a Python that has Conc")
    args = parser.parse_args()
    args.work.mkdir(parents=True)
    files = sorted((args.data / "pm_transcripts").glob("*.jsonl.gz"))
    articles = pd.concat(pd.read_json(file, lines=True, dtype=False) for file in files)
    years = articles["date"].astype(str).str[:4].astype(int)
    for name, span in {"all": (0, 9999), "focus": FOCUS, "reference": REFERENCE}.items():
        chosen = articles.loc[years.between(*span), ["id", "date", "text"]]
        chosen.to_csv(args.work / f"{name}.csv", index=False)
    del articles, chosen

    flags = [flag for period in ["1970-1982", *PM_PERIODS] for flag in ("--period", period)]
    flags += ["--store", args.work / "pm.study", "--until", "words", "--workers", 1]
    with Timer() as indexing:
        xdomain("build", args.work / "all.csv", *flags)
    builds = [run_part(args.conc, build_conc, args.work, n) for n in ("all", "focus", "reference")]
    times = (
        run_part(sys.executable, ask_xdomain, args.work),
        run_part(args.conc, ask_conc, args.work),
    )
    rows = [("Indexing", indexing.cpu, builds[0])] + [
        (f"{name}, {state}", times[0][name][number], times[1][name][number])
        for name in times[0]
        for number, state in enumerate(["cold", "warm"])
    ]
    table = [{"": n, "xdomain s": a, "Conc s": b, "Times as fast": b / a} for n, a, b in rows]
    print_table("Beside Conc, on pm_transcripts", table)


if __name__ == "__main__":
    parts = {function.__name__: function for function in (ask_xdomain, build_conc, ask_conc)}
    if part := parts.get(sys.argv[1] if sys.argv[1:] else ""):
        print(json.dumps(part(Path(sys.argv[2]), *sys.argv[3:])))
    else:
        main()
