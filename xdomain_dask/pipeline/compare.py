"""``compare``: the best matches of every article, and the whole matrix of scores."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from xdomain_dask.checks import check_count, check_range
from xdomain_dask.errors import SettingsError, counted, quoted, warn
from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.progress import Progress, ShowProgress
from xdomain_dask.execution.runner import Runner
from xdomain_dask.redaction import public_name
from xdomain_dask.stages.documents import similarities
from xdomain_dask.stages.documents.similarities import Comparison
from xdomain_dask.store.checksums import checksum, to_json
from xdomain_dask.store.lease import LEASE, Lease
from xdomain_dask.store.matches import Matches
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import ROOT, bridge_name
from xdomain_dask.study.bridge import Bridge
from xdomain_dask.study.provenance import fingerprint
from xdomain_dask.urls import protocol_of

if TYPE_CHECKING:
    import dask.array as da

# Enough blocks for a small cluster, each worth a task and small enough for its memory.
MIN_BLOCKS = 8
BLOCK_SIZES = 256, 8192
MAX_MATCHES_PER_BLOCK = 1 << 22


def compare(
    bridge: Bridge,
    out: str | os.PathLike[str],
    *,
    k: int = 10,
    metric_weight: float = 0.0,
    block_size: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    progress: ShowProgress = True,
) -> dict[str, Any]:
    """Write each base article's ``k`` best matches, as ``similar_documents`` would give them.

    Runs on the caller's Dask client if there is one, else on a local cluster that it closes.
    The same call again does only the blocks that are missing or damaged.

    Parameters
    ----------
    out
        A new folder or URL, or that of an earlier comparison. It becomes a Parquet dataset with
        the columns ``base_id``, ``rank``, ``target_id`` and ``score``; or, if its name ends in
        ``.zarr``, a group of ``base_id`` (articles,), ``target_id`` and ``score`` (articles, k).
    metric_weight
        From 0 to 1: the share of the score that comes from the learned metric.
    block_size
        Base articles for each task. It bounds a task's memory.
    workers, scheduler
        The size of a local cluster, or the address of a running one.
    storage_options
        For fsspec. By default the study's own, if ``out`` has its protocol.

    Returns
    -------
    dict
        ``out``, the numbers of base ``articles`` and of ``matches``, and the ids of the
        ``unmatched`` articles, which share no term with any target article. To cite it: the
        ``study``, its ``fingerprint``, the ``format`` and the arguments that were used.
    """
    check_count(k)
    comparison = _comparison(bridge, metric_weight)
    matches = Matches(_place(out, storage_options, comparison), _plan(comparison, k, block_size))
    shown = Progress(show=progress)
    # The workers must reach both places, and a study in memory:// is the harder to reach.
    study = comparison.contents.objects
    place, witness = (study, ROOT) if protocol_of(study.url) == "memory" else (matches.notes, LEASE)
    cluster = Cluster(place, workers=workers, scheduler=scheduler, tell=shown.tell, witness=witness)
    matches.check_place()
    with Lease(matches.notes, shown.tell), cluster, shown.stage("similarities"):
        receipts = similarities.run(Runner(cluster, shown), comparison, matches)
    unmatched = [article for receipt in receipts for article in receipt["unmatched"]]
    if unmatched:
        warn(
            f"{bridge.base} has {counted(len(unmatched), 'article')} with no match, such as "
            f"{unmatched[0]}: no article of {bridge.target} shares a term with them."
        )
    return {
        "out": str(matches.objects),
        "articles": matches.plan["articles"],
        "matches": sum(receipt["matches"] for receipt in receipts),
        "unmatched": unmatched,
        "format": "zarr" if matches.is_zarr else "parquet",
        **{
            name: matches.plan[name]
            for name in ("base", "target", "k", "metric_weight", "block_size")
        },
        "study": public_name(study.url),
        "fingerprint": fingerprint(comparison.contents),
    }


def score_matrix(bridge: Bridge, *, metric_weight: float = 0.0, block_size: int = 4096) -> da.Array:
    """The score of every base article against every target one, as a lazy Dask array.

    Its shape is (base articles, target articles), in the order of :meth:`Bridge.article_ids`,
    and its chunks are squares of ``block_size``.
    """
    import dask.array as da
    from dask import delayed

    check_count(block_size, "block_size")
    comparison = _comparison(bridge, metric_weight)
    sizes = len(bridge.source.catalog), len(bridge.destination.catalog)
    rows, columns = (da.arange(size, chunks=block_size) for size in sizes)
    token = checksum(to_json(_plan(comparison, 1, block_size)))
    rank = delayed(partial(similarities.rank_share, comparison), name="rank")
    prepare = delayed(partial(similarities.prepare_pair, comparison), name="pair")
    prepared = prepare(dask_key_name=f"pair-{token}")
    ranked = [
        rank(share, prepared, dask_key_name=f"rank-{token}-{share}") for share in comparison.shares
    ]
    join = delayed(similarities.join_shares, name="translation")
    whole = join(ranked, dask_key_name=f"translation-{token}")
    score, meta = partial(similarities.score_block, comparison), np.empty((0, 0), np.float32)
    operands = whole, None, rows, "i", columns, "j"
    return da.blockwise(score, "ij", *operands, meta=meta, name=f"scores-{token}")


def _comparison(bridge: Bridge, metric_weight: float) -> Comparison:
    if not isinstance(bridge, Bridge):
        raise SettingsError(
            f"Give a bridge, from study.bridge(base, target), not {quoted(bridge)}."
        )
    if bridge.parts:
        raise SettingsError("All pairs are compared between whole domains, not between subcorpora.")
    check_range(metric_weight, "metric_weight", 0, 1)
    if metric_weight:
        bridge.destination.artifact("documents")
    bridge.pair.warn_of_missing_signals()
    return Comparison(bridge.source.contents, bridge.base, bridge.target, float(metric_weight))


def _place(
    out: str | os.PathLike[str], options: Mapping[str, Any] | None, comparison: Comparison
) -> Objects:
    study, url = comparison.contents.objects, os.fspath(out)
    if url.lower().endswith((".csv", ".tsv", ".xlsx", ".json", ".jsonl")):
        raise SettingsError("`compare` writes Parquet or Zarr. End --out in .parquet or .zarr.")
    if options is None and protocol_of(url) == protocol_of(study.url):
        options = study.storage_options
    return Objects.at(url, options)


def _plan(comparison: Comparison, k: int, block_size: int | None) -> dict[str, Any]:
    matcher = comparison.open()
    articles, k = len(matcher.base_vectors), min(int(k), len(matcher.target_vectors))
    if block_size is None:
        # Not from the number of workers, or a run on another cluster could not resume this one.
        wanted = int(np.clip(math.ceil(articles / MIN_BLOCKS), *BLOCK_SIZES))
        block_size = max(min(wanted, MAX_MATCHES_PER_BLOCK // k), 1)
    check_count(block_size, "block_size")
    return {
        "base": comparison.base,
        "target": comparison.target,
        "built_on": _sources(comparison),
        "settings": {
            group: comparison.contents.snapshot.settings[group]
            for group in ("mappings", "rankings")
        },
        "version": similarities.VERSION,
        "parameters": similarities.parameters(),
        "metric_weight": comparison.metric_weight,
        "k": k,
        "articles": articles,
        "block_size": min(int(block_size), articles),
    }


def _sources(comparison: Comparison) -> list[str]:
    """The checksums of all that is stored for the two domains, and for either bridge."""
    pair = comparison.base, comparison.target
    names = {*pair, bridge_name(*pair), bridge_name(*pair[::-1])}
    held = comparison.contents.snapshot.artifacts.values()
    return sorted(each[name][1] for each in held for name in names & each.keys())
