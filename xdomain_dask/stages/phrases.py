"""The phrases stage: one list for all domains, from summed and bounded counts."""

from __future__ import annotations

import math
from dataclasses import asdict
from functools import partial, reduce
from operator import add

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xdomain_dask.config import PhraseSettings
from xdomain_dask.errors import StoreError
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Draft, Part
from xdomain_dask.store.text import WordText, block_spans
from xdomain_dask.text.phrases import MOST_WORDS, NgramCounts, choose_phrases

MOST_NGRAMS_A_TASK = 1_000_000
MOST_NGRAMS = 5_000_000
# Every summing task reads all the counts, so there are few.
COUNTS_A_SUM = 4
MOST_SUMS = 8
# Rarer words and n-grams are most of all there are, and hardly ever add up to a phrase.
LEAST_COUNT = 2


def run(shop: Workshop, settings: PhraseSettings, *, refresh: bool) -> None:
    if not settings.enabled:
        return
    texts = {
        name: shop.contents.get("words", name) for name in shop.contents.edition.bridged_domains
    }
    plan = {"settings": asdict(settings), "texts": sorted(t.checksum for t in texts.values())}
    frozen = None if refresh else _frozen_list(shop, plan)
    if frozen:
        shop.contents.add("phrases", "", frozen)
    else:
        shop.make("phrases", "", plan, partial(_fill, list(texts.values()), settings, plan))


def count_sums(counting_tasks: int) -> int:
    """How many tasks add up the counts of n-grams."""
    return min(MOST_SUMS, math.ceil(counting_tasks / COUNTS_A_SUM))


def _frozen_list(shop: Workshop, plan: Json) -> Artifact | None:
    """An earlier list, while any domain built on it still stands: a new one would retrain all."""
    for earlier in shop.earlier:
        try:
            old_plan = earlier.get("phrases").info["plan"] if earlier.has("phrases") else None
        except StoreError:
            continue
        old_texts = {
            checksum for _, checksum in earlier.edition.artifacts.get("words", {}).values()
        }
        if old_plan and old_plan["settings"] == plan["settings"] and old_texts & {*plan["texts"]}:
            return Draft(earlier.objects, "phrases", {"name": "", **old_plan}).finished
    return None


def _fill(texts: list[Artifact], settings: PhraseSettings, plan: Json, job: Job) -> Json:
    counts = {
        _counts_name(text, span): partial(_count, text, span)
        for text in texts
        for span in _spans(text)
    }
    counted = job.prepare({"pool": partial(_pool_words, texts), **counts})
    shares = count_sums(len(counts))
    add_up = partial(_sum_share, texts, counted, settings.min_count, shares)
    summed = job.prepare({f"sum-{i}-of-{shares}": partial(add_up, i) for i in range(shares)})
    tokens = sum(WordText(text).tokens for text in texts)
    return {"plan": plan, **job.one("list", partial(_choose, summed, counted, tokens, settings))}


def _spans(text: Artifact) -> list[range]:
    return block_spans(len(WordText(text)), tasks=1)


def _counts_name(text: Artifact, span: range) -> str:
    return f"ngrams-{text.checksum}-{span.start}"


def _read_ngrams(source: Artifact, name: str) -> NgramCounts:
    return NgramCounts(*(column.to_numpy() for column in source.table(name).columns))


def _frequent_words(text: Artifact, columns: list[str]) -> pa.Table:
    words = text.table("words", ["count", *columns])
    return words[: np.count_nonzero(words["count"].to_numpy() >= LEAST_COUNT)]


def _pool_words(texts: list[Artifact], part: Part) -> None:
    """One numbering of all domains' words, with their uses and their uses with a capital."""
    each = [_frequent_words(text, ["word", "capitals"]) for text in texts]
    words = pa.concat_tables(each)
    words = words.append_column("capitalised", pc.multiply(words["capitals"], words["count"]))
    sums = [("count", "sum"), ("capitalised", "sum")]
    pooled = words.group_by("word", use_threads=False).aggregate(sums)
    pooled = pooled.sort_by([("count_sum", "descending")])[:MOST_WORDS]
    part.table(part.name, pooled)
    for text, own in zip(texts, each, strict=True):
        ids = pc.index_in(own["word"], pooled["word"]).fill_null(-1)
        part.table(f"pool-ids-{text.checksum}", pa.table({"id": ids}))


def _count(source: Artifact, span: range, part: Part) -> None:
    ngrams = NgramCounts.of(map(WordText(source).block, span), len(_frequent_words(source, [])))
    part.table(part.name, pa.table(vars(ngrams.bounded(MOST_NGRAMS_A_TASK))))


def _sum_share(
    texts: list[Artifact], counted: Artifact, min_count: int, shares: int, share: int, part: Part
) -> None:
    """Add up the n-grams whose last word falls to this share, and keep the frequent ones."""
    total = NgramCounts(np.empty(0, np.uint64), np.empty(0, int), np.empty(0, int))
    for text in texts:
        pooled_ids = counted.table(f"pool-ids-{text.checksum}")["id"].to_numpy()
        for span in _spans(text):
            counts = _read_ngrams(counted, _counts_name(text, span))
            own = counts.ending_in(pooled_ids % shares == share).renumbered(pooled_ids)
            total = (total + own).bounded(MOST_NGRAMS // shares)
    part.table(part.name, pa.table(vars(total.bounded(MOST_NGRAMS, at_least=min_count))))


def _choose(
    summed: Artifact, counted: Artifact, tokens: int, settings: PhraseSettings, part: Part
) -> Json:
    ngrams = reduce(add, (_read_ngrams(summed, name) for name in summed.manifest["parts"]))
    pooled = counted.table("pool")
    uses = pooled["count_sum"].to_numpy()
    phrases = choose_phrases(
        ngrams,
        pooled["word"].to_pylist(),
        uses,
        pooled["capitalised_sum"].to_numpy() / uses,
        tokens=tokens,
        min_count=settings.min_count,
        threshold=settings.threshold,
        name_threshold=settings.name_threshold,
    )
    part.table("phrases", pa.table({"phrase": pa.array(phrases, pa.string())}))
    return {"phrases": len(phrases)}
