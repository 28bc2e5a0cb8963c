"""Time `compare` beside other top-k searches on the same vectors: python benchmarks/compare.py

The articles are consecutive 300-word pieces of pm_transcripts, the first against the last. Times
are CPU seconds on one thread. Only `compare` also reads the store, translates the articles and
writes Parquet. Its first run also ranks the counterparts of every term, which the study keeps.
"""

import argparse
import tempfile
import time
from pathlib import Path

import dask
import numpy as np
import pandas as pd
from distributed import Client
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

import xdomain_dask as xd
from xdomain_dask.execution.cluster import LOCAL_CONFIG
from xdomain_dask.ranking.pair_work import PairWork
from xdomain_dask.retrieval.matcher import Matcher
from xdomain_dask.retrieval.translator import translation_parameters
from xdomain_dask.store.kinds.rankings import sparse_in

WORDS = 300
K = 10
LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}


def build_bridge(arguments):
    files = sorted((arguments.data / "pm_transcripts").glob("*.jsonl.gz"))
    words = [w for f in files for text in pd.read_json(f, lines=True)["text"] for w in text.split()]
    pieces = [" ".join(words[start : start + WORDS]) for start in range(0, len(words), WORDS)]
    sides = {"early": pieces[: arguments.articles], "late": pieces[-arguments.articles :]}
    study = xd.build(
        pd.concat(pd.DataFrame({"text": texts, "side": side}) for side, texts in sides.items()),
        arguments.work / "pieces",
        by="side",
        # Better vectors would change which terms are linked, but hardly how many.
        config={"embeddings": {"dimensions": 32, "epochs": 1}},
    )
    return study.bridge("late", "early")


def timed(work, clock=time.process_time):
    began = clock()
    result = work()
    return clock() - began, result


def run_compare(bridge, clock, **cluster):
    with (
        tempfile.TemporaryDirectory() as folder,
        dask.config.set(LOCAL_CONFIG),  # As on the cluster that the command starts.
        Client(threads_per_worker=1, **LOOPBACK, **cluster) as client,
    ):
        client.run(lambda: xd.compare and None)  # So that importing is not timed.
        seconds, _ = timed(lambda: xd.compare(bridge, folder, k=K, progress=False), clock)
        return seconds, pd.read_parquet(folder)


def kept_table(bridge):
    work = PairWork("translation", None, translation_parameters())
    return sparse_in(work.load(bridge.pair), "translation", len(bridge.destination.vocabulary))


def report(name, theirs, ours):
    print(f"{name}: {theirs:.1f} s, {theirs / ours:.1f} times as long", flush=True)


def against_others(bridge, arguments):
    first, _ = run_compare(bridge, time.process_time, n_workers=1, processes=False)
    ours, found = run_compare(bridge, time.process_time, n_workers=1, processes=False)
    matcher = Matcher(bridge.pair, kept_table(bridge))
    queries = matcher.queries(matcher.base_vectors.read(0, len(matcher.base_vectors)), 0).terms
    targets = matcher.targets(0, len(matcher.target_vectors), 0).terms
    print(f"{queries.shape[0]:,} × {targets.shape[0]:,} articles, top {K}")
    print(f"compare: {ours:.1f} s, and the first time {first:.1f} s", flush=True)

    every = arguments.every
    queries = queries[::every]
    found = found[found["base_id"].isin(bridge.article_ids()[0][::every])]
    search = NearestNeighbors(n_neighbors=K, algorithm="brute", metric="cosine")
    theirs, _ = timed(lambda: search.fit(targets).kneighbors(queries))
    report("scikit-learn", every * theirs, ours)

    pair = map(sparse.csr_matrix, (queries, targets.T * matcher.discounts(0)))
    theirs, best = timed(lambda: sp_matmul_topn(*pair, top_n=K, sort=True))
    report("sparse_dot_topn", every * theirs, ours)
    print(f"largest difference of their scores: {np.abs(best.data - found['score']).max():.1e}")


def against_one_worker(bridge, _):
    turns = [run_compare(bridge, time.perf_counter, n_workers=count)[0] for count in (1, 2) * 3]
    one, two = np.median(turns[::2]), np.median(turns[1::2])
    print(f"wall clock: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} times faster")


if __name__ == "__main__":
    parts = {"baselines": against_others, "workers": against_one_worker}
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
        parser.add_argument("--work", type=Path, default=scratch, help="keep the study here")
        parser.add_argument("--articles", type=int, default=50_000, help="on each side")
        parser.add_argument(
            "--every", type=int, default=1, help="time the others on every Nth query, and multiply"
        )
        parser.add_argument("--only", choices=parts)
        arguments = parser.parse_args()
        bridge = build_bridge(arguments)
        for name in [arguments.only] if arguments.only else parts:
            parts[name](bridge, arguments)
