"""What the tests share: a small synthetic corpus, and the real command line."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.synthetic import Language, json_lines
from xdomain_dask.store import on_demand

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"

LANGUAGE = Language()
EARLY, LATE, LATER = "1980-1989", "2010-2019", "2020-2029"
YEARS = (1985, 2015, 2025)
# (the late period's term, the early period's). The first two are names of two words.
PLANTED = list(zip(LANGUAGE.planted_terms(1), LANGUAGE.planted_terms(0), strict=True))
# One thread makes a build repeat exactly.
QUICK = {"embeddings": {"dimensions": 24, "epochs": 3, "sample": 1e-3, "threads": 1}}
QUICK_FLAGS = [
    flag
    for name, value in QUICK["embeddings"].items()
    for flag in ("--set", f"embeddings.{name}={value}")
]
PERIOD_FLAGS = ["--period", EARLY, "--period", LATE]


def articles(periods=2, each=400):
    return [a for period in range(periods) for a in LANGUAGE.articles(period, YEARS[period], each)]


def write_articles(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json_lines(records))
    return path


def command(*arguments):
    return [sys.executable, "-m", "xdomain_dask", *map(str, arguments)]


def xdomain(*arguments, ok=True, **options):
    """Run the real command. A failure must be one plain message."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def xdomain_json(*arguments, **options):
    return json.loads(xdomain(*arguments, "--json", **options).stdout)


def answers(study):
    """The first answers to the planted queries, with their scores."""
    return study.bridge(LATE, EARLY).counterparts([query for query, _ in PLANTED], k=3)


def built_files_in(folder):
    """Without the work that questions have kept."""
    found = files_in(folder)
    return {path: time for path, time in found.items() if path.parts[0] not in on_demand.KINDS}


def files_in(folder):
    """Each file's path inside `folder`, and when it was written."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.stat().st_mtime_ns for path in files}
