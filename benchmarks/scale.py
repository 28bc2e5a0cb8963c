"""The paper's scale on synthetic text: time, peak memory, busy cores and planted counterparts."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from itertools import permutations

import dask
import numpy as np
import pandas as pd
import psutil
from distributed import LocalCluster
from isal import igzip
from scipy.stats import ortho_group

import xdomain_dask as xd
from benchmarks.harness import (
    machine,
    parser_for,
    print_scaling,
    print_table,
    stage_seconds,
    xdomain,
)
from benchmarks.synthetic import Language, json_lines
from xdomain_dask.config import Settings
from xdomain_dask.execution.cluster import LOCAL_CONFIG, Capacity
from xdomain_dask.inputs.vector_files import write_vectors
from xdomain_dask.pipeline.stages import STAGES
from xdomain_dask.stages import costs

LARGE, SMALL = "1985", "2015"
ARTICLE_WORDS = 600
ARTICLES_A_PART = 1500


@cache
def language():
    return Language(words=600_000, planted=200, ranks=(300, 5000), names=0)


def compressed_part(part):
    period = int(part % 11 == 5)  # One domain is ten times the other.
    records = language().articles(
        period, (LARGE, SMALL)[period], ARTICLES_A_PART, ARTICLE_WORDS, part
    )
    return igzip.compress(json_lines(records), compresslevel=1)


def one_huge_file(args, articles):
    path = args.work / f"synthetic-{articles}.jsonl.gz"
    if not path.exists():
        parts = max(round(articles / ARTICLES_A_PART), 1)
        with ProcessPoolExecutor() as pool, open(path.with_suffix(".part"), "wb") as file:
            file.writelines(pool.map(compressed_part, range(parts)))
        path.with_suffix(".part").rename(path)
    return path


def watched_build(label, store, *arguments):
    """Run the real command afresh, and sample its processes."""
    shutil.rmtree(store, ignore_errors=True)
    command = [sys.executable, "-m", "xdomain_dask", "build", "--store", store, *arguments]
    peaks, cpu, started = {}, {}, time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        client = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=log)
        while client.poll() is None:
            with suppress(psutil.Error):
                for process in (client, *client.children(recursive=True)):
                    peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss)
                    cpu[process.pid] = sum(process.cpu_times()[:2])
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        log.seek(0)
        progress = log.read()
    if client.returncode:
        raise SystemExit(progress)
    tasks = sum(
        int(line.split()[1].replace(",", "")) for line in progress.splitlines() if " in " in line
    )
    print(f"{label}: {stage_seconds(progress)}", flush=True)
    return {
        "Job": label,
        "Seconds": round(seconds),
        "Tasks": tasks,
        "Cores busy": f"{sum(cpu.values()) / seconds / os.cpu_count():.0%}",
        "Client GB": peaks.pop(client.pid) / 1e9,
        "Worker GB": max(peaks.values()) / 1e9,
        "Stored GB": sum(path.stat().st_size for path in store.rglob("*")) / 1e9,
    }


def warm_query(bridge, queries, answers):
    """A question's median time, against gensim's for its answer among the same vectors."""
    from gensim.models import KeyedVectors

    space = bridge.destination.space
    theirs = KeyedVectors(space.shape[1])
    theirs.add_vectors(bridge.destination.vocabulary.terms.tolist(), space)
    pairs = [(q, a) for q, a in zip(queries, answers, strict=True) if q in bridge and a in theirs]
    times = [
        (timed(bridge.counterparts, query), timed(theirs.most_similar, answer))
        for query, answer in pairs[:100] * 2
    ]
    ours, baseline = 1000 * np.median(times[len(times) // 2 :], axis=0)
    return {
        "Target terms": f"{len(space):,}",
        "Warm query": f"{ours:.1f} ms, {ours / baseline:.1f} times most_similar",
    }


def questions(bridge, queries, answers):
    found = [bridge.counterparts(q, k=1)["term"][0] if q in bridge else None for q in queries]
    planted = {"Planted first": float(np.mean(np.array(found) == answers))}
    return planted | warm_query(bridge, queries, answers)


def timed(function, argument):
    started = time.perf_counter()
    function(argument)
    return time.perf_counter() - started


def ingest(args):
    for articles in (args.articles // 10, args.articles):
        flags = ["--every", "1y", "--until", "corpus"]
        file, store = one_huge_file(args, articles), args.work / "ingested.study"
        yield watched_build(f"Ingest {articles:,} articles", store, file, *flags)


def text(args):
    for words in (args.words // 10, args.words):
        file, store = one_huge_file(args, words // ARTICLE_WORDS), args.work / f"text-{words}.study"
        flags = ["--every", "1y", "--pair", f"{SMALL}:{LARGE}"]
        flags += ["--set", f"embeddings.epochs={args.epochs}"] if args.epochs else []
        figures = watched_build(f"Whole build, {words:,} words", store, file, *flags)
        planted = map(language().planted_terms, (1, 0))
        yield figures | questions(xd.open(store).bridge(SMALL, LARGE), *planted)


def vector_files(args, terms):
    """Clustered vectors, and the same turned and blurred. Every thousandth term is renamed."""
    rng = np.random.default_rng(0)
    new = np.zeros((terms, 200), np.float32)
    for clusters in (30, 1000, terms // 10, terms):
        new += rng.standard_normal((clusters, 200), np.float32)[
            rng.integers(clusters, size=len(new))
        ]
    new += rng.standard_normal(new.shape, np.float32)
    old = (new + rng.standard_normal(new.shape, np.float32)) @ ortho_group.rvs(200, random_state=0)
    flags, names = [], {}
    for name, space in (("new", new), ("old", old)):
        names[name] = [f"{name}{i}" if i % 1000 == 999 else f"w{i}" for i in range(len(space))]
        write_vectors(args.work / f"{name}.bin", names[name], space, binary=True)
        flags += ["--vectors", f"{name}={args.work / name}.bin"]
    return [*flags, "--pair", "new:old", "--set", f"mappings.most_anchors={terms // 20}"], names


def vectors(args):
    flags, names = vector_files(args, args.terms)
    store = args.work / "vectors.study"
    figures = watched_build(f"Vectors, {args.terms:,} × 200", store, *flags)
    bridge = xd.open(store).bridge("new", "old")
    print(f"Cluster maps: {bridge.mapping.artifact.info['maps']:,}")
    yield figures | questions(bridge, names["new"][999::1000], names["old"][999::1000])


def one_worker_against_all(args, label, *flags, prestart=False):
    """For the stages that take only seconds on the real corpora."""
    store, runs = args.work / "workers.study", {1: [], os.cpu_count(): []}
    for count in [*runs] * args.repeats:
        shutil.rmtree(store, ignore_errors=True)
        with ExitStack() as stack:
            where = ["--workers", count]
            if prestart:  # The command's own kind of cluster would refuse another client.
                stack.enter_context(dask.config.set(LOCAL_CONFIG))
                loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
                cluster = LocalCluster(n_workers=count, threads_per_worker=1, **loopback)
                where = ["--scheduler", stack.enter_context(cluster).scheduler_address]
            _, progress = xdomain("build", "--store", store, *where, *flags)
        runs[count].append(stage_seconds(progress))
    print_scaling(label, *(pd.DataFrame(each).median() for each in runs.values()))
    return []


def text_workers(args):
    flags = [one_huge_file(args, args.words // ARTICLE_WORDS), "--every", "1y", "--until", "terms"]
    return one_worker_against_all(args, f"{args.words:,} words", *flags)


def vector_workers(args):
    flags = [*vector_files(args, args.terms)[0], "--until", "hierarchy"]
    # Starting a cluster takes about as long as reading a vector file.
    return one_worker_against_all(args, f"{args.terms:,} vectors", *flags, prestart=True)


def projection(_):
    """What the dry run's model expects of a billion words in four periods. Nothing is run."""
    sizes = dict.fromkeys("abcd", costs.Size(250_000_000, 300_000, 100))
    work = costs.Workload(sizes, list(permutations(sizes, 2)), Settings(), pieces=250)
    by_stage = {stage.name: stage.cost(work) for stage in STAGES}
    clusters = {f"{n} workers, minutes": Capacity(n, None) for n in (8, 64)}
    rows = [
        {"Stage": stage, "Worker GB": costs.peak_memory(each) / 1e9}
        | {"Stored GB": sum(cost.stored for cost in each) / 1e9}
        | {name: costs.elapsed_seconds(each, size) / 60 for name, size in clusters.items()}
        for stage, each in by_stage.items()
    ]
    print_table("A projection", rows)
    return []


def main():
    jobs = ingest, text, vectors, text_workers, vector_workers, projection
    parts = {part.__name__: part for part in jobs}
    parser = parser_for(__doc__)
    parser.add_argument("--only", action="append", choices=list(parts))
    parser.add_argument("--articles", type=int, default=1_800_000)
    parser.add_argument("--words", type=int, default=100_000_000)
    parser.add_argument("--epochs", type=int, help="fewer than the default, to save time")
    parser.add_argument("--terms", type=int, default=300_000)
    parser.add_argument("--repeats", type=int, default=3, help="turns of one worker and of all")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    print_table(machine(), [row for name in args.only or parts for row in parts[name](args)])


if __name__ == "__main__":
    main()
