"""Time the numerical kernels beside what a user would otherwise run, and print a Markdown table.

    python benchmarks/kernels.py [linkage] [ridge] [--threads N]

Both sides of a row get the same seeded Gaussian vectors and the same thread limit, and their
answers are compared. Times are CPU seconds on one thread, and wall-clock seconds on more.
fastcluster uses one thread whatever the limit.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import fastcluster
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from xdomain_dask.methods.cluster_maps import (
    MapRule,
    anchor_weights,
    map_terms,
    solved_clusters,
    split_work,
)
from xdomain_dask.methods.linkage import build_tree
from xdomain_dask.methods.maps import unit_rows

RIDGE_SAMPLE = 20
RIDGE_PARTS = 8  # so that the matrices are not all in memory at once


class Row(NamedTuple):
    task: str
    baseline: str
    their_seconds: float
    our_seconds: float
    agreement: str


def timed(options: argparse.Namespace, work: Callable[[], Any]) -> tuple[float, Any]:
    clock = time.process_time if options.threads == 1 else time.perf_counter
    began = clock()
    result = work()
    return clock() - began, result


def unit_vectors(count: int, width: int, *, seed: int) -> NDArray[np.float32]:
    return unit_rows(np.random.default_rng(seed).standard_normal((count, width), dtype=np.float32))


def linkage_rows(options: argparse.Namespace) -> Iterator[Row]:
    vectors = unit_vectors(options.terms, options.linkage_width, seed=0)
    points = unit_rows(vectors.astype(np.float64))
    for linkage in "ward", "single":
        seconds_here, tree = timed(options, partial(build_tree, vectors, linkage))
        # Euclidean distance is fastcluster's fastest, and on unit vectors gives the cosine tree.
        baseline_seconds, merges = timed(
            options, partial(fastcluster.linkage_vector, points, linkage)
        )
        same = (tree.to_scipy()[:, :2] == np.sort(merges[:, :2])).all(axis=1).mean()
        task = f"{linkage.capitalize()} linkage, {options.terms:,} × {options.linkage_width}"
        yield Row(
            task,
            "fastcluster `linkage_vector`",
            baseline_seconds,
            seconds_here,
            f"{same:.2%} of merges",
        )


def ridge_rows(options: argparse.Namespace) -> Iterator[Row]:
    """Our time is the mean over every cluster of a Ward tree, and includes mapping its terms.

    A build forms no matrix for a small cluster that it does not store. The second row forms all.
    """
    x, y = (unit_vectors(options.anchors, options.width, seed=seed) for seed in (1, 2))
    tree, leaves, rule = build_tree(x, "ward"), np.arange(len(x)), MapRule()
    clusters = solved_clusters(tree, leaves, rule)
    sample = clusters[:: max(1, len(clusters) // RIDGE_SAMPLE)]
    solve_all = partial(map_terms, tree, x, leaves, y, rule, 0, len(x), keep=sample)
    as_built, (_, matrices) = timed(options, solve_all)
    every_matrix = sum(
        timed(options, partial(map_terms, tree, x, leaves, y, rule, *part, keep=clusters))[0]
        for part in split_work(tree, leaves, rule, RIDGE_PARTS, width=options.width)
    )

    ridge = Ridge(alpha=rule.gamma, fit_intercept=False)
    x64, y64 = x.astype(np.float64), y.astype(np.float64)
    seconds, gaps = [], []
    for cluster in sample:
        weights = anchor_weights(tree, leaves, cluster)
        seconds.append(timed(options, partial(ridge.fit, x64, y64, weights))[0])
        gaps.append(np.abs(ridge.coef_ - matrices[cluster]).max())
    task = f"Ridge map of one cluster, {len(x):,} anchors × {options.width}"
    baseline, agreement = "scikit-learn weighted `Ridge`", f"within {max(gaps):.0e}"
    baseline_seconds = float(np.median(seconds))
    yield Row(task, baseline, baseline_seconds, as_built / len(clusters), agreement)
    yield Row(
        f"{task}, every matrix formed", baseline, baseline_seconds, every_matrix / len(clusters), ""
    )


KERNELS = {"linkage": linkage_rows, "ridge": ridge_rows}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kernels", nargs="*", help=f"any of {', '.join(KERNELS)}; default all")
    for flag, default, meaning in (
        ("--threads", 1, "for BLAS and OpenMP"),
        ("--terms", 20_000, "vectors to cluster"),
        ("--linkage-width", 100, "their width"),
        ("--anchors", 10_000, "anchor pairs"),
        ("--width", 200, "their width"),
    ):
        parser.add_argument(flag, type=int, default=default, help=f"{meaning} (default {default})")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(KERNELS):
        parser.error(f"no kernel {unknown.pop()!r}; choose from {', '.join(KERNELS)}")
    return options


def main() -> None:
    options = parse_options()
    print("| Task | Baseline | Its seconds | Our seconds | Times as fast | Agreement |")
    print("|---|---|--:|--:|--:|---|")
    with threadpool_limits(options.threads):
        for kernel in options.kernels or KERNELS:
            for task, baseline, baseline_seconds, seconds_here, agreement in KERNELS[kernel](
                options
            ):
                ratio = baseline_seconds / seconds_here
                figures = f"{baseline_seconds:.3g} | {seconds_here:.3g} | {ratio:.2f}"
                print(f"| {task} | {baseline} | {figures} | {agreement} |", flush=True)


if __name__ == "__main__":
    main()
