"""Speed on real corpora, each as a ratio to a baseline in the same run."""

import logging
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager

import xdomain_dask as xd
from benchmarks.harness import (
    PM_PERIODS,
    TERMS_ONLY,
    build_periods,
    machine,
    parser_for,
    print_scaling,
    print_table,
    stage_seconds,
    xdomain,
)

TWO_PERIODS = ["1983-1991", "2008-2013"]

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


def seconds_of(command):
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - started


def fresh(args, name):
    shutil.rmtree(args.work / name, ignore_errors=True)
    return args.work / name


def row(task, baseline, theirs, ours, *, as_long=False):
    ratio = (
        f"{ours / theirs:.2f} times as long" if as_long else f"{theirs / ours:.2f} times as fast"
    )
    times = {"Baseline s": theirs, "Ours s": ours}
    return {"Task": task, "Baseline": baseline, **times, "Ratio": ratio}


def ingest(args):
    folders = [args.data / "pm_transcripts", args.data / "un_debates"]
    with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
        script.write(BASELINE_INGEST)
        script.flush()
        patterns = [folder / "*.jsonl.gz" for folder in folders]
        theirs = seconds_of([sys.executable, script.name, os.cpu_count(), *patterns])
    store = fresh(args, "ingest.study")
    ours, _ = xdomain("build", *folders, "--store", store, "--every", "10y", "--until", "corpus")
    return [row("Ingest, whole command", "read_text, simple_preprocess, groupby", theirs, ours)]


def build_two_periods(args, name, *flags):
    periods = [flag for period in TWO_PERIODS for flag in ("--period", period)]
    store = fresh(args, name)
    return xdomain("build", args.data / "pm_transcripts", "--store", store, *periods, *flags)


def five_bare_epochs(study):
    from gensim.models import Word2Vec

    seconds = 0.0
    for domain in map(study.domain, study.domains):
        articles = domain.catalog.articles(range(len(domain.catalog)))
        words = ([w for w in domain.words(article["text"]) if w] for article in articles)
        sentences = [w[i : i + 10_000] for w in words for i in range(0, len(w), 10_000)]
        model = Word2Vec(sg=1, vector_size=100, sample=1e-4, alpha=0.05, workers=os.cpu_count())
        model.build_vocab(sentences)
        started = time.perf_counter()
        model.train(sentences, total_examples=len(sentences), epochs=5)
        seconds += time.perf_counter() - started
    return seconds


def build(args):
    ours, progress = build_two_periods(args, "two.study")
    stages = stage_seconds(progress)
    bare = five_bare_epochs(xd.open(args.work / "two.study"))
    if not args.skip_one_worker:
        alone = stage_seconds(build_two_periods(args, "one.study", "--workers", 1)[1])
        print_scaling("two periods", alone, stages)
    return [
        row("Training", "bare gensim", bare, stages["embeddings"]),
        row("Whole default build of two periods", "five bare epochs", bare, ours, as_long=True),
    ]


def cold(args):
    store = build_periods(args.data, args.work / "pm-default.study", config=TERMS_ONLY).url
    ask = ["counterparts", store, "obama", "--base", PM_PERIODS[3], "--target", PM_PERIODS[0]]
    imports = [sys.executable, "-c", "import numpy, pandas, zarr"]
    runs = [(seconds_of(imports), xdomain(*ask)[0]) for _ in range(11)]
    theirs, ours = map(statistics.median, zip(*runs, strict=True))
    return [row("One cold command", "importing NumPy, pandas, Zarr", theirs, ours, as_long=True)]


def bucket(args):
    """What one query fetches from S3, counted at the server."""
    import s3fs
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    sent, moto = [], DomainDispatcherApplication(create_backend_app)

    def counting(environ, start_response):
        body = list(moto(environ, start_response))
        sent.append(sum(map(len, body)))
        return body

    with serving(make_server("127.0.0.1", 0, counting, threaded=True)) as port:
        options = {"endpoint_url": f"http://127.0.0.1:{port}", "key": "any", "secret": "any"}
        fs = s3fs.S3FileSystem(**options)
        fs.mkdir("bucket")
        fs.put(str(args.work / "two.study"), "bucket/study", recursive=True)
        whole = fs.du("bucket/study")
        rows = []
        for method in ("fused", "cluster"):
            sent.clear()
            study = xd.open("s3://bucket/study", storage_options=options)
            study.bridge(*TWO_PERIODS[::-1]).counterparts("obama", method=method)
            rows.append({"Method": method, "Requests": len(sent), "MB": sum(sent) / 1e6})
    print_table(f"One cold query on S3, to a study of {whole / 1e6:.0f} MB", rows)
    return []


@contextmanager
def serving(server):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server.port
    finally:
        server.shutdown()


def main():
    parts = {part.__name__: part for part in (ingest, build, cold, bucket)}
    parser = parser_for(__doc__)
    parser.add_argument("--only", action="append", choices=list(parts), help="bucket needs build")
    parser.add_argument("--skip-one-worker", action="store_true")
    args = parser.parse_args()
    print_table(machine(), [row for name in args.only or parts for row in parts[name](args)])


if __name__ == "__main__":
    main()
