"""Speed on real corpora, each as a ratio to a baseline in the same run."""

import os
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise

import xdomain_dask as xd
from benchmarks.harness import (
    PM_PERIODS,
    TWO_PERIODS,
    Timer,
    build_periods,
    machine,
    parser_for,
    print_scaling,
    print_table,
    stage_seconds,
    xdomain,
)
from benchmarks.watch import stored_bytes
from xdomain_dask.store.kinds.words import WordText

BASELINE_INGEST = """
import json, sys
import dask.bag
from distributed import Client
from gensim.utils import simple_preprocess

def tokenize(record):
    return int(str(record["date"])[:4]) // 10, simple_preprocess(record["text"])

def count(group):
    return group[0], sum(len(tokens) for _, tokens in group[1])

if __name__ == "__main__":
    with Client(n_workers=int(sys.argv[1]), threads_per_worker=1, host="127.0.0.1",
                dashboard_address="127.0.0.1:0"):
        articles = dask.bag.read_text(sys.argv[2:]).map(json.loads).map(tokenize)
        print(articles.groupby(lambda pair: pair[0]).map(count).compute())
"""


def timed(*command):
    with Timer() as timer:
        subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return timer


def fresh(args, name):
    shutil.rmtree(args.work / name, ignore_errors=True)
    return args.work / name


def row(task, baseline, theirs, ours):
    """Ratios are ours to the baseline's."""
    found = {"Task": task, "Baseline": baseline}
    for clock in ("cpu", "wall"):
        base, own = getattr(theirs, clock), getattr(ours, clock)
        found |= {f"Its {clock} s": base, f"Our {clock} s": own, f"Ratio, {clock}": own / base}
    return found


def ingest(args):
    folders = [args.data / "pm_transcripts", args.data / "un_debates"]
    with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
        script.write(BASELINE_INGEST)
        script.flush()
        patterns = [folder / "*.jsonl.gz" for folder in folders]
        theirs = timed(script.name, os.cpu_count(), *patterns)
    store = fresh(args, "ingest.study")
    ours = timed(
        "-m",
        "xdomain_dask",
        "build",
        *folders,
        "--store",
        store,
        "--every",
        "10y",
        "--until",
        "corpus",
    )
    return [row("Ingest, whole command", "read_text, simple_preprocess, groupby", theirs, ours)]


def build_afresh(args, name, periods, *flags):
    flags = [*flags, *(f"--period={period}" for period in periods)]
    with Timer() as timer:
        _, log = xdomain(
            "build", args.data / "pm_transcripts", "--store", fresh(args, name), *flags
        )
    return timer, stage_seconds(log)


def five_bare_epochs(study, epochs):
    """From the time of so many epochs."""
    from gensim.models import Word2Vec

    timer = Timer()
    for domain in map(study.domain, study.domains):
        text = WordText(domain.artifact("words"))
        words = text.lexicon(["word"])[0].to_numpy()
        sentences = [
            words[block.ids[start : min(start + 10_000, stop)]].tolist()
            for block in map(text.block, range(len(text)))
            for first, stop in pairwise(block.offsets)
            for start in range(first, stop, 10_000)
        ]
        model = Word2Vec(sg=1, vector_size=100, sample=1e-4, alpha=0.05, workers=os.cpu_count())
        model.build_vocab(sentences)
        with timer:
            model.train(sentences, total_examples=len(sentences), epochs=epochs)
    timer.wall, timer.cpu = timer.wall * 5 / epochs, timer.cpu * 5 / epochs
    return timer


def first_counterpart(args, periods):
    """Both commands, from the files to an answer."""
    timer, stages = build_afresh(args, "counts.study", periods, "--until", "counts")
    bridge = "--base", TWO_PERIODS[1], "--target", TWO_PERIODS[0]
    with timer:
        asked, _ = xdomain("counterparts", args.work / "counts.study", "obama", *bridge)
    print(f"To counts: {stages}, and {asked:.1f} s for the first question", flush=True)
    return timer


def whole_build(args, name, periods):
    first = first_counterpart(args, periods)
    ours, stages = build_afresh(args, name, periods)
    print(f"{name}: {stored_bytes(args.work / name) / 1e6:,.0f} MB, {stages}", flush=True)
    bare = five_bare_epochs(xd.open(args.work / name), args.bare_epochs)
    return [
        row(f"First counterpart of {len(periods)} periods", "five bare epochs", bare, first),
        row(f"Default build of {len(periods)} periods", "five bare epochs", bare, ours),
    ]


def two(args):
    return whole_build(args, "two.study", TWO_PERIODS)


def five(args):
    return whole_build(args, "pm-default.study", PM_PERIODS)


def workers(args):
    runs = (build_afresh(args, "n.study", TWO_PERIODS, "--workers", n) for n in (1, os.cpu_count()))
    print_scaling("two periods", *(stages for _, stages in runs))
    return []


def cold(args):
    store = build_periods(args.data, args.work / "pm-default.study").url
    ask = ["counterparts", store, "obama", "--base", PM_PERIODS[3], "--target", PM_PERIODS[0]]
    xdomain(*ask)  # The pair's work is done once.
    commands = ["-c", "import numpy, pandas, zarr"], ["-m", "xdomain_dask", *ask]
    runs = [[timed(*command) for command in commands] for _ in range(7)]
    medians = (sorted(each, key=lambda timer: timer.cpu)[3] for each in zip(*runs, strict=True))
    return [row("One cold command", "importing NumPy, pandas, Zarr", *medians)]


def years(args):
    """Processor time a word of fifty yearly domains, against twelve of them."""
    rows = []
    for period in ("1989-2000", "1970-2019"):
        store = fresh(args, f"years-{period}.study")
        flags = ["--period", period, "--every", "1y", *(f"--set={each}" for each in args.set)]
        command = "build", args.data / "un_debates", "--store", store, *flags
        seconds = timed("-m", "xdomain_dask", *command).cpu
        status = xd.open(store).status()
        words = sum(domain["tokens"] for domain in status["domains"].values())
        sizes = {"Domains": len(status["domains"]), "Bridges": len(status["bridges"])}
        rows.append(sizes | {"Words": words, "CPU s": seconds, "µs a word": 1e6 * seconds / words})
    print_table("Yearly domains", rows)
    return []


def main():
    parts = {part.__name__: part for part in (ingest, two, five, cold, workers, years)}
    parser = parser_for(__doc__)
    parser.add_argument("--only", action="append", choices=list(parts))
    parser.add_argument("--bare-epochs", type=int, default=5, help="time fewer, and multiply")
    parser.add_argument("--set", action="append", default=[], help="a setting for `years`")
    args = parser.parse_args()
    for name in args.only or parts:
        print_table(machine(), parts[name](args))


if __name__ == "__main__":
    main()
