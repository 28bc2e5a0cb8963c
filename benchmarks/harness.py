"""What the benchmarks share: their common flags, the gold sets' studies, and tables."""

import argparse
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

import xdomain_dask as xd

GOLD = Path(__file__).parent / "gold"
PM_PERIODS = ["1983-1991", "1992-1999", "2000-2007", "2008-2013", "2014-2018"]
TWO_PERIODS = ["1983-1991", "2008-2013"]


def parser_for(description, work=True):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the corpora")
    if work:
        parser.add_argument("--work", type=Path, required=True, help="a folder for studies, reused")
    return parser


def pairs_in(*gold_sets):
    """The bridges that the gold sets ask about."""
    rows = pd.concat(pd.read_csv(GOLD / f"{name}.csv") for name in gold_sets)
    return sorted({*zip(rows["base"], rows["target"], strict=True)})


def build_periods(data, store, **options):
    return xd.build(data / "pm_transcripts", store, periods=PM_PERIODS, **options)


def gold_studies(args, **options):
    """By gold set, its study. Those of Dingler's journal need ``--dingler``."""
    pm, tag = args.data / "pm_transcripts", options.get("until", options.get("preset", "default"))
    if args.encoder:
        config = options.get("config", {}) | {"encoder": {"passages_per_article": 0}}
        options |= {"encoder": args.encoder, "config": config}
    builds = {
        "pm": (pm, {"periods": PM_PERIODS}),
        "places": ([pm, args.data / "wh_briefings"], {"periods": ["2009-2012"], "by": "country"}),
        "un": (args.data / "un_debates", {"periods": ["1975-1984", "2010-2019"]}),
        "dingler": (args.dingler, {"periods": ["1845-1850", "1915-1926"]}),
    }
    studies = {
        corpus: xd.build(inputs, args.work / f"{corpus}-{tag}.study", **domains, **options)
        for corpus, (inputs, domains) in builds.items()
        if inputs
    }
    names = sorted(path.stem for path in GOLD.glob("*.csv"))
    return {name: studies[name.split("_")[0]] for name in names if name.split("_")[0] in studies}


def gold_parser(description):
    parser = parser_for(description)
    parser.add_argument("--dingler", type=Path, help="a folder of volumes 100-115 and 330-341")
    parser.add_argument("--encoder", help="a pretrained model to add")
    return parser


def xdomain(*arguments):
    """Run the real command, and return its seconds and its progress lines."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "xdomain_dask", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - started, done.stderr


class Timer:
    """Wall seconds, and the processor's for this process and its children.

    Other jobs on the machine change the second far less.
    """

    wall = cpu = 0.0

    def __enter__(self):
        self.wall -= time.perf_counter()
        self.cpu -= sum(os.times()[:4])
        return self

    def __exit__(self, *_):
        self.wall += time.perf_counter()
        self.cpu += sum(os.times()[:4])


def stage_seconds(progress):
    """Each stage's time, from the lines "stage: 9 tasks in 1.5 s"."""
    lines = (line.split() for line in progress.splitlines() if line.endswith(" s"))
    return {words[0].rstrip(":"): float(words[-2]) for words in lines if words[-3] == "in"}


def print_table(title, rows):
    """A Markdown table from a list of dicts."""
    if not rows:
        return
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[row.get(column, "") for column in columns] for row in rows]
    print(f"\n{title}\n")
    for line in [columns, ["---"] * len(columns), *cells]:
        print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in line), "|")
    sys.stdout.flush()


def print_scaling(job, alone, together):
    """Each stage's seconds on one worker, and on one for each core."""
    rows = [
        {"Stage": name, "One s": alone[name], "All s": took, "Ratio": alone[name] / took}
        for name, took in together.items()
    ]
    print_table(f"One worker against all, {job}", rows)


def machine():
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
