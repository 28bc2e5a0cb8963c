"""One domain on many workers: its quality, and its speed on pinned workers."""

import os
import shutil
import time
from functools import lru_cache
from itertools import permutations

import dask
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, WorkerPlugin

import xdomain_dask as xd
from benchmarks.harness import (
    GOLD,
    build_periods,
    machine,
    pairs_in,
    parser_for,
    print_table,
)
from xdomain_dask.config import EmbeddingSettings
from xdomain_dask.execution.cluster import LOCAL_CONFIG
from xdomain_dask.methods.anchors import choose_anchors
from xdomain_dask.methods.maps import nearest_orthogonal, prepare
from xdomain_dask.methods.merged_training import merge_by_agreement, train_slice
from xdomain_dask.methods.scores import rank_of_answer
from xdomain_dask.methods.skipgram import PASSAGE_TOKENS, train_epoch
from xdomain_dask.stages.models.training.rounds import SharedEpoch, count_ranges, joined
from xdomain_dask.stages.models.training.text import SpaceText
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, read_root

TARGET, BASE = "1983-1991", "2014-2018"
SETS = "pm_offices", "pm_things"
UNSEEN = slice(1000, 3000)


def contents_of(store):
    objects = Objects.at(store)
    return Contents(objects, read_root(objects).snapshots[0])


def gold_rows():
    return pd.concat(pd.read_csv(GOLD / f"{name}.csv", keep_default_na=False) for name in SETS)


class KeptText(SpaceText):
    """One process runs every part here, so it need not read a block again for each."""

    block_passages = lru_cache(32)(SpaceText.block_passages)
    __hash__ = object.__hash__


def train_here(text, parts, seed):
    """The stage's own tasks, one after another. Workers give the same weights, bit for bit."""
    recipe = vars(EmbeddingSettings(epochs=5, seed=seed))
    recipe = {k: v for k, v in recipe.items() if k not in ("threads", "joint", "parts")}
    weights, read = None, text.tokens
    for epoch in range(5):
        if parts == 1:
            passages = text.passages([seed, epoch])
            weights, read = train_epoch(
                passages, text.counts, weights, tokens=read, epoch=epoch, threads=1, **recipe
            )
            continue
        load = weights and (lambda before=weights: before)
        shared = SharedEpoch(text, recipe, epoch, parts, threads=1)
        for ranges, _ in shared.rounds(lambda _, __, call, *given: call(*given), load):
            weights = joined(*ranges)
    return prepare(weights.vectors)


def global_map_scores(vocabularies, spaces):
    """Gold MRR in both directions, and how often a word that is no anchor finds itself."""
    ranks = []
    for base, target in permutations(spaces):
        ours, theirs = vocabularies[base], vocabularies[target]
        shared = choose_anchors(
            ours.frequencies, theirs.frequencies, ours.ids_in(theirs), share=0.5
        )

        def scores(terms, anchors, base=spaces[base], target=spaces[target]):
            return (
                base[terms]
                @ nearest_orthogonal(target[anchors[:, 1]].T @ base[anchors[:, 0]]).T
                @ target.T
            )

        rows = gold_rows().query("base == @base and target == @target")
        found = [ours.find(query) for query in rows["query"]]
        best = np.argsort(-scores([term or 0 for term in found], shared))[:, :100]
        for term, own, answers in zip(found, best, rows["answers"], strict=True):
            rank = term is not None and rank_of_answer(theirs.terms[own], answers.split("|"))
            ranks.append(1 / rank if rank else 0)
    first = scores(shared[UNSEEN, 0], np.delete(shared, UNSEEN, axis=0)).argmax(axis=1)
    return {"Gold MRR": np.mean(ranks), "Unseen words, P@1": np.mean(first == shared[UNSEEN, 1])}


def quality(args):
    store = args.work / "two-periods.study"
    xd.build(args.data / "pm_transcripts", store, periods=[TARGET, BASE], until="terms")
    texts = {name: TermText.of(contents_of(store), name) for name in (TARGET, BASE)}
    vocabularies = {name: text.vocabulary for name, text in texts.items()}
    rows = []
    for parts in args.parts:
        started = time.process_time()
        spaces = {n: train_here(KeptText((text,)), parts, args.seed) for n, text in texts.items()}
        seconds = round(time.process_time() - started)
        rows.append({"Parts": parts, **global_map_scores(vocabularies, spaces), "CPU s": seconds})
    print_table(f"{BASE} and {TARGET}, five epochs, the global map", rows)


def epochs(args):
    rows = []
    for seed in (1, 2, 3):
        for count in (5, None):
            config = {"embeddings": {"epochs": count, "seed": seed, "threads": 1}}
            store = args.work / f"epochs-{count}.study"
            study = build_periods(args.data, store, pairs=pairs_in(*SETS), config=config)
            row = {"Epochs": count or "default", "Seed": seed}
            for name in SETS:
                summary = study.evaluate(GOLD / f"{name}.csv", method=["fused"]).summary
                row[name] = summary.query("subset == 'all'")["mrr"].item()
            rows.append(row)
    print_table("MRR of the default method", rows)


class Pinned(WorkerPlugin):
    """Holds each worker's threads to a core of its own, as `taskset` would."""

    def setup(self, worker):
        core = sorted(os.sched_getaffinity(0))[worker.name]
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), {core})
        import gensim  # noqa: F401  Not part of the time.


def speed(args):
    """One large domain, and a small one, since a build needs two."""
    inputs, ready = args.data / "pm_transcripts", args.work / "one-large.study"
    options = {"periods": [args.period, "1970"], "progress": False}
    xd.build(inputs, ready, until="terms", **options)
    options["config"] = {"embeddings": {"epochs": 1, "parts": 2}}
    rows = []
    for workers in (1, 2) * args.repeats:
        store = shutil.copytree(ready, args.work / "timed.study")
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with (
            dask.config.set(LOCAL_CONFIG),
            LocalCluster(n_workers=workers, threads_per_worker=1, **loopback) as cluster,
            Client(cluster) as client,
        ):
            client.register_plugin(Pinned())
            before, started = client.run(time.process_time), time.perf_counter()
            xd.build(inputs, store, until="embeddings", **options)
            seconds = time.perf_counter() - started
            cpu = [after - before[w] for w, after in client.run(time.process_time).items()]
        info = contents_of(store).get("embeddings", args.period).info
        rows.append(
            {"Workers": workers, "Parts": info["parts"], "Tokens": info["tokens_trained"][0]}
            | {"Seconds": seconds, "Busiest worker, CPU s": max(cpu), "All, CPU s": sum(cpu)}
        )
        shutil.rmtree(store)
    print_table("One epoch, in two parts, on workers pinned to a core each", rows)


def one_round(_):
    """One of 16 parts at 300,000 terms, on words with the frequencies of a long text."""
    terms, tokens, parts = 300_000, 1_300_000, 16
    ranks = np.arange(1, terms + 1)
    counts = (1.9e7 / ranks * np.minimum(1, 5000 / ranks) ** 0.4).astype(np.int64)
    rng = np.random.default_rng(0)
    text = rng.choice(terms, (tokens // PASSAGE_TOKENS, PASSAGE_TOKENS), p=counts / counts.sum())
    weights = rng.normal(scale=0.1, size=(2, terms, 100)).astype(np.float32)
    ranges = [r.copy() for r in np.array_split(weights, count_ranges(terms, 100, parts), axis=1)]
    settings = {"window": 5, "negative": 5, "sample": 1e-4, "threads": 1}
    train_slice([text[0]], counts, ranges, rates=(0.02, 0.02), seed=[0], **settings)

    started = time.process_time()
    changes = train_slice(list(text), counts, ranges, rates=(0.02, 0.02), seed=[1], **settings)
    trained = time.process_time()
    for held, change in zip(ranges, changes, strict=True):
        merge_by_agreement(held, [change] * parts)
    merged = time.process_time()
    whole = joined(*ranges)
    recipe = {"epoch": 2, "epochs": 5, "dimensions": 100, "learning_rate": 0.05, "seed": 1}
    train_epoch(text, counts, whole, tokens=tokens, **recipe, **settings)
    row = {
        "In a part, µs a token": 1e6 * (trained - started) / tokens,
        "Alone, µs a token": 1e6 * (time.process_time() - merged) / tokens,
        "All merges, CPU s": merged - trained,
        "Weights MB": weights.nbytes / 1e6,
        "A part's change, MB": sum(change.steps.nbytes for change in changes) / 1e6,
    }
    print_table(f"A round of a text of {counts.sum():,} tokens", [row])


def main():
    jobs = {job.__name__: job for job in (quality, epochs, speed, one_round)}
    parser = parser_for(__doc__)
    parser.add_argument("--only", action="append", choices=list(jobs))
    parser.add_argument("--parts", type=int, nargs="+", default=[1, 8, 32], help="for quality")
    parser.add_argument("--seed", type=int, default=1, help="for quality")
    parser.add_argument("--period", default="1983-2007", help="the large domain, for speed")
    parser.add_argument("--repeats", type=int, default=1, help="turns of one worker and of two")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    print(machine())
    for name in args.only or jobs:
        jobs[name](args)


if __name__ == "__main__":
    main()
