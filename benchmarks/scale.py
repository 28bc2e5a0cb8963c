"""The paper's scale on synthetic text: time, memory, the client's share, and planted counterparts.

Every build resumes, so run the same command again after an interruption. Delete a study from
`--work` to time it afresh.
"""

import json
import os
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from itertools import permutations

import dask
import numpy as np
import pandas as pd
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
from benchmarks.watch import beside_dry_run, dry_run, totals, watched_build
from xdomain_dask.config import Settings
from xdomain_dask.execution.cluster import LOCAL_CONFIG, Capacity
from xdomain_dask.inputs.vector_files import write_vectors
from xdomain_dask.pipeline.stages import stages_for
from xdomain_dask.stages import costs

# As in the paper's 1.8 million articles of a billion words.
PERIODS = "1987", "1992", "1997", "2002"
ARTICLE_WORDS = 558
ARTICLES_A_FILE = 5000


@cache
def language():
    return Language(words=900_000, planted=200, ranks=(300, 5000), names=0)


def write_file(folder, number):
    path, period = folder / f"{number:04}.jsonl.gz", number % len(PERIODS)
    if not path.exists():
        shape = ARTICLES_A_FILE, ARTICLE_WORDS
        records = language().articles(period, PERIODS[period], *shape, number)
        unfinished = folder.with_name(f"{folder.name}-{number}.part")
        unfinished.write_bytes(igzip.compress(json_lines(records), compresslevel=1))
        unfinished.rename(path)


def corpus(args, words):
    folder = args.work / f"synthetic-{words}"
    folder.mkdir(exist_ok=True)
    files = len(PERIODS) * max(round(words / ARTICLE_WORDS / ARTICLES_A_FILE / len(PERIODS)), 1)
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_file, folder), range(files)))
    return folder


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def warm_query(bridge, queries, answers):
    """A question's median time, against gensim's for its answer among as many vectors.

    A study that is not trained has none, so gensim gets random ones, which take as long.
    """
    from gensim.models import KeyedVectors

    target = bridge.destination
    space = np.random.default_rng(0).random((len(target.vocabulary), 100), np.float32)
    space = target.space if target.is_trained else space
    theirs = KeyedVectors(space.shape[1])
    theirs.add_vectors(target.vocabulary.terms.tolist(), space)
    pairs = [(q, a) for q, a in zip(queries, answers, strict=True) if q in bridge and a in theirs]
    times = [
        (timed(bridge.counterparts, query), timed(theirs.most_similar, answer))
        for query, answer in pairs[::2] * 2
    ]
    ours, baseline = 1000 * np.median(times[len(times) // 2 :], axis=0)
    return {
        "Target terms": f"{len(space):,}",
        "Warm ms": ours,
        "Times most_similar": ours / baseline,
    }


def planted(bridge, queries, answers):
    figures = {"First question s": timed(bridge.counterparts, queries[0])}
    found = [bridge.counterparts(q, k=1)["term"][0] if q in bridge else None for q in queries]
    figures["Planted first"] = float(np.mean(np.array(found) == answers))
    return figures | warm_query(bridge, queries, answers)


def question_milliseconds(study, words):
    """The median of each kind of question, for words that it has not been asked before."""
    base, target = PERIODS[-1], PERIODS[0]
    bridge, ids = study.bridge(base, target), study.domain(base).catalog.column("id")
    cue = study.domain(base).vocabulary.terms[100]
    kinds = {
        "Counterparts": bridge.counterparts,
        "Of alternatives": lambda word: bridge.counterparts(f"{word}|{words[-1]}"),
        "With near": lambda word: bridge.counterparts(f"{word}|{words[0]}", near=cue),
        "With target_where": partial(bridge.counterparts, target_where="date=*-01-*"),
        "Evidence": bridge.explain,
        "Search across": lambda word: bridge.similar_documents(text=word),
        "Like an article": lambda word: bridge.similar_documents(ids[words.index(word)].as_py()),
        "Search": lambda word: study.search(word, base),
        "Concordance": lambda word: study.concordance(word, base),
        "Collocates": lambda word: study.collocates(word, base),
        "Frequency": lambda word: study.frequency(word, "month"),
    }
    return {
        kind: 1000 * np.median([timed(ask, word) for word in words[n :: len(kinds)][:8]][1:])
        for n, (kind, ask) in enumerate(kinds.items())
    }


def text(args):
    times = {}
    for words in args.words:
        store = args.work / f"text-{words}.study"
        flags = [corpus(args, words), "--every", "1y", *["--until", args.until] * bool(args.until)]
        stages = watched_build(store, *flags)
        print_table(f"{words:,} words", beside_dry_run(stages, dry_run(store, *flags), store))
        study, whole = xd.open(store), totals(stages)
        sizes = pd.DataFrame(study.status()["domains"].values())[["articles", "tokens"]].sum()
        terms = [language().planted_terms(period) for period in (len(PERIODS) - 1, 0)]
        yield {
            "Articles": f"{sizes['articles']:,}",
            "Words": f"{sizes['tokens']:,}",
            "µs a word": 1e6 * whole["Workers' s"] / sizes["tokens"],
            "Client alone": "{:.2%}".format(whole["Client alone s"] / whole["Workers' s"]),
        } | planted(study.bridge(PERIODS[-1], PERIODS[0]), *terms)
        times[f"{words:,}, ms"] = question_milliseconds(xd.open(store), terms[0])
    print_table("Questions", pd.DataFrame(times).reset_index(names="Question").to_dict("records"))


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
    figures = totals(watched_build(store, *flags))
    bridge = xd.open(store).bridge("new", "old")
    print(f"Cluster maps: {bridge.mapping.artifact.info['maps']:,}")
    yield figures | planted(bridge, names["new"][999::1000], names["old"][999::1000])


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
    flags = [corpus(args, args.words[0]), "--every", "1y", "--until", "terms"]
    return one_worker_against_all(args, f"{args.words[0]:,} words", *flags)


def vector_workers(args):
    flags = [*vector_files(args, args.terms)[0], "--until", "hierarchy"]
    # Starting a cluster takes about as long as reading a vector file.
    return one_worker_against_all(args, f"{args.terms:,} vectors", *flags, prestart=True)


def projection(args):
    """The dry run's model for a billion words in four periods, on 64 workers.

    Where `text` has measured a stage at that size, the projection is multiplied by the measured
    time over the model's for this machine's cores.
    """
    sizes = dict.fromkeys("abcd", costs.Size(250_000_000, 300_000, 100))
    work = costs.Workload(sizes, list(permutations(sizes, 2)), Settings(), pieces=120)
    record = args.work / f"text-{10**9}.stages.json"
    measured = json.loads(record.read_text()) if record.exists() else {}
    rows = []
    for stage in stages_for(Settings(), ready_vectors=False):
        each = stage.cost(work)
        here, there = (costs.elapsed_seconds(each, Capacity(n, None)) for n in (os.cpu_count(), 64))
        wall = measured.get(stage.name, {}).get("Wall s")
        rows.append(
            {"Stage": stage.name, "Expected here, s": here, "Measured, s": wall or np.nan}
            | {"64 workers, s": there * wall / here if wall else there}
        )
    print_table("A projection", rows)
    return []


def main():
    jobs = text, vectors, text_workers, vector_workers, projection
    parts = {part.__name__: part for part in jobs}
    parser = parser_for(__doc__)
    parser.add_argument("--only", action="append", choices=list(parts))
    parser.add_argument("--words", type=int, nargs="+", default=[10**8, 10**9])
    parser.add_argument("--until", default="counts", help='a stage, or "" for the whole build')
    parser.add_argument("--terms", type=int, default=300_000)
    parser.add_argument("--repeats", type=int, default=3, help="turns of one worker and of all")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    print_table(machine(), [row for name in args.only or parts for row in parts[name](args)])


if __name__ == "__main__":
    main()
